package landing

import (
	"cmp"
	"context"
	"errors"

	"loopx/kernel"
)

// Leave ends the turn. It saves all that the worktree has, calls release, and returns what the
// owner should know. lost says that the todo may be another's by now. While the todo waits for a
// [Job], the worktree stays as it is.
func (w *Workspace) Leave(ctx context.Context, lost, waiting bool, release func() error) (notes []string, err error) {
	if waiting && w.turn.Open && w.Save(ctx) == nil {
		return nil, release()
	}
	todo, name := w.turn.Todo, w.turn.Name
	notes, err = w.saveAll(ctx, lost)
	if err != nil {
		said, err := w.renew(ctx, err)
		if err != nil {
			return notes, errors.Join(err, release())
		}
		notes = append(notes, said)
	}
	unsent := w.branch.sendWork(ctx, name)
	for _, note := range notes {
		if !lost {
			w.note(ctx, todo, note)
		}
	}
	err = cmp.Or(release(), unsent)
	w.turn, w.lastTodo, w.watchful = turnState{}, todo, false
	return notes, cmp.Or(err, w.writeTurn())
}

// leaveWaiting ends a turn that was left waiting for a job.
func (w *Workspace) leaveWaiting(ctx context.Context) error {
	if !w.turn.Open {
		return nil
	}
	_, err := w.Leave(ctx, w.git.ref(w.branch.workRef(w.turn.Name)) != w.turn.Saved, false, func() error { return nil })
	return err
}

// saveAll saves all that the worktree has: for the todo's next turn, or aside if there is to be
// none that takes it up. It returns sentences that say what went where.
func (w *Workspace) saveAll(ctx context.Context, lost bool) (notes []string, err error) {
	if w.turn.Todo == "" {
		return nil, nil
	}
	t, err := readTodo(w.goal, w.turn.Todo)
	if err != nil {
		return nil, err
	}
	ended := t.Status == kernel.Done || t.InReview()
	if ended && !w.turn.Open && w.turn.Name != "" && t.Checkpoint != nil && t.Checkpoint.Commit == w.turn.Landing {
		return nil, w.keep(ctx, w.git.noWork(w.turn.Landing))
	}
	if !w.turn.Open {
		return nil, nil
	}
	if w.turn.Name == "" {
		return nil, w.saveVisit(ctx)
	}
	if note, err := w.giveUpOperation(ctx); err != nil {
		return nil, err
	} else if note != "" {
		notes = append(notes, note)
	}
	k, strays, err := w.collect(ctx)
	if err != nil {
		return notes, err
	}
	if !lost && !ended && (t.Claim == nil || t.Claim.By == w.git.agent) {
		return notes, w.park(ctx, k, strays)
	}
	if old := w.git.unwrap(w.turn.Saved); !w.git.isEmpty(k) && (old.head != k.head || old.tree != k.tree) {
		ref, err := w.wrapAside(ctx, k)
		if err != nil {
			return notes, err
		}
		notes = append(notes, "what its last turn did is not on the branch, and is kept in "+ref)
	}
	kept, err := w.keepForGood(strays)
	if kept != "" {
		notes = append(notes, kept)
	}
	w.turn.Open, w.turn.Name = false, ""
	return notes, cmp.Or(err, w.writeTurn())
}

func (w *Workspace) wrapAside(ctx context.Context, k work) (ref string, err error) {
	commit, err := w.git.wrap(ctx, k)
	if err != nil {
		return "", err
	}
	return w.branch.setAside(ctx, w.turn.Todo, commit)
}

// giveUpOperation ends a rebase or the like that the agent has left half done, which puts its
// commits back. The files as they stood are set aside. It returns a sentence that says so, or "".
func (w *Workspace) giveUpOperation(ctx context.Context) (string, error) {
	op := stoppedOperation(w.git.repo)
	if op.abort == nil {
		return "", nil
	}
	conflicts := w.turn.Conflicts
	k, _, err := w.collect(ctx)
	if err != nil {
		return "", err
	}
	ref, err := w.wrapAside(ctx, k)
	if err != nil {
		return "", err
	}
	w.turn.Conflicts = conflicts
	if err := w.git.do(ctx, "read-tree", "--reset", "-u", k.head); err != nil {
		return "", err
	}
	_, err = w.git.feed(ctx, "", Identity(w.git.repo, w.git.agent), op.abort...)
	return "the turn ended in the middle of " + op.name + ", which was given up; the files as they then stood are in " + ref, err
}
