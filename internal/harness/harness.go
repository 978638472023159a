// Package harness is the table of the agent harnesses that loopx works beside. An
// entry, in a file of its own, holds all that differs by harness. Other packages look
// things up here, and never compare a harness's name.
package harness

// table lists the harnesses in the order in which people are shown them. Entries are
// made of constants and functions only, so that they cost nothing at start-up.
var table = []*Harness{&claude, &codex, &cursor, &gemini, &opencode, &pi}

// Harness is one entry of the table. It sets every field, also where that is to
// false or nil, so that nothing is decided by default.
type Harness struct {
	// Name is what flags take, and the id of its agent. Title is for sentences.
	Name, Title  string
	Markers      Markers
	Conversation Conversation
	// ReadOnlyAdvice tells its agent what to do if its sandbox is known to keep .git read-only.
	ReadOnlyAdvice string
	Hooks          Hooks
	Sandbox        Sandbox
	Setup          Setup
	Headless       Headless
}

// Conversation says how loopx learns which of a harness's conversations is calling.
type Conversation struct {
	// Variable holds the id in the commands that it runs, and MetaKey in the _meta of
	// its MCP calls. Each is empty if the id is not told that way.
	Variable, MetaKey string
	// Switches says that its MCP server outlives the conversation that Variable names,
	// so that the start hook must pass on the next one's id.
	Switches bool
	// HooksOnly says that hooks are told the id and commands never are, so that the
	// worktree is the worker.
	HooksOnly bool
}

// All returns the table, which callers must not change.
func All() []*Harness { return table }

// Names returns the names of all harnesses.
func Names() (names []string) {
	for _, h := range table {
		names = append(names, h.Name)
	}
	return names
}

// Find returns the harness with a name, or nil.
func Find(name string) *Harness {
	return first(func(h *Harness) bool { return h.Name == name })
}

// Known reports whether name is a harness's.
func Known(name string) bool { return Find(name) != nil }

// first returns the first harness that matches, or nil.
func first(matches func(*Harness) bool) *Harness {
	for _, h := range table {
		if matches(h) {
			return h
		}
	}
	return nil
}
