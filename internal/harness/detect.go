// Package harness knows the agent harnesses that loopx works beside, and how each
// shows itself in the environment of the commands that it runs.
package harness

import (
	"slices"
	"strings"
)

// marker is how one harness shows itself.
type marker struct {
	name string
	// flags are variables of which any, when set, shows the harness.
	flags []string
	// conversation is the variable that holds its conversation's id, if it tells one.
	conversation string
}

// markers has Claude Code last: a harness that was started from its terminal
// inherits its variables.
var markers = []marker{
	{"codex", []string{"CODEX_THREAD_ID"}, "CODEX_THREAD_ID"},
	{"cursor", []string{"CURSOR_AGENT"}, "CURSOR_CONVERSATION_ID"},
	{"gemini", []string{"GEMINI_CLI"}, ""},
	{"opencode", []string{"OPENCODE", "OPENCODE_PID"}, ""},
	{"pi", []string{"PI_CODING_AGENT"}, "PI_SESSION_ID"},
	{"claude", []string{"CLAUDE_CODE_CHILD_SESSION", claudeOrItsTerminal}, "CLAUDE_CODE_SESSION_ID"},
}

// claudeOrItsTerminal is also set by Claude Code's editor extensions in the person's
// own terminal, so it shows an agent only where there is no terminal.
const claudeOrItsTerminal = "CLAUDECODE"

// What a runner tells its child: that it is one, and the runner's own conversation.
const (
	RunVariable     = "LOOPX_RUN"
	RunConversation = "LOOPX_RUN_CONVERSATION"
)

// Detect gives the harness that the environment shows and its conversation's id.
// Either may be empty.
func Detect(getenv func(string) string, terminal bool) (name, conversation string) {
	if getenv(RunVariable) != "" { // a runner's child works as the runner, whatever it is
		defer func() { conversation = getenv(RunConversation) }()
	}
	for _, m := range markers {
		for _, flag := range m.flags {
			if getenv(flag) == "" || flag == claudeOrItsTerminal && terminal {
				continue
			}
			if m.conversation != "" {
				conversation = getenv(m.conversation)
			}
			return m.name, conversation
		}
	}
	return "", ""
}

// Known reports whether name is a harness's.
func Known(name string) bool {
	for _, m := range markers {
		if m.name == name {
			return true
		}
	}
	return false
}

// Unmarked gives a copy of an environment without the variables that Detect reads.
func Unmarked(env []string) []string {
	names := append(Variables(), RunVariable, RunConversation)
	return slices.DeleteFunc(slices.Clone(env), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains(names, name)
	})
}

// Variables lists the variables by which the harnesses show themselves.
func Variables() (names []string) {
	for _, m := range markers {
		names = append(names, m.flags...)
		if m.conversation != "" {
			names = append(names, m.conversation)
		}
	}
	return names
}
