package worktree

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// status is a [Status] by path, without the linked worktrees.
type status struct {
	head, branch string
	paths        map[string]pathStatus
}

type pathStatus struct {
	headBlob string // "" if HEAD does not have the path
	Listed
}

func (t Tree) status(ctx context.Context) (status, error) {
	out, err := t.git(ctx, nil, StatusArgs()...)
	if err != nil && damagedIndex(err.Error()) {
		return status{}, fmt.Errorf("%w. git's index is damaged. To make it again from HEAD, which unstages "+
			`what was staged and changes no file: rm "$(git rev-parse --git-path index)" && git reset`, err)
	}
	if err != nil {
		return status{}, err
	}
	listed, err := ParseStatus(out)
	s := status{listed.Head, listed.Branch, map[string]pathStatus{}}
	for _, p := range listed.Paths {
		if p.Kind != Untracked {
			s.paths[p.Path] = pathStatus{objectID(p.HeadID), Listed{Deleted: p.Deleted(), Mode: p.IndexMode, ID: objectID(p.IndexID)}}
		} else if path, isRepo := strings.CutSuffix(p.Path, "/"); !isRepo || !t.isLinkedWorktree(path) {
			// After git rm --cached a path is listed twice: deleted, then untracked.
			s.paths[path] = pathStatus{headBlob: s.paths[path].headBlob}
		}
	}
	return s, err
}

// damagedIndex reports whether git's message is about its index file.
func damagedIndex(message string) bool {
	return slices.ContainsFunc([]string{"index file smaller", "index file corrupt", "unknown index entry format", "malformed name field in the index"},
		func(sign string) bool { return strings.Contains(message, sign) })
}

// isLinkedWorktree reports whether the repository nested at dir is a linked
// worktree. Harnesses put those inside the main one, and the work done in them
// is another agent's.
func (t Tree) isLinkedWorktree(dir string) bool {
	info, err := os.Lstat(filepath.Join(t.Root, dir, ".git"))
	return err == nil && info.Mode().IsRegular()
}
