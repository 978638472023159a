package cli

import (
	"context"

	"github.com/spf13/cobra"

	"loopx/internal/engine"
	"loopx/internal/engine/view"
)

func (a *app) historyCommand() *cobra.Command {
	var todo string
	var limit int
	cmd := &cobra.Command{
		Use: "history", Short: "List the latest moves", Args: cobra.NoArgs,
		Example: "  loopx history\n  loopx history --todo-id fix-parser --limit 0",
		RunE: runs(func(context.Context, []string) error {
			g, err := a.goal(engine.Selector{Todo: todo})
			if err != nil {
				return err
			}
			h, err := view.ReadHistory(g, todo, limit)
			if err != nil {
				return err
			}
			return a.show(h, func(p *page) {
				p.history(h)
				p.next(g.Command(nextStatus))
			})
		}),
	}
	cmd.Flags().StringVar(&todo, "todo-id", "", "only the moves that bear on the todo `ID`")
	completeFlag(cmd, "todo-id", a.todoIDs())
	limitFlag(cmd, &limit, 20)
	return cmd
}

func (p *page) history(h view.History) {
	var rows [][]cell
	for _, e := range h.Events {
		rows = append(rows, []cell{paint(yellow, e.Commit[:8]), paint(dim, when(e.Time)), plain(e.Actor), plain(e.Summary)})
		for _, note := range e.Notes {
			rows = append(rows, []cell{{}, {}, {}, paint(dim, "  "+note)})
		}
	}
	p.table(rows)
	if h.More {
		p.cells(paint(dim, "… and earlier moves; --limit 0 shows all"))
	}
}
