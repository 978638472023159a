// Package sharecmd has the commands that share a goal through a remote, keep it in step,
// and look for what must not leave the machine.
package sharecmd

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"loopx/internal/cli/app"
	"loopx/internal/cli/arg"
	"loopx/internal/cli/page"
	"loopx/internal/engine"
	"loopx/internal/engine/share"
	"loopx/internal/engine/view"
	"loopx/internal/proc"
	"loopx/internal/text/words"
	"loopx/kernel"
	"loopx/migrate"
)

// Share returns the command "loopx share".
func Share(a *app.State) *cobra.Command {
	var confirmed bool
	var ref string
	cmd := &cobra.Command{
		Use: "share [REMOTE]", Short: "Let other machines work a goal through a git remote (owner)", Args: arg.AtMost(1),
		Long: `Put a goal on a git remote, which from then on decides the order of its moves. It first
shows what becomes readable: whoever can read the repository can read the goal and its
history, so a public repository makes it public. Private notes and command output stay here.

For a host that takes only branches and tags, --ref names a new branch to keep the goal in.
That migrates a goal of schema 1.0.0, so earlier releases of loopx can no longer write it.

On a terminal it asks; elsewhere it sends nothing without --yes.`,
		Example: "  loopx share\n  git remote add state git@example.com:me/loop-state.git && loopx share state --yes\n  loopx share --ref loopx-state/parser",
		RunE: app.Runs(func(ctx context.Context, args []string) error {
			return shareGoal(ctx, a, cmp.Or(args...), ref, confirmed)
		}),
	}
	cmd.Flags().BoolVar(&confirmed, "yes", false, "share without asking")
	cmd.Flags().StringVar(&ref, "ref", "", "keep the goal in this `BRANCH` of the remote, and not under refs/loopx/")
	return cmd
}

func shareGoal(ctx context.Context, a *app.State, remote, ref string, confirmed bool) error {
	g, err := a.Goal(engine.Selector{})
	if err != nil {
		return err
	}
	exposure, err := share.ExposureOf(ctx, g, remote)
	if err != nil {
		return err
	}
	if exposure.Ref, err = share.ChooseRef(ctx, g, exposure.Remote, ref); err != nil {
		return err
	}
	preview := a.NewPage()
	if !exposure.Shared {
		renderExposure(preview, exposure)
	}
	confirmed = confirmed || exposure.Shared
	if !confirmed && !a.WantsJSON() {
		_, _ = io.WriteString(a.Err, preview.String()) // the question that follows would fail alike
		preview.Reset()
		confirmed = app.Yes(a.Asker(ctx)("Share it? [y/N]"))
	}
	if !confirmed {
		again := []string{"loopx", "share", exposure.Remote, "--yes"}
		if ref != "" {
			again = append(again, "--ref", ref)
		}
		no := &view.Refused{
			Code: "confirmation_required", Error: "Nothing was shared, as that was not confirmed.",
			Hint: g.Command(proc.QuoteAll(again...)),
		}
		return a.ShowFindings(struct {
			*view.Refused
			Exposure share.Exposure `json:"exposure"`
		}{no, exposure}, no, "", func(*page.Page) {})
	}
	result, err := share.Start(ctx, g, exposure.Remote, exposure.Ref)
	if kernel.IsRefusal(err, kernel.CodeSchemaTooOld) {
		if _, err := migrate.Upgrade(ctx, g, false); err != nil {
			return err
		}
		result, err = share.Start(ctx, g, exposure.Remote, exposure.Ref)
		result.Notes = append(result.Notes, "the goal was migrated to schema "+kernel.Schema+": earlier releases of loopx can no longer write it")
	}
	if kernel.IsRefusal(err, engine.CodeUnreachable) && exposure.Ref == "" && strings.Contains(err.Error(), "refused the push") {
		no := *engine.Explain(err)
		no.Message += " If the host takes only branches and tags, name a branch: `loopx share --ref loopx-state/" + g.ID() + "`."
		return &no
	}
	if err != nil {
		return err
	}
	v := struct {
		view.Moved
		Remote   string         `json:"remote"`
		Exposure share.Exposure `json:"exposure"`
	}{view.ShowMove(g, result), exposure.Remote, exposure}
	return a.Show(v, func(p *page.Page) {
		p.WriteString(preview.String())
		p.Moved(v.Moved)
		p.Line("In another clone, `loopx connect` finds it.")
		p.Next(g.Command(app.NextStatus))
	})
}

func renderExposure(p *page.Page, e share.Exposure) {
	p.Line("This makes goal %s readable at %s (%s):", e.GoalID, e.Remote, e.URL)
	var f page.Fields
	f.Add("Objective", e.Objective)
	f.Add("Contents", fmt.Sprintf("%s, %s and %s, with their notes, evidence, file names and stored commands",
		words.Count(e.Todos, "todo"), words.Count(e.Gates, "gate"), words.Count(e.Moves, "move")))
	if e.Ref != "" {
		f.Add("In the branch", strings.TrimPrefix(e.Ref, "refs/heads/")+", which every clone fetches")
	}
	f.Add("Signed by", e.People...)
	f.Add("Stays here", "private notes, command output, transcripts and private goals")
	p.Table(f)
	for _, warning := range e.Warnings {
		p.Warn(warning)
	}
}

// Unshare returns the command "loopx unshare".
func Unshare(a *app.State) *cobra.Command {
	var m kernel.Unshare
	cmd := &cobra.Command{
		Use: "unshare", Short: "Stop sharing a goal (owner)", Args: cobra.NoArgs,
		Long: `Stop sharing a goal. The remote is told, so that every clone stops sending moves and
keeps its own copy. What the remote already has stays readable there.`,
		Example: "  loopx unshare\n  loopx unshare --alone",
		RunE: app.Runs(func(ctx context.Context, _ []string) error {
			g, err := a.Goal(engine.Selector{})
			if err != nil {
				return err
			}
			ref := cmp.Or(g.SharedIn(), g.Stored().Ref())
			g, result, err := a.Do(ctx, engine.Selector{ID: g.ID()}, engine.Request{Move: m})
			if err != nil {
				return err
			}
			if result.Changed {
				result.Notes = append(result.Notes, "the remote keeps what it has; to remove that: git push <remote> --delete "+ref,
					"go on in one clone only: each would now claim the same todos, and run the same effects")
			}
			return a.ShowMove(g, view.ShowMove(g, result), app.NextStatus)
		}),
	}
	cmd.Flags().BoolVar(&m.Alone, "alone", false, "in this clone only, for a remote that is gone; other clones are not told")
	return cmd
}
