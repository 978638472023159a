package harness

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"loopx/internal/testenv/e2e"
)

func head(s e2e.Shell) string { return s.Git("rev-parse", "refs/loopx/goals/ship") }

func TestThreeTodosAGateAndTheEndOfQuota(t *testing.T) {
	for name := range dialects {
		t.Run(name, func(t *testing.T) {
			owner := withGoal(t, "a", "b", "c", "d", "e", "f")
			owner.OK("quota", "set", "--slots", "5")
			s, other := converse(owner, name, "s1"), converse(owner, name, "s2")
			wantIn(t, s.brief("startup"), "Ship the parser", "only if the person asks")
			s.letGo(t)

			s.run("todo", "claim")
			before := head(owner)
			other.run("status")
			if other.letGo(t); head(owner) != before {
				t.Fatal("another conversation's stop made a move")
			}
			s.work()
			wantIn(t, s.finish(t), "b is claimed for you")
			wantIn(t, s.brief("compact"), "You are working", "Todo in hand: b")
			s.work()
			s.run("quota", "spend-slot")
			wantIn(t, s.finish(t), "c is claimed for you")
			s.work()
			s.run("gate", "add", "Go on?", "--approval", "--gate-id", "go-on")
			s.letGo(t)
			s.letGo(t)
			want(t, owner.OK("quota", "show"), "quota.spent_slots", "3", "open_turns.#", "0")

			owner.OK("gate", "answer", "go-on", "approve")
			other.letGo(t)
			wantIn(t, s.finish(t), "d is claimed for you", "Go on? → approve")
			s.work()
			wantIn(t, s.finish(t), "e is claimed for you")
			s.work()
			s.letGo(t)
			want(t, owner.OK("status"), "state", "throttled", "quota.spent_slots", "5", "counts.open", "1")
		})
	}
}

func TestAStopWithNoIdOrFromASubdirectory(t *testing.T) {
	owner := withGoal(t, "a", "b")
	s := converse(owner, "claude", "s1")
	s.run("todo", "claim")
	s.work()
	if r := s.fire(s.stop, fields{"session_id": ""}); r != (e2e.Result{}) {
		t.Errorf("a stop with no id gave %+v", r)
	}
	owner.Write("deep/er/file", "")
	s.outside = owner.In(filepath.Join(owner.Dir, "deep", "er"))
	below := s.fire(s.stop, nil)
	s.outside = owner
	if root := s.fire(s.stop, nil); below != root || promptIn(root) == "" || strings.Contains(root.Stdout, "--project") {
		t.Errorf("from below:\n%s\nfrom the root:\n%s", below.Stdout, root.Stdout)
	}
}

func TestAnAgentThatDoesNothingIsLetGo(t *testing.T) {
	owner := withGoal(t, "a", "b", "c")
	s := converse(owner, "claude", "s1")
	s.run("todo", "claim")
	// Even its stops are all alike.
	for n := 0; promptIn(s.fire(s.stop, nil)) != ""; n++ {
		if n > 12 {
			t.Fatal("it is continued for ever")
		}
	}
	want(t, s.agent.OK("quota", "should-run"), "gate_id", "stopped-claude", "quota.spent_slots", "0")
}

func TestWorkThatIsNeverReportedSpendsQuota(t *testing.T) {
	owner := withGoal(t, "a")
	owner.OK("quota", "set", "--slots", "2")
	s := converse(owner, "codex", "s1")
	s.run("todo", "claim")
	owner.Write("one", "1")
	wantIn(t, s.finish(t), "a is claimed for you")
	owner.Write("two", "2")
	last := s.fire(s.stop, fields{"last_assistant_message": nil})
	wantIn(t, last.Get("systemMessage"), "Quota exhausted")
	want(t, owner.OK("todo", "show", "a"), "todo.evidence.*.value", "one,two")
}

