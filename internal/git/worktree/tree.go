// Package worktree tells what changed in a working tree between two moments,
// so that loopx can record work that it saw rather than work it was told of.
// It only reads: neither the index nor any object is written.
package worktree

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os/exec"
	"strings"

	"loopx/internal/git/gitdb"
)

// Tree is a git working tree.
type Tree struct {
	// Root is its top directory.
	Root string
	// Git returns a command that runs the system's git in Root.
	Git func(ctx context.Context, args ...string) *exec.Cmd

	objects *gitdb.Repo
}

// Of returns a repository's working tree.
func Of(repo *gitdb.Repo) Tree {
	return Tree{Root: cmp.Or(repo.WorkTree, repo.GitDir), Git: repo.Git, objects: repo}
}

// git runs git with one line of input for each of lines, and returns its
// output. The error holds what git said.
func (t Tree) git(ctx context.Context, lines []string, args ...string) (string, error) {
	cmd := t.Git(ctx, append([]string{"--no-optional-locks"}, args...)...)
	// In a partial clone, asking after an object must not fetch it.
	cmd.Env = append(cmd.Environ(), "GIT_NO_LAZY_FETCH=1")
	if len(lines) > 0 {
		cmd.Stdin = strings.NewReader(strings.Join(lines, "\n") + "\n")
	}
	var stdout strings.Builder
	var stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); err != nil {
		if ctx.Err() != nil {
			return "", ctx.Err()
		}
		return "", fmt.Errorf("git %s: %w: %s", args[0], err, bytes.TrimSpace(stderr.Bytes()))
	}
	return stdout.String(), nil
}

// objectID returns id, or "" for the zeros by which git means no object.
func objectID(id string) string {
	if strings.Trim(id, "0") == "" {
		return ""
	}
	return id
}
