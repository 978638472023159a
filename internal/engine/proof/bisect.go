package proof

import (
	"context"
	"slices"
	"sort"
	"time"

	"loopx/internal/engine"
	"loopx/internal/engine/change"
	"loopx/internal/git/checkpoint"
	"loopx/kernel"
)

// maxSuspects is how many unfinished todos' changes are tried, one by one, for a check that they may have broken.
const maxSuspects = 4

func completedAt(t *kernel.Todo) time.Time {
	if t.Checkpoint != nil {
		return t.Checkpoint.At
	}
	return t.EndedAt
}

func byCompletion(a, b *kernel.Todo) int { return completedAt(a).Compare(completedAt(b)) }

// changedSince returns the todos that may have changed files since t was completed: those
// completed since, the earliest first, and then the unfinished and dropped ones.
func changedSince(g *engine.Goal, t *kernel.Todo) ([]*kernel.Todo, error) {
	return engine.Read(g, func(tx *kernel.Tx) ([]*kernel.Todo, error) {
		var completed, others []*kernel.Todo
		tx.Todos("", func(other *kernel.Todo) bool {
			switch {
			case other.ID == t.ID, other.Finished() && other.EndedAt.Before(completedAt(t).Truncate(time.Second)):
			case other.Checkpoint != nil && other.Monitor == nil:
				if byCompletion(other, t) > 0 {
					completed = append(completed, other)
				}
			case other.Change != nil || other.Claim != nil:
				others = append(others, other)
			}
			return true
		})
		slices.SortStableFunc(completed, byCompletion)
		return append(completed, others...), nil
	})
}

// findBreaker returns the todo whose change made a command fail that passed when good was
// completed, or "". It bisects the checkpoints since, and names a todo only where the command
// passes without that todo's change and fails with it.
func findBreaker(ctx context.Context, g *engine.Goal, scratch *change.Scratch, good *kernel.Todo, now checkpoint.Point) string {
	later, err := changedSince(g, good)
	if err != nil {
		return ""
	}
	passes := func(p checkpoint.Point) bool {
		ran, err := scratch.Run(ctx, p)
		return err == nil && ran.Passed()
	}
	// broke reports whether the command, which fails on a tree, passes on it without a todo's change.
	broke := func(t *kernel.Todo, failing checkpoint.Point) bool {
		edits, _, err := g.Edits(ctx, t)
		if err != nil || len(edits) == 0 {
			return false
		}
		made, err := change.New(ctx, g.Checkpoints(), failing, edits)
		if err != nil {
			return false
		}
		without, err := made.Without(ctx)
		return err == nil && passes(without)
	}
	pointOf := func(t *kernel.Todo) checkpoint.Point {
		return checkpoint.Point{Commit: t.Checkpoint.Commit, Overlay: t.Checkpoint.Overlay}
	}
	// A copy that passes where the working tree fails lacks the cause, and can tell nothing.
	if len(later) == 0 || passes(now) {
		return ""
	}
	completed := len(later)
	if i := slices.IndexFunc(later, func(t *kernel.Todo) bool { return t.Checkpoint == nil || t.Monitor != nil }); i >= 0 {
		completed = i
	}
	first := sort.Search(completed, func(i int) bool { return !passes(pointOf(later[i])) })
	if first < completed && broke(later[first], pointOf(later[first])) {
		return later[first].ID
	}
	// It broke outside those todos' turns, or their checkpoints are not in this clone.
	suspects := slices.Concat(later[completed:], later[max(completed-maxSuspects, 0):completed])
	for _, t := range suspects[:min(len(suspects), 2*maxSuspects)] {
		if broke(t, now) {
			return t.ID
		}
	}
	return ""
}
