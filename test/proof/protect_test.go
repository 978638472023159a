package proof

import "testing"

// held has bot try to complete the todo a, which the goal's protection holds, and returns the gate that asks the owner.
func (r repo) held() string {
	r.T.Helper()
	mentions(r.T, r.bot.Refused("protected_changed", "todo", "complete", "a").Get("error"), "back", "protected-")
	return r.OK("todo", "show", "a").Get("todo.held_by")
}

func TestPuttingAProtectedFileBackLiftsTheHold(t *testing.T) {
	r := newRepo(t, "", "--protect", "tests")
	r.add("a", suite)
	r.works("a", "rm tests/feature_test.sh")
	gate := r.held()
	r.is("a", "claimed", "observed")
	r.bot.Refused("owner_only", "gate", "answer", gate, "approve")
	r.Sh("git checkout -q tests; touch feature; echo true >tests/new_test.sh")
	r.bot.OK("todo", "complete", "a")
	r.is("a", "done", "verified")
	equal(t, "the gate", r.OK("gate", "show", gate).Get("gate.status"), "withdrawn")
	r.OK("audit")
}

func TestAnApprovalCoversJustTheEditsThatItAskedAbout(t *testing.T) {
	r := newRepo(t, "echo 1 >LICENSE", "--protect", "LICENSE", "--private")
	r.add("a", suite)
	r.works("a", "touch feature; echo 2 >LICENSE")
	first := r.held()
	r.bot.OK("todo", "update", "a", "--blocked", "the year is wrong")
	r.OK("gate", "answer", first, "approve")

	r.works("a", "echo 3 >LICENSE")
	second := r.held()
	equal(t, "it is asked again", second != first, true)
	r.OK("gate", "answer", second, "reject", "--note", "not 3")
	mentions(t, r.bot.Refused("protected_changed", "todo", "complete", "a").Get("error"), "rejected", "not 3")

	r.Sh("echo 2 >LICENSE; touch more")
	r.bot.OK("todo", "complete", "a")
	r.is("a", "done", "verified")
}

func TestEditsThatTodoDiffNoLongerShowsAreNotApproved(t *testing.T) {
	r := newRepo(t, "echo 1 >LICENSE", "--protect", "LICENSE")
	r.add("a", suite)
	r.works("a", "touch feature; echo mine >LICENSE")
	gate := r.held()
	seen := r.OK("gate", "show", gate).Get("gate.digest")
	r.Sh("echo 2 >LICENSE")
	r.bot.OK("todo", "update", "a", "--note", "only the year")
	r.Refused("not_ready", "gate", "answer", gate, "approve")

	next := r.held()
	r.Refused("gate_changed", "gate", "answer", next, "approve", "--seen", seen)
	mentions(t, r.OK("gate", "answer", next, "approve").Stdout, "LICENSE", "diff: the edits of a")
	r.OK("audit")
}

func TestAnAgentCannotLeaveAProtectedChangeBehind(t *testing.T) {
	r := newRepo(t, "", "--protect", "README")
	r.bot.OK("todo", "add", "Mine", "--todo-id", "a", "--verify", "true", "--may-change", "README")
	r.works("a", "echo more >>README")
	r.held()
	r.bot.Refused("protected_changed", "todo", "supersede", "a")
	r.bot.Refused("owner_only", "goal", "edit", "--protect", "")
	r.bot.OK("todo", "revert", "a")
	r.bot.OK("todo", "supersede", "a")
	equal(t, "the tree", r.Sh("git status --porcelain"), "")
}

func TestARunWaitsForTheOwnerAndThenGoesOn(t *testing.T) {
	for name, flags := range map[string][]string{"plain": nil, "parallel": {"--parallel", "2"}} {
		t.Run(name, func(t *testing.T) {
			r := newRepo(t, "", "--protect", "tests")
			r.add("a", suite)
			r.run("rm -f tests/feature_test.sh", flags...)
			r.is("a", "open", "observed", "tests_changed")
			if flags != nil {
				equal(t, "the branch", r.Sh("git diff --name-only HEAD loopx/g"), "")
			}
			r.OK("gate", "answer", r.OK("todo", "show", "a").Get("todo.held_by"), "approve")
			r.run("true", flags...)
			r.is("a", "done", "observed", "check_weakened")
			r.OK("audit")
		})
	}
}

func TestADroppedTodosChangeToTestsCompletesNoGoal(t *testing.T) {
	r := newRepo(t, "", "--protect", "tests", "--done-when", suite)
	r.add("a", suite)
	r.run("echo true >tests/feature_test.sh", "--commit")
	r.OK("gate", "answer", "stalled-a", "drop")
	equal(t, "the goal", r.OK("status").Get("goal_state"), "active")
}

func TestWhatMustKeepPassing(t *testing.T) {
	r := newRepo(t, "touch feature", "--keep-passing", suite)
	for _, id := range []string{"a", "b", "c"} {
		r.add(id, "test -f "+id)
	}
	r.works("a", "touch a; rm feature")
	r.bot.Refused("check_broken", "todo", "complete", "a")
	r.Sh("rm tests/feature_test.sh")
	r.bot.OK("todo", "complete", "a")
	r.is("a", "done", "observed", "check_weakened")

	r.Sh("git checkout -q tests") // the owner puts the test back, and now it fails
	r.finishes("b", "touch b")
	r.is("b", "done", "verified", "failed_before")
	r.finishes("c", "touch c feature")
	r.is("c", "done", "verified")
}

func TestTheLastTodoCannotWeakenTheGoalsCheckUnseen(t *testing.T) {
	r := newRepo(t, "")
	r.add("a", "test -f a")
	r.OK("goal", "edit", "--done-when", suite)
	r.finishes("a", "touch a; echo >tests/feature_test.sh")
	r.is("a", "done", "observed", "check_weakened")
}
