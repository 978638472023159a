package todocmd

import (
	"cmp"
	"context"
	"strings"

	"github.com/spf13/cobra"

	"loopx/internal/cli/app"
	"loopx/internal/cli/arg"
	"loopx/internal/cli/page"
	"loopx/internal/engine"
	"loopx/internal/engine/view"
	"loopx/internal/harness/conversation"
	"loopx/kernel"
)

func fenceFlag(cmd *cobra.Command, fence *int) {
	cmd.Flags().Var(arg.Into(fence, arg.Count[int]), "fence", "the claim's fence `N`: refuse if the todo was claimed again since")
}

// fenceOf returns the fence of the flag, else the one that a runner gave its child for this todo.
func fenceOf(a *app.State, flag int, todo string) int {
	return cmp.Or(flag, conversation.Env(a.Env).Fence(todo))
}

func claimCommand(a *app.State) *cobra.Command {
	var m kernel.Claim
	cmd := &cobra.Command{
		Use: "claim [ID]", Short: "Take a todo and open a turn",
		Long: `Take a lease on a todo and open a turn, which reserves a slot. Without an id it takes
the todo in hand again, or else the one that the decision picks.`,
		Example: "  loopx todo claim\n  loopx todo claim fix-parser --agent-id alice --lease 1h\n  loopx todo claim --resume",
	}
	cmd.Flags().Var(arg.Into(&m.Lease, arg.Span), "lease", "hold it for `D` after each write-back (default 30m)")
	cmd.Flags().BoolVar(&m.Resume, "resume", false, "take over the open turn of an earlier run of the same agent")
	cmd.Flags().Var(arg.Into(&m.Fence, arg.Count[int]), "fence", "the fence `N` of your earlier claim, to get that claim again")
	return onTodo(a, cmd, func(ctx context.Context, todo string) error {
		m.Todo, m.Fence = todo, fenceOf(a, m.Fence, todo)
		g, result, err := a.Do(ctx, engine.Selector{Todo: todo}, engine.Request{Move: m})
		if err != nil {
			return err
		}
		v := view.ShowClaim(g, view.ShowMove(g, result))
		return a.Show(v, func(p *page.Page) {
			p.Moved(v.Moved)
			p.Line("  %s", v.Text)
			if v.Details != "" {
				p.Line("    %s", strings.ReplaceAll(v.Details, "\n", "\n    "))
			}
			p.Term("Done when this passes", page.OneLine(v.Verify))
			p.Term("This must keep passing", page.OneLine(v.KeepPassing))
			p.Term("Protected, unless the owner approves", v.Protected())
			p.Term("It may change", strings.Join(v.MayChange, ", "))
			if v.InReview {
				p.Next(view.ReviewStep(g, v.TodoID))
				return
			}
			p.Cells(page.Paint(page.Dim, "Next: do the work, then"), page.Paint(page.Cyan, g.Command("loopx todo update")), page.Paint(page.Dim, "or"), page.Paint(page.Cyan, g.Command("loopx todo complete")))
		})
	})
}

func updateCommand(a *app.State) *cobra.Command {
	var m kernel.Update
	cmd := &cobra.Command{
		Use: "update [ID]", Short: "Write back progress and evidence",
		Long: `Write back to a todo. loopx records the commits and files that changed since the claim
or the last write-back, along with any evidence that you give, and renews the lease.`,
		Example: `  loopx todo update --run "go test ./parser" --note "Two cases left"
  loopx todo update --blocked "Needs the staging password"
  loopx todo update --waiting 2h --note "The benchmark is running"`,
	}
	e := arg.NewEvidence(cmd)
	cmd.Flags().StringVar(&m.Blocked, "blocked", "", "it cannot go on: say `WHY`")
	cmd.Flags().Var(arg.Into(&m.Waiting, arg.Span), "waiting", "a long job is running: come back to it after `D`")
	fenceFlag(cmd, &m.Fence)
	return onTodo(a, cmd, func(ctx context.Context, todo string) error {
		m.Todo, m.Fence = todo, fenceOf(a, m.Fence, todo)
		m.Report = e.Report
		return a.Move(ctx, engine.Selector{Todo: todo}, e.Request(m), app.NextSpend)
	})
}

