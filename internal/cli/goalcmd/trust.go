package goalcmd

import (
	"cmp"
	"context"
	"io"

	"github.com/spf13/cobra"

	"loopx/internal/cli/app"
	"loopx/internal/cli/page"
	"loopx/internal/engine"
	"loopx/internal/text/words"
)

// Trust returns the command "loopx trust".
func Trust(a *app.State) *cobra.Command {
	var dryRun bool
	cmd := &cobra.Command{
		Use: "trust", Short: "Let a goal's stored commands run in this clone (owner)", Args: cobra.NoArgs,
		Long: `Trust the goal's verify, gate, keep-passing and done-when commands that you did not
write here, with the checks of finished todos, which "loopx verify" runs again.
One that arrived by fetch or import runs only after that, and one that an agent wrote
then gives verified evidence, and leaves its sandbox. Trust is pinned to each command's
hash, in this clone.
On a terminal it asks first; elsewhere, read the commands with --dry-run.`,
		Example: "  loopx trust --dry-run\n  loopx trust",
		RunE: app.Runs(func(ctx context.Context, _ []string) error {
			g, err := a.Goal(engine.Selector{})
			if err != nil {
				return err
			}
			return trust(ctx, a, g, dryRun)
		}),
	}
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "list the commands, and trust none")
	return cmd
}

func trust(ctx context.Context, a *app.State, g *engine.Goal, dryRun bool) error {
	commands, err := g.Untrusted()
	if err != nil {
		return err
	}
	list := a.NewPage()
	var rows [][]page.Cell
	for _, c := range commands {
		by := "by " + c.Author
		if c.Sandboxed {
			by += ", in a sandbox"
		}
		rows = append(rows, []page.Cell{page.Paint(page.Bold, cmp.Or(c.About, "done_when")), page.Paint(page.Dim, by), page.Plain(c.Run)})
	}
	list.Table(rows)
	asks := a.Terminal && !a.WantsJSON() && !dryRun && len(commands) > 0
	if asks {
		_, _ = io.WriteString(a.Err, list.String()) // the question that follows would fail alike
		dryRun = !app.Yes(a.Asker(ctx)("Let these run here, with your rights? [y/N]"))
	}
	if !dryRun {
		if err := g.Trust(ctx, commands); err != nil {
			return err
		}
	}
	v := struct {
		GoalID   string                 `json:"goal_id"`
		Changed  bool                   `json:"changed"`
		Commands []engine.StoredCommand `json:"commands"`
	}{g.ID(), !dryRun && len(commands) > 0, commands}
	return a.Show(v, func(p *page.Page) {
		if !asks {
			p.WriteString(list.String())
		}
		switch {
		case len(commands) == 0:
			p.Line("No command waits to be trusted.")
		case dryRun:
			p.Next(g.Command("loopx trust"))
			return
		default:
			p.Done("trusted " + words.Count(len(commands), "command"))
		}
		p.Next(g.Command(app.NextDecide))
	})
}
