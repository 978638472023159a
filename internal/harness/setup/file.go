package setup

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"github.com/rogpeppe/go-internal/diff"

	"loopx/internal/text/textfile"
)

const bom = "\uFEFF"

// errOutside keeps a repository's links from steering a write to the user's other files.
var errOutside = errors.New("it is a link to a place outside the project")

// file is a user's file as it was read.
type file struct {
	// path has its links resolved, so that a write goes through them.
	path           string
	exists, linked bool
	mode           fs.FileMode
	// text is without mark, the byte order mark that the file may have.
	mark, text string
}

// resolve follows the links in a path whose last elements may not exist.
func resolve(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	if dir := filepath.Dir(path); dir != path {
		return filepath.Join(resolve(dir), filepath.Base(path))
	}
	return path
}

func (s Scope) open(path string) (*file, error) {
	f := &file{path: resolve(path), mode: 0o644}
	if below, err := filepath.Rel(resolve(s.Root), f.path); !s.User && (err != nil || !filepath.IsLocal(below)) {
		return nil, errOutside
	}
	if s.User {
		f.mode = 0o600 // the harness may go on to keep credentials in it
	}
	if info, err := os.Lstat(path); err == nil {
		f.linked = info.Mode()&fs.ModeSymlink != 0
	}
	info, err := os.Stat(f.path)
	absent := errors.Is(err, fs.ErrNotExist)
	switch {
	case absent && f.linked:
		return nil, errors.New("it is a link that leads nowhere")
	case absent:
		return f, nil
	case err != nil:
		return nil, fileError("read", err)
	case !info.Mode().IsRegular():
		return nil, errors.New("it is not a regular file")
	case info.Size() > textfile.MaxSize:
		return nil, textfile.ErrTooLarge
	}
	data, err := os.ReadFile(f.path)
	if err != nil {
		return nil, fileError("read", err)
	}
	f.exists = true
	f.mode = info.Mode().Perm()
	f.text = strings.TrimLeft(string(data), bom)
	f.mark = string(data[:len(data)-len(f.text)])
	if !utf8.ValidString(f.text) || strings.ContainsRune(f.text, 0) {
		return nil, errors.New("it is not UTF-8 text")
	}
	return f, nil
}

// fileError drops the path from a system error, since the report names it already.
func fileError(verb string, err error) error {
	if inner := errors.Unwrap(err); inner != nil {
		err = inner
	}
	return fmt.Errorf("it cannot be %s (%w)", verb, err)
}

// write replaces the file at once, with its mode kept.
func (f *file) write(text string) error {
	if f.mode&0o200 == 0 {
		return errors.New("it is read-only")
	}
	if err := replace(f.path, f.mark+text, f.mode); err != nil {
		return fileError("written", err)
	}
	return nil
}

func replace(path, text string, mode fs.FileMode) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	next, err := os.CreateTemp(filepath.Dir(path), ".loopx-")
	if err != nil {
		return err
	}
	defer os.Remove(next.Name())
	_, err = next.WriteString(text)
	if err := errors.Join(err, next.Chmod(mode), next.Sync(), next.Close()); err != nil {
		return err
	}
	return os.Rename(next.Name(), path)
}

// delete removes the file, and the directories that were made for it.
func (s Scope) delete(f *file) error {
	if err := os.Remove(f.path); err != nil {
		return fileError("deleted", err)
	}
	below := resolve(s.Root) + string(filepath.Separator)
	for dir := filepath.Dir(f.path); isEmpty(dir); dir = filepath.Dir(dir) {
		wasThere := os.Remove(s.receiptPath(dir)) == nil
		if wasThere || !strings.HasPrefix(dir, below) || os.Remove(dir) != nil {
			break
		}
	}
	return nil
}

func isEmpty(dir string) bool {
	entries, err := os.ReadDir(dir)
	return err == nil && len(entries) == 0
}

func (f *file) diff(name, text string) string {
	_, unified, _ := strings.Cut(string(diff.Diff(name, []byte(toLF(f.text)), name, []byte(toLF(text)))), "\n")
	return unified
}

func toLF(text string) string { return strings.ReplaceAll(text, "\r\n", "\n") }

// withLineEndsOf returns new lines with the line ends that a text has.
func withLineEndsOf(text, lines string) string {
	if first, _, found := strings.Cut(text, "\n"); found && strings.HasSuffix(first, "\r") {
		return strings.ReplaceAll(lines, "\n", "\r\n")
	}
	return lines
}
