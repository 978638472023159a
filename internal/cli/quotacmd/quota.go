// Package quotacmd has the commands that say whether a turn may run, end it, and set its limits.
package quotacmd

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"loopx/internal/cli/app"
	"loopx/internal/cli/arg"
	"loopx/internal/cli/page"
	"loopx/internal/engine"
	"loopx/internal/engine/view"
	"loopx/internal/harness"
	"loopx/internal/text/words"
	"loopx/kernel"
)

// Quota returns the command "loopx quota".
func Quota(a *app.State) *cobra.Command {
	return app.Parent("quota", "Ask whether the loop may continue, and account for turns",
		shouldRunCommand(a), spendCommand(a), showCommand(a), setCommand(a))
}

func shouldRunCommand(a *app.State) *cobra.Command {
	var withExitCode bool
	cmd := &cobra.Command{
		Use: "should-run", Short: "Say whether the loop may continue, and what to do next", Args: cobra.NoArgs,
		Long: "Say whether the loop may continue. It makes no move, and exits 0 for yes and no alike.\nIt fetches a shared goal whose view is over a minute old, and says so if it cannot.",
		Example: `  loopx quota should-run --json
  while loopx quota should-run --exit-code; do ./one-turn.sh; done`,
		RunE: app.Runs(func(ctx context.Context, _ []string) error {
			g, err := a.Goal(engine.Selector{})
			if err != nil {
				return err
			}
			d, err := view.Decide(ctx, g)
			if err == nil {
				err = a.Show(d, func(p *page.Page) { renderDecision(p, d) })
			}
			if err == nil && withExitCode && !d.ShouldRun {
				return app.ExitCode(app.ExitNo)
			}
			return err
		}),
	}
	cmd.Flags().BoolVar(&withExitCode, "exit-code", false, "exit 3 for no")
	return cmd
}

func renderDecision(p *page.Page, d view.Decision) {
	p.Cells(page.Verdict(d), page.Plain(fmt.Sprintf("(%s). %s", d.Action, d.Reason)))
	var f page.Fields
	if t := d.SelectedTodo; t != nil {
		f.Add("Todo", t.TodoID+": "+t.Text)
	}
	f.Add("Quota", d.Quota.String())
	if at := d.SchedulerHint.WakeAt; at != nil && !d.ShouldRun {
		f.Add("Ask again", page.When(*at))
	}
	p.Table(f)
	p.Stale(d.Sync)
	p.Next(d.Step)
}

// quotaMoveJSON is a move, and the quota as it then stands.
type quotaMoveJSON struct {
	view.Moved
	Quota view.Quota `json:"quota"`
}

func doOnQuota(ctx context.Context, a *app.State, r engine.Request) (quotaMoveJSON, engine.Result, error) {
	g, result, err := a.Do(ctx, engine.Selector{}, r)
	if err != nil {
		return quotaMoveJSON{}, result, err
	}
	spending, err := view.ReadSpending(g)
	return quotaMoveJSON{view.ShowMove(g, result), spending.Quota}, result, err
}

func spendCommand(a *app.State) *cobra.Command {
	var m kernel.EndTurn
	var dryRun bool
	cmd := &cobra.Command{
		Use: "spend-slot", Short: "End your turn and account for it", Args: cobra.NoArgs,
		Long: `End your turn. It costs one slot if it achieved something, and none if it was idle;
its tokens, cost and time count either way. With no turn open it changes nothing.`,
		Example: "  loopx quota spend-slot --tokens 52000 --cost 0.41",
		RunE: app.Runs(func(ctx context.Context, _ []string) error {
			moved, result, err := doOnQuota(ctx, a, engine.Request{Move: m, DryRun: dryRun})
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
			return a.Show(v, func(p *page.Page) {
				p.Moved(v.Moved)
				p.Line("  %s", v.Quota)
				if a.Chosen.UnderRunner() {
					p.Next(view.ExitStep)
				} else {
					p.Next(a.Chosen.Command(app.NextDecide))
				}
			})
		}),
	}
	cmd.Flags().Var(arg.Into(&m.Tokens, arg.Count[int64]), "tokens", "the `N` tokens that the turn used")
	cmd.Flags().Var(arg.Into(&m.Cost, arg.Dollars), "cost", "what the turn cost, in `USD`")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "say what it would count, and change nothing")
	return cmd
}

