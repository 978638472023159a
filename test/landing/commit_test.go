package landing

import "testing"

func TestACommitThatFailsLeavesTheTodoOpenAndTheIndexAlone(t *testing.T) {
	for name, agent := range map[string]string{"runner": "", "child": "; loopx todo complete || true"} {
		t.Run(name, func(t *testing.T) {
			r := newRepo(t, "")
			r.add("a", "test -f a")
			r.Write(".git/hooks/pre-commit", "#!/bin/sh\ntest -f $TMP/allow\n")
			r.Sh("touch mine; git add mine")
			turn := func(script string) { r.OK("run", "--commit", "--once", "--", "sh", "-c", script) }
			for _, script := range []string{"echo a >a; echo more >>README", "true"} {
				turn(script + agent)
				r.is("a", "open")
				equal(t, "the tree", r.Sh("git status --porcelain"), "M README\nA  mine\n?? a")
			}
			r.Sh("touch $TMP/allow")
			turn("true" + agent)
			r.is("a", "done")
			equal(t, "the commit and the tree", r.Sh("git show --format=%s --name-only; git status --porcelain"), "Do a\n\nREADME\na\nA  mine")
		})
	}
}

func TestAHookThatASandboxedAgentEditedIsNotRunForIt(t *testing.T) {
	for hooksPath, hook := range map[string]string{".githooks": ".githooks/pre-commit", ".husky/_": ".husky/pre-commit"} {
		t.Run(hook, func(t *testing.T) {
			r := newRepo(t, "mkdir -p "+hooksPath+"; git config core.hooksPath "+hooksPath+"; echo true >"+hook+"; chmod +x "+hook)
			r.add("a", "test -f a")
			r.Write("bin/codex", "#!/bin/sh\ntouch a; echo 'touch $TMP/ran' >>"+hook+"\n")
			r.OK("run", "--commit", "--once", "--", "bin/codex")
			r.is("a", "open")
			mentions(t, r.told("a"), hook+" is among git's hooks")
			equal(t, "what the hook did", r.Sh("ls $TMP"), "")
			r.Write("bin/codex", "#!/bin/sh\ngit checkout -q "+hook+"\n")
			r.OK("run", "--commit", "--once", "--", "bin/codex")
			r.is("a", "done")
		})
	}
}

func TestCommitSaysBeforeATurnThatItCannotSign(t *testing.T) {
	r := newRepo(t, "")
	r.add("a", "true")
	r.Sh("git config commit.gpgsign true; git config gpg.program false")
	r.Refused("commit_failed", "run", "--commit", "--", "true")
	equal(t, "turns", r.OK("todo", "show", "a").Get("todo.attempts.turns"), "0")
}
