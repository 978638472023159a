package core

import (
	"strings"
	"testing"

	"loopx/internal/testenv/e2e"
)

func TestTheActorFollowsFromTheEnvironment(t *testing.T) {
	t.Parallel()
	sh := e2e.New(t)
	start(sh, "work")
	for env, want := range map[string]string{
		"": "owner", "CI=false": "owner", "CI=true": "ci", "CI=1 GEMINI_CLI=1": "gemini", "CLAUDECODE=1": "claude",
		"CLAUDECODE=1 CODEX_THREAD_ID=t": "codex", "CURSOR_AGENT=1": "cursor", "OPENCODE=1": "opencode",
		"PI_CODING_AGENT=true": "pi", "CLAUDECODE=1 LOOPX_AGENT_ID=alice": "alice",
	} {
		if got := sh.With(strings.Fields(env)...).OK("connect").Get("agent_id"); got != want {
			t.Errorf("with %q the actor is %s, want %s", env, got, want)
		}
	}
}

func TestEachConversationIsAWorker(t *testing.T) {
	t.Parallel()
	sh := e2e.New(t)
	start(sh, "work")
	first, second := sh.With("CLAUDECODE=1", "CLAUDE_CODE_SESSION_ID=first-talk"), sh.With("CLAUDECODE=1", "CLAUDE_CODE_SESSION_ID=second-talk")
	first.OK("todo", "claim")
	expect(t, first.OK("todo", "claim"), "changed", "false", "fence", "1")
	sh.Write("half.txt", "done before the restart")

	expect(t, second.OK("refresh-state"), "held_elsewhere", "work", "todo.todo_id", "work", "in_hand", "false")
	sh.OK("gate", "add", "Anything else?", "--non-blocking")
	if reason := second.OK("quota", "should-run").Get("reason"); !strings.Contains(reason, "loopx todo claim work --resume") {
		t.Errorf("a pending gate hides the todo that was left behind: %s", reason)
	}
	second.Refused("already_claimed", "todo", "claim", "work")
	expect(t, second.OK("todo", "claim", "--resume"), "fence", "2")
	expect(t, second.OK("todo", "update"), "evidence.*.value", "half.txt")
	first.Refused("lease_lost", "todo", "update")
	if strings.Contains(publicBytes(sh), "-talk") {
		t.Error("a conversation's id is in public state")
	}
}

func TestOneGoalIsFoundAmongMany(t *testing.T) {
	t.Parallel()
	sh := e2e.New(t)
	for _, id := range strings.Fields("a b c d e f") {
		sh.OK("start-goal", "--goal-id", id, "--goal-text", id)
		sh.OK("todo", "add", "Work", "--todo-id", "in-"+id, "--goal-id", id)
		sh.OK("goal", "pause", id)
	}
	sh.Refused("goal_ambiguous", "status")
	sh.OK("goal", "resume", "c")
	expect(t, sh.OK("status"), "goal_id", "c")
	expect(t, sh.OK("todo", "show", "in-e"), "goal_id", "e")
	sh.As("alice").OK("todo", "claim")
	sh.OK("goal", "pause", "c")
	sh.OK("goal", "resume", "d")
	expect(t, sh.OK("status"), "goal_id", "d")
	expect(t, sh.As("alice").OK("status"), "goal_id", "c")
	sh.Write(".git/loopx/catalog", "\x00garbled")
	expect(t, sh.OK("status"), "goal_id", "d")
}
