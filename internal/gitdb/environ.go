package gitdb

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// environ is a list of KEY=value pairs, of which the last for a key counts.
type environ []string

func (e environ) lookup(key string) (string, bool) {
	for _, pair := range slices.Backward(e) {
		if k, value, _ := strings.Cut(pair, "="); k == key {
			return value, true
		}
	}
	return "", false
}

func (e environ) get(key string) string {
	value, _ := e.lookup(key)
	return value
}

// with returns a copy with more pairs. It is never nil, which os/exec would
// take as leave to inherit this process's environment.
func (e environ) with(pairs ...string) environ {
	return append(append(environ{}, e...), pairs...)
}

func (e environ) without(keys ...string) environ {
	return slices.DeleteFunc(e.with(), func(pair string) bool {
		key, _, _ := strings.Cut(pair, "=")
		return slices.Contains(keys, key)
	})
}

// findGit searches e's PATH. Relative entries are skipped, so that a checkout
// cannot supply its own git.
func (e environ) findGit() (string, error) {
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
