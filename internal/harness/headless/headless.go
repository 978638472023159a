// Package headless drives the agent harnesses' non-interactive modes: it builds a
// command line from a harness's entry, and reads tokens, cost and failures from what that prints.
package headless

import (
	"path/filepath"
	"slices"
	"strings"

	"loopx/internal/harness"
)

// Adapter drives one harness.
type Adapter struct{ mode *harness.Headless }

// Find returns the adapter for the harness with a name, or nil.
func Find(name string) *Adapter {
	h := harness.Find(name)
	if h == nil {
		return nil
	}
	return &Adapter{&h.Headless}
}

// Command returns the harness's command line, without the prompt. The user's words
// are added to it if they start with a flag, and else replace it.
func (a *Adapter) Command(words []string) []string {
	if len(words) > 0 && !strings.HasPrefix(words[0], "-") {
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
