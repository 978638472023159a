package cli

import (
	"cmp"
	"context"
	"slices"

	"github.com/spf13/cobra"

	"loopx/internal/engine"
	"loopx/internal/engine/share"
)

func (a *app) connectCommand() *cobra.Command {
	return &cobra.Command{
		Use: "connect [REMOTE]", Short: "Find this repository's goals, here or on its remote", Args: atMost(1),
		Long: `List this repository's goals. In a fresh clone, in one that shares a goal, or with a
remote named, it first fetches the goals that the remote has.`,
		Example: "  loopx connect\n  loopx connect state",
		RunE:    runs(func(ctx context.Context, args []string) error { return a.connect(ctx, cmp.Or(args...)) }),
	}
}

func (a *app) connect(ctx context.Context, remote string) error {
	project, err := a.open()
	if err != nil {
		return err
	}
	warnings, err := share.Connect(ctx, project, remote)
	if err != nil {
		return err
	}
	if _, err := a.goal(engine.Selector{}); err != nil && engine.Explain(err).Code != engine.CodeGoalAmbiguous {
		return err
	}
	list, err := a.listGoals(0)
	if err != nil {
		return err
	}
	a.listProject()
	v := struct {
		goalList
		GoalID   string   `json:"goal_id,omitempty"`
		AgentID  string   `json:"agent_id"`
		Warnings []string `json:"warnings,omitempty"`
	}{goalList: list, AgentID: project.Actor().ID, Warnings: warnings}
	next := "loopx refresh-state --goal-id " + list.Goals[0].GoalID
	if g := a.chosen; g != nil {
		waiting, err := g.Untrusted()
		if err != nil {
			return err
		}
		if slices.ContainsFunc(waiting, func(c engine.StoredCommand) bool { return !c.Runs }) {
			v.Warnings = append(v.Warnings, "Its stored commands run here only once the owner has read and trusted them: "+g.Command("loopx trust"))
		}
		v.GoalID, next = g.ID(), g.Command("loopx refresh-state")
	}
	return a.show(v, func(p *page) {
		p.line("Connected to %s as %s.", project.Root(), v.AgentID)
		p.goals(list)
		for _, warning := range v.Warnings {
			p.warn(warning)
		}
		p.next(next)
	})
}
