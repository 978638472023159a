package worktree

import (
	"fmt"
	"strings"
)

// StatusArgs returns the arguments with which git prints what [ParseStatus] reads.
func StatusArgs(more ...string) []string {
	return append([]string{"status", "--porcelain=v2", "--branch", "-z", "--untracked-files=all", "--no-ahead-behind", "--no-renames"}, more...)
}

// Status is what git status says. Head is "" on a branch that has no commit, and Branch where HEAD is detached.
type Status struct {
	Head, Branch string
	Paths        []PathStatus
}

// PathKind is why git status lists a path.
type PathKind string

// The kinds, by the marks that git gives them.
const (
	Changed   PathKind = "1"
	Unmerged  PathKind = "u"
	Untracked PathKind = "?"
	Ignored   PathKind = "!"
)

// PathStatus is one listed path. Only a tracked one has modes and ids, which are zeros where it
// is absent. For one that is unmerged, HEAD's side stands for the index too.
type PathStatus struct {
	Kind                          PathKind
	Path                          string
	HeadMode, IndexMode, FileMode string
	HeadID, IndexID               string
}

// noMode is git's file mode for a path that is not there.
const noMode = "000000"

// Deleted reports whether the worktree lacks a tracked path.
func (p PathStatus) Deleted() bool { return p.FileMode == noMode }

// Added reports whether HEAD lacks a tracked path.
func (p PathStatus) Added() bool { return p.HeadMode == noMode }

// ParseStatus reads what git printed for [StatusArgs].
func ParseStatus(out string) (s Status, err error) {
	for record := range strings.SplitSeq(out, "\x00") {
		mark, rest, _ := strings.Cut(record, " ")
		switch kind := PathKind(mark); kind {
		case "#":
			switch key, value, _ := strings.Cut(rest, " "); {
			case key == "branch.oid" && value != "(initial)":
				s.Head = value
			case key == "branch.head" && value != "(detached)":
				s.Branch = value
			}
		case Changed: // XY sub mH mI mW hH hI path
			f := strings.SplitN(rest, " ", 8)
			if len(f) < 8 {
				return Status{}, fmt.Errorf("git status: cannot read %q", record)
			}
			s.Paths = append(s.Paths, PathStatus{kind, f[7], f[2], f[3], f[4], f[5], f[6]})
		case Unmerged: // XY sub m1 m2 m3 mW h1 h2 h3 path, of which stage 2 is HEAD's
			f := strings.SplitN(rest, " ", 10)
			if len(f) < 10 {
				return Status{}, fmt.Errorf("git status: cannot read %q", record)
			}
			s.Paths = append(s.Paths, PathStatus{kind, f[9], f[3], f[3], f[5], f[7], f[7]})
		case Untracked, Ignored:
			s.Paths = append(s.Paths, PathStatus{Kind: kind, Path: rest})
		}
	}
	return s, nil
}
