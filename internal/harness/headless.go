package harness

import (
	"slices"
	"strings"

	"loopx/internal/proc/permit"
)

// Headless says how "loopx run" drives a harness.
type Headless struct {
	// Command selects the non-interactive mode and its stream of JSON events.
	Command []string
	// Grants let it edit the project. Its permission checks stay on.
	Grants []Grant
	// VersionFlags are added if the installed program has them.
	VersionFlags []VersionFlag
	// Env has the variables that it gets, unless the user has set them.
	Env []string
	// PermitArgs returns the arguments that let it do what the permits say, and use loopx's MCP
	// server. It is nil for a harness that asks before no command.
	PermitArgs func(permits []permit.Permit, in Setting) ([]string, error)
	// AllowsAll reports whether one of the user's words lets it run any command. It is nil if PermitArgs is.
	AllowsAll func(word string) bool
	// BudgetFlag takes the most dollars that a turn may cost. It is empty if there is none.
	BudgetFlag string
	// PromptArgs returns the arguments that carry a prompt. It is nil if standard input does.
	PromptArgs func(prompt string) []string
	// ReadEvent adds one event of its output to the report.
	ReadEvent func(r *Report, event []byte)
	// ReadLog adds one line of its standard error. It is nil if its events tell all.
	ReadLog func(r *Report, line string)
	// ReportsCost says that its events tell the cost, and not only the tokens.
	ReportsCost bool
	// Leaves are the ignored files that it makes in a project whenever it lacks them.
	Leaves []string
}

// Leaves reports whether an ignored file is one that a harness makes by itself, and so no one's work.
func Leaves(path string) bool {
	isIt := func(name string) bool { return strings.HasSuffix(path, "/"+name) }
	return first(func(h *Harness) bool { return slices.ContainsFunc(h.Headless.Leaves, isIt) }) != nil
}

// Setting is where a turn starts.
type Setting struct {
	Getenv func(string) string
	// Keep writes a file that the agent cannot change, and returns its path.
	Keep func(name, content string) (string, error)
}

// Grant is a flag that allows or forbids something, with its value.
type Grant struct {
	Flag, Value string
	// Rivals are the flags that settle the same thing. If the user gives one, the grant is left out.
	Rivals []string
}

// VersionFlag is a flag that only some versions of a program have.
type VersionFlag struct {
	Flag string
	// HelpArgs make the program print a help that names the flag, if it has it.
	HelpArgs []string
}