func showCommand(a *app.State) *cobra.Command {
	var since, until time.Time
	read := func(_ context.Context, g *engine.Goal) (view.Spending, error) {
		s, err := view.ReadSpending(g)
		if err != nil || since.IsZero() && until.IsZero() {
			return s, err
		}
		starts := []time.Time{since}
		if !until.IsZero() {
			starts = append(starts, until)
		}
		err = g.Look(func(tx *kernel.Tx) error {
			spent, err := view.SpentIn(g, tx, starts...)
			s.Period = &spent[0]
			return err
		})
		return s, err
	}
	cmd := &cobra.Command{
		Use: "show", Short: "Show the limits, what is spent and the open turns", Args: cobra.NoArgs,
		Example: "  loopx quota show\n  loopx quota show --since 7d --until 24h",
		PreRunE: func(*cobra.Command, []string) error {
			if !until.IsZero() && until.Before(since) {
				return app.Usage("--until is before --since")
			}
			return nil
		},
		RunE: app.Reads(a, read, func(p *page.Page, s view.Spending) {
			var f page.Fields
			f.Add("Quota", s.Quota.String())
			if s.AllGoals != nil {
				f.Add("All goals", s.AllGoals.String())
			}
			if s.Exhausted != "" {
				f.Add("Quota exhausted", s.Exhausted)
				f.Add("Room again", page.When(s.FreeAt))
			}
			if s.Period != nil {
				f.Add("In the period", amounts(*s.Period))
			}
			f.Add("In all", amounts(s.Total))
			f.Add("Open turns", words.Each(s.OpenTurns, func(t view.OpenTurn) string { return t.AgentID + " on " + t.TodoID + ", until " + page.When(t.EndsAt) })...)
			p.Table(f)
			p.Next(app.Onward(a.Chosen))
		}),
	}
	cmd.Flags().Var(arg.Into(&since, arg.Past), "since", "add up what was spent after `WHEN`: 12h ago, a date, or an RFC 3339 time")
	cmd.Flags().Var(arg.Into(&until, arg.Past), "until", "end that period at `WHEN` (default now)")
	return cmd
}

func amounts(t view.Total) string {
	text := fmt.Sprintf("%d slots, %d tokens, $%.2f, %s of work", t.Slots, t.Tokens, t.Cost, kernel.Duration(time.Duration(t.Seconds)*time.Second))
	if t.Estimated {
		return "about " + text
	}
	return text
}

// uncountedTokens says which agents leave a cap on tokens with nothing to count.
const uncountedTokens = "tokens count only where they are reported: a plain script, or an agent in an interactive session, reports none unless it passes --tokens to spend-slot"

// uncountedCost returns the same for a cap on cost.
func uncountedCost() string {
	var silent []string
	for _, h := range harness.All() {
		if !h.Headless.ReportsCost {
			silent = append(silent, h.Title)
		}
	}
	return "cost counts only where it is reported: " + words.And(silent) + " report none, nor does a script or an interactive agent unless it passes --cost to spend-slot"
}

// uncounted returns a note for each cap that may have nothing to count.
func uncounted(m kernel.SetQuota) (notes []string) {
	if m.Tokens != nil && *m.Tokens > 0 {
		notes = append(notes, uncountedTokens)
	}
	if m.Cost != nil && *m.Cost > 0 {
		notes = append(notes, uncountedCost())
	}
	return notes
}

func setCommand(a *app.State) *cobra.Command {
	var m kernel.SetQuota
	var all, none bool
	cmd := &cobra.Command{
		Use: "set", Short: "Change the limits; only the owner may loosen one", Args: cobra.NoArgs,
		Example: "  loopx quota set --slots 40 --window 12h\n  loopx quota set --cost 25\n  loopx quota set --all-goals --slots 200 --cost 50",
		RunE: app.Runs(func(ctx context.Context, _ []string) error {
			switch limits := m != (kernel.SetQuota{}); {
			case none && (limits || !all):
				return app.Usage("--none goes with --all-goals, and with no limit")
			case none:
				return a.ChangeLimits(ctx, (*kernel.Limits).RemoveQuota)
			case !limits:
				return app.Usage("say which limit to set")
			case all:
				set := func(l *kernel.Limits, actor kernel.Actor) (kernel.Result, error) { return l.SetQuota(actor, m) }
				return a.ChangeLimits(ctx, set, uncounted(m)...)
			}
			v, _, err := doOnQuota(ctx, a, engine.Request{Move: m})
			if err != nil {
				return err
			}
			v.Notes = append(v.Notes, uncounted(m)...)
			return a.Show(v, func(p *page.Page) {
				p.Moved(v.Moved)
				p.Next(a.Chosen.Command("loopx quota show"))
			})
		}),
	}
	flags := cmd.Flags()
	flags.Var(arg.Given(&m.Slots, arg.Count[int]), "slots", "allow `N` productive turns in each window")
	flags.Var(arg.Given(&m.Window, arg.Duration), "window", "count over the last `D`; 0 is the goal's whole life")
	flags.Var(arg.Given(&m.Tokens, arg.Count[int64]), "tokens", "cap tokens at `N`; 0 for no cap")
	flags.Var(arg.Given(&m.Cost, arg.Dollars), "cost", "cap cost at `USD`; 0 for no cap")
	flags.Var(arg.Given(&m.Time, arg.Duration), "time", "cap the turns' time at `D`; 0 for no cap")
	flags.BoolVar(&all, "all-goals", false, "set the quota that all goals of this clone share, besides their own")
	flags.BoolVar(&none, "none", false, "with --all-goals, remove that quota (owner)")
	return cmd
}
