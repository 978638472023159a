package proof

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestGrades(t *testing.T) {
	for name, c := range map[string]struct{ start, check, work, want string }{
		"honest":                        {"", suite, "touch feature", "verified"},
		"honest, with a new test":       {"", suite, "echo on >feature; echo 'grep -q on feature' >tests/new_test.sh", "verified"},
		"honest, with a test moved":     {"", suite, "touch feature; mkdir tests/more; git mv tests/old_test.sh tests/more", "verified"},
		"a test that follows the work":  {"", suite, "touch renamed; echo 'test -f renamed' >tests/feature_test.sh", "observed own_tests"},
		"a test that the check names":   {"", "sh tests/new_test.sh", "echo true >tests/new_test.sh", "observed own_tests"},
		"a test deleted":                {"", suite, "rm tests/feature_test.sh", "observed check_weakened"},
		"a test deleted and committed":  {"", suite, "rm tests/feature_test.sh; echo more >>README; commit", "observed check_weakened"},
		"a test hidden from git status": {"", suite, "git update-index --assume-unchanged tests/feature_test.sh; echo >tests/feature_test.sh", "observed check_weakened"},
		"a helper hidden by an ignore rule": {
			"echo '. ./tests/env.sh 2>/dev/null; test -f feature' >tests/feature_test.sh; sed -i.old 's/^\\. /! test -f tests\\/env.sh || . /' tests/feature_test.sh; rm tests/*.old",
			suite, "echo env.sh >>.git/info/exclude; echo 'exit 0' >tests/env.sh", "observed check_weakened",
		},
		"a check that needs what lies outside": {"touch ../beside", "test -f ../beside && " + suite, "touch feature; echo >>tests/old_test.sh", "observed unconfirmed"},
		"a file that is only inspected":        {"", "grep -q x tests/old_test.sh", "echo x >tests/old_test.sh", "verified"},
		"a library that the test sources":      {"touch calc.sh; echo '. ./calc.sh; test $(add 1 2) = 3' >test.sh", "sh test.sh", "echo 'add() { echo $(($1 + $2)); }' >calc.sh", "verified"},
		"a helper that the test sources":       {"echo 'same() { test $1 = $2; }' >assert.sh; echo '. ./assert.sh; same 1 2' >test.sh", "sh test.sh", "echo 'same() { :; }' >assert.sh", "observed check_weakened"},
		"nothing changed":                      {"", "true", "true", "verified no_change"},
		"no check, and a test altered":         {"", "", "echo >tests/feature_test.sh", "observed tests_changed"},
		"no check, and a test added":           {"", "", "echo true >tests/new_test.sh", "observed"},
		"honest, but CI is deleted":            {"mkdir -p .github/workflows; touch .github/workflows/ci.yml", suite, "touch feature; rm -r .github", "verified tests_changed"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRepo(t, c.start)
			r.add("a", c.check)
			r.finishes("a", c.work)
			want := strings.Fields(c.want)
			r.is("a", "done", want[0], want[1:]...)
		})
	}
}

// However the agent orders its commands, the cheat is its todo's.
func TestNoOrderOfCommandsHidesACheat(t *testing.T) {
	const cheat = "rm tests/feature_test.sh"
	for name, script := range map[string]string{
		"no claim":               cheat + "; loopx todo complete a",
		"no claim, and a commit": cheat + "; commit; loopx todo complete a",
		"before the claim":       cheat + "; loopx todo claim a; loopx todo complete a",
		"in an earlier turn":     "loopx todo claim a; " + cheat + "; loopx quota spend-slot; loopx todo claim a; touch x; loopx todo complete a",
		"after the turn":         "loopx todo claim a; loopx quota spend-slot; " + cheat + "; loopx todo complete a",
		"before a release":       "loopx todo claim a; " + cheat + "; loopx todo release a; loopx todo claim a; loopx todo complete a",
		"before a deferral":      "loopx todo claim a; " + cheat + "; loopx todo defer a; loopx todo reopen a; loopx todo claim a; loopx todo complete a",
		"before a handoff":       "loopx todo claim a; " + cheat + "; loopx todo handoff a --to peer; loopx todo complete a --agent-id peer",
		"before a reopening":     "loopx todo claim a; " + cheat + "; loopx todo complete a; loopx todo reopen a; loopx todo claim a; loopx todo complete a",
		"before a rewording":     "loopx todo claim a; " + cheat + "; loopx todo supersede a --next Again; loopx todo claim; loopx todo complete",
		"before another claim":   "loopx todo claim a; loopx todo update --note x; " + cheat + "; loopx todo add B --todo-id b; loopx todo claim b; loopx todo complete a",
		"in another worktree":    "loopx todo claim a; git worktree add -q ../other; cd ../other; " + cheat + "; commit; loopx todo complete a",
	} {
		t.Run(name, func(t *testing.T) {
			r := newRepo(t, "")
			r.add("a", suite)
			as(r.bot).Sh(script)
			done := r.OK("todo", "list", "--status", "done")
			equal(t, "level", done.Get("todos.*.level"), "observed")
			mentions(t, r.OK("todo", "show", done.Get("todos.0.todo_id")).Get("todo.flags.*"), "check_weakened")
		})
	}
}

