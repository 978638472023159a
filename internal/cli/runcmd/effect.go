package runcmd

import (
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"loopx/internal/cli/app"
	"loopx/internal/cli/arg"
	"loopx/internal/cli/page"
	"loopx/internal/engine"
	"loopx/internal/engine/effect"
	"loopx/internal/engine/view"
	"loopx/kernel"
)

// Effect returns the command "loopx effect".
func Effect(a *app.State) *cobra.Command {
	return app.Parent("effect", "Run an outside action at most once", effectRunCommand(a), effectListCommand(a), effectResolveCommand(a))
}

func effectRunCommand(a *app.State) *cobra.Command {
	var e effect.Effect
	var timeout kernel.Duration
	cmd := &cobra.Command{
		Use: "run --key KEY -- CMD...", Short: "Run a command at most once under a key", Args: arg.AfterDash,
		Long: `Run a command at most once under a key. The intent is committed first and the result
after, so a key that is done exits 0 with the stored result and runs nothing.

If an earlier run failed or was killed, --readback finds out: exit 0 says that it
happened, and 1 that it did not. With no answer it is refused, and never run again.
Nor does it run again while any process that it started still lives.

With --gate, the first call asks the owner to approve this very command.`,
		Example: `  loopx effect run --key tag-v2 --readback 'tag=$(git ls-remote --tags origin v2) || exit 2; test -n "$tag"' -- git push origin v2
  loopx effect run --key publish-2.0 --gate publish -- npm publish`,
		RunE: app.Runs(func(ctx context.Context, args []string) error {
			if e.Key == "" || len(args) == 0 {
				return app.Usage("give --key, and a command after --")
			}
			g, err := a.Goal(engine.Selector{Gate: e.Gate})
			if err != nil {
				return err
			}
			e.Command, e.Timeout = args, time.Duration(timeout)
			result, err := effect.Run(ctx, g, e)
			output := strings.TrimRight(result.Output, "\n")
			if err != nil {
				return &app.Failure{Err: err, Output: output}
			}
			return a.Show(struct {
				GoalID string `json:"goal_id"`
				effect.Result
			}{g.ID(), result}, func(p *page.Page) {
				summary := "effect " + result.Key + " is done (" + result.Result + ")"
				p.Moved(view.Moved{Changed: result.Ran, Summary: summary, Output: output})
				p.Next(app.Onward(g))
			})
		}),
	}
	flags := cmd.Flags()
	flags.StringVar(&e.Key, "key", "", "the `KEY` under which it happens at most once")
	flags.StringVar(&e.Gate, "gate", "", "run it only once the owner has approved it in the gate `ID`")
	flags.StringVar(&e.ReadbackCommand, "readback", "", "a `CMD` that exits 0 if it happened, and 1 if it did not")
	flags.Var(arg.Into(&timeout, arg.Span), "timeout", "stop a command after `D` (default 30m)")
	return cmd
}

type effectsJSON struct {
	GoalID  string             `json:"goal_id"`
	Effects []view.EffectState `json:"effects"`
	Omitted int                `json:"omitted"`
}

func effectListCommand(a *app.State) *cobra.Command {
	var limit int
	cmd := &cobra.Command{
		Use: "list", Short: "List effects, those that are not done first", Args: cobra.NoArgs, Example: "  loopx effect list",
		RunE: app.Reads(a, func(_ context.Context, g *engine.Goal) (effectsJSON, error) {
			all, err := view.ListEffects(g)
			v := effectsJSON{GoalID: g.ID()}
			v.Effects, v.Omitted = page.FirstOf(all, limit)
			return v, err
		}, func(p *page.Page, v effectsJSON) {
			var rows [][]page.Cell
			for _, e := range v.Effects {
				status := page.Paint(page.Yellow, e.Status)
				if e.Status == kernel.EffectDone {
					status.Tone = page.Green
				}
				rows = append(rows, []page.Cell{page.Paint(page.Bold, e.Key), status, page.Paint(page.Dim, page.When(e.IntendedAt)), page.Plain(page.OneLine(e.Action))})
			}
			p.TableOr(rows, "There is no effect yet.")
			p.More(v.Omitted, "effect")
			p.Next(a.Chosen.Command(app.NextStatus))
		}),
	}
	arg.Limit(cmd, &limit, 20)
	return cmd
}

func effectResolveCommand(a *app.State) *cobra.Command {
	var m kernel.ResolveEffect
	cmd := &cobra.Command{
		Use: "resolve KEY (--happened | --not-happened)", Short: "Say whether an effect happened (owner)", Args: arg.AtMost(1),
		Example: "  loopx effect resolve publish-2.0 --happened",
	}
	key := arg.NewOperand(cmd, "key", "the effect's `KEY`")
	cmd.Flags().BoolVar(&m.Happened, "happened", false, "it happened: it is done")
	cmd.Flags().Bool("not-happened", false, "it did not, and is not running: it may run again")
	cmd.MarkFlagsMutuallyExclusive("happened", "not-happened")
	cmd.MarkFlagsOneRequired("happened", "not-happened")
	cmd.RunE = app.Runs(func(ctx context.Context, args []string) (err error) {
		if m.Key, err = key.Need(args, "the effect's key"); err != nil {
			return err
		}
		return a.Move(ctx, engine.Selector{}, engine.Request{Move: m}, "loopx effect list")
	})
	return cmd
}
