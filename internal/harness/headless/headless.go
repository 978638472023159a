// Package headless drives the agent harnesses' non-interactive modes: it knows each
// one's command line, and reads tokens, cost and failures from what it prints.
package headless

import (
	"slices"
	"strings"
)

// Adapter is one harness.
type Adapter struct {
	Name string
	// command selects the headless mode and its stream of JSON events.
	command []string
	// grants are flags with their values that let it edit the project and call loopx.
	// Its permission checks stay on. One that the user gives too is left out.
	grants [][]string
	// prompt goes before the prompt, if that is an argument; nil means standard input.
	prompt []string
	read   func(r *Reading, line []byte)
}

func adapters() []Adapter {
	return []Adapter{
		{
			Name: "claude", command: []string{"claude", "-p", "--output-format", "stream-json", "--verbose"}, read: readClaude,
			grants: [][]string{
				{"--permission-mode", "acceptEdits"},
				{"--allowedTools", "Bash(loopx todo:*),Bash(loopx gate add:*),Bash(loopx refresh-state:*),Bash(loopx remember:*),Bash(loopx message:*)"},
			},
		},
		{Name: "codex", command: []string{"codex", "exec", "--json"}, grants: [][]string{{"--sandbox", "workspace-write"}}, read: readCodex},
		{Name: "cursor", command: []string{"cursor-agent", "-p", "--output-format", "stream-json"}, prompt: []string{}, read: readCursor},
		{
			Name: "gemini", command: []string{"gemini", "--output-format", "stream-json"},
			grants: [][]string{{"--approval-mode", "auto_edit"}}, prompt: []string{"-p"}, read: readGemini,
		},
		{Name: "opencode", command: []string{"opencode", "run", "--format", "json"}, read: readOpenCode},
		{Name: "pi", command: []string{"pi", "-p", "--mode", "json"}, prompt: []string{}, read: readPi},
	}
}

// Names lists the harnesses that have an adapter.
func Names() (names []string) {
	for _, a := range adapters() {
		names = append(names, a.Name)
	}
	return names
}

// Find gives the adapter with a name, or nil.
func Find(name string) *Adapter {
	for _, a := range adapters() {
		if a.Name == name {
			return &a
		}
	}
	return nil
}

// rivals are flags that a harness refuses beside a grant, as they settle the same thing.
func rivals(grant string) []string {
	switch grant {
	case "--sandbox":
		return []string{grant, "-s", "--yolo", "--dangerously-bypass-approvals-and-sandbox"}
	case "--approval-mode":
		return []string{grant, "--yolo", "-y"}
	case "--permission-mode":
		return []string{grant, "--dangerously-skip-permissions"}
	}
	return nil
}

// Command gives the harness's command line, without the prompt. The user's words
// are added to it if they start with a flag, and else replace it.
func (a *Adapter) Command(words []string) []string {
	if len(words) > 0 && !strings.HasPrefix(words[0], "-") {
		return words
	}
	argv := slices.Clone(a.command)
	for _, grant := range a.grants {
		overruled := slices.ContainsFunc(words, func(word string) bool {
			flag, _, _ := strings.Cut(word, "=")
			return slices.Contains(rivals(grant[0]), flag)
		})
		if !overruled {
			argv = append(argv, grant...)
		}
	}
	return append(argv, words...)
}

// WithPrompt gives the arguments and the standard input that carry a prompt.
func (a *Adapter) WithPrompt(argv []string, prompt string) (args []string, stdin string) {
	if a.prompt == nil {
		return argv, prompt
	}
	return slices.Concat(argv, a.prompt, []string{prompt}), ""
}
