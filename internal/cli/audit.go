package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"loopx/internal/engine"
	"loopx/internal/engine/share"
	"loopx/internal/engine/view"
	"loopx/internal/text/words"
)

// everyGoal gives the goal that --goal-id names, or else all.
func (a *app) everyGoal() ([]*engine.Goal, error) {
	if a.goalID != "" {
		g, err := a.goal(engine.Selector{})
		return []*engine.Goal{g}, err
	}
	p, err := a.open()
	if err != nil {
		return nil, err
	}
	return p.Goals()
}

func (a *app) auditCommand() *cobra.Command {
	var limit int
	cmd := &cobra.Command{
		Use: "audit", Short: "Hold every commit of every goal to the permanent invariants", Args: cobra.NoArgs,
		Long: `Walk each goal's history, and report any commit that gives a todo two holders, lowers a
fence, advances gated work, has an agent settle an approval, or repeats an operation.
It only reads, and exits 1 if it finds one.`,
		Example: "  loopx audit\n  loopx audit --goal-id docs --json",
		RunE:    runs(func(ctx context.Context, _ []string) error { return a.audit(ctx, limit) }),
	}
	limitFlag(cmd, &limit, 20)
	return cmd
}

func (a *app) audit(ctx context.Context, limit int) error {
	goals, err := a.everyGoal()
	if err == nil && len(goals) == 0 {
		_, err = a.goal(engine.Selector{}) // it says that state is missing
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
	v.Violations, v.Omitted = firstOf(all, limit)
	if len(all) > 0 {
		v.Refused = &view.Refused{Code: "audit_failed", Error: "The audit found " + words.Count(len(all), "violation") + ".", Hint: "git show " + all[0].Commit}
	}
	return a.showFindings(v, v.Refused, "loopx history", func(p *page) {
		var rows [][]cell
		for _, found := range v.Violations {
			rows = append(rows, []cell{paint(bold, found.GoalID), paint(yellow, found.Commit[:8]), paint(red, found.Invariant), plain(found.Detail)})
		}
		p.table(rows)
		p.more(v.Omitted, "violation")
		if len(all) == 0 {
			p.done(fmt.Sprintf("%s of %s: no invariant is broken", words.Count(v.Moves, "move"), words.Count(v.Goals, "goal")))
		}
	})
}
