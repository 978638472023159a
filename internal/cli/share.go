package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"loopx/internal/engine"
	"loopx/internal/engine/share"
	"loopx/internal/engine/view"
	"loopx/internal/proc"
	"loopx/internal/text/words"
	"loopx/kernel"
)

func (a *app) shareCommand() *cobra.Command {
	var confirmed bool
	cmd := &cobra.Command{
		Use: "share [REMOTE]", Short: "Let other machines work a goal through a git remote (owner)", Args: atMost(1),
		Long: `Put a goal on a git remote, which from then on decides the order of its moves. It first
shows what becomes readable: whoever can read the repository can read the goal and its
history, so a public repository makes it public. Private notes and command output stay here.

On a terminal it asks; elsewhere it sends nothing without --yes.`,
		Example: "  loopx share\n  git remote add state git@example.com:me/loop-state.git && loopx share state --yes",
		RunE: runs(func(ctx context.Context, args []string) error {
			return a.share(ctx, cmp.Or(args...), confirmed)
		}),
	}
	cmd.Flags().BoolVar(&confirmed, "yes", false, "share without asking")
	return cmd
}

func (a *app) share(ctx context.Context, remote string, confirmed bool) error {
	g, err := a.goal(engine.Selector{})
	if err != nil {
		return err
	}
	exposure, err := share.ExposureOf(ctx, g, remote)
	if err != nil {
		return err
	}
	preview := a.page()
	if !exposure.Shared {
		preview.exposure(exposure)
	}
	confirmed = confirmed || exposure.Shared
	if !confirmed && !a.wantsJSON() {
		_, _ = io.WriteString(a.err, preview.String()) // the question that follows would fail alike
		preview.Reset()
		confirmed = yes(a.asker(ctx)("Share it? [y/N]"))
	}
	if !confirmed {
		no := &view.Refused{
			Code: "confirmation_required", Error: "Nothing was shared, as that was not confirmed.",
			Hint: g.Command(proc.QuoteAll("loopx", "share", exposure.Remote, "--yes")),
		}
		return a.showFindings(struct {
			*view.Refused
			Exposure share.Exposure `json:"exposure"`
		}{no, exposure}, no, "", func(*page) {})
	}
	result, err := share.Start(ctx, g, exposure.Remote)
	if err != nil {
		return err
	}
	v := struct {
		view.Moved
		Remote   string         `json:"remote"`
		Exposure share.Exposure `json:"exposure"`
	}{view.ShowMove(g, result), exposure.Remote, exposure}
	return a.show(v, func(p *page) {
		p.WriteString(preview.String())
		p.moved(v.Moved)
		p.line("In another clone, `loopx connect` finds it.")
		p.next(g.Command(nextStatus))
	})
}

func (p *page) exposure(e share.Exposure) {
	p.line("This makes goal %s readable at %s (%s):", e.GoalID, e.Remote, e.URL)
	var f fields
	f.add("Objective", e.Objective)
	f.add("Contents", fmt.Sprintf("%s, %s and %s, with their notes, evidence, file names and stored commands",
		words.Count(e.Todos, "todo"), words.Count(e.Gates, "gate"), words.Count(e.Moves, "move")))
	f.add("Signed by", e.People...)
	f.add("Stays here", "private notes, command output, transcripts and private goals")
	p.table(f)
	for _, warning := range e.Warnings {
		p.warn(warning)
	}
}

func (a *app) unshareCommand() *cobra.Command {
	var m kernel.Unshare
	cmd := &cobra.Command{
		Use: "unshare", Short: "Stop sharing a goal (owner)", Args: cobra.NoArgs,
		Long: `Stop sharing a goal. The remote is told, so that every clone stops sending moves and
keeps its own copy. What the remote already has stays readable there.`,
		Example: "  loopx unshare\n  loopx unshare --alone",
		RunE: runs(func(ctx context.Context, _ []string) error {
			g, result, err := a.do(ctx, engine.Selector{}, engine.Request{Move: m})
			if err != nil {
				return err
			}
			if result.Changed {
				result.Notes = append(result.Notes, "the remote keeps what it has; to remove that: git push <remote> --delete refs/loopx/goals/"+g.ID())
			}
			return a.showMove(g, view.ShowMove(g, result), nextStatus)
		}),
	}
	cmd.Flags().BoolVar(&m.Alone, "alone", false, "in this clone only, for a remote that is gone; other clones are not told")
	return cmd
}
