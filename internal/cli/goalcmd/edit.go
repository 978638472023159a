package goalcmd

import (
	"context"

	"github.com/spf13/cobra"

	"loopx/internal/cli/app"
	"loopx/internal/cli/arg"
	"loopx/internal/engine"
	"loopx/internal/engine/view"
	"loopx/kernel"
)

func editCommand(a *app.State) *cobra.Command {
	var m kernel.EditGoal
	cmd := &cobra.Command{
		Use: "edit [ID]", Short: "Change a goal's objective, authority, checks, protection or brakes (owner)",
		Long: `Change the fields that are given. The --protect patterns replace the goal's list, and
--protect "" clears it.

` + rulesHelp,
		Example: `  loopx goal edit --authority "May commit; may not push"
  loopx goal edit --done-when "make test" --max-turns 20
  loopx goal edit --protect tests --protect .github/ --keep-passing "make lint"`,
	}
	flags := cmd.Flags()
	flags.Var(arg.Given(&m.Objective, arg.Text), "goal-text", "the objective, as `TEXT`")
	flags.Var(arg.Given(&m.Scope, arg.Text), "scope", "what the work may touch, as `TEXT`")
	flags.Var(arg.Given(&m.Authority, arg.Text), "authority", "what agents may do without asking, as `TEXT`")
	flags.Var(arg.Given(&m.DoneWhen, arg.Text), "done-when", "the `CMD` that passes once the goal is met; empty for none")
	flags.Var(arg.Given(&m.KeepPassing, arg.Text), "keep-passing", keepPassingHelp+"; empty for none")
	flags.Var(arg.GivenList(&m.Protect), "protect", protectHelp)
	flags.Var(arg.Given(&m.Lease, arg.Span), "lease", "a claim lasts `D` unless told")
	flags.Var(arg.Given(&m.MaxTurn, arg.Span), "max-turn", "a turn ends after `D`, whatever is renewed")
	flags.Var(arg.Given(&m.IdleTurns, arg.Count[int]), "idle-turns", "a todo stalls after `N` idle turns in a row")
	flags.Var(arg.Given(&m.MaxAttempts, arg.Count[int]), "max-attempts", "a todo stalls after `N` failed attempts")
	flags.Var(arg.Given(&m.MaxTurns, arg.Count[int]), "max-turns", "a todo stalls after `N` turns")
	flags.Var(arg.Given(&m.Stalls, arg.Count[int]), "stalls", "an agent is stopped after it stalls `N` todos in a row")
	return onGoal(a, cmd, func(ctx context.Context, s engine.Selector) error {
		if m == (kernel.EditGoal{}) {
			return app.Usage("say what to change")
		}
		return edit(ctx, a, s, m)
	})
}

func edit(ctx context.Context, a *app.State, s engine.Selector, m kernel.EditGoal) error {
	g, result, err := a.Do(ctx, s, engine.Request{Move: m})
	if err != nil {
		return err
	}
	v := view.ShowMove(g, result)
	if m.Protect == nil && m.KeepPassing == nil {
		return a.ShowMove(g, v, "loopx goal show")
	}
	return showRules(a, g, v, "loopx goal show")
}
