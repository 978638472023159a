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
	if !s.repo.Enabled("core.sparsecheckout", false) || s.hadPatterns(since) {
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
