package todocmd

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"loopx/internal/cli/app"
	"loopx/internal/cli/arg"
	"loopx/internal/cli/page"
	"loopx/internal/engine"
	"loopx/internal/engine/view"
	"loopx/kernel"
)

const nextMonitors = "loopx monitor list"

// Monitor returns the command "loopx monitor".
func Monitor(a *app.State) *cobra.Command {
	return app.Parent("monitor", "Add todos that come due on a schedule", monitorAddCommand(a), monitorListCommand(a), monitorCheckCommand(a))
}

func monitorAddCommand(a *app.State) *cobra.Command {
	var m kernel.NewMonitor
	spec := kernel.NewTodo{Monitor: &m}
	cmd := &cobra.Command{
		Use: "add TEXT (--every D | --cron LINE)", Short: "Add a monitor", Args: arg.AtMost(1),
		Long: `Add a todo that comes due on a schedule. Ticks that were missed collapse into one.
Completing it puts it to rest until the next tick; "loopx todo supersede" ends it.

With --check, "loopx run" runs that command at each tick, and the todo is ready only
when its output or exit status has changed. The check runs once now, as the baseline.`,
		Example: `  loopx monitor add "Deal with new releases of the parser" --every 1h --check "git ls-remote --tags upstream"
  loopx monitor add "Triage new issues" --cron "0 9 * * 1-5" --tz Europe/Berlin`,
	}
	text := arg.NewOperand(cmd, "text", "what is to be done at a tick, as `TEXT`")
	flags := cmd.Flags()
	flags.Var(arg.Into(&m.Every, arg.Span), "every", "tick every `D`")
	flags.StringVar(&m.Cron, "cron", "", "tick by a cron `LINE` of five fields")
	flags.StringVar(&m.Zone, "tz", "", "the cron line's time `ZONE` (default this machine's)")
	flags.StringVar(&m.Check, "check", "", "wake an agent only when the result of `CMD` changes")
	flags.StringVar(&spec.ID, "todo-id", "", "choose its `ID`, in place of a random one")
	flags.Var(arg.Into(&spec.Priority, arg.Priority), "priority", "`P0..P4`, the first being P0 (default P2)")
	flags.StringVar(&spec.Capability, "capability", "", "only an agent with the capability `NAME` may claim it")
	cmd.MarkFlagsOneRequired("every", "cron")
	cmd.MarkFlagsMutuallyExclusive("every", "cron")
	cmd.MarkFlagsMutuallyExclusive("every", "tz")
	cmd.RunE = app.Runs(func(ctx context.Context, args []string) (err error) {
		if spec.Text, err = text.Need(args, "the monitor's text"); err != nil {
			return err
		}
		if m.Cron != "" {
			if m.Cron, m.Zone, err = a.Zoned(m.Cron, m.Zone); err != nil {
				return err
			}
		}
		g, result, err := a.Do(ctx, engine.Selector{}, engine.Request{Move: kernel.AddTodos{Todos: []kernel.NewTodo{spec}}})
		if err != nil {
			return err
		}
		v := view.ShowMove(g, result)
		if strings.TrimSpace(m.Check) != "" && result.Commit != "" {
			first, err := g.CheckMonitor(ctx, result.TodoID)
			if err != nil {
				return err
			}
			v.Notes = append(v.Notes, first.Summary)
			v.Output = first.Output
		}
		return a.ShowMove(g, v, nextMonitors)
	})
	return cmd
}

type monitorsJSON struct {
	GoalID   string         `json:"goal_id"`
	Monitors []view.Monitor `json:"monitors"`
	Omitted  int            `json:"omitted"`
}

func monitorListCommand(a *app.State) *cobra.Command {
	var limit int
	cmd := &cobra.Command{
		Use: "list", Short: "List monitors, and when each is due", Args: cobra.NoArgs, Example: "  loopx monitor list",
		RunE: app.Reads(a, func(_ context.Context, g *engine.Goal) (v monitorsJSON, err error) {
			v.GoalID = g.ID()
			v.Monitors, err = view.ListMonitors(g)
			v.Monitors, v.Omitted = page.FirstOf(v.Monitors, limit)
			return v, err
		}, renderMonitors),
	}
	arg.Limit(cmd, &limit, 20)
	return cmd
}

func renderMonitors(p *page.Page, v monitorsJSON) {
	rows := make([][]page.Cell, len(v.Monitors))
	for i, m := range v.Monitors {
		due := page.Paint(page.Yellow, m.Status)
		if !m.DueAt.IsZero() {
			due = page.Plain("due " + page.When(m.DueAt))
		}
		rows[i] = []page.Cell{page.Paint(page.Bold, m.TodoID), page.Paint(page.Dim, m.Monitor), due, page.Plain(page.OneLine(m.Text))}
	}
	p.TableOr(rows, "There is no monitor yet.")
	p.More(v.Omitted, "monitor")
}

func monitorCheckCommand(a *app.State) *cobra.Command {
	cmd := &cobra.Command{Use: "check ID", Short: "Run a monitor's check now", Example: "  loopx monitor check upstream"}
	return onTodo(a, cmd, func(ctx context.Context, todo string) error {
		g, err := a.Goal(engine.Selector{Todo: todo})
		if err != nil {
			return err
		}
		result, err := g.CheckMonitor(ctx, todo)
		if err != nil {
			return err
		}
		return a.ShowMove(g, view.ShowMove(g, result), app.NextDecide)
	})
}
