package runner

import (
	"context"
	"errors"
	"slices"

	"loopx/internal/engine"
	"loopx/internal/engine/runs"
	"loopx/internal/engine/turn"
	"loopx/internal/engine/wiring"
	"loopx/internal/harness"
	"loopx/internal/proc"
	"loopx/kernel"
)

// Clear lets a run go that ended unasked. It writes back each turn that the run died in, as the
// run would have if it had been interrupted, and returns a line for each.
func Clear(ctx context.Context, options engine.Options, dead runs.Run) (freed []string, err error) {
	options.Env, options.Terminal = harness.Unmarked(options.Env), false
	project, err := wiring.Open(options)
	if err != nil {
		return nil, err
	}
	defer project.Close()
	r := &run{Options: Options{Project: options}, repo: project.Repo()}
	proc.EndAbandoned(turn.LeashDir(r.repo))
	if freed, err = r.settleTurns(ctx, dead, true); err != nil {
		return freed, err
	}
	return freed, runs.Clear(r.repo, dead)
}

// settleTurns accounts for what the turns that a run died in had cost, since their agents
// may never work on those goals again. With free, it also gives their todos back.
func (r *run) settleTurns(ctx context.Context, dead runs.Run, free bool) (freed []string, failures error) {
	for _, t := range dead.Turns {
		said, err := r.settleTurn(ctx, t, free)
		freed, failures = append(freed, said...), errors.Join(failures, err)
	}
	return freed, failures
}

func (r *run) settleTurn(ctx context.Context, t runs.Turn, free bool) (said []string, err error) {
	lock, err := proc.TakeLock(ctx, r.agentLockPath(t.GoalID, t.AgentID), lockPatience)
	if errors.Is(err, proc.ErrLockHeld) { // another run has taken its place
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	defer lock.Release()
	w := &worker{run: r, projects: map[string]*engine.Project{}}
	defer w.close(ctx)
	g, err := w.open(t.AgentID, t.GoalID)
	if isGone(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	if err := turn.PayOwed(ctx, g); err != nil {
		return nil, err
	}
	var held, open bool
	err = g.Look(func(tx *kernel.Tx) error {
		held = slices.ContainsFunc(tx.HeldByName(), func(todo *kernel.Todo) bool { return todo.ID == t.TodoID && tx.Holds(todo) })
		open = tx.Turn() != nil && tx.Turn().Todo == t.TodoID
		return nil
	})
	if err == nil && open && !held { // it died after its write-back, so no one resumes the turn
		_, err = g.Apply(ctx, kernel.EndTurn{Excuse: "its run died"})
	}
	if err != nil || !held || !free {
		return nil, err
	}
	if t.Apart {
		// Its work is in a worktree, which the next parallel run saves and resumes. A write-back
		// from here would call the user's own edits the peer's.
		return []string{t.TodoID + " stays with " + t.AgentID + " until its lease ends; the next parallel run saves its work"}, nil
	}
	if _, err := g.Apply(ctx, kernel.Release{Todo: t.TodoID}); err != nil {
		return nil, err
	}
	_, err = g.Apply(ctx, kernel.EndTurn{Excuse: "its run died"})
	return []string{t.TodoID + " is free again, with what was done on it"}, err
}

// isGone reports whether a goal could not be opened because it no longer exists.
func isGone(err error) bool {
	return kernel.IsRefusal(err, kernel.CodeNotFound) || kernel.IsRefusal(err, kernel.CodeStateMissing)
}
