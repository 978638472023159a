package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"loopx/internal/engine"
	"loopx/internal/engine/view"
	"loopx/internal/text/words"
	"loopx/kernel"
)

func (a *app) statusCommand() *cobra.Command {
	return &cobra.Command{
		Use: "status", Short: "Show the objective, what is next, what needs you and what changed", Args: cobra.NoArgs,
		Example: "  loopx status\n  loopx status --goal-id docs --json",
		RunE:    reads(a, func(ctx context.Context, g *engine.Goal) (view.Status, error) { return view.ReadStatus(ctx, g) }, (*page).status),
	}
}

func (p *page) status(s view.Status) {
	p.cells(paint(bold, s.GoalID), paint(dim, "("+s.GoalState+")"))
	var f fields
	f.add("Objective", s.Objective)
	f.add("Todos", view.Tally(s.Counts))
	needs := append(words.Each(s.Gates, view.Gate.String), words.Each(s.UserTodos, func(t view.Todo) string { return t.TodoID + " (yours to do): " + t.Text })...)
	if omitted := s.PendingGates - len(s.Gates); omitted > 0 {
		needs = append(needs, fmt.Sprintf("… and %s: loopx gate list", words.Count(omitted, "more gate")))
	}
	switch {
	case len(needs) > 0:
	case s.RequiresUserAction:
		needs = []string{s.Reason}
	case s.Action == kernel.Quiet && s.GoalState == kernel.GoalActive:
		needs = []string{"only to close the goal, or to add a todo"}
	default:
		needs = []string{"nothing"}
	}
	f.add("Needs you", needs...)
	f.add("In hand", words.Each(s.Claimed, func(t view.Todo) string { return fmt.Sprintf("%s (%s): %s", t.TodoID, holder(t), oneLine(t.Text)) })...)
	if t := s.SelectedTodo; t != nil {
		f.add("Up next", t.TodoID+": "+oneLine(t.Text))
	}
	f.add("Changed", words.Each(s.Recent, func(e view.Event) string { return e.Time.Format("01-02 15:04") + "  " + e.Summary })...)
	f.add("Quota", s.Quota.String())
	f.add("May go on", fmt.Sprintf("%s (%s). %s", verdict(s.Decision).text, s.Action, s.Reason))
	if v := s.Sync; v != nil && v.Remote != "" {
		f.add("Shared", fmt.Sprintf("through %s, last seen %s; %s queued", v.Remote, when(v.SeenAt), words.Count(v.Queued, "move")))
	}
	p.table(f)
	p.view(s.Sync)
	p.next(s.NextCommand)
}

func (a *app) refreshCommand() *cobra.Command {
	return &cobra.Command{
		Use: "refresh-state", Short: "Print the brief that a fresh agent needs", Args: cobra.NoArgs,
		Long: `Print the objective, the authority, gates and their answers, the todo in hand with its
recent evidence, what is left of the quota, and what to do next. It only reads.`,
		Example: "  loopx refresh-state --agent-id alice",
		RunE: reads(a, func(ctx context.Context, g *engine.Goal) (view.Brief, error) { return view.ReadBrief(ctx, g) },
			func(p *page, b view.Brief) { p.WriteString(b.String()) }),
	}
}
