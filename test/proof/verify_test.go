package proof

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestVerifyNamesTheTodoThatBrokeACheck(t *testing.T) {
	r := newRepo(t, "")
	for _, id := range []string{"a", "b", "c", "d", "e"} {
		r.add(id, "test -f "+id)
		r.finishes(id, "touch "+id+map[string]string{"b": "; commit", "d": "; rm a"}[id])
	}
	head := r.Git("rev-parse", "refs/loopx/goals/g")
	equal(t, "named", r.OK("verify", "b", "c").Get("checks.*.passed"), "true,true")
	equal(t, "the head after passes", r.Git("rev-parse", "refs/loopx/goals/g"), head)

	for range 2 {
		failed := r.Refused("verify_failed", "verify")
		equal(t, "checks", failed.Get("checks.*.passed")+" "+failed.Get("checks.0.broken_by"), "false,true,true,true,true d")
	}
	r.is("a", "done", "observed", "regressed")
	mend := r.OK("todo", "list", "--status", "open").Get("todos.*.todo_id")
	r.bot.Refused("owner_only", "todo", "supersede", mend)
	r.finishes(mend, "touch a")
	r.is("a", "done", "verified")
}

func TestATodoThatIsOpenAgainNeedsNoMend(t *testing.T) {
	r := newRepo(t, "")
	r.add("a", "test -f a")
	r.finishes("a", "touch a")
	r.Sh("rm a")
	r.Refused("verify_failed", "verify")
	r.OK("todo", "revert", "a")
	equal(t, "left to do", r.OK("todo", "list", "--status", "open").Get("todos.*.todo_id"), "a")
}

func TestNoTodoIsBlamedForTheOwnersEdit(t *testing.T) {
	r := newRepo(t, "")
	r.add("a", "test -f a")
	r.add("b", "test -f b")
	r.finishes("a", "touch a")
	r.Sh("rm a")
	r.finishes("b", "touch b")
	equal(t, "broken by", r.Refused("verify_failed", "verify").Get("checks.0.broken_by"), "")

	r.Sh("touch a")
	r.OK("verify")
	r.is("a", "done", "verified")
	equal(t, "left to do", r.OK("status").Get("counts.open"), "0")
}

func TestEachCommandRunsOnceAndAFlakyOneTwice(t *testing.T) {
	r := newRepo(t, "")
	count := filepath.Join(t.TempDir(), "count")
	for _, id := range []string{"a", "b"} {
		r.add(id, "echo >>"+count+"; test $(wc -l <"+count+") != 4")
		r.finishes(id, "touch "+id)
	}
	equal(t, "flaky", r.OK("verify").Get("checks.*.flaky"), ",")
	equal(t, "flaky", r.OK("verify").Get("checks.*.flaky"), "true,true")
	equal(t, "runs", r.Sh("wc -l <"+count), "5")
	r.is("a", "done", "verified")
}

func TestAMendThatWeakensTheCheckVerifiesNothing(t *testing.T) {
	r := newRepo(t, "")
	r.add("a", suite)
	r.finishes("a", "touch feature")
	r.Sh("rm feature")
	mend := r.Refused("verify_failed", "verify").Get("checks.0.mend_todo_id")
	r.works(mend, "rm tests/feature_test.sh")
	r.bot.OK("verify")
	r.is("a", "done", "observed", "regressed")
	r.bot.OK("todo", "complete", mend)
	r.is(mend, "done", "observed", "check_weakened")
	r.is("a", "done", "observed")
}

func TestTheRunnerMendsWhatALaterTodoBroke(t *testing.T) {
	const agent = `case $LOOPX_TODO_ID in a) touch a;; b) touch b; rm a;; *) touch a;; esac`
	for name, c := range map[string]struct{ goal, run []string }{
		"plain": {}, "commit": {run: []string{"--commit"}}, "private": {goal: []string{"--private"}},
		"parallel":            {run: []string{"--parallel", "2"}},
		"done when":           {goal: []string{"--done-when", "test -f b"}},
		"parallel, done when": {goal: []string{"--done-when", "test -f b"}, run: []string{"--parallel", "2"}},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRepo(t, "", c.goal...)
			r.add("a", "test -f a")
			r.add("b", "test -f b", "--after", "a")
			equal(t, "turns", r.run(agent, c.run...).Get("turns"), "3")
			r.is("a", "done", "verified")
			mentions(t, r.OK("history").Stdout, "recheck a: b broke it")
			equal(t, "should run", r.OK("status").Get("should_run"), "false")
			equal(t, "complete", r.OK("status").Get("goal_state") == "complete", strings.Contains(name, "done when"))
		})
	}
}

func TestTheRunnerChecksAgainNowAndThen(t *testing.T) {
	r := newRepo(t, "")
	for _, id := range []string{"a", "b", "c", "d"} {
		r.add(id, "test -f "+id)
	}
	const agent = `touch $LOOPX_TODO_ID; test $LOOPX_TODO_ID != b || rm a`
	r.run(agent, "--max-turns", "2")
	r.is("a", "done", "verified")
	r.Write(".git/loopx/runs/g/recheck-due", "2020-01-01T00:00:00Z")
	r.run(agent, "--once")
	r.is("a", "done", "observed", "regressed")
}

func TestChecksThatKeepBreakingEachOtherBecomeAQuestion(t *testing.T) {
	r := newRepo(t, "")
	r.add("a", "grep -q a mode")
	r.add("b", "grep -q b mode", "--after", "a")
	const agent = `loopx todo show --json | grep -q 'grep -q a' && echo a >mode || echo b >mode`
	ended := r.run(agent, "--max-turns", "9")
	equal(t, "the run", ended.Get("turns")+" "+ended.Get("stopped"), "4 decision")
	mentions(t, r.OK("gate", "list").Get("gates.0.question"), "a and b keep breaking each other")

	r.bot.Refused("owner_only", "verify", "--retire", "a")
	r.OK("verify", "--retire", "a")
	r.OK("verify")
	status := r.OK("status")
	equal(t, "what is left", status.Get("pending_gates")+" "+status.Get("counts.open")+" "+status.Get("should_run"), "0 0 false")
	r.is("a", "done", "observed")
}

func TestWorkThatIsElsewhereHasNotRegressed(t *testing.T) {
	r := newRepo(t, "")
	r.add("a", "test -f a")
	other, _ := r.share()
	r.run("touch a", "--parallel", "1")
	other.OK("sync")
	other.Refused("untrusted_command", "verify")
	other.OK("trust")
	mentions(t, other.Run("--json", "verify").Get("skipped.0.reason"), "another branch")
	other.is("a", "done", "verified")
	equal(t, "its check, in a copy of the branch", r.OK("verify").Get("checks.*.passed"), "true")
	r.Sh("git merge -q loopx/g; git branch -qD loopx/g; git reset -q --hard HEAD~")
	r.Refused("verify_failed", "verify")
}
