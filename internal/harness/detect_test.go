package harness

import (
	"strings"
	"testing"

	"loopx/internal/proc"
)

func TestDetect(t *testing.T) {
	for _, c := range []struct {
		env                string
		terminal           bool
		name, conversation string
	}{
		{"", false, "", ""},
		{"CLAUDECODE=1 CLAUDE_CODE_SESSION_ID=s", false, "claude", "s"},
		{"CLAUDECODE=1", true, "", ""}, // the person, in an editor's terminal
		{"CLAUDE_CODE_CHILD_SESSION=1", true, "claude", ""},
		{"CLAUDECODE=1 CLAUDE_CODE_SESSION_ID=s GEMINI_CLI=1", false, "gemini", ""}, // started from Claude Code
		{"CODEX_THREAD_ID=t LOOPX_RUN=1", false, "codex", ""},
		{"LOOPX_RUN=1 LOOPX_RUN_CONVERSATION=r", false, "", "r"},
	} {
		env := strings.Fields(c.env)
		name, conversation := Detect(func(name string) string { return proc.Getenv(env, name) }, c.terminal)
		if name != c.name || conversation != c.conversation {
			t.Errorf("%q shows %q and %q, want %q and %q", c.env, name, conversation, c.name, c.conversation)
		}
		if left := Unmarked(env); len(left) > 0 {
			t.Errorf("%q keeps the markers %q", c.env, left)
		}
	}
}

func TestHookCaller(t *testing.T) {
	for _, c := range []struct {
		in               HookInput
		named, env, want string
	}{
		{HookInput{}, "", "", "claude"},
		{HookInput{}, "", "PI_CODING_AGENT=1", "pi"},
		{HookInput{}, "", "CLAUDECODE=1 GEMINI_SESSION_ID=s", "gemini"},
		{HookInput{Event: "AfterAgent"}, "", "", "gemini"},
		{HookInput{TurnID: "t"}, "", "GEMINI_SESSION_ID=s", "codex"},
		{HookInput{TurnID: "t"}, "opencode", "", "opencode"},
		{HookInput{TurnID: "t", ConversationID: "c"}, "", "", "cursor"},
		{HookInput{ConversationID: "c"}, "claude", "", "claude"},
		{HookInput{CursorVersion: "2"}, "claude", "", "cursor"}, // it runs Claude Code's hooks too
	} {
		getenv := func(name string) string { return proc.Getenv(strings.Fields(c.env), name) }
		if got := HookCaller(c.in, Find(c.named), getenv).Name; got != c.want {
			t.Errorf("%+v is taken for %s", c, got)
		}
	}
}
