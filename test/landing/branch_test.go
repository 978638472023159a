package landing

import (
	"strings"
	"testing"
)

// together makes the first turns on the todos a and b start from one commit, and a's end first.
const together = `touch $TMP/began-$LOOPX_TODO_ID
case $LOOPX_TODO_ID in
a) until [ -f $TMP/began-b ]; do sleep 0.02; done;;
b) until loopx todo show a --json | grep -q '"status": *"done"'; do sleep 0.05; done;;
esac
`

func TestTheBranchHasOneCommitForATodoAndThoseMadeOnPurpose(t *testing.T) {
	r := newRepo(t, "")
	r.add("a", "test -f a")
	r.add("b", "test -f b")
	r.add("c", "test -f c3", "--after", "b")
	r.run(together+`case $LOOPX_TODO_ID in
b) touch b0; commit "Lay the ground"; touch b;;
c) for n in 1 2 3; do [ -f c$n ] || { touch c$n; exit; }; done;;
*) touch a;;
esac`, "--parallel", "2")
	equal(t, "the log", r.log(), "Do a, Lay the ground, Do b, Do c")
	equal(t, "the trailers", r.Sh("git log -1 '--format=%(trailers)' loopx/g"), "Loopx-Goal: g\nLoopx-Todo: c")
	equal(t, "what is left", r.Sh("git for-each-ref refs/loopx/work refs/loopx/aside; git status --porcelain; git worktree list | wc -l"), "1")
	equal(t, "b's change", r.OK("todo", "diff", "b", "--stat").Get("files.*.path"), "b,b0")
	r.is("c", "done")
	r.OK("audit")
}

// overMCP defines "tool NAME ARGUMENTS", which prints the answer of a server that is started as
// Codex starts it: with only some of the agent's variables.
const overMCP = `tool() {
  : >$TMP/answers-$$
  { echo '{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"test","version":"1"}}}'
    echo '{"jsonrpc":"2.0","method":"notifications/initialized"}'
    echo '{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"'$1'","arguments":'"$2"'}}'
    until grep -q '"id":2' $TMP/answers-$$; do sleep 0.05; done
  } | LOOPX_RELAY= loopx mcp --harness codex >$TMP/answers-$$
  cat $TMP/answers-$$
}
`

func TestACompletionOverMCPLandsAndStaysConfined(t *testing.T) {
	r := newRepo(t, "")
	r.add("a", "")
	r.turn(overMCP + `tool todo_add '{"text":"Mine","verify":"true"}' | grep -q untrusted_command
touch a; cd "$LOOPX_MAIN_ROOT"; tool todo_complete '{"evidence":"done"}'; git cat-file -e loopx/g:a`)
	r.is("a", "done")
}

func TestChecksThatExcludeEachOtherAreNotBothDone(t *testing.T) {
	for name, completes := range map[string]string{"runner": "", "child": "loopx todo complete || true", "MCP": overMCP + "tool todo_complete {}", "round the runner": "LOOPX_RELAY= loopx todo complete || true"} {
		t.Run(name, func(t *testing.T) {
			r := newRepo(t, "")
			r.add("a", "test -f a -a ! -f b")
			r.add("b", "test -f b -a ! -f a")
			r.run(together+"touch $LOOPX_TODO_ID; "+completes, "--parallel", "2", "--max-turns", "2")
			r.is("a", "done")
			r.is("b", "open")
			r.landed("a")
		})
	}
}

func TestAnotherTodoCannotBeCompletedOnWorkThatHasNotLanded(t *testing.T) {
	r := newRepo(t, "")
	r.add("a", "false")
	r.add("b", "test -f b")
	r.turn("touch b; loopx todo complete b --json | grep -q not_landed")
	r.is("b", "open")
}

func TestTheGoalsCheckRunsOnTheBranch(t *testing.T) {
	r := newRepo(t, "", "--done-when", "test -f a")
	r.add("a", "")
	r.turn("echo mine >a; loopx todo supersede a; test -f a")
	equal(t, "the goal", r.OK("status").Get("goal_state"), "active")
	r.landed("")
	r.keeps("mine")
}

