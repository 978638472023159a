package share

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"loopx/internal/engine"
	"loopx/internal/text/redact"
	"loopx/internal/text/textfile"
	"loopx/internal/text/words"
	"loopx/kernel"
)

// Leak says where a credential or a private path is. It never holds the thing itself.
type Leak struct {
	// Kind is "credential" or "private_path", and Rule says more: "GitHub token".
	Kind string `json:"kind"`
	Rule string `json:"rule"`
	// GoalID and Commit are set for state: the commit is the first to have it.
	GoalID string `json:"goal_id,omitempty"`
	Commit string `json:"commit,omitempty"`
	// Path is the file, or empty for the commit's message.
	Path string `json:"path"`
	Line int    `json:"line"`
}

func leakKind(secret bool) string {
	if secret {
		return "credential"
	}
	return "private_path"
}

// Leaks scans all that a push or a bundle would take of the goal: every message, and
// every version of every file. A private goal has none, as nothing takes it.
func Leaks(ctx context.Context, g *engine.Goal) (leaks []Leak, err error) {
	if g.Stored().Private {
		return nil, nil
	}
	scan, err := g.Stored().Scan(ctx)
	for _, l := range scan.Leaks {
		leaks = append(leaks, Leak{Kind: leakKind(l.Secret), Rule: l.Rule, GoalID: g.ID(), Commit: l.Commit, Path: l.Path, Line: l.Line})
	}
	return leaks, err
}

// LeaksIn scans a file, or the files below a directory except those in .git, and gives
// how many it read. Below a directory it follows no link. It passes over binary files.
func LeaksIn(ctx context.Context, path string) (leaks []Leak, files int, err error) {
	if info, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return nil, 0, kernel.Refuse(kernel.CodeNotFound, "", "There is no file or directory %s.", words.Line(path, 200))
	} else if err == nil && !info.IsDir() {
		return leaksInFile(path)
	}
	err = filepath.WalkDir(path+string(filepath.Separator), func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || ctx.Err() != nil:
			return errors.Join(err, ctx.Err())
		case entry.IsDir() && entry.Name() == ".git":
			return fs.SkipDir
		case !entry.Type().IsRegular() || entry.Name() == ".git":
			return nil
		}
		found, read, err := leaksInFile(name)
		leaks, files = append(leaks, found...), files+read
		return err
	})
	return leaks, files, err
}

func leaksInFile(path string) (leaks []Leak, read int, err error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, 0, err
	}
	defer file.Close()
	start := make([]byte, 8000) // as far as git looks for a sign of binary content
	n, _ := io.ReadFull(file, start)
	wide := bytes.HasPrefix(start, []byte("\xff\xfe")) || bytes.HasPrefix(start, []byte("\xfe\xff"))
	if !wide && bytes.IndexByte(start[:n], 0) >= 0 {
		return nil, 0, nil
	}
	data, err := io.ReadAll(io.MultiReader(bytes.NewReader(start[:n]), io.LimitReader(file, textfile.MaxSize)))
	if err != nil {
		return nil, 0, err
	}
	text, err := textfile.Read(bytes.NewReader(data))
	if errors.Is(err, textfile.ErrTooLarge) {
		return nil, 0, kernel.Refuse(kernel.CodeTooLarge, "", "%s was not checked: %s.", words.Line(path, 200), err)
	} else if err != nil {
		text = string(data) // in most other encodings a credential reads the same
	}
	secrets := redact.Secrets(text)
	for i, f := range append(secrets, redact.LocalPaths(text)...) {
		leaks = append(leaks, Leak{Kind: leakKind(i < len(secrets)), Rule: f.Rule, Path: redact.Mask(path), Line: f.Line})
	}
	return leaks, 1, nil
}
