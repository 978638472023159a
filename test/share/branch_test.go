package share

import (
	"path/filepath"
	"strings"
	"testing"

	"loopx/internal/testenv/e2e"
)

// branchesOnly is a host that refuses every other kind of ref, and a clone of it with the goal g.
func branchesOnly(t *testing.T) (*server, e2e.Shell) {
	t.Parallel()
	s := directory(t)
	s.hook("update", `case $1 in refs/heads/*|refs/tags/*) ;; *) echo "only branches and tags" >&2; exit 1;; esac`)
	a := s.clone()
	a.Sh("echo code >README; commit; git push -q origin HEAD:main")
	a.OK("start-goal", "--goal-id", "g", "--goal-text", "Ship it", "--todo", "Build")
	return s, a
}

func TestAGoalIsSharedInABranchThatItsOwnerChooses(t *testing.T) {
	s, a := branchesOnly(t)
	a.OK("todo", "update", a.OK("todo", "list").Get("todos.0.todo_id"), "--note", "public", "--private-note", "hush-hush")
	a.OK("start-goal", "--goal-id", "secret", "--goal-text", "hush-hush too", "--private")
	a = a.With("LOOPX_GOAL_ID=g")
	if no := a.Refused("remote_unreachable", "share", "--yes"); !strings.Contains(no.Get("error"), "--ref loopx-state/g") {
		t.Errorf("the refusal does not say what helps: %s", no.Stdout)
	}
	for name, code := range map[string]string{"main": "already_exists", "loopx/g": "invalid_input", "refs/tags/g": "invalid_input", "a b": "invalid_input", "a:b": "invalid_input"} {
		a.Refused(code, "share", "--yes", "--ref", name)
	}
	a.OK("share", "--yes", "--ref", "team/state")
	a.Refused("already_exists", "share", "--yes", "--ref", "other")

	b := s.clone()
	b.Git("fetch", "-q")
	a.OK("todo", "add", "After the clone", "--todo-id", "late")
	b.OK("connect")
	b.As("bob").OK("todo", "claim", "late")
	a.As("ann").Refused("already_claimed", "todo", "claim", "late")
	s.apart(func() { b.OK("todo", "add", "Offline", "--todo-id", "offline") })
	b.Sh("rm -r .git/loopx/links")
	b.OK("sync")
	a.OK("sync")
	a.OK("todo", "show", "offline")
	a.OK("audit")
	if got, want := s.Git("for-each-ref", "--format=%(refname) %(objectname)", "--no-contains=main"), "refs/heads/team/state "+a.Git("rev-parse", goalRef); got != want {
		t.Errorf("the host has %q, want %q", got, want)
	}
	if all := s.Git("cat-file", "--batch-all-objects", "--batch"); strings.Contains(all, "hush-hush") {
		t.Error("the host has private text")
	}

	a.OK("unshare")
	a.OK("share", "--yes", "--ref", "refs/heads/loopx-state")
	b.OK("sync")
	for _, sh := range []e2e.Shell{b, s.clone()} {
		sh.OK("connect", "origin")
		sh.OK("remember", "From "+sh.Git("rev-parse", goalRef))
		if got, want := s.Git("rev-parse", "loopx-state"), sh.Git("rev-parse", goalRef); got != want {
			t.Errorf("the new branch is at %s, and the clone at %s", got, want)
		}
	}
}

func TestUnfinishedWorkTravelsThroughAHostThatTakesOnlyBranches(t *testing.T) {
	s, a := branchesOnly(t)
	relative, err := filepath.Rel(a.Dir, s.url) // which must lead there from a worktree too
	if err != nil {
		t.Fatal(err)
	}
	a.Git("remote", "set-url", "origin", relative)
	a.OK("share", "--yes", "--ref", "loopx-state")
	a.With("CI=1").OK("run", "--parallel", "1", "--push", "origin", "--once", "--", "sh", "-c", "echo half >work")
	b := s.clone()
	b.OK("connect")
	b.OK("run", "--parallel", "1", "--push", "origin", "--once", "--", "sh", "-c", "echo whole >>work; loopx todo complete --no-follow-up")
	if got := s.Git("show", "loopx/g:work"); got != "half\nwhole" {
		t.Errorf("the goal's branch has %q", got)
	}
}