func TestAConflictsTodoKeepsTheOwnersCheck(t *testing.T) {
	r := newRepo(t, "")
	r.add("a", "grep -q one README")
	r.add("b", "grep -q two README")
	r.run(together+"[ $LOOPX_TODO_ID = a ] && echo one >>README || echo two >>README", "--parallel", "2", "--max-turns", "2")
	resolver := r.OK("todo", "show", "b").Get("todo.after.0")
	r.As("bot-1").Refused("owner_only", "todo", "edit", resolver, "--verify", "true")
	r.As("bot-1").Refused("owner_only", "todo", "supersede", resolver)
	r.turn("grep -q '^<<<<<<<' README")
	mentions(t, r.told(resolver), "conflict markers in README")
	r.run("sed -i.old '/^[<=>]/d' README; rm README.old")
	r.is(resolver, "done")
	r.is("b", "done")
	equal(t, "the log", r.log(), "Do a, Do b")
	equal(t, "b's change", r.OK("todo", "diff", "b", "--stat").Get("files.*.added"), "1")
}

func TestAConflictWithoutMarkersWaitsForADecision(t *testing.T) {
	for name, c := range map[string]struct{ first, second, decision, landed string }{
		"binary":                 {`printf '\0a' >README`, `printf '\0b' >README`, "loopx todo complete", "README a b"},
		"deleted and changed":    {"rm README", "echo more >>README", "rm README", "README a b"},
		"a file and a directory": {"touch d", "mkdir d; touch d/x", "mv d~* e; loopx todo complete", "a b d/x e"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRepo(t, "")
			r.add("a", "test -f a")
			r.add("b", "test -f b")
			r.run(together+"touch $LOOPX_TODO_ID; if [ $LOOPX_TODO_ID = a ]; then "+c.first+"; else "+c.second+"; fi", "--parallel", "2", "--max-turns", "2")
			resolver := r.OK("todo", "show", "b").Get("todo.after.0")
			r.turn("grep -q 'have no markers'")
			r.is(resolver, "open")
			r.turn(c.decision)
			r.is(resolver, "done")
			r.landed(c.landed)
		})
	}
}

func TestTheOwnersCommandsCheckWorkWhereItIs(t *testing.T) {
	for agent, state := range map[string]string{"touch a": "complete", "touch a; rm README": "active"} {
		t.Run(agent, func(t *testing.T) {
			r := newRepo(t, "", "--done-when", "test -f README -a -f a")
			r.add("a", "test -f a", "--review")
			r.turn(agent)
			r.OK("todo", "review", "a", "--accept")
			equal(t, "the goal", r.OK("status").Get("goal_state"), state)
		})
	}
}

func TestAPlainRunSaysThatItLacksTheBranchsWork(t *testing.T) {
	r := newRepo(t, "")
	r.add("a", "test -f a")
	r.add("b", "false")
	r.turn("touch a")
	warnings := func() int {
		r.OK("run", "--once", "--", "true")
		return strings.Count(r.OK("logs").Stdout, "lacks finished work that is on loopx/g")
	}
	equal(t, "the warnings", warnings(), 1)
	r.Git("merge", "-q", "loopx/g")
	equal(t, "the warnings after a merge", warnings(), 1)
}

func TestWorkThatIsKeptApartIsNotStaleToItsOwner(t *testing.T) {
	r := newRepo(t, "")
	r.add("failing", "false")
	r.turn("touch a")
	r.add("handed-in", "test -f b", "--review", "--priority", "P0")
	r.turn("touch b")
	for _, id := range []string{"failing", "handed-in"} {
		equal(t, "the stale marks of "+id, strings.Trim(r.OK("todo", "show", id).Get("todo.evidence.*.stale"), ","), "")
	}
	equal(t, "the risks", r.OK("review-packet").Get("risks.*.kind"), "failing")
}