func TestCopiesOfOneStopCountOnce(t *testing.T) {
	owner := withGoal(t, "a", "b")
	s, claude := converse(owner, "cursor", "s1"), converse(owner, "claude", "s1")
	s.run("todo", "claim")
	// Cursor runs the project's and the user's hooks, its own and Claude Code's.
	inCursor := *s
	inCursor.hooks, inCursor.stop = claude.hooks, claude.stop
	var all sync.WaitGroup
	for _, c := range []*standIn{s, &inCursor, s, &inCursor} {
		all.Go(func() {
			if r := c.fire(c.stop, nil); !strings.Contains(promptIn(r), "a is claimed") {
				t.Errorf("%+v", r)
			}
		})
	}
	all.Wait()
	want(t, owner.OK("todo", "show", "a"), "todo.attempts.turns", "1", "todo.fence", "2")
}

func TestStopsThatAreNotContinued(t *testing.T) {
	owner := withGoal(t, "a", "b")
	s := converse(owner, "claude", "s1")
	s.run("todo", "claim")
	before := head(owner)
	for _, more := range []fields{{"status": "aborted"}, {"permission_mode": "plan"}, {"background_tasks": []fields{{"id": "b1"}}}} {
		if r := s.fire(s.stop, more); r != (e2e.Result{}) {
			t.Errorf("%v gave %+v", more, r)
		}
	}
	s.outside = owner.With("LOOPX_RUN=1")
	if s.letGo(t); s.brief("startup") != "" || head(owner) != before {
		t.Error("the hooks did not stand down under the runner")
	}
	s.outside = owner
	s.run("todo", "release")
	s.letGo(t)
	s.agent.As("script").OK("todo", "claim")
	s.letGo(t)
}

func TestOnlyAClaimThatIsMadePutsAConversationToWork(t *testing.T) {
	owner := withGoal(t, "a")
	s := converse(owner, "claude", "s1")
	s.run("todo", "claim", "--dry-run")
	s.letGo(t)
	s.run("todo", "claim")
	s.run("todo", "update", "--clear-claim")
	s.letGo(t)
}

func TestTheHookIsTheWorkerThatClaimed(t *testing.T) {
	owner := withGoal(t, "a", "b")
	owner.OK("start-goal", "--goal-id", "docs", "--goal-text", "Write the docs")
	owner.Git("commit", "-q", "--allow-empty", "-m", "first")
	linked := filepath.Join(t.TempDir(), "linked")
	owner.Git("worktree", "add", "-q", linked)
	s := converse(owner, "claude", "s1")
	wantIn(t, s.brief("startup"), "several goals", "- docs (active): Write the docs", "- ship (active)")
	s.agent.In(linked).OK("todo", "claim", "a", "--agent-id", "alice")
	owner.In(linked).Write("made.txt", "1")
	wantIn(t, s.finish(t), "loopx todo release --goal-id ship --agent-id alice`")
	want(t, owner.OK("todo", "show", "a"), "todo.claimed_by", "alice", "todo.evidence.*.value", "made.txt")
}

func TestARestartIsToldHowToResume(t *testing.T) {
	owner := withGoal(t, "a", "b")
	converse(owner, "claude", "before").run("todo", "claim")
	s := converse(owner, "claude", "after")
	wantIn(t, s.brief("startup"), "loopx todo claim a --resume")
	s.run("todo", "claim", "--resume")
	s.work()
	wantIn(t, s.finish(t), "b is claimed for you")
	owner.OK("goal", "complete")
	s.letGo(t)
	if brief := s.brief("resume"); brief != "" {
		t.Errorf("a goal that has ended has the brief %s", brief)
	}
}

func TestASharedGoalWhoseRemoteIsGoneLetsTheAgentStop(t *testing.T) {
	owner := withGoal(t, "a", "b", "c")
	remote := filepath.Join(t.TempDir(), "remote.git")
	owner.Git("init", "-q", "--bare", remote)
	owner.Git("remote", "add", "origin", remote)
	owner.OK("share", "--yes")
	s := converse(owner, "claude", "s1")
	s.run("todo", "claim")
	s.work()
	wantIn(t, s.finish(t), "b is claimed for you")
	s.work()
	if err := os.RemoveAll(remote); err != nil {
		t.Fatal(err)
	}
	r := s.fire(s.stop, fields{"last_assistant_message": "b is done"})
	want(t, r, "decision", "")
	wantIn(t, r.Get("systemMessage"), "origin")
}

