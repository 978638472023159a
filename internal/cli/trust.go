package cli

import (
	"cmp"
	"context"
	"io"

	"github.com/spf13/cobra"

	"loopx/internal/engine"
	"loopx/internal/text/words"
)

func (a *app) trustCommand() *cobra.Command {
	var dryRun bool
	cmd := &cobra.Command{
		Use: "trust", Short: "Let a goal's stored commands run in this clone (owner)", Args: cobra.NoArgs,
		Long: `Trust the goal's verify, gate and done-when commands that you did not write here.
One that arrived by fetch or import runs only after that, and one that an agent wrote
then gives verified evidence. Trust is pinned to each command's hash, in this clone.
On a terminal it asks first; elsewhere, read the commands with --dry-run.`,
		Example: "  loopx trust --dry-run\n  loopx trust",
		RunE: runs(func(ctx context.Context, _ []string) error {
			g, err := a.goal(engine.Selector{})
			if err != nil {
				return err
			}
			return a.trust(ctx, g, dryRun)
		}),
	}
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "list the commands, and trust none")
	return cmd
}

func (a *app) trust(ctx context.Context, g *engine.Goal, dryRun bool) error {
	commands, err := g.Untrusted()
	if err != nil {
		return err
	}
	list := a.page()
	var rows [][]cell
	for _, c := range commands {
		rows = append(rows, []cell{paint(bold, cmp.Or(c.About, "done_when")), paint(dim, "by "+c.Author), plain(c.Run)})
	}
	list.table(rows)
	asks := a.terminal && !a.wantsJSON() && !dryRun && len(commands) > 0
	if asks {
		_, _ = io.WriteString(a.err, list.String()) // the question that follows would fail alike
		dryRun = !yes(a.asker(ctx)("Let these run here, with your rights? [y/N]"))
	}
	if !dryRun {
		if err := g.Trust(commands); err != nil {
			return err
		}
	}
	v := struct {
		GoalID   string                 `json:"goal_id"`
		Changed  bool                   `json:"changed"`
		Commands []engine.StoredCommand `json:"commands"`
	}{g.ID(), !dryRun && len(commands) > 0, commands}
	return a.show(v, func(p *page) {
		if !asks {
			p.WriteString(list.String())
		}
		switch {
		case len(commands) == 0:
			p.line("No command waits to be trusted.")
		case dryRun:
			p.next(g.Command("loopx trust"))
			return
		default:
			p.done("trusted " + words.Count(len(commands), "command"))
		}
		p.next(g.Command(nextDecide))
	})
}
