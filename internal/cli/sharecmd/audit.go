package sharecmd

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"loopx/internal/cli/app"
	"loopx/internal/cli/arg"
	"loopx/internal/cli/page"
	"loopx/internal/engine"
	"loopx/internal/engine/share"
	"loopx/internal/engine/view"
	"loopx/internal/text/words"
)

// everyGoal returns the goal that --goal-id names, or else all.
func everyGoal(a *app.State) ([]*engine.Goal, error) {
	if a.GoalID != "" {
		g, err := a.Goal(engine.Selector{})
		return []*engine.Goal{g}, err
	}
	p, err := a.Open()
	if err != nil {
		return nil, err
	}
	return p.Goals()
}

// Audit returns the command "loopx audit".
func Audit(a *app.State) *cobra.Command {
	var limit int
	cmd := &cobra.Command{
		Use: "audit", Short: "Hold every commit of every goal to the permanent invariants", Args: cobra.NoArgs,
		Long: `Walk each goal's history, and report any commit that gives a todo two holders, lowers a
fence, advances gated work, has an agent settle an approval, lets one cover something else
than was answered, or repeats an operation. It only reads, and exits 1 if it finds one.`,
		Example: "  loopx audit\n  loopx audit --goal-id docs --json",
		RunE:    app.Runs(func(ctx context.Context, _ []string) error { return audit(ctx, a, limit) }),
	}
	arg.Limit(cmd, &limit, 20)
	return cmd
}

func audit(ctx context.Context, a *app.State, limit int) error {
	goals, err := everyGoal(a)
	if err == nil && len(goals) == 0 {
		_, err = a.Goal(engine.Selector{}) // it says that state is missing
	}
	if err != nil {
		return err
	}
	type violation struct {
		GoalID string `json:"goal_id"`
		share.Violation
	}
	all := []violation{}
	var v struct {
		*view.Refused
		Goals      int         `json:"goals_checked"`
		Moves      int         `json:"moves"`
		Violations []violation `json:"violations"`
		Omitted    int         `json:"omitted"`
	}
	for _, g := range goals {
		audited, err := share.Audit(ctx, g)
		if err != nil {
			return err
		}
		v.Goals++
		v.Moves += audited.Moves
		for _, found := range audited.Violations {
			all = append(all, violation{g.ID(), found})
		}
	}
	v.Violations, v.Omitted = page.FirstOf(all, limit)
	if len(all) > 0 {
		v.Refused = &view.Refused{Code: "audit_failed", Error: "The audit found " + words.Count(len(all), "violation") + ".", Hint: "git show " + all[0].Commit}
	}
	return a.ShowFindings(v, v.Refused, "loopx history", func(p *page.Page) {
		var rows [][]page.Cell
		for _, found := range v.Violations {
			rows = append(rows, []page.Cell{page.Paint(page.Bold, found.GoalID), page.Paint(page.Yellow, found.Commit[:8]), page.Paint(page.Red, found.Invariant), page.Plain(found.Detail)})
		}
		p.Table(rows)
		p.More(v.Omitted, "violation")
		if len(all) == 0 {
			p.Done(fmt.Sprintf("%s of %s: no invariant is broken", words.Count(v.Moves, "move"), words.Count(v.Goals, "goal")))
		}
	})
}
