// Package harness knows the agent harnesses that loopx works beside, and how each
// shows itself in the environment of the commands that it runs.
package harness

import (
	"slices"

	"loopx/internal/proc"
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
	m := shown(getenv, terminal)
	switch {
	case getenv(RunVariable) != "": // a runner's child works as the runner, whatever it is
		return m.name, getenv(RunConversation)
	case m.conversation != "":
		return m.name, getenv(m.conversation)
	}
	return m.name, ""
}

// shown gives the first marker that is in the environment, or the zero one.
func shown(getenv func(string) string, terminal bool) marker {
	for _, m := range markers {
		for _, flag := range m.flags {
			if getenv(flag) != "" && (flag != claudeOrItsTerminal || !terminal) {
				return m
			}
		}
	}
	return marker{}
}

// Known reports whether name is a harness's.
func Known(name string) bool {
	return slices.ContainsFunc(markers, func(m marker) bool { return m.name == name })
}

// Unmarked gives a copy of an environment without the variables that Detect reads.
func Unmarked(env []string) []string {
	return proc.EnvWithout(env, append(Variables(), RunVariable, RunConversation)...)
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
