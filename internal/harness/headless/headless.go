// Package headless drives the agent harnesses' non-interactive modes: it builds a
// command line from a harness's entry, and reads tokens, cost and failures from what that prints.
package headless

import (
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"loopx/internal/harness"
	"loopx/internal/proc"
	"loopx/internal/proc/permit"
)

// Adapter drives one harness.
type Adapter struct {
	// Name is the harness's.
	Name string
	mode *harness.Headless
}

// Find returns the adapter for the harness with a name, or nil.
func Find(name string) *Adapter {
	h := harness.Find(name)
	if h == nil {
		return nil
	}
	return &Adapter{h.Name, &h.Headless}
}

// Command returns the harness's command line, without the prompt. The user's words
// are added to it if they start with a flag, and else replace it.
func (a *Adapter) Command(words []string) []string {
	if replaces(words) {
		return words
	}
	argv := slices.Clone(a.mode.Command)
	for _, grant := range a.mode.Grants {
		overruled := slices.ContainsFunc(words, func(word string) bool {
			flag, _, _ := strings.Cut(word, "=")
			return slices.Contains(grant.Rivals, flag)
		})
		if !overruled {
			argv = append(argv, grant.Flag, grant.Value)
		}
	}
	return append(argv, words...)
}

func replaces(words []string) bool { return len(words) > 0 && !strings.HasPrefix(words[0], "-") }

// Asks reports whether the harness, given the user's words, denies the commands that it has no
// permit for. The adapter may be nil.
func (a *Adapter) Asks(words []string) bool {
	return a != nil && a.mode.PermitArgs != nil && !replaces(words) && !slices.ContainsFunc(words, a.mode.AllowsAll)
}

// PermitArgs returns the arguments that give permits to a harness which asks.
func (a *Adapter) PermitArgs(permits []permit.Permit, in harness.Setting) ([]string, error) {
	return a.mode.PermitArgs(slices.Concat(permit.Loopx(), permits), in)
}

// Lacked returns the names of the permits that would have let some denied calls through. There
// is none for a file: one that a harness denies lies outside the project, or holds its settings.
func Lacked(denied []harness.Call, held []permit.Permit) (names []string) {
	for _, c := range denied {
		tool := permit.Permit{Tool: c.Tool}
		if _, valid := permit.Parse(tool.String()); valid && c.Command == "" && c.Path == "" && !slices.ContainsFunc(held, func(p permit.Permit) bool { return p.Tool == c.Tool }) {
			names = append(names, tool.String())
		}
		names = append(names, permit.ToAskFor(c.Command, held)...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// BudgetArgs returns the arguments that end a turn once it has cost so many dollars. There are
// none for zero, where the harness has no such flag, and where the user's words settle it.
func (a *Adapter) BudgetArgs(words []string, dollars float64) []string {
	flag := a.mode.BudgetFlag
	if dollars <= 0 || flag == "" || replaces(words) || slices.ContainsFunc(words, func(word string) bool { return strings.HasPrefix(word, flag) }) {
		return nil
	}
	return []string{flag, strconv.FormatFloat(math.Ceil(dollars*1e4)/1e4, 'f', -1, 64)}
}

// Env returns an environment with the variables that the harness needs, where it has no others.
func (a *Adapter) Env(env []string) []string {
	for _, variable := range a.mode.Env {
		if name, _, _ := strings.Cut(variable, "="); proc.Getenv(env, name) == "" {
			env = append(slices.Clip(env), variable)
		}
	}
	return env
}

// VersionFlags returns the flags that a program should get if it has them. They go by
// the program's name, since the user's words may have put a wrapper in its place.
func VersionFlags(program string) []harness.VersionFlag {
	for _, h := range harness.All() {
		if h.Headless.Command[0] == filepath.Base(program) {
			return h.Headless.VersionFlags
		}
	}
	return nil
}

// WithPrompt returns the arguments and the standard input that carry a prompt.
func (a *Adapter) WithPrompt(argv []string, prompt string) (args []string, stdin string) {
	if a.mode.PromptArgs == nil {
		return argv, prompt
	}
	return slices.Concat(argv, a.mode.PromptArgs(prompt)), ""
}
