package gitdb

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"loopx/internal/proc"
)

// variables is a list of KEY=value pairs, of which the last for a key counts.
type variables []string

func (e variables) lookup(key string) (string, bool) {
	for _, pair := range slices.Backward(e) {
		if k, value, _ := strings.Cut(pair, "="); k == key {
			return value, true
		}
	}
	return "", false
}

// with returns a copy with more pairs. It is never nil, which os/exec would
// take as leave to inherit this process's environment.
func (e variables) with(pairs ...string) variables {
	return append(append(variables{}, e...), pairs...)
}

func (e variables) get(key string) string { return proc.Getenv(e, key) }

func (e variables) without(keys ...string) variables { return proc.EnvWithout(e, keys...) }

// findGit searches e's PATH. Relative entries are skipped, so that a checkout
// cannot supply its own git.
func (e variables) findGit() (string, error) {
	for _, dir := range filepath.SplitList(e.get("PATH")) {
		if !filepath.IsAbs(dir) {
			continue
		}
		if path, err := exec.LookPath(filepath.Join(dir, "git")); err == nil {
			return path, nil
		}
	}
	return "", fmt.Errorf("git: %w", exec.ErrNotFound)
}
