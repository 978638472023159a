package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"loopx/internal/engine"
	"loopx/internal/engine/view"
	"loopx/internal/text/words"
	"loopx/kernel"
)

func (a *app) quotaCommand() *cobra.Command {
	return parent("quota", "Ask whether the loop may continue, and account for turns",
		a.shouldRunCommand(), a.spendCommand(), a.quotaShowCommand(), a.quotaSetCommand())
}

func verdict(d view.Decision) cell {
	if d.ShouldRun {
		return paint(green, "Yes")
	}
	return paint(yellow, "No")
}

func (a *app) shouldRunCommand() *cobra.Command {
	var withExitCode bool
	cmd := &cobra.Command{
		Use: "should-run", Short: "Say whether the loop may continue, and what to do next", Args: cobra.NoArgs,
		Long: "Say whether the loop may continue. It makes no move, and exits 0 for yes and no alike.\nIt fetches a shared goal whose view is over a minute old, and says so if it cannot.",
		Example: `  loopx quota should-run --json
  while loopx quota should-run --exit-code; do ./one-turn.sh; done`,
		RunE: runs(func(ctx context.Context, _ []string) error {
			g, err := a.goal(engine.Selector{})
			if err != nil {
				return err
			}
			d, err := view.Decide(ctx, g)
			if err == nil {
				err = a.show(d, func(p *page) { p.decision(d) })
			}
			if err == nil && withExitCode && !d.ShouldRun {
				return exitCode(exitNo)
			}
			return err
		}),
	}
	cmd.Flags().BoolVar(&withExitCode, "exit-code", false, "exit 3 for no")
	return cmd
}

func (p *page) decision(d view.Decision) {
	p.cells(verdict(d), plain(fmt.Sprintf("(%s). %s", d.Action, d.Reason)))
	var f fields
	if t := d.SelectedTodo; t != nil {
		f.add("Todo", t.TodoID+": "+t.Text)
	}
	f.add("Quota", d.Quota.String())
	if at := d.SchedulerHint.WakeAt; at != nil && !d.ShouldRun {
		f.add("Ask again", when(*at))
	}
	p.table(f)
	p.view(d.Sync)
	p.next(d.NextCommand)
}

// view warns of an answer that was given on an old view of a shared goal.
func (p *page) view(v *view.SyncState) {
	if warning := v.Warning(); warning != "" {
		p.warn(warning)
	}
}

// quotaMoveJSON is a move, and the quota as it then stands.
type quotaMoveJSON struct {
	view.Moved
	Quota view.Quota `json:"quota"`
}

func (a *app) doOnQuota(ctx context.Context, r engine.Request) (quotaMoveJSON, engine.Result, error) {
	g, result, err := a.do(ctx, engine.Selector{}, r)
	if err != nil {
		return quotaMoveJSON{}, result, err
	}
	spending, err := view.ReadSpending(g)
	return quotaMoveJSON{view.ShowMove(g, result), spending.Quota}, result, err
}

func (a *app) spendCommand() *cobra.Command {
	var m kernel.EndTurn
	var dryRun bool
	cmd := &cobra.Command{
		Use: "spend-slot", Short: "End your turn and account for it", Args: cobra.NoArgs,
		Long: `End your turn. It costs one slot if it achieved something, and none if it was idle;
its tokens, cost and time count either way. With no turn open it changes nothing.`,
		Example: "  loopx quota spend-slot --tokens 52000 --cost 0.41",
		RunE: runs(func(ctx context.Context, _ []string) error {
			moved, result, err := a.doOnQuota(ctx, engine.Request{Move: m, DryRun: dryRun})
			if err != nil {
				return err
			}
			v := struct {
				quotaMoveJSON
				Appended bool `json:"appended"`
				Spent    bool `json:"spent"`
				DryRun   bool `json:"dry_run,omitempty"`
			}{moved, result.TurnEnded && !dryRun, result.Spent, dryRun}
			if dryRun && v.Changed {
				v.Changed = false
				v.Summary = "would " + v.Summary
			}
			return a.show(v, func(p *page) {
				p.moved(v.Moved)
				p.line("  %s", v.Quota)
				p.next(a.chosen.Command(nextDecide))
			})
		}),
	}
	cmd.Flags().Var(into(&m.Tokens, asCount[int64]), "tokens", "the `N` tokens that the turn used")
	cmd.Flags().Var(into(&m.Cost, asDollars), "cost", "what the turn cost, in `USD`")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "say what it would count, and change nothing")
	return cmd
}

func (a *app) quotaShowCommand() *cobra.Command {
	return &cobra.Command{
		Use: "show", Short: "Show the limits, what is spent and the open turns", Args: cobra.NoArgs, Example: "  loopx quota show",
		RunE: reads(a, func(_ context.Context, g *engine.Goal) (view.Spending, error) { return view.ReadSpending(g) }, func(p *page, s view.Spending) {
			var f fields
			f.add("Quota", s.Quota.String())
			if s.Exhausted != "" {
				f.add("Quota exhausted", s.Exhausted)
				f.add("Room again", when(s.FreeAt))
			}
			f.add("In all", fmt.Sprintf("%d slots, %d tokens, $%.2f, %s of work", s.Total.Slots, s.Total.Tokens, s.Total.Cost,
				kernel.Duration(time.Duration(s.Total.Seconds)*time.Second)))
			f.add("Open turns", words.Each(s.OpenTurns, func(t view.OpenTurn) string { return t.AgentID + " on " + t.TodoID + ", until " + when(t.EndsAt) })...)
			p.table(f)
			p.next(a.chosen.Command(nextDecide))
		}),
	}
}

// Which agents leave a cap with nothing to count.
const (
	uncountedTokens = "tokens count only where they are reported: a plain script, or an agent in an interactive session, reports none unless it passes --tokens to spend-slot"
	uncountedCost   = "cost counts only where it is reported: Codex, Cursor and Gemini report none, nor does a script or an interactive agent unless it passes --cost to spend-slot"
)

func (a *app) quotaSetCommand() *cobra.Command {
	var m kernel.SetQuota
	cmd := &cobra.Command{
		Use: "set", Short: "Change the limits; only the owner may loosen one", Args: cobra.NoArgs,
		Example: "  loopx quota set --slots 40 --window 12h\n  loopx quota set --cost 25",
		RunE: runs(func(ctx context.Context, _ []string) error {
			if m == (kernel.SetQuota{}) {
				return usage("say which limit to set")
			}
			v, _, err := a.doOnQuota(ctx, engine.Request{Move: m})
			if err != nil {
				return err
			}
			if m.Tokens != nil && *m.Tokens > 0 {
				v.Notes = append(v.Notes, uncountedTokens)
			}
			if m.Cost != nil && *m.Cost > 0 {
				v.Notes = append(v.Notes, uncountedCost)
			}
			return a.show(v, func(p *page) {
				p.moved(v.Moved)
				p.next(a.chosen.Command("loopx quota show"))
			})
		}),
	}
	flags := cmd.Flags()
	flags.Var(given(&m.Slots, asCount[int]), "slots", "allow `N` productive turns in each window")
	flags.Var(given(&m.Window, asDuration), "window", "count over the last `D`; 0 is the goal's whole life")
	flags.Var(given(&m.Tokens, asCount[int64]), "tokens", "cap tokens at `N`; 0 for no cap")
	flags.Var(given(&m.Cost, asDollars), "cost", "cap cost at `USD`; 0 for no cap")
	flags.Var(given(&m.Time, asDuration), "time", "cap the turns' time at `D`; 0 for no cap")
	return cmd
}