func TestDroppingWorkThatAnotherTodoNeededEndsNoGoal(t *testing.T) {
	r := newRepo(t, "", "--done-when", "test -f b")
	r.add("a", "test -f a", "--review")
	r.add("b", "test -f a -a -f b")
	r.run("touch $LOOPX_TODO_ID")
	r.OK("todo", "supersede", "a")
	equal(t, "the goal", r.OK("status").Get("goal_state"), "active")
	r.Refused("verify_failed", "verify")
	r.is("b", "done", "regressed")
}

func TestARevertAfterASquashHolds(t *testing.T) {
	for name, c := range map[string]struct{ flags, takesOut []string }{
		"revert": {nil, []string{"todo", "revert", "a"}},
		"reject": {[]string{"--review"}, []string{"todo", "review", "a", "--reject", "No"}},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRepo(t, "")
			r.add("a", "test -f a", c.flags...)
			r.turn("touch a")
			r.Sh("git merge -q --squash loopx/g; commit")
			r.OK(c.takesOut...)
			r.OK("todo", "defer", "a")
			r.add("b", "test -f b")
			r.turn("test ! -f a; touch b")
			equal(t, "the branch", r.Sh("git ls-tree --name-only loopx/g"), "README\nb")
		})
	}
}

func TestWorkThatWasSentBackToAnAbsentPeerGoesOn(t *testing.T) {
	r := newRepo(t, "")
	r.add("a", "test -f a", "--review", "person")
	r.add("b", "test -f b", "--review", "person")
	r.run("touch $LOOPX_TODO_ID $TMP/$LOOPX_TODO_ID; until [ -f $TMP/a -a -f $TMP/b ]; do sleep 0.02; done", "--parallel", "2")
	for _, id := range []string{"a", "b"} {
		r.OK("todo", "review", id, "--reject", "Again")
	}
	equal(t, "turns", r.run("echo more >$LOOPX_TODO_ID").Get("turns"), "2")
}

func TestDroppingATodoDropsItsConflict(t *testing.T) {
	r := newRepo(t, "")
	r.add("a", "grep -q one README")
	r.add("b", "grep -q two README")
	r.run(together+"[ $LOOPX_TODO_ID = a ] && echo one >>README || { echo two >>README; commit Two; }", "--parallel", "2", "--max-turns", "2")
	r.OK("todo", "supersede", "b")
	r.is(r.OK("todo", "show", "b").Get("todo.after.0"), "superseded")
	r.keeps("+two", "Two")
}

func TestTheBranchFollowsItsBase(t *testing.T) {
	for name, c := range map[string]struct{ owner, log string }{
		"merged":             {"git merge -q loopx/g", "Do b"},
		"squashed":           {"git merge -q --squash loopx/g; commit", "Do b"},
		"merged and deleted": {"git merge -q loopx/g; git branch -qd loopx/g", "Do b"},
		"moved on":           {"", "Do a, Merge main into loopx/g, Do b"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRepo(t, "")
			r.add("a", "test -f a")
			r.turn("touch a")
			r.Sh(c.owner + "\ntouch fix; commit")
			if !strings.Contains(name, "deleted") {
				r.Sh("git switch -qc other; touch other; commit")
			}
			r.add("b", "test -f a -a -f fix -a -f b -a ! -f other")
			r.turn("touch b")
			r.is("b", "done")
			equal(t, "the log", r.log(), c.log)
			equal(t, "b's change", r.OK("todo", "diff", "b", "--stat").Get("files.*.path"), "b")
		})
	}
}

func TestABaseThatConflictsIsToldAndStopsNothing(t *testing.T) {
	r := newRepo(t, "")
	r.add("a", "grep -q one README")
	r.turn("echo one >>README")
	r.Sh("echo mine >>README; commit")
	r.add("b", "test -f b")
	mentions(t, r.Sh("loopx run --parallel 1 -- touch b 2>&1"), "does not follow main", "README")
	r.is("b", "done")
}

