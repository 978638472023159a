package goalcmd

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"loopx/internal/cli/app"
	"loopx/internal/cli/arg"
	"loopx/internal/engine"
	"loopx/internal/engine/view"
	"loopx/internal/text/words"
	"loopx/kernel"
	"loopx/migrate"
)

func editCommand(a *app.State) *cobra.Command {
	var m kernel.EditGoal
	cmd := &cobra.Command{
		Use: "edit [ID]", Short: "Change a goal's objective, authority, checks, protection or brakes (owner)",
		Long: `Change the fields that are given. The --protect patterns replace the goal's list, and
--protect "" clears it. A goal at schema 1.0.0 is migrated first, where a rule needs that.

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
	var migrated *migrate.Upgraded
	if failed, ok := errors.AsType[*app.Failure](err); ok && kernel.IsRefusal(failed.Err, kernel.CodeSchemaTooOld) {
		migrated, result, err = migrateAndEdit(ctx, a, g, m)
	}
	if err != nil {
		return err
	}
	v := view.ShowMove(g, result)
	if m.Protect == nil && m.KeepPassing == nil {
		return a.ShowMove(g, v, "loopx goal show")
	}
	if migrated != nil {
		v.Notes = append(v.Notes, migrationNote(migrated))
	}
	return showRules(a, g, ruled{Moved: v, Migrated: migrated}, "loopx goal show")
}

// migrateAndEdit raises the goal's schema for an edit that needs that, and makes the edit.
// It returns no migration if another has come first.
func migrateAndEdit(ctx context.Context, a *app.State, g *engine.Goal, m kernel.EditGoal) (*migrate.Upgraded, engine.Result, error) {
	if err := otherRefusal(ctx, g, m); err != nil {
		return nil, engine.Result{}, err
	}
	u, err := migrate.Upgrade(ctx, g, false)
	if err != nil {
		no := *engine.Explain(err)
		no.Message = "That rule needs schema " + kernel.Schema + ", and the goal could not be migrated. " + no.Message
		return nil, engine.Result{}, &no
	}
	result, err := a.Apply(ctx, engine.Request{Move: m, OpID: a.OpID})
	if !u.Changed {
		return nil, result, err
	}
	if err != nil {
		no := *engine.Explain(err)
		no.Message += " The edit was not made, but " + migrationNote(&u) + "."
		err = &no
	}
	return &u, result, err
}

// otherRefusal returns what would refuse the edit at any schema. A migration cannot be
// taken back, so none is made for such an edit.
func otherRefusal(ctx context.Context, g *engine.Goal, m kernel.EditGoal) error {
	patterns := cmp.Or(m.Protect, &[]string{})
	m.Protect, m.KeepPassing = nil, nil
	if _, err := g.Do(ctx, engine.Request{Move: m, DryRun: true}); err != nil {
		return err
	}
	return g.Look(func(tx *kernel.Tx) error {
		edited := *tx.Goal()
		edited.Protect = slices.DeleteFunc(words.Each(*patterns, strings.TrimSpace), func(pattern string) bool { return pattern == "" })
		if err := edited.Validate(); err != nil {
			return kernel.Invalid("Nothing was written: %s.", err)
		}
		return nil
	})
}

func migrationNote(u *migrate.Upgraded) string {
	return "goal " + u.GoalID + " was migrated from schema " + u.From + " to " + u.To + ": earlier releases of loopx can read it, and can no longer write it"
}
