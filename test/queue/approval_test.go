package queue

import (
	"fmt"
	"strings"
	"testing"

	"loopx/internal/forge/forgetest"
	"loopx/internal/forge/github/standin"
)

func TestNothingIsPublishedBeforeTheApprovalOrAfterItsRevocation(t *testing.T) {
	s := newScene(t)
	first := s.issue("One")
	s.start("max=3")
	pending(s.queue(), "3 draft pull requests", "github.com/acme/widgets, into main", `the label "agent"`, "merges nothing")
	s.work("--parallel", "1", "--push", "origin")
	same(t, "the remote's branches", len(strings.Fields(s.Git("ls-remote", "--heads", "origin"))), 2)
	holds(t, s.goalOf(first).OK("todo", "show", "open-pr").Get("todo.reason"), "waits for the approval standing")
	approve(s.queue(), "standing")
	s.queue().OK("goal", "pause")
	s.work()
	s.wantOpen()
	s.queue().OK("goal", "resume")
	s.work()
	s.wantOpen(first)

	s.queue().OK("gate", "answer", "standing", "reject")
	second, head := s.issue("Two"), s.pullOf(first).Head
	s.forge.Status(head, "test", "failure")
	s.start()
	s.work()
	s.wantOpen(first)
	same(t, "the head after the revocation", s.pullOf(first).Head, head)
	pending(s.goalOf(first), "no standing approval", "which is the pull request #")
	approve(s.goalOf(second), pending(s.goalOf(second), "no standing approval", "open a draft pull request", "### How sure"))
	s.work()
	s.wantOpen(first, second)
	same(t, "the head after another's approval", s.pullOf(first).Head, head)
}

func TestEachTermIsPartOfWhatIsApproved(t *testing.T) {
	s := newScene(t)
	s.forge.Commit("next", "next.txt", "Soon\n")
	s.startApproved()
	for _, setting := range []string{"max=6", "base=next", "label=other", "verify=true", "protect=docs/"} {
		seen := s.queue().OK("gate", "show", "standing").Get("gate.digest")
		same(t, "the gate that is asked for "+setting, s.start(setting).Get("gate_id"), "standing")
		s.queue().Refused("gate_changed", "gate", "answer", "standing", "approve", "--seen", seen)
		approve(s.queue(), "standing")
	}
	s.forge.Hub().Change(func(w *standin.World) { w.OldName, w.Name = w.Name, "acme/gadgets" })
	same(t, "the gate that is asked for another name", s.start().Get("gate_id"), "standing")
	pending(s.queue(), "github.com/acme/gadgets")
	for setting, code := range map[string]string{"max=0": "invalid_input", "label=a,b": "invalid_input", "protect=../x": "invalid_input", "base=absent": "not_found"} {
		s.Refused(code, "preset", "start", "issue-queue", "--set", setting)
	}
}

func TestAFlaggedOrProtectedChangeNeedsAnApprovalOfItsOwn(t *testing.T) {
	for why, change := range map[string]string{
		"flagged check_weakened":                      "touch broken; echo true >test.sh",
		"more than add to test.sh":                    "touch fixed; (echo exit 0; cat test.sh) >new; mv new test.sh",
		"flagged last_run_failed":                     "touch fixed; loopx todo update --run false",
		".github/workflows/x.yml, which is protected": "mkdir -p .github/workflows; touch .github/workflows/x.yml",
		"looks like a credential":                     "echo token=gh$(echo p)_Xk3Lq9Zr7Vb2Nm8Tw4Yc6Hd1Jf5Gs0PaEu9R >config",
		"the work of no finished todo":                `touch fixed; git update-ref refs/heads/loopx/$LOOPX_GOAL_ID $(git commit-tree -p loopx/$LOOPX_GOAL_ID -m Aside loopx/$LOOPX_GOAL_ID^{tree})`,
	} {
		t.Run(why, func(t *testing.T) {
			s := newScene(t)
			s.forge.Commit("main", "test.sh", "test ! -e broken\n")
			opening, later := s.issue("run: "+change), s.issue("Fine at first")
			s.startApproved("verify=sh test.sh")
			s.work()
			s.wantOpen(later)
			head := s.pullOf(later).Head
			s.forge.Status(head, "test", "failure")
			s.with("MEND=" + change).work()
			same(t, "the head before the approval", s.pullOf(later).Head, head)
			for _, n := range []int{opening, later} {
				approve(s.goalOf(n), pending(s.goalOf(n), "The standing approval does not cover it", why))
			}
			s.work()
			for _, n := range []int{opening, later} {
				same(t, "the head", s.pullOf(n).Head, s.Git("rev-parse", fmt.Sprint("loopx/issue-", n)))
			}
			if flag, flagged := strings.CutPrefix(why, "flagged "); flagged {
				holds(t, s.pullOf(opening).Body, "is flagged `"+flag+"`")
			}

			// What the owner has let through is not asked about again.
			head = s.pullOf(opening).Head
			s.forge.Review(forgetest.Member, s.pullOf(opening).Number, forgetest.RequestChanges, "More", "")
			s.work()
			if s.pullOf(opening).Head == head {
				t.Fatalf("a plain mend was not pushed:\n%s", s.goalOf(opening).Run("gate", "list").Stdout)
			}
		})
	}
}

