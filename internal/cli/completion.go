package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"loopx/internal/engine"
	"loopx/internal/engine/view"
	"loopx/internal/text/words"
)

func completeFlag(cmd *cobra.Command, flag string, complete cobra.CompletionFunc) {
	_ = cmd.RegisterFlagCompletionFunc(flag, complete) // it fails only for a flag that is not defined
}

// completions offers the ids that list finds, each with a description after a tab.
func (a *app) completions(list func(g *engine.Goal) []string) cobra.CompletionFunc {
	return func(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		var found []string
		if g, err := a.goal(engine.Selector{}); err == nil {
			found = slices.DeleteFunc(list(g), func(entry string) bool { return !strings.HasPrefix(entry, typed) })
		}
		return found, cobra.ShellCompDirectiveNoFileComp
	}
}

const completedAtMost = 200

func (a *app) todoIDs() cobra.CompletionFunc {
	return a.completions(func(g *engine.Goal) []string {
		list, _ := view.ListTodos(g, view.TodoFilter{Limit: completedAtMost}) // a shell has no place for an error
		return words.Each(list.Todos, func(t view.Todo) string { return t.TodoID + "\t" + oneLine(t.Text) })
	})
}

func (a *app) gateIDs() cobra.CompletionFunc {
	return a.completions(func(g *engine.Goal) []string {
		list, _ := view.ListGates(g, false, completedAtMost) // a shell has no place for an error
		return words.Each(list.Gates, func(gate view.Gate) string { return gate.GateID + "\t" + oneLine(gate.Question) })
	})
}

func (a *app) goalIDs(*cobra.Command, []string, string) (ids []string, _ cobra.ShellCompDirective) {
	if p, err := a.open(); err == nil {
		goals, _ := p.Goals() // a shell has no place for an error
		ids = words.Each(goals, (*engine.Goal).ID)
	}
	return ids, cobra.ShellCompDirectiveNoFileComp
}
