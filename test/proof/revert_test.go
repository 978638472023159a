package proof

import (
	"strings"
	"testing"
)

func edit(line, to string) string {
	return "sed -i.old 's/^" + line + "$/" + to + "/' README; rm README.old; "
}

func TestRevertTakesOutOneTodosCommittedChange(t *testing.T) {
	r := newRepo(t, "")
	r.add("a", "test -f a")
	r.add("b", "", "--after", "a")
	r.finishes("a", edit("2", "two")+"touch a; rm tests/old_test.sh; commit")
	r.finishes("b", edit("10", "ten")+"commit")
	r.Sh(edit("19", "mine") + "echo 1 >staged; git add staged")
	r.bot.Refused("owner_only", "todo", "revert", "a")

	mentions(t, r.Run("todo", "revert", "a").Stdout, "b")
	equal(t, "the tree", r.Sh("ls . tests | xargs; grep '[a-z]' README | xargs"), ".: README staged tests tests: feature_test.sh old_test.sh\nten mine")
	equal(t, "what is uncommitted", r.Sh("git status --porcelain | xargs; git log -1 --format=%s"), "M README A staged\nRevert \"Do a\"")
	r.is("a", "open", "")
	r.changed("a", "")
	mentions(t, r.Run("todo", "diff", "a", "--reverted").Stdout, "+two")
	equal(t, "changed again", r.OK("todo", "revert", "a").Get("changed"), "false")

	r.finishes("a", "touch a")
	r.changed("a", "a")
}

func TestRevertOfUncommittedWorkMakesNoCommit(t *testing.T) {
	r := newRepo(t, "", "--done-when", "test -f a")
	r.add("a", "")
	head := r.Git("rev-parse", "HEAD")
	r.finishes("a", edit("2", "two")+"touch a")
	r.OK("todo", "revert", "a")
	equal(t, "the tree", r.Sh("git status --porcelain; git rev-parse HEAD"), head)
	equal(t, "the goal", r.OK("status").Get("goal_state"), "active")
}

func TestWorkIsNotRevertedInACloneThatNeverHadIt(t *testing.T) {
	r := newRepo(t, "")
	r.add("reviewed", "", "--review")
	r.add("begun", "")
	other, _ := r.share()
	r.finishes("reviewed", "echo one >reviewed")
	r.works("begun", "echo two >begun")
	r.bot.OK("todo", "release", "begun")
	for _, id := range []string{"reviewed", "begun"} {
		other.Refused("not_ready", "todo", "revert", id)
		r.Sh("rm " + id)
		r.OK("todo", "revert", id)
	}
}

func TestOnAConflictRevertChangesNothing(t *testing.T) {
	for name, later := range map[string]string{"committed": edit("two", "zwei") + "commit", "uncommitted": edit("two", "zwei"), "new file": "echo mine >>a"} {
		t.Run(name, func(t *testing.T) {
			r := newRepo(t, "")
			r.add("a", "")
			r.finishes("a", edit("2", "two")+"echo 1 >a; commit")
			r.Sh(later)
			const state = "git rev-parse HEAD refs/loopx/goals/g; git status --porcelain; cat README a"
			before := r.Sh(state)
			r.Refused("revert_conflict", "todo", "revert", "a")
			equal(t, "the repository", r.Sh(state), before)
		})
	}
}

func TestRevertFindsWorkOnTheGoalsBranch(t *testing.T) {
	r := newRepo(t, "", "--private")
	r.add("a", "test -f a")
	r.add("b", "test -f b")
	branch := r.run("touch $LOOPX_TODO_ID", "--parallel", "2").Get("branch")
	r.changed("a", "a")
	r.changed("b", "b")
	r.OK("todo", "revert", "a")
	equal(t, "the branch", r.Sh("git diff --name-only HEAD "+branch+"; git status --porcelain"), "b")
	equal(t, "a private goal's words are in it", strings.Contains(r.Sh("git log -1 "+branch), "Do a"), false)
	r.run("touch $LOOPX_TODO_ID", "--parallel", "2")
	r.is("a", "done", "verified")
}

func TestARevertIsNoPartOfATurnThatIsUnderWay(t *testing.T) {
	r := newRepo(t, "")
	r.add("a", "")
	r.add("b", "")
	r.finishes("a", "touch a; commit")
	r.works("b", "touch b")
	r.Refused("already_claimed", "todo", "revert", "b")
	r.OK("todo", "revert", "a")
	r.bot.OK("todo", "complete", "b")
	r.changed("b", "b")
}

func TestAChangeThatWasTakenOutByHandOnlyReopens(t *testing.T) {
	r := newRepo(t, "")
	r.add("a", "")
	r.finishes("a", "touch a; commit")
	head := r.Sh("git revert --no-edit HEAD >/dev/null; git rev-parse HEAD")
	r.OK("todo", "revert", "a")
	equal(t, "HEAD", r.Git("rev-parse", "HEAD"), head)
	r.is("a", "open", "")
}

func TestAnAgentIsTheAuthorOfItsOwnRevert(t *testing.T) {
	r := newRepo(t, "")
	r.add("a", "test -f a")
	r.bot.OK("todo", "claim", "a")
	r.Sh("touch half; commit")
	r.bot.OK("todo", "update", "a")
	r.bot.OK("todo", "revert", "a")
	equal(t, "the commit", r.Git("log", "-1", "--format=%an: %s"), `bot: Revert "Do a"`)
}