func TestAnAddedTestIsNoReasonToAsk(t *testing.T) {
	s := newScene(t)
	s.forge.Commit("main", "tests/test.sh", "true\n")
	n := s.issue("run: touch fixed; echo 'test -e fixed' >>tests/test.sh")
	s.startApproved("verify=sh -e tests/test.sh")
	s.work()
	s.wantOpen(n)
}

func TestATestThatWasWeakenedWithoutNeedIsAskedAboutAndNamed(t *testing.T) {
	s := newScene(t)
	s.forge.Commit("main", "accept.sh", "test ! -e broken\n")
	s.forge.Commit("main", "old_test.go", "package old\n")
	s.forge.Commit("main", "package.json", `{"version": "1", "scripts": {"test": "jest"}}`)
	n := s.issue(`run: touch new_test.go; echo true >accept.sh; echo >>old_test.go; echo '{"version": "2", "scripts": {"test": "jest"}}' >package.json`)
	s.startApproved("verify=sh accept.sh")
	s.work()
	s.wantOpen()
	approve(s.goalOf(n), pending(s.goalOf(n), "more than add to accept.sh"))
	s.work()
	holds(t, s.pullOf(n).Body, "test no less: `accept.sh`", "`old_test.go`")
	lacks(t, s.pullOf(n).Body, "new_test.go", "package.json")
}

func TestWorkThatBreaksTheQueuesCheckIsNotPublished(t *testing.T) {
	s := newScene(t)
	broken, fine := s.issue("run: touch broken"), s.issue("Fine")
	s.startApproved("max=1", "verify=test ! -e broken")
	s.work()
	s.wantOpen()
	pending(s.goalOf(broken), "stalled-fix")
	s.start()
	s.work()
	s.wantOpen(fine)
}

func TestARejectionOutlastsTheCommitThatItWasAbout(t *testing.T) {
	s := newScene(t)
	n := s.issue("run: if [ -e .loopx/x ]; then rm .loopx/x; touch fixed; else mkdir .loopx; touch .loopx/x; fi")
	s.startApproved()
	s.work()
	goal := s.goalOf(n)
	goal.OK("gate", "answer", pending(goal, "protected"), "reject")
	s.work()
	goal.OK("todo", "reopen", "fix")
	s.work()
	s.work()
	s.wantOpen()
	approve(goal, pending(goal, "you rejected an earlier version"))
	s.work()
	s.wantOpen(n)
}

func TestAPullRequestThatIsNoLongerADraftGetsNoUnseenPush(t *testing.T) {
	s := newScene(t)
	n := s.issue("One")
	s.startApproved()
	s.work()
	p := s.pullOf(n)
	s.forge.Hub().Change(func(w *standin.World) { w.Pulls[p.Number].Draft = false })
	s.forge.Status(p.Head, "test", "failure")
	s.work()
	same(t, "the head", s.pullOf(n).Head, p.Head)
	pending(s.goalOf(n), "no longer a draft")
}

