package worktree

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// status is what git status says.
type status struct {
	head, branch string
	paths        map[string]pathStatus
}

type pathStatus struct {
	headBlob string // "" if HEAD does not have the path
	Listed
}

func (t Tree) status(ctx context.Context) (status, error) {
	out, err := t.git(ctx, nil, "status", "--porcelain=v2", "--branch", "-z",
		"--untracked-files=all", "--no-ahead-behind", "--no-renames")
	if err != nil && damagedIndex(err.Error()) {
		return status{}, fmt.Errorf("%w. git's index is damaged. To make it again from HEAD, which unstages "+
			`what was staged and changes no file: rm "$(git rev-parse --git-path index)" && git reset`, err)
	}
	if err != nil {
		return status{}, err
	}
	s := status{paths: map[string]pathStatus{}}
	for record := range strings.SplitSeq(out, "\x00") {
		kind, rest, _ := strings.Cut(record, " ")
		switch kind {
		case "#":
			switch key, value, _ := strings.Cut(rest, " "); {
			case key == "branch.oid" && value != "(initial)":
				s.head = value
			case key == "branch.head" && value != "(detached)":
				s.branch = value
			}
		case "1": // XY sub mH mI mW hH hI path
			f := strings.SplitN(rest, " ", 8)
			if len(f) < 8 {
				return status{}, fmt.Errorf("git status: cannot read %q", record)
			}
			s.paths[f[7]] = pathStatus{objectID(f[5]), Listed{Deleted: f[4] == noMode, Mode: f[3], ID: objectID(f[6])}}
		case "u": // XY sub m1 m2 m3 mW h1 h2 h3 path, of which stage 2 is HEAD's
			f := strings.SplitN(rest, " ", 10)
			if len(f) < 10 {
				return status{}, fmt.Errorf("git status: cannot read %q", record)
			}
			s.paths[f[9]] = pathStatus{objectID(f[7]), Listed{Deleted: f[5] == noMode, Mode: f[3], ID: objectID(f[7])}}
		case "?":
			// After git rm --cached a path is listed twice: deleted, then untracked.
			if path, isRepo := strings.CutSuffix(rest, "/"); !isRepo || !t.isLinkedWorktree(path) {
				s.paths[path] = pathStatus{headBlob: s.paths[path].headBlob}
			}
		}
	}
	return s, nil
}

// damagedIndex reports whether git's message is about its index file.
func damagedIndex(message string) bool {
	return slices.ContainsFunc([]string{"index file smaller", "index file corrupt", "unknown index entry format", "malformed name field in the index"},
		func(sign string) bool { return strings.Contains(message, sign) })
}

// noMode is git's file mode for a path that is not there.
const noMode = "000000"

// isLinkedWorktree reports whether the repository nested at dir is a linked
// worktree. Harnesses put those inside the main one, and the work done in them
// is another agent's.
func (t Tree) isLinkedWorktree(dir string) bool {
	info, err := os.Lstat(filepath.Join(t.Root, dir, ".git"))
	return err == nil && info.Mode().IsRegular()
}
