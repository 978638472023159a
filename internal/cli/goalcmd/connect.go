package goalcmd

import (
	"cmp"
	"context"
	"slices"

	"github.com/spf13/cobra"

	"loopx/internal/cli/app"
	"loopx/internal/cli/arg"
	"loopx/internal/cli/page"
	"loopx/internal/engine"
	"loopx/internal/engine/share"
)

// Connect returns the command "loopx connect".
func Connect(a *app.State) *cobra.Command {
	return &cobra.Command{
		Use: "connect [REMOTE]", Short: "Find this repository's goals, here or on its remote", Args: arg.AtMost(1),
		Long: `List this repository's goals. In a fresh clone, in one that shares a goal, or with a
remote named, it first fetches the goals that the remote has.`,
		Example: "  loopx connect\n  loopx connect state",
		RunE:    app.Runs(func(ctx context.Context, args []string) error { return connect(ctx, a, cmp.Or(args...)) }),
	}
}

func connect(ctx context.Context, a *app.State, remote string) error {
	project, err := a.Open()
	if err != nil {
		return err
	}
	warnings, err := share.Connect(ctx, project, remote)
	if err != nil {
		return err
	}
	if _, err := a.Goal(engine.Selector{}); err != nil && engine.Explain(err).Code != engine.CodeGoalAmbiguous {
		return err
	}
	list, err := listGoals(a, 0)
	if err != nil {
		return err
	}
	a.ListProject()
	v := struct {
		goalList
		GoalID   string   `json:"goal_id,omitempty"`
		AgentID  string   `json:"agent_id"`
		Warnings []string `json:"warnings,omitempty"`
	}{goalList: list, AgentID: project.Actor().ID, Warnings: warnings}
	look := "loopx refresh-state"
	if project.Actor().IsOwner() {
		look = app.NextStatus
	}
	next := look + " --goal-id " + list.Goals[0].GoalID
	if g := a.Chosen; g != nil {
		waiting, err := g.Untrusted()
		if err != nil {
			return err
		}
		if slices.ContainsFunc(waiting, func(c engine.StoredCommand) bool { return !c.Runs }) {
			v.Warnings = append(v.Warnings, "Its stored commands run here only once the owner has read and trusted them: "+g.Command("loopx trust"))
		}
		v.GoalID, next = g.ID(), g.Command(look)
	}
	return a.Show(v, func(p *page.Page) {
		p.Line("Connected to %s as %s.", project.Root(), v.AgentID)
		renderGoals(p, list)
		for _, warning := range v.Warnings {
			p.Warn(warning)
		}
		p.Next(next)
	})
}
