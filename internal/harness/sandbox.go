package harness

import (
	"slices"
	"strings"
)

// Sandbox says what loopx knows of the sandbox in which a harness runs its agent's commands.
type Sandbox struct {
	// Markers are variables of which one is set inside it.
	Markers []string
	// Headless reports whether a headless command line has it on. It is nil if only settings tell.
	Headless func(argv []string) bool
	// InCall reports whether the _meta of an MCP call shows that the agent's commands run in it,
	// and may write the working tree. It is nil if that is never told.
	InCall func(meta map[string]any) bool
	// Guarded are the names in the project, besides .git, that it keeps read-only because they hold commands.
	Guarded []string
	// Program returns the start of a command line that runs any command in it, with one more
	// writable directory. It is nil if there is no such thing.
	Program func(writable string) []string
}

// SandboxAround returns the name of the harness whose sandbox the environment shows, or "".
func SandboxAround(getenv func(string) string) string {
	isSet := func(variable string) bool { return getenv(variable) != "" }
	if h := first(func(h *Harness) bool { return slices.ContainsFunc(h.Sandbox.Markers, isSet) }); h != nil {
		return h.Name
	}
	return ""
}

// unlessAny reports whether no argument holds any of the texts.
func unlessAny(argv []string, texts ...string) bool {
	return !slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(strings.Join(argv, " "), text) })
}
