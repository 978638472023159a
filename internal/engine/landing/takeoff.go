package landing

import (
	"cmp"
	"context"
	"slices"

	"loopx/internal/engine"
	"loopx/internal/git/checkpoint"
	"loopx/kernel"
)

// TakeOffUnwanted takes rejected or dropped work off the goal's branch, where no remote has a
// say in that. What it cannot do now, the next turn of a parallel run does, or reports.
func TakeOffUnwanted(ctx context.Context, g *engine.Goal) {
	b := newBranch(g, Options{})
	if b.tip() == "" || len(unwanted(g)) == 0 {
		return
	}
	if lock, err := b.lock(ctx, 0); err == nil {
		defer lock.Release()
		_ = b.takeOff(ctx, g, &remoteView{})
	}
}

func unwanted(g *engine.Goal) []*kernel.Todo {
	todos, _ := engine.Read(g, func(tx *kernel.Tx) (todos []*kernel.Todo, _ error) { // the next move reports a goal that cannot be read
		tx.Unwanted(func(t *kernel.Todo) bool {
			todos = append(todos, t)
			return true
		})
		return todos, nil
	})
	return todos
}

// unwanted returns the todos whose work this run is to take off the branch, the latest first.
// Work that another clone has to itself is left to that one.
func (b *Branch) unwanted(g *engine.Goal) []*kernel.Todo {
	return slices.DeleteFunc(unwanted(g), func(t *kernel.Todo) bool {
		missing := slices.ContainsFunc(t.Landing.Landed, func(s kernel.Span) bool { return b.git.treeOf(s.Commit) == "" })
		return t.Landing.Pushed && !b.mustPush || !t.Landing.Pushed && missing || b.tip() == ""
	})
}

// takeOff reverts each unwanted todo's commits, and keeps their work as unfinished. The caller holds the lock.
func (b *Branch) takeOff(ctx context.Context, g *engine.Goal, seen *remoteView) error {
	for _, t := range b.unwanted(g) {
		move, err := b.revert(ctx, g, t)
		if err != nil {
			return err
		}
		if err := b.publish(ctx, b.tip(), cmp.Or(move.Commit, b.tip()), seen); err != nil {
			return err
		}
		if err := b.sendWork(ctx, t.WorkName()); err != nil {
			return err
		}
		if _, err := g.Apply(ctx, move); err != nil {
			return err
		}
	}
	return nil
}

// revert makes the commit that takes a todo's work off the branch, if it can.
func (b *Branch) revert(ctx context.Context, g *engine.Goal, t *kernel.Todo) (kernel.TakeOff, error) {
	move, store := kernel.TakeOff{Todo: t.ID}, g.Checkpoints()
	tip := checkpoint.Point{Commit: b.tip()}
	var edits []checkpoint.Edit
	for _, span := range slices.Concat(t.Landing.Landed, b.arrived(ctx, t)) {
		if b.git.treeOf(span.Commit) == "" { // the branch was deleted, and its commits with it
			continue
		}
		more, err := store.Diff(checkpoint.Point{Commit: span.Base}, checkpoint.Point{Commit: span.Commit})
		if err != nil {
			return move, err
		}
		edits = checkpoint.Append(edits, more)
	}
	undone, conflicts, err := store.Undo(ctx, tip, edits)
	if move.Conflicts = listPaths(conflicts); err != nil || len(conflicts) > 0 {
		return move, err
	}
	if back, err := store.Diff(tip, undone); err != nil || len(back) == 0 {
		return move, err
	}
	if b.options.Push != "" { // the remote's branch moves first, or a lost race would need a merge
		move.Commit, err = store.WriteCommit(ctx, undone, RevertMessage(g, t))
	} else { // the owner may have the branch checked out
		move.Commit, err = store.Commit(ctx, b.Name, tip, undone, RevertMessage(g, t))
	}
	if err != nil || t.Change == nil {
		return move, err
	}
	kept, err := b.git.wrap(ctx, work{base: move.Commit, head: move.Commit, tree: b.git.treeOf(tip.Commit)})
	if err != nil {
		return move, err
	}
	var earlierTry string
	if t.Landing.Apart == "" {
		earlierTry = b.git.ref(b.workRef(t.WorkName()))
	}
	return move, b.setWork(ctx, t.WorkName(), earlierTry, kept)
}

// arrived returns those of a todo's offers that are on the branch.
func (b *Branch) arrived(ctx context.Context, t *kernel.Todo) []kernel.Span {
	if t.Landing == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(t.Landing.Offered), func(s kernel.Span) bool { return !b.git.contains(ctx, b.tip(), s.Commit) })
}