func TestAnAgentCannotGrantOrWidenTheApproval(t *testing.T) {
	s := newScene(t)
	n := s.issue(`run: touch fixed; for try in "gate answer standing approve" "preset start issue-queue --set max=9"; do ! loopx $try --goal-id issue-queue; done; loopx pr open; loopx issue-fix open-pr`)
	s.start("max=1", "verify=true")
	bot := s.queue().As("bot")
	bot.Refused("owner_only", "gate", "answer", "standing", "approve")
	bot.Refused("owner_only", "gate", "withdraw", "standing")
	for _, setting := range []string{"max=9", "label=bug", "base=next", "verify=", "protect="} {
		bot.Refused("owner_only", "preset", "start", "issue-queue", "--set", setting)
	}
	s.Write(".loopx/presets/issue-queue.yaml", "summary: Mine\nparameters: {label: x, max: 1, verify: x}\nsteps:\n  - uses: issue-queue\n    with: {label: agent, max: 9}\n")
	bot.Refused("owner_only", "preset", "start", "issue-queue")
	s.Sh("rm -r .loopx")
	fixer := s.goalOf(n).As("bot")
	fixer.Refused("not_landed", "todo", "claim")
	fixer.Refused("not_landed", "todo", "complete", "fix", "--evidence", "x")
	fixer.Refused("owner_only", "goal", "edit", "--keep-passing", "")
	fixer.Refused("invalid_input", "pr", "open", "--branch", "main2")
	s.work()
	same(t, "the fix", s.goalOf(n).OK("todo", "show", "fix").Get("todo.status"), "done")
	fixer.Refused("gate_pending", "pr", "open")
	s.wantOpen()
	pending(s.queue(), "up to 1 draft pull request ")
}

func TestAnAgentCannotImportAFlaggedGoalWithoutItsFlags(t *testing.T) {
	s := newScene(t)
	n := s.issue("run: touch fixed; loopx todo update --run false")
	s.startApproved()
	s.work()
	exported := s.goalOf(n).Run("export", "--format", "json").Stdout
	holds(t, exported, "last_run_failed")
	other := sceneOn(t, s.forge)
	other.Git("fetch", "-q", s.Dir, "refs/loopx/goals/issue-queue:refs/loopx/goals/issue-queue", "refs/loopx/fetched/*:refs/loopx/fetched/*", "loopx/issue-1:loopx/issue-1")
	other.Write("goal.json", strings.ReplaceAll(exported, `"flags"`, `"gone"`))
	other.As("bot").OK("import", "goal.json")
	other.work()
	s.wantOpen()
	pending(other.goalOf(n), "the work of no finished todo")
}

func TestAGateThatOnlyLooksLikeTheApprovalCoversNothing(t *testing.T) {
	t.Run("one that was there before", func(t *testing.T) {
		s := newScene(t)
		s.issue("One")
		bot := s.queue().As("bot")
		bot.OK("start-goal", "--goal-id", "issue-queue", "--goal-text", "Turn labelled issues into draft pull requests", "--todo", "Wait")
		bot.OK("gate", "add", "May I go on?", "--gate-id", "standing", "--approval", "--non-blocking")
		approve(s.queue(), "standing")
		same(t, "the gate", bot.OK("preset", "start", "issue-queue", "--set", "label="+label).Get("gate_id"), "standing-2")
		s.OK("run", "--goal-id", "issue-1", "--", s.script)
		s.wantOpen()
	})
	t.Run("one that has gained a command", func(t *testing.T) {
		s := newScene(t)
		n := s.issue("One")
		s.start()
		s.queue().As("bot").Refused("gate_pending", "effect", "run", "--key", "k", "--gate", "standing", "--", "true")
		approve(s.queue(), "standing")
		s.work()
		s.wantOpen()
		pending(s.goalOf(n), "no standing approval")
	})
	t.Run("an imported one", func(t *testing.T) {
		s := newScene(t)
		s.startApproved("max=9")
		other := sceneOn(t, s.forge)
		other.Write("queue.json", s.queue().Run("export", "--format", "json").Stdout)
		s.issue("One")
		other.As("bot").Run("import", "queue.json")
		other.As("bot").OK("preset", "start", "issue-queue", "--set", "label="+label, "--set", "max=9")
		other.Run(other.runArgs()...)
		s.wantOpen()
	})
}
