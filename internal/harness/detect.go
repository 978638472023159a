package harness

import (
	"cmp"
	"slices"

	"loopx/internal/proc"
	"loopx/internal/proc/permit"
)

// Markers are the variables by which a harness shows itself to the commands that it runs.
type Markers struct {
	// Variables show it when any of them is set.
	Variables []string
	// OffTerminal show it only where there is no terminal, since the person's own has them too.
	OffTerminal []string
	// Inherited says that other harnesses are started from its terminal and keep its
	// variables, so that theirs count first.
	Inherited bool
}

// What a runner tells its child: that it is one, and the runner's own agent id and conversation.
const (
	RunVariable     = "LOOPX_RUN"
	RunAgent        = "LOOPX_RUN_AGENT"
	RunConversation = "LOOPX_RUN_CONVERSATION"
)

// Detect returns the name of the harness that the environment shows, and its
// conversation's id. Either may be empty.
func Detect(getenv func(string) string, terminal bool) (name, conversation string) {
	h := FromEnv(getenv, terminal)
	if h != nil {
		name = h.Name
	}
	switch {
	case getenv(RunVariable) != "": // a runner's child works as the runner, whatever it is
		conversation = getenv(RunConversation)
	case h != nil && h.Conversation.Variable != "":
		conversation = getenv(h.Conversation.Variable)
	}
	return name, conversation
}

// FromEnv returns the harness that the environment shows, or nil.
func FromEnv(getenv func(string) string, terminal bool) *Harness {
	isSet := func(variable string) bool { return getenv(variable) != "" }
	isShown := func(h *Harness) bool {
		return slices.ContainsFunc(h.Markers.Variables, isSet) || !terminal && slices.ContainsFunc(h.Markers.OffTerminal, isSet)
	}
	return cmp.Or(first(func(h *Harness) bool { return !h.Markers.Inherited && isShown(h) }), first(isShown))
}

// Unmarked returns a copy of an environment without the variables that Detect reads.
func Unmarked(env []string) []string {
	return proc.EnvWithout(env, append(Variables(), RunVariable, RunAgent, RunConversation, permit.Variable)...)
}

// Variables returns the variables by which the harnesses show themselves and their conversations.
func Variables() (names []string) {
	for _, h := range table {
		names = append(names, h.Markers.Variables...)
		names = append(names, h.Markers.OffTerminal...)
		if h.Conversation.Variable != "" {
			names = append(names, h.Conversation.Variable)
		}
	}
	return names
}