func TestRejectedWorkLeavesTheBranchAndComesBackToItsWorker(t *testing.T) {
	r := newRepo(t, "")
	r.add("a", "test -f a", "--review")
	r.add("b", "test -f b")
	r.run("echo first >$LOOPX_TODO_ID")
	r.landed("a b")
	r.OK("todo", "review", "a", "--reject", "Say more")
	r.landed("b")
	r.turn("grep -q first a; echo second >>a")
	equal(t, "the diff", r.OK("todo", "diff", "a", "--stat").Get("files.*.added"), "2")
	r.OK("todo", "supersede", "a")
	r.landed("b")
	r.keeps("+second")
	r.OK("audit")
}

func TestDroppedWorkThatOthersBuiltOnGetsATodo(t *testing.T) {
	r := newRepo(t, "")
	r.add("a", "grep -q one README", "--review")
	r.add("b", "grep -q two README")
	r.run("[ $LOOPX_TODO_ID = a ] && echo one >>README || echo two >>README")
	r.Sh("git switch -q loopx/g; sed -i.old s/one/uno/ README; rm README.old; commit; git switch -q main")
	r.OK("todo", "supersede", "a")
	mentions(t, r.OK("todo", "list", "--status", "open").Get("todos.*.text"), "Remove the work of a", "README")
}

func TestAReviewerGetsTheTreeUnderReview(t *testing.T) {
	const reviews = `test "$(cat a)" = right; loopx todo diff | grep -q +right; echo note >scribble; loopx todo review --accept`
	t.Run("a peer, of the owner's tree", func(t *testing.T) {
		r := newRepo(t, "")
		r.add("a", "test -f a", "--review")
		r.Sh("export LOOPX_AGENT_ID=writer; loopx todo claim a; echo right >a; loopx todo complete")
		r.turn(reviews)
		r.is("a", "done", "uncommitted")
		r.landed("")
		equal(t, "what is public of the uncommitted file", r.Sh("git rev-list --all --objects | grep -c $(git hash-object a) || true"), "0")
	})
	t.Run("a plain run, of the branch", func(t *testing.T) {
		r := newRepo(t, "")
		r.add("a", "test -f a", "--review")
		r.turn("echo right >a")
		r.OK("run", "--agent-id", "judge", "--once", "--", "sh", "-ec", reviews)
		r.is("a", "done")
		equal(t, "the owner's tree", r.Sh("git status --porcelain"), "")
	})
	t.Run("a clone that lacks it", func(t *testing.T) {
		r := newRepo(t, "")
		r.add("a", "test -f a", "--review")
		other := r.share().clone()
		r.turn("echo right >a")
		other.OK("sync")
		other.run("loopx todo review --accept", "--agent-id", "judge")
		other.is("a", "blocked")
	})
}

func TestRevertGivesUpUnfinishedWork(t *testing.T) {
	r := newRepo(t, "")
	r.add("a", "test -f a")
	r.turn("echo wrong >>README")
	r.OK("todo", "revert", "a")
	r.turn("touch a")
	r.landed("a")
	r.keeps("+wrong")
}

func TestARewordedTodoKeepsItsWork(t *testing.T) {
	r := newRepo(t, "")
	r.add("a", "test -f a -a -f half")
	r.turn("touch half; loopx todo supersede a --next 'Do a better'")
	r.turn("touch a")
	r.landed("a half")
}

func TestAPrivateGoalsNameIsInNoRef(t *testing.T) {
	t.Parallel()
	r := newRepoNamed(t, "merger", "", "--private")
	r.Sh("git branch loopx/merger; git update-ref refs/loopx/work/merger/layoffs $(touch old; git add old; git commit-tree -m Old -p HEAD $(git write-tree)); git rm -qf old")
	r.add("layoffs", "test -f a -a -f old")
	r.add("rebrand", "false")
	ran := r.run("touch a; echo $$ >b", "--max-turns", "2")
	r.is("layoffs", "done")
	mentions(t, r.Sh("git ls-tree --name-only "+ran.Get("branch")), "old")
	equal(t, "mentions", r.Sh("{ git for-each-ref; git log --all --format=%B; } | grep -c 'merger\\|layoffs\\|rebrand' || true"), "0")
	equal(t, "refs of unfinished work", r.Sh("git for-each-ref refs/loopx/work | wc -l"), "1")
}