func completeCommand(a *app.State) *cobra.Command {
	var m kernel.Complete
	cmd := &cobra.Command{
		Use: "complete [ID]", Short: "Finish a todo, with evidence",
		Long: `Finish a todo. It needs evidence, which may be what changed since the claim. If it has a
verify command, loopx runs that, and the todo is done only if it passes.

Where the todo's change touches tests, or other files that the check stands on, loopx
also runs the check on a copy without those edits. A pass that needs them is flagged,
and is not verified. If a test is wrong, say so and ask.

The todo stays open if its change breaks the goal's keep-passing command (check_broken),
or touches what the goal protects (protected_changed). See it with: loopx todo diff`,
		Example: `  loopx todo complete --run "go test ./parser" --next "Update the changelog"
  loopx todo complete write-report --file report.md --no-follow-up`,
	}
	e := arg.NewEvidence(cmd)
	cmd.Flags().StringVar(&m.Next, "next", "", "add a todo with this `TEXT` to follow")
	cmd.Flags().BoolVar(&m.NoFollowUp, "no-follow-up", false, "say that nothing follows from it")
	cmd.MarkFlagsMutuallyExclusive("next", "no-follow-up")
	fenceFlag(cmd, &m.Fence)
	return onTodo(a, cmd, func(ctx context.Context, todo string) error {
		m.Todo, m.Fence = todo, fenceOf(a, m.Fence, todo)
		m.Report = e.Report
		return a.Move(ctx, engine.Selector{Todo: todo}, e.Request(m), app.NextDecide)
	})
}

func renewCommand(a *app.State) *cobra.Command {
	var m kernel.Renew
	cmd := &cobra.Command{Use: "renew [ID]", Short: "Extend your lease", Example: "  loopx todo renew --lease 1h"}
	cmd.Flags().Var(arg.Into(&m.Lease, arg.Span), "lease", "hold it for `D` from now")
	fenceFlag(cmd, &m.Fence)
	return onTodo(a, cmd, func(ctx context.Context, todo string) error {
		m.Todo, m.Fence = todo, fenceOf(a, m.Fence, todo)
		return a.Move(ctx, engine.Selector{Todo: todo}, engine.Request{Move: m}, app.NextDecide)
	})
}

func releaseCommand(a *app.State) *cobra.Command {
	var m kernel.Release
	cmd := &cobra.Command{
		Use: "release [ID]", Short: "Give a todo back; the owner may release anyone's",
		Example: "  loopx todo release\n  loopx todo release --failed \"The patch breaks the lexer\"",
	}
	e := arg.NewEvidence(cmd)
	cmd.Flags().StringVar(&m.Failed, "failed", "", "count a failed attempt, and say `WHY`")
	fenceFlag(cmd, &m.Fence)
	return onTodo(a, cmd, func(ctx context.Context, todo string) error {
		m.Todo, m.Fence = todo, fenceOf(a, m.Fence, todo)
		m.Report = e.Report
		return a.Move(ctx, engine.Selector{Todo: todo}, e.Request(m), app.NextDecide)
	})
}

func handoffCommand(a *app.State) *cobra.Command {
	var m kernel.Handoff
	cmd := &cobra.Command{
		Use: "handoff [ID] --to AGENT", Short: "Pass a todo to one peer",
		Example: `  loopx todo handoff --to bob --note "The lexer is done" --run "go test ./lexer" --open "The grammar"`,
	}
	e := arg.NewEvidence(cmd)
	cmd.Flags().StringVar(&m.To, "to", "", "the `AGENT` who alone may claim it next")
	cmd.Flags().StringVar(&m.Open, "open", "", "say what is left to do, as `TEXT`")
	fenceFlag(cmd, &m.Fence)
	return onTodo(a, cmd, func(ctx context.Context, todo string) error {
		if m.To == "" {
			return app.Usage("say who gets it, with --to")
		}
		m.Todo, m.Fence = todo, fenceOf(a, m.Fence, todo)
		m.Report = e.Report
		return a.Move(ctx, engine.Selector{Todo: todo}, e.Request(m), app.NextDecide)
	})
}
