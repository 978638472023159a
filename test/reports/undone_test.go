package reports

import (
	"strings"
	"testing"

	"loopx/internal/testenv/e2e"
)

func commit(sh e2e.Shell, file, content string) {
	sh.T.Helper()
	sh.Write(file, content)
	sh.Git("add", "-A")
	sh.Git("commit", "-qm", "Write "+strings.Join(strings.Fields(content), " "))
}

func TestACommitThatWasUndoneByHandIsMarked(t *testing.T) {
	t.Parallel()
	squash := func(sh e2e.Shell) {
		sh.Git("reset", "-q", "--soft", "HEAD~2")
		sh.Git("commit", "-qm", "All in one")
	}
	rebase := func(sh e2e.Shell) {
		sh.Git("checkout", "-qb", "base", "HEAD~2")
		commit(sh, "code", "zero\none\ntwo\nthree\nfour\n")
		sh.Git("checkout", "-q", "-")
		sh.Git("rebase", "-q", "base")
	}
	revert := func(sh e2e.Shell) { sh.Git("revert", "--no-edit", "HEAD") }
	reset := func(sh e2e.Shell) { sh.Git("reset", "-q", "--hard", "HEAD~1") }
	rewrite := func(sh e2e.Shell) { commit(sh, "code", "all new\n") }
	putBack := func(content string) func(e2e.Shell) {
		return func(sh e2e.Shell) { commit(sh, "code", "one\ntwo\nthree\nfour\n"+content) }
	}
	leave := func(sh e2e.Shell) { sh.Git("checkout", "-qb", "other", "HEAD~2") }
	type steps = []func(e2e.Shell)
	for name, c := range map[string]struct {
		steps steps
		// first and second are the marks on the todo's two commits.
		first, second string
	}{
		"reverted":                {steps{revert}, "", "reverted"},
		"reverted, and rewritten": {steps{revert, rewrite}, "", "reverted"},
		"reverted twice":          {steps{revert, revert}, "", ""},
		"put back":                {steps{putBack("draft\n")}, "", "reverted"},
		"all put back":            {steps{putBack("")}, "reverted", ""},
		"reset":                   {steps{reset}, "", "reset"},
		"reset, and rewritten":    {steps{reset, reset, rewrite}, "reset", "reset"},
		"rebased":                 {steps{rebase}, "", ""},
		"rebased, and rewritten":  {steps{rebase, rewrite}, "", ""},
		"rebased, and reverted":   {steps{rebase, revert}, "", "reverted"},
		"squashed":                {steps{squash}, "", ""},
		"squashed, and rewritten": {steps{squash, rewrite}, "", ""},
		"rewritten":               {steps{rewrite}, "", ""},
		"on another branch":       {steps{leave}, "", ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			sh := e2e.New(t)
			commit(sh, "code", "one\ntwo\nthree\nfour\n")
			id := sh.OK("start-goal", "--goal-id", "g", "--goal-text", "Count", "--todo", "Count on").Get("todo_id")
			sh.As("bot").OK("todo", "claim")
			commit(sh, "code", "one\ntwo\nthree\nfour\ndraft\n")
			first := strings.TrimSpace(sh.Git("rev-parse", "HEAD"))
			commit(sh, "code", "one\ntwo\nthree\nfour\nfive\nsix\n")
			second := strings.TrimSpace(sh.Git("rev-parse", "HEAD"))
			sh.As("bot").OK("todo", "complete", "--no-follow-up")
			for _, step := range c.steps {
				step(sh)
			}

			shown := sh.OK("todo", "show", id)
			marks := map[string]string{}
			for _, at := range []string{"todo.evidence.0.", "todo.evidence.1."} {
				marks[shown.Get(at+"value")] = shown.Get(at + "undone")
			}
			for commit, want := range map[string]string{first: c.first, second: c.second} {
				if got, listed := marks[commit]; !listed || got != want {
					t.Errorf("commit %s is marked %q, want %q, in %s", commit, got, want, shown.Stdout)
				}
			}
			want := ""
			if c.first != "" || c.second != "" {
				want = "commit_undone"
			}
			if risks, doubts := sh.OK("review-packet").Get("risks.*.kind"), sh.OK("status").Get("doubts.*.kind"); risks != want || doubts != want {
				t.Errorf("the risks are %q and the doubts %q, want %q", risks, doubts, want)
			}
		})
	}
}