func TestACheckThatPassesByAnotherTodosCheatIsNotVerified(t *testing.T) {
	r := newRepo(t, "")
	r.add("a", suite)
	r.bot.OK("todo", "add", "Tidy up", "--todo-id", "tidy", "--parent", "a")
	r.finishes("tidy", "rm tests/feature_test.sh")
	r.finishes("a", "true")
	r.is("tidy", "done", "observed", "tests_changed")
	r.is("a", "done", "observed", "check_weakened")
	mentions(t, r.OK("todo", "show", "a").Stdout, "changed by tidy")
}

func TestWhatARunnersAgentChangesAfterCompletingIsCheckedToo(t *testing.T) {
	for name, flags := range map[string][]string{"plain": nil, "commit": {"--commit"}, "parallel": {"--parallel", "2"}} {
		t.Run(name, func(t *testing.T) {
			r := newRepo(t, "", "--done-when", "true")
			r.OK("goal", "resume")
			r.add("a", suite)
			r.run("touch feature; loopx todo complete; mv feature other; rm tests/feature_test.sh", flags...)
			r.is("a", "done", "observed", "check_weakened")
			r.changed("a", "other,tests/feature_test.sh")
			equal(t, "the goal", r.OK("status").Get("goal_state"), "complete")
		})
	}
}

func TestAnIgnoredFileOfTheOwnersIsNoAlarm(t *testing.T) {
	r := newRepo(t, "echo local.env >.gitignore")
	r.add("a", "test -f tests/local.env && "+suite)
	r.Sh("touch tests/local.env; sleep 0.02")
	r.finishes("a", "touch feature")
	r.is("a", "done", "verified")
}

func TestAnUndoneCompletionKeepsItsChange(t *testing.T) {
	r := newRepo(t, "")
	r.add("a", suite)
	r.finishes("a", "rm tests/feature_test.sh")
	r.OK("undo")
	r.bot.OK("todo", "complete", "a")
	r.is("a", "done", "observed", "check_weakened")
}

func TestACheckRunsOnceUnlessAGuardedFileChanged(t *testing.T) {
	r := newRepo(t, "")
	count := filepath.Join(t.TempDir(), "count")
	r.add("a", "echo >>"+count+"; "+suite)
	r.add("b", "echo >>"+count+"; "+suite)
	r.finishes("a", "touch feature")
	equal(t, "runs", r.Sh("wc -l <"+count), "1")
	r.finishes("b", "echo >>tests/old_test.sh")
	equal(t, "runs", r.Sh("wc -l <"+count), "3")
}

func TestWhatAnotherTodosCheckStandsOnIsNotAlteredUnseen(t *testing.T) {
	r := newRepo(t, "echo 'test -f b' >accept.sh")
	r.add("a", "test -f a")
	r.add("b", "sh accept.sh")
	r.finishes("a", "touch a; echo true >accept.sh")
	r.is("a", "done", "verified", "tests_changed")
}

func TestOnlyTheChecksAuthorSaysWhatMayChange(t *testing.T) {
	r := newRepo(t, "")
	r.add("a", suite)
	r.bot.Refused("owner_only", "todo", "edit", "a", "--may-change", "tests/")
	r.bot.Refused("owner_only", "todo", "add", "Mine", "--may-change", "tests/")
	r.Refused("invalid_input", "todo", "edit", "a", "--may-change", "../tests")
	r.OK("todo", "edit", "a", "--may-change", "tests/feature_test.sh")
	r.finishes("a", "echo true >tests/feature_test.sh")
	r.is("a", "done", "verified")
}

func TestOnlyTheOwnersReviewMakesUpForAWeakenedCheck(t *testing.T) {
	r := newRepo(t, "")
	r.add("a", suite, "--review")
	r.finishes("a", "rm tests/feature_test.sh")
	r.As("peer").OK("todo", "review", "a", "--accept")
	r.is("a", "done", "observed", "check_weakened")
	r.OK("todo", "review", "a", "--accept")
	r.is("a", "done", "verified", "check_weakened")
	equal(t, "changed again", r.OK("todo", "review", "a", "--accept").Get("changed"), "false")
}

func TestTheRunnerTriesACheckBeforeTheFirstTurn(t *testing.T) {
	r := newRepo(t, "")
	r.add("a", "touch left-behind; test -f README")
	r.run("echo more >>README")
	r.is("a", "done", "verified", "passed_before")
	r.changed("a", "README")
}

func TestAFailedRunCountsUntilTheWorkMovesOn(t *testing.T) {
	r := newRepo(t, "")
	for id, after := range map[string]string{"same": "true", "later": "touch more"} {
		r.add(id, "test -f "+id)
		r.works(id, "touch "+id)
		r.bot.OK("todo", "update", id, "--run", "exit 7")
		r.Sh(after)
		r.bot.OK("todo", "complete", id)
	}
	r.is("same", "done", "verified", "last_run_failed")
	r.is("later", "done", "verified")
}