func TestAHookNeverFails(t *testing.T) {
	empty := e2e.New(t)
	for _, s := range []e2e.Shell{empty, empty.In(t.TempDir())} {
		for _, event := range []string{"start", "stop", "tool"} {
			if r := pipe(s, `{"session_id":"s1"}`, "loopx hook "+event); r != (e2e.Result{}) {
				t.Errorf("with no goal, %s gave %+v", event, r)
			}
		}
	}
	if _, err := os.Stat(filepath.Join(empty.Dir, ".git", "loopx")); err == nil {
		t.Error("a hook wrote in a repository with no goal")
	}

	owner := withGoal(t, "a")
	s := converse(owner, "claude", "s1")
	s.run("todo", "claim")
	fails := func(input, line string) {
		t.Helper()
		if r := pipe(owner, input, line); r.Stdout != "" || r.Stderr == "" {
			t.Errorf("%s with %q gave %+v", line, input, r)
		}
	}
	const good = `{"session_id":"s1"}`
	for _, args := range []string{"hook", "hook nope", "hook stop extra", "hook stop --nope --json", "--nope hook stop", "hook stop --harness emacs"} {
		fails(good, "loopx "+args)
	}
	for _, input := range []string{"", "not JSON", "[]", `{"session_id":`} {
		fails(input, "loopx hook stop")
	}
	wantIn(t, pipe(owner, "\uFEFF"+`{"status":{},"session_id":"s1"}`+"\r\n", "loopx hook Stop").Stdout, `"block"`)
	owner.Write(".git/refs/loopx/goals/ship", "garbage\n")
	fails(good, "loopx hook stop")
}

func TestRepliesFitCodexsSchemas(t *testing.T) {
	owner := withGoal(t, "a")
	s := converse(owner, "codex", "s1")
	validate(t, "codex-hook-session-start-output", s.fire(s.start, nil).Stdout)
	s.run("todo", "claim")
	validate(t, "codex-hook-stop-output", s.fire(s.stop, nil).Stdout)
	owner.OK("goal", "pause")
	validate(t, "codex-hook-stop-output", s.fire(s.stop, fields{"turn_id": "2"}).Stdout)
}

func TestClaudeCodeIsContinuedByContextWhereItReadsThat(t *testing.T) {
	t.Parallel()
	owner := withGoal(t, "a", "b", "c")
	s := converse(owner.With("CLAUDE_CODE_CHILD_SESSION=1"), "claude", "s1")
	s.run("todo", "claim")
	s.work()
	r := s.fire(s.stop, nil)
	want(t, r, "decision", "", "hookSpecificOutput.hookEventName", "Stop")
	wantIn(t, r.Get("hookSpecificOutput.additionalContext"), "b is claimed for you")
	s.work()
	wantIn(t, promptIn(s.fire(s.stop, fields{"cursor_version": "3.0"})), "c is claimed for you")
}

func TestGeminiGetsTheBriefWithItsFirstPromptAfterAClear(t *testing.T) {
	t.Parallel()
	s := converse(withGoal(t, "a"), "gemini", "s1")
	prompt := func() e2e.Result { return s.fire("BeforeAgent.0.hooks.0", fields{"hook_event_name": "BeforeAgent"}) }
	s.brief("startup")
	before := prompt()
	s.brief("clear")
	first := prompt()
	want(t, first, "hookSpecificOutput.hookEventName", "BeforeAgent")
	wantIn(t, first.Get("hookSpecificOutput.additionalContext"), "Ship the parser")
	if extra := before.Stdout + prompt().Stdout; extra != "" {
		t.Errorf("another prompt got %s", extra)
	}
}
