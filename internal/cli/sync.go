package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"loopx/internal/engine"
	"loopx/internal/engine/share"
	"loopx/internal/engine/view"
	"loopx/internal/text/words"
)

func (a *app) syncCommand() *cobra.Command {
	var restore, accept, kept bool
	var limit int
	cmd := &cobra.Command{
		Use: "sync [REMOTE]", Short: "Bring shared goals in step with their remote", Args: atMost(1),
		Long: `Fetch every shared goal, replay the moves that were queued here, and push them. In a
fresh clone it brings every goal that the remote has. A queued move that no longer applies
is reported, and kept on this machine. It exits 1 if any goal is not in step.

If the remote's history was rewound or rewritten, the owner chooses with --restore or --accept.`,
		Example: "  loopx sync\n  loopx sync state\n  loopx sync --kept",
		RunE: runs(func(ctx context.Context, args []string) error {
			switch {
			case len(args) > 0 && (restore || accept || kept):
				return usage("--restore, --accept and --kept are about one goal, and take no remote")
			case kept:
				return a.showUnapplied(limit)
			case restore:
				return a.syncOne(ctx, share.Restore, limit)
			case accept:
				return a.syncOne(ctx, share.Accept, limit)
			}
			return a.syncAll(ctx, cmp.Or(args...), limit)
		}),
	}
	cmd.Flags().BoolVar(&restore, "restore", false, "send again the moves that the remote has lost (owner)")
	cmd.Flags().BoolVar(&accept, "accept", false, "take the remote's history, and set aside what only this clone has (owner)")
	cmd.Flags().BoolVar(&kept, "kept", false, "show the moves that were set aside, and sync nothing")
	cmd.MarkFlagsMutuallyExclusive("restore", "accept", "kept")
	limitFlag(cmd, &limit, 20)
	return cmd
}

// syncAll syncs every goal, or the one that --goal-id names, which may be on the remote only.
func (a *app) syncAll(ctx context.Context, remote string, limit int) error {
	p, err := a.open()
	if err != nil {
		return err
	}
	var only []string
	var absent error
	if a.goalID != "" {
		only = []string{a.goalID}
		_, absent = a.goal(engine.Selector{})
		if absent == nil {
			only[0] = a.chosen.ID()
		}
	}
	all, err := share.SyncAll(ctx, p, remote, only...)
	if err = cmp.Or(err, absent); err != nil && len(all) == 0 {
		return err
	}
	return a.showSynced(all, limit)
}

func (a *app) syncOne(ctx context.Context, sync func(context.Context, *engine.Goal) (share.Synced, error), limit int) error {
	g, err := a.goal(engine.Selector{})
	if err != nil {
		return err
	}
	done, err := sync(ctx, g)
	if err != nil {
		return err
	}
	return a.showSynced([]share.Synced{done}, limit)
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
		row := syncedJSON{Synced: s, Refused: refusalOf(s.Refusal)}
		row.Unapplied, row.Omitted = firstOf(s.Unapplied, limit)
		if no := row.Refused; no != nil && len(all) > 1 && strings.HasPrefix(no.Hint, "loopx sync --") {
			no.Hint += " --goal-id " + s.GoalID
		}
		rows = append(rows, row)
		first = cmp.Or(first, row.Refused)
	}
	return rows, first
}

func (a *app) showSynced(all []share.Synced, limit int) error {
	rows, no := syncedOf(all, limit)
	v := struct {
		*view.Refused
		Goals []syncedJSON `json:"goals"`
	}{no, rows}
	next := "loopx share"
	if len(rows) > 0 {
		next = "loopx goal list"
	}
	return a.showFindings(v, no, next, func(p *page) {
		if len(rows) == 0 {
			p.line("No goal is shared, here or on the remote.")
		}
		for _, row := range rows {
			p.synced(row)
			if row.Refused != nil && row.Refused != no {
				p.line("  %s", row.Error)
			}
		}
	})
}

func (p *page) synced(s syncedJSON) {
	mark := paint(green, "✓")
	state := fmt.Sprintf("received %s, sent %d", words.Count(s.Received, "move"), s.Sent)
	switch {
	case s.Refused != nil:
		mark = paint(red, "✗")
		state = "not in step, with " + words.Count(s.Queued, "move") + " queued"
	case s.Head == "":
		mark = paint(dim, "-")
		state = "unshared by its owner, so not fetched"
	case !s.Shared:
		mark = paint(dim, "-")
		state = "not shared; received " + words.Count(s.Received, "move")
	case s.New:
		state = "new here, with " + words.Count(s.Received, "move")
	case s.Restored:
		state = "the remote had lost moves, and has them again; " + state
	case s.Received+s.Sent == 0:
		state = "up to date"
	}
	p.cells(mark, paint(bold, s.GoalID), paint(dim, "("+s.Remote+")"), plain(state))
	for _, u := range s.Unapplied {
		p.cells(paint(yellow, "  not applied:"), plain(u.Summary+"\n"+u.Reason))
	}
	if len(s.Unapplied) > 0 {
		p.cells(paint(dim, fmt.Sprintf("  %s kept: loopx sync --kept --goal-id %s", words.Count(len(s.Unapplied)+s.Omitted, "move"), s.GoalID)))
	}
}

func (a *app) showUnapplied(limit int) error {
	g, err := a.goal(engine.Selector{})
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
	v.Kept, v.Omitted = firstOf(all, limit)
	return a.show(v, func(p *page) {
		if len(all) == 0 {
			p.line("No move was set aside.")
		}
		for _, k := range v.Kept {
			p.cells(paint(dim, when(k.At)), paint(bold, k.By), plain(strings.TrimSpace(k.Text)))
		}
		p.more(v.Omitted, "move")
		p.next(g.Command(nextStatus))
	})
}
