package statuscmd

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"loopx/internal/cli/app"
	"loopx/internal/cli/arg"
	"loopx/internal/cli/page"
	"loopx/internal/engine"
	"loopx/internal/engine/view"
	"loopx/internal/report/overview"
)

// History returns the command "loopx history".
func History(a *app.State) *cobra.Command {
	var todo string
	var limit int
	cmd := &cobra.Command{
		Use: "history", Short: "List the latest moves", Args: cobra.NoArgs,
		Example: "  loopx history\n  loopx history --todo-id fix-parser --limit 0",
		RunE: app.Runs(func(context.Context, []string) error {
			g, err := a.Goal(engine.Selector{Todo: todo})
			if err != nil {
				return err
			}
			h, err := view.ReadHistory(g, todo, limit)
			if err != nil {
				return err
			}
			return a.Show(h, func(p *page.Page) {
				renderHistory(p, h)
				p.Next(g.Command(app.NextStatus))
			})
		}),
	}
	cmd.Flags().StringVar(&todo, "todo-id", "", "only the moves that bear on the todo `ID`")
	arg.Complete(cmd, "todo-id", a.TodoIDs())
	arg.Limit(cmd, &limit, 20)
	return cmd
}

func renderHistory(p *page.Page, h view.History) {
	var rows [][]page.Cell
	for _, e := range h.Events {
		rows = append(rows, []page.Cell{page.Paint(page.Yellow, e.Commit[:8]), page.Paint(page.Dim, page.When(e.Time)), page.Plain(e.Actor), page.Plain(e.Summary + costOf(e))})
		for _, note := range e.Notes {
			rows = append(rows, []page.Cell{{}, {}, {}, page.Paint(page.Dim, "  "+note)})
		}
	}
	p.Table(rows)
	if h.More {
		p.Cells(page.Paint(page.Dim, "… and earlier moves; --limit 0 shows all"))
	}
	if s := h.Spent; s != nil && *s != (view.Spent{}) {
		p.Line("Spent on it: %s", overview.SpentOn(*s))
	}
}

// costOf returns the money and tokens that a move accounted for, to follow its summary.
func costOf(e view.Event) string {
	var parts []string
	if e.Spent != nil && e.Spent.Cost > 0 {
		parts = append(parts, overview.Dollars(e.Spent.Cost))
	}
	if e.Spent != nil && e.Spent.Tokens > 0 {
		parts = append(parts, overview.Count(e.Spent.Tokens, "token"))
	}
	if len(parts) == 0 {
		return ""
	}
	return "; " + strings.Join(parts, ", ")
}
