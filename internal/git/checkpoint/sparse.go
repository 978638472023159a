package checkpoint

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"time"
)

// LeftOut returns the files that a sparse checkout keeps out of the working tree, if its
// patterns were written after a time. A checkpoint has them as if they were there.
func (s *Store) LeftOut(ctx context.Context, since time.Time) (files []string, err error) {
	if !s.hasHidden(ctx) || s.hadPatterns(since) || !s.isSparse(ctx) {
		return nil, nil
	}
	out, err := run(s.userGit(ctx, nil, "ls-files", "-t", "-z"), "")
	for _, record := range records(out) {
		if record[0] == 'S' && !exists(s.abs(record[2:])) {
			files = append(files, record[2:])
		}
	}
	return files, err
}

// isSparse asks git, since a checkout may have become sparse after a long run read its settings.
func (s *Store) isSparse(ctx context.Context) bool {
	value, _ := run(s.userGit(ctx, nil, "config", "--type=bool", "core.sparseCheckout"), "") // it fails if that is not set
	return value == "true\n"
}

// hadPatterns reports whether the sparse checkout's patterns were there at a time: in this
// working tree, or in the main one, from which a new one copies them.
func (s *Store) hadPatterns(at time.Time) bool {
	own, _ := os.ReadFile(filepath.Join(s.repo.GitDir, "info", "sparse-checkout"))
	for _, dir := range []string{s.repo.GitDir, s.repo.CommonDir} {
		file := filepath.Join(dir, "info", "sparse-checkout")
		patterns, _ := os.ReadFile(file)
		if info, err := os.Stat(file); err == nil && info.ModTime().Before(at) && bytes.Equal(patterns, own) {
			return true
		}
	}
	return false
}
