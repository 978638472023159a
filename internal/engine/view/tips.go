package view

import (
	"context"
	"slices"
	"sync"

	"loopx/internal/engine"
	"loopx/internal/engine/change"
	"loopx/internal/git/checkpoint"
	"loopx/kernel"
)

// Tips compares todos with the commits that should have their work: HEAD, and the tip of
// the goal's branch. It reads those once, when first needed, so it serves for one view.
type Tips struct {
	goal   *engine.Goal
	points func() []checkpoint.Point
}

// TipsOf returns the tips of a goal.
func TipsOf(g *engine.Goal) *Tips {
	return &Tips{goal: g, points: sync.OnceValue(func() []checkpoint.Point {
		head, _ := g.Checkpoints().Head(context.Background(), "HEAD") // the empty tree before the first commit
		points := []checkpoint.Point{head}
		if id, err := g.Project().Repo().Ref("refs/heads/" + engine.GoalBranch(g.ID())); err == nil && id != "" {
			points = append(points, checkpoint.Point{Commit: string(id)})
		}
		return points
	})}
}

// Flags returns a todo's flags as they stand now. The stored [kernel.FlagUncommitted] says
// how it was at the completion, and is left out once the work is committed.
func (tips *Tips) Flags(t *kernel.Todo) []kernel.Flag {
	return slices.DeleteFunc(t.AllFlags(), func(f kernel.Flag) bool { return f.Name == kernel.FlagUncommitted && !tips.lack(t) })
}

// lack reports whether some file of a todo's change is at every tip still as it was in the
// commit on which the todo was completed, and that is not as the todo left it.
func (tips *Tips) lack(t *kernel.Todo) bool {
	store := tips.goal.Checkpoints()
	edits, _ := change.Load(store, t.Change)
	return slices.ContainsFunc(netEdits(edits), func(e checkpoint.Edit) bool {
		then := e.Before // serves where that commit is not in this clone
		if t.Checkpoint != nil {
			if v, err := store.At(checkpoint.Point{Commit: t.Checkpoint.Commit}, e.Path); err == nil {
				then = v
			}
		}
		return then != e.After && !slices.ContainsFunc(tips.points(), func(tip checkpoint.Point) bool {
			now, err := store.At(tip, e.Path)
			return err == nil && now != then
		})
	})
}
