package sharecmd

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"loopx/internal/cli/app"
	"loopx/internal/cli/arg"
	"loopx/internal/cli/page"
	"loopx/internal/engine"
	"loopx/internal/engine/share"
	"loopx/internal/engine/view"
	"loopx/internal/text/words"
)

// Sync returns the command "loopx sync".
func Sync(a *app.State) *cobra.Command {
	var restore, accept, kept bool
	var limit int
	cmd := &cobra.Command{
		Use: "sync [REMOTE]", Short: "Bring shared goals in step with their remote", Args: arg.AtMost(1),
		Long: `Fetch every shared goal, replay the moves that were queued here, and push them. In a
fresh clone it brings every goal that the remote has. A queued move that no longer applies
is reported, and kept on this machine. It exits 1 if any goal is not in step.

If the remote's history was rewound or rewritten, the owner chooses with --restore or --accept.`,
		Example: "  loopx sync\n  loopx sync state\n  loopx sync --kept",
		RunE: app.Runs(func(ctx context.Context, args []string) error {
			switch {
			case len(args) > 0 && (restore || accept || kept):
				return app.Usage("--restore, --accept and --kept are about one goal, and take no remote")
			case kept:
				return showUnapplied(a, limit)
			case restore:
				return syncOne(ctx, a, share.Restore, limit)
			case accept:
				return syncOne(ctx, a, share.Accept, limit)
			}
			return syncAll(ctx, a, cmp.Or(args...), limit)
		}),
	}
	cmd.Flags().BoolVar(&restore, "restore", false, "send again the moves that the remote has lost (owner)")
	cmd.Flags().BoolVar(&accept, "accept", false, "take the remote's history, and set aside what only this clone has (owner)")
	cmd.Flags().BoolVar(&kept, "kept", false, "show the moves that were set aside, and sync nothing")
	cmd.MarkFlagsMutuallyExclusive("restore", "accept", "kept")
	arg.Limit(cmd, &limit, 20)
	return cmd
}

// syncAll syncs every goal, or the one that --goal-id names, which may be on the remote only.
func syncAll(ctx context.Context, a *app.State, remote string, limit int) error {
	p, err := a.Open()
	if err != nil {
		return err
	}
	var only []string
	var absent error
	if a.GoalID != "" {
		only = []string{a.GoalID}
		_, absent = a.Goal(engine.Selector{})
		if absent == nil {
			only[0] = a.Chosen.ID()
		}
	}
	all, err := share.SyncAll(ctx, p, remote, only...)
	err = cmp.Or(err, absent)
	if err != nil && len(all) == 0 {
		return err
	}
	return showSynced(a, all, limit)
}

func syncOne(ctx context.Context, a *app.State, sync func(context.Context, *engine.Goal) (share.Synced, error), limit int) error {
	g, err := a.Goal(engine.Selector{})
	if err != nil {
		return err
	}
	done, err := sync(ctx, g)
	if err != nil {
		return err
	}
	return showSynced(a, []share.Synced{done}, limit)
}

// syncedJSON is one goal's part in a sync.
type syncedJSON struct {
	share.Synced
	Omitted int `json:"unapplied_omitted,omitempty"`
	*view.Refused
}

func syncedOf(all []share.Synced, limit int) (rows []syncedJSON, first *view.Refused) {
	rows = []syncedJSON{}
	for _, s := range all {
		row := syncedJSON{Synced: s, Refused: app.RefusedOrNil(s.Refusal)}
		row.Unapplied, row.Omitted = page.FirstOf(s.Unapplied, limit)
		if no := row.Refused; no != nil && len(all) > 1 && strings.HasPrefix(no.Hint, "loopx sync --") {
			no.Hint += " --goal-id " + s.GoalID
		}
		rows = append(rows, row)
		first = cmp.Or(first, row.Refused)
	}
	return rows, first
}

func showSynced(a *app.State, all []share.Synced, limit int) error {
	rows, no := syncedOf(all, limit)
	v := struct {
		*view.Refused
		Goals []syncedJSON `json:"goals"`
	}{no, rows}
	next := "loopx share"
	if len(rows) > 0 {
		next = "loopx goal list"
	}
	return a.ShowFindings(v, no, next, func(p *page.Page) {
		if len(rows) == 0 {
			p.Line("No goal is shared, here or on the remote.")
		}
		for _, row := range rows {
			renderSynced(p, row)
			if row.Refused != nil && row.Refused != no {
				p.Line("  %s", row.Error)
			}
		}
	})
}

func renderSynced(p *page.Page, s syncedJSON) {
	mark := page.Paint(page.Green, "✓")
	state := fmt.Sprintf("received %s, sent %d", words.Count(s.Received, "move"), s.Sent)
	switch {
	case s.Refused != nil:
		mark = page.Paint(page.Red, "✗")
		state = "not in step, with " + words.Count(s.Queued, "move") + " queued"
	case s.Head == "":
		mark = page.Paint(page.Dim, "-")
		state = "unshared by its owner, so not fetched"
	case !s.Shared:
		mark = page.Paint(page.Dim, "-")
		state = "not shared; received " + words.Count(s.Received, "move")
	case s.New:
		state = "new here, with " + words.Count(s.Received, "move")
	case s.Restored:
		state = "the remote had lost moves, and has them again; " + state
	case s.Received+s.Sent == 0:
		state = "up to date"
	}
	p.Cells(mark, page.Paint(page.Bold, s.GoalID), page.Paint(page.Dim, "("+s.Remote+")"), page.Plain(state))
	for _, u := range s.Unapplied {
		p.Cells(page.Paint(page.Yellow, "  not applied:"), page.Plain(u.Summary+"\n"+u.Reason))
	}
	if len(s.Unapplied) > 0 {
		p.Cells(page.Paint(page.Dim, fmt.Sprintf("  %s kept: loopx sync --kept --goal-id %s", words.Count(len(s.Unapplied)+s.Omitted, "move"), s.GoalID)))
	}
}

func showUnapplied(a *app.State, limit int) error {
	g, err := a.Goal(engine.Selector{})
	if err != nil {
		return err
	}
	all, err := share.SetAside(g)
	if err != nil {
		return err
	}
	v := struct {
		GoalID  string                `json:"goal_id"`
		Kept    []engine.PrivateEntry `json:"kept"`
		Omitted int                   `json:"omitted"`
	}{GoalID: g.ID()}
	v.Kept, v.Omitted = page.FirstOf(all, limit)
	return a.Show(v, func(p *page.Page) {
		if len(all) == 0 {
			p.Line("No move was set aside.")
		}
		for _, k := range v.Kept {
			p.Cells(page.Paint(page.Dim, page.When(k.At)), page.Paint(page.Bold, k.By), page.Plain(strings.TrimSpace(k.Text)))
		}
		p.More(v.Omitted, "move")
		p.Next(g.Command(app.NextStatus))
	})
}
