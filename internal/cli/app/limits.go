package app

import (
	"context"
	"slices"

	"loopx/internal/cli/page"
	"loopx/internal/engine"
	"loopx/internal/engine/view"
	"loopx/kernel"
)

// ChangeLimits changes the limits for all goals, and tells what that did, with any notes.
func (a *State) ChangeLimits(ctx context.Context, change func(l *kernel.Limits, actor kernel.Actor) (kernel.Result, error), notes ...string) error {
	if a.GoalID != "" {
		return Usage("give either a goal or --all-goals")
	}
	p, err := a.Open()
	if err != nil {
		return err
	}
	result, err := p.ChangeLimits(ctx, change)
	if err != nil {
		return err
	}
	goals, _ := p.Goals() // the change is made, and only a note depends on them
	if result.Changed && slices.ContainsFunc(goals, func(g *engine.Goal) bool { return g.Stored().SyncState().Remote != "" }) {
		notes = append(notes, "this holds in this clone and its worktrees; other machines work a shared goal by its own state and quota")
	}
	v := struct {
		AllGoals bool     `json:"all_goals"`
		Changed  bool     `json:"changed"`
		Summary  string   `json:"summary"`
		Notes    []string `json:"notes,omitempty"`
	}{true, result.Changed, result.Summary, notes}
	return a.Show(v, func(p *page.Page) {
		p.Moved(view.Moved{Changed: v.Changed, Summary: v.Summary, Notes: v.Notes})
		p.Next("loopx goal list")
	})
}
