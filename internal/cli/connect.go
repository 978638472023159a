package cli

import (
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"loopx/internal/engine"
	"loopx/internal/kernel"
)

func (a *app) connectCommand() *cobra.Command {
	return &cobra.Command{
		Use: "connect [REMOTE]", Short: "Find this repository's goals, here or on its remote", Args: atMost(1),
		Long: `List this repository's goals. In a fresh clone, in one that shares a goal, or with a
remote named, it first fetches the goals that the remote has.`,
		Example: "  loopx connect\n  loopx connect state",
		RunE:    runs(func(ctx context.Context, args []string) error { return a.connect(ctx, strings.Join(args, "")) }),
	}
}

// findGoals lists the goals, after a sync where one is called for. A remote out of
// reach is an error only if that leaves no goal to work on.
func (a *app) findGoals(ctx context.Context, remote string) (list goalList, warnings []string, err error) {
	list, err = a.listGoals(0)
	if err != nil || remote == "" && list.Total > 0 && !slices.ContainsFunc(list.Goals, func(g goalRow) bool { return g.Shared }) {
		return list, nil, err
	}
	synced, failure := a.project.Sync(ctx, remote)
	if failure != nil && remote == "" && engine.Explain(failure).Code == kernel.CodeNotFound {
		failure = nil // there is no remote to look at
	}
	for _, s := range synced {
		if s.Refusal != nil {
			warnings, failure = append(warnings, s.GoalID+": "+s.Refusal.Message), s.Refusal
		}
		for _, u := range s.Unapplied {
			warnings = append(warnings, s.GoalID+": not applied: "+u.Summary+". "+u.Reason)
		}
	}
	if list, err = a.listGoals(0); err == nil && (list.Total == 0 || remote != "" && len(synced) == 0) {
		err = failure
	}
	if err != nil && remote == "" && engine.Explain(err).Code == engine.CodeUnreachable {
		// Most who come here are about to start their first goal, which needs no remote.
		_, missing := a.goal(engine.Selector{})
		no := *engine.Explain(missing)
		no.Message += " If you expected a shared one, try again later. " + engine.Explain(err).Message
		err = &no
	}
	return list, warnings, err
}

func (a *app) connect(ctx context.Context, remote string) error {
	list, warnings, err := a.findGoals(ctx, remote)
	if err != nil {
		return err
	}
	if _, err := a.goal(engine.Selector{}); err != nil && engine.Explain(err).Code != engine.CodeGoalAmbiguous {
		return err
	}
	a.listProject()
	v := struct {
		goalList
		GoalID   string   `json:"goal_id,omitempty"`
		AgentID  string   `json:"agent_id"`
		Warnings []string `json:"warnings,omitempty"`
	}{goalList: list, AgentID: a.project.Actor().ID, Warnings: warnings}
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
		p.line("Connected to %s as %s.", a.project.Root(), v.AgentID)
		p.goals(list)
		for _, warning := range v.Warnings {
			p.cells(paint(yellow, "!"), plain(warning))
		}
		p.next(next)
	})
}
