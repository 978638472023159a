package queue

import (
	"strings"
	"testing"

	"loopx/internal/forge/forgetest"
)

func TestAGoalsBranchIsPublishedAsItWasApproved(t *testing.T) {
	t.Parallel()
	forgetest.Each(t, func(t *testing.T, f forgetest.Forge) {
		s := sceneOn(t, f)
		s.OK("start-goal", "--goal-id", "g", "--goal-text", "Speed it up", "--todo", "Ask @mate; <b>fixes #1</b> `x`\n### Open")
		s.OK("todo", "add", "Cache it", "--todo-id", "cache", "--priority", "P0", "--verify", "test -e cache")
		s.OK("todo", "add", "Idle", "--todo-id", "idle", "--priority", "P1", "--verify", "true")
		s.OK("todo", "update", "cache", "--private-note", "hush-hush")
		s.OK("gate", "add", "Which cache?", "--non-blocking")
		s.Refused("not_ready", "pr", "open")
		turn := func(script string) { s.OK("run", "--parallel", "1", "--once", "--", "sh", "-c", script) }
		turn("touch cache; echo hush-hush")
		turn("true")
		s.Sh("echo mine >mine; commit")
		bot := s.As("bot")
		ask := func(flags ...string) (gate string) {
			hint := strings.Fields(bot.Refused("gate_pending", append([]string{"pr", "open"}, flags...)...).Get("hint"))
			return hint[3]
		}
		gate := ask("--draft")
		bot.Refused("owner_only", "gate", "answer", gate, "approve")
		approve(s.Shell, gate)
		gate = ask("--body", "Read the cache first.")
		shown := s.OK("gate", "show", gate).Get("gate.question")
		approve(s.Shell, gate)
		same(t, "the number of pull requests before it is opened", len(f.Pulls()), 0)
		same(t, "the state", bot.OK("pr", "open").Get("prs.0.state"), "open")
		bot.OK("pr", "open")
		pulls := f.Pulls()
		same(t, "the number of pull requests", len(pulls), 1)
		p := pulls[0]
		same(t, "the pull request", p, forgetest.Pull{Number: 1, Title: "Speed it up", Body: p.Body, Branch: "loopx/g", Head: s.Git("rev-parse", "loopx/g"), State: "open", Draft: true})
		same(t, "that the owner saw the commit and the body", strings.Contains(shown, p.Head) && strings.HasSuffix(shown, "\n"+p.Body), true)
		holds(t, p.Body, "Read the cache first. ### Done - `Cache it`: **verified** by `test -e cache` - `Idle`", "`Idle` is flagged `no_change`",
			"### Open - `` Ask @mate; <b>fixes #1</b> `x` `` - A question to the owner: `Which cache?`")
		lacks(t, p.Body, "hush-hush", s.Dir)

		// A later commit is not covered.
		s.Git("reset", "-q", "--hard", "origin/main")
		s.OK("todo", "add", "More", "--todo-id", "more", "--priority", "P0", "--verify", "test -e more")
		turn("touch more")
		gate = ask()
		same(t, "the head", f.Pulls()[0].Head, p.Head)
		approve(s.Shell, gate)
		bot.OK("pr", "open")
		s.until("the forge to see the push", func() bool { return f.Pulls()[0].Head == s.Git("rev-parse", "loopx/g") }, nap)
	})
}

func TestAPrivateGoalsPullRequestHasNoneOfItsWords(t *testing.T) {
	s := newScene(t)
	s.OK("start-goal", "--private", "--goal-id", "hush", "--goal-text", "A hush objective", "--done-when", "test -e work # hush", "--keep-passing", "true # hush", "--todo", "A hush todo")
	s.OK("run", "--parallel", "1", "--", "sh", "-c", "touch work; loopx todo update --run 'false # hush'; loopx todo complete --no-follow-up")
	same(t, "the goal", s.OK("goal", "show").Get("goal.state"), "complete")
	s.Refused("gate_pending", "pr", "open")
	approve(s.Shell, pending(s.Shell, "Step 1: **observed**", "Step 1 is flagged `last_run_failed`"))
	same(t, "the number", s.OK("pr", "open").Get("prs.0.number"), "1")
	s.OK("pr", "open")
	p := s.open()[0]
	lacks(t, p.Title+p.Body+p.Branch+s.Git("log", p.Head), "hush")
	same(t, "the number of pull requests", len(s.forge.Pulls()), 1)
}

func TestWorkInTheOwnersTreeIsPublishedFromHEAD(t *testing.T) {
	s := newScene(t)
	s.OK("start-goal", "--goal-id", "g", "--goal-text", "Speed it up", "--todo", "Committed", "--todo", "Left in the tree")
	s.OK("run", "--once", "--commit", "--", "sh", "-c", "touch one; loopx todo complete")
	s.OK("run", "--once", "--", "sh", "-c", "touch two; loopx todo complete --no-follow-up")
	s.Refused("gate_pending", "pr", "open")
	approve(s.Shell, pending(s.Shell, "- `Committed`: **observed** - `Left in the tree`: **observed**, but on files that are no commit of this pull request"))

	s.Write(".git/hooks/pre-push", "#!/bin/sh\nexec sleep 600\n")
	holds(t, s.With("LOOPX_REMOTE_TIMEOUT=1s").Refused("remote_unreachable", "pr", "open").Get("error"), "timed out")
	s.Sh("rm .git/hooks/pre-push")
	s.OK("pr", "open")
	p := s.open()[0]
	same(t, "the branch and its head", p.Branch+" "+p.Head, "loopx/g "+s.Git("rev-parse", "HEAD"))
}
