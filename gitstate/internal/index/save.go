package index

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

const (
	basePrefix = "base-"
	tempPrefix = "temp-"

	// sweepAge is how long a file must lie unused before it is swept. It
	// stands in for a lock: a younger one may belong to a save in progress.
	// A save that stalls for longer leaves a table that reads as damaged.
	sweepAge = 10 * time.Second
)

// Save makes t the table in dir, which it creates if need be. Of several saves
// at once the last wins, whole. New files get exactly the mode perm, and new
// directories the matching search bits, with setgid if the group may write.
//
// t itself does not change, and so does not gain from a base that Save wrote:
// a process that goes on updating should Open the table again.
func (t *Table) Save(dir string, perm fs.FileMode) error {
	if err := makeDir(dir, dirMode(perm)); err != nil {
		return err
	}
	saved := t
	if t.overlaySize() > overlayLimit || t.base != nil && !t.base.freshen(dir) {
		var root pointer
		name, err := create(dir, basePrefix, perm, func(w io.Writer) (err error) {
			root, err = writeBase(w, t)
			return err
		})
		if err != nil {
			return err
		}
		saved = &Table{label: t.label, base: &base{name: name, root: root}}
	}

	temp, err := create(dir, tempPrefix, perm, func(w io.Writer) error {
		_, err := w.Write(encodeOverlay(saved))
		return err
	})
	if err != nil {
		return err
	}
	if err := os.Rename(filepath.Join(dir, temp), filepath.Join(dir, overlayName)); err != nil {
		return errors.Join(err, os.Remove(filepath.Join(dir, temp)))
	}
	sweep(dir, saved.base)
	return nil
}

// freshen keeps the base from being swept, and reports whether it is in dir.
func (b *base) freshen(dir string) bool {
	// Unlike os.Chtimes, this is allowed to any user who may write the file.
	return b.name != "" && unix.Utimes(filepath.Join(dir, b.name), nil) == nil
}

// create makes a file in dir under a name that was never used, and returns the
// name. It leaves no file behind if it fails.
func create(dir, prefix string, perm fs.FileMode, fill func(io.Writer) error) (string, error) {
	name := fmt.Sprintf("%s%016x", prefix, rand.Uint64())
	file, err := os.OpenFile(filepath.Join(dir, name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm)
	if err != nil {
		return "", err
	}
	if err := errors.Join(file.Chmod(perm), fill(file), file.Close()); err != nil {
		return "", errors.Join(err, os.Remove(file.Name()))
	}
	return name, nil
}

// sweep removes old bases and what killed saves left. Whatever it cannot
// remove is left to the next save.
func sweep(dir string, current *base) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		name := entry.Name()
		ours := strings.HasPrefix(name, basePrefix) || strings.HasPrefix(name, tempPrefix)
		if !ours || current != nil && name == current.name {
			continue
		}
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()).Abs() > sweepAge {
			_ = os.Remove(filepath.Join(dir, name))
		}
	}
}

func dirMode(perm fs.FileMode) fs.FileMode {
	mode := perm | perm&0o444>>2 | 0o700
	if perm&0o020 != 0 {
		mode |= fs.ModeSetgid
	}
	return mode
}

// makeDir is os.MkdirAll without the umask.
func makeDir(dir string, mode fs.FileMode) error {
	err := os.Mkdir(dir, mode)
	if parent := filepath.Dir(dir); errors.Is(err, fs.ErrNotExist) && parent != dir {
		if err := makeDir(parent, mode); err != nil {
			return err
		}
		err = os.Mkdir(dir, mode)
	}
	switch {
	case errors.Is(err, fs.ErrExist):
		return nil
	case err != nil:
		return err
	}
	return os.Chmod(dir, mode)
}
