package app

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"loopx/internal/cli/page"
	"loopx/internal/engine"
	"loopx/internal/engine/view"
	"loopx/internal/text/words"
)

// completions offers the ids that list finds, each with a description after a tab.
func (a *State) completions(list func(g *engine.Goal) []string) cobra.CompletionFunc {
	return func(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		var found []string
		if g, err := a.Goal(engine.Selector{}); err == nil {
			found = slices.DeleteFunc(list(g), func(entry string) bool { return !strings.HasPrefix(entry, typed) })
		}
		return found, cobra.ShellCompDirectiveNoFileComp
	}
}

const completedAtMost = 200

// TodoIDs returns a shell completion of the goal's todos.
func (a *State) TodoIDs() cobra.CompletionFunc {
	return a.completions(func(g *engine.Goal) []string {
		list, _ := view.ListTodos(g, view.TodoFilter{Limit: completedAtMost}) // a shell has no place for an error
		return words.Each(list.Todos, func(t view.Todo) string { return t.TodoID + "\t" + page.OneLine(t.Text) })
	})
}

// GateIDs returns a shell completion of the goal's gates.
func (a *State) GateIDs() cobra.CompletionFunc {
	return a.completions(func(g *engine.Goal) []string {
		list, _ := view.ListGates(g, false, completedAtMost) // a shell has no place for an error
		return words.Each(list.Gates, func(gate view.Gate) string { return gate.GateID + "\t" + page.OneLine(gate.Question) })
	})
}

// GoalIDs is a shell completion of the project's goals.
func (a *State) GoalIDs(*cobra.Command, []string, string) (ids []string, _ cobra.ShellCompDirective) {
	if p, err := a.Open(); err == nil {
		goals, _ := p.Goals() // a shell has no place for an error
		ids = words.Each(goals, (*engine.Goal).ID)
	}
	return ids, cobra.ShellCompDirectiveNoFileComp
}
