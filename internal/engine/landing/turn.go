package landing

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"

	"loopx/internal/engine"
	"loopx/kernel"
)

// Dir returns where an agent starts.
func (w *Workspace) Dir() string { return SameDir(w.branch.goal.Project(), w.dir) }

// SameDir returns the directory of another working tree that matches the one in which the
// project was opened, or that tree's top if it has none.
func SameDir(p *engine.Project, top string) string {
	if below := p.Below(); filepath.IsLocal(below) && exists(filepath.Join(top, below)) {
		return filepath.Join(top, below)
	}
	return top
}

func (w *Workspace) lockAndCatchUp(ctx context.Context) (remoteView, error) {
	lock, err := w.branch.lock(ctx, landingPatience)
	if err != nil {
		return remoteView{}, err
	}
	defer lock.Release()
	return w.catchUp(ctx, true)
}

// updateBranch brings the branch up to date, and returns what it saw of the remote.
func (w *Workspace) updateBranch(ctx context.Context) (remoteView, error) {
	seen, err := w.branch.look(ctx)
	if err == nil && !w.isCurrent(ctx, seen) {
		return w.lockAndCatchUp(ctx)
	}
	return seen, err
}

// startFromTip brings the branch up to date and checks it out.
func (w *Workspace) startFromTip(ctx context.Context) error {
	if _, err := w.updateBranch(ctx); err != nil {
		return err
	}
	return w.startFrom(ctx, w.git.noWork(w.branch.tip()))
}

// startFrom makes the worktree have just that, with the set-up's files.
func (w *Workspace) startFrom(ctx context.Context, k work) error {
	if err := w.reset(ctx, k); err != nil {
		return err
	}
	return w.setUp(ctx)
}

// lendToChecks notes that checks are about to run in the worktree, which is clean.
func (w *Workspace) lendToChecks() { w.checked, w.clean = w.clean, work{} }

// tryOn calls try with that in the worktree. As in a plain run, what the last check left may
// still be there: no verdict rests on a try, and a sweep has to follow it anyway.
func (w *Workspace) tryOn(ctx context.Context, k work, try func() error) error {
	if w.clean.tree == "" {
		w.clean = w.checked
	}
	if w.checkOut(ctx, k) != nil || w.needsSetUp() {
		w.clean = work{}
		if err := w.startFrom(ctx, k); err != nil {
			return err
		}
	}
	w.clean = work{}
	return try()
}

// reset is checkOut between turns, when a worktree that git cannot use is simply replaced.
func (w *Workspace) reset(ctx context.Context, k work) error {
	err := w.checkOut(ctx, k)
	if err == nil || ctx.Err() != nil {
		return err
	}
	said, err := w.renew(ctx, err)
	if err != nil {
		return err
	}
	w.branch.warn(said)
	return cmp.Or(w.checkOut(ctx, k), w.setUp(ctx))
}

// Enter makes the worktree ready for a turn on a todo: with its unfinished work on top of the
// branch, or with the tree that awaits review. If no work has been done, it first calls try.
func (w *Workspace) Enter(ctx context.Context, id string, try func() error) error {
	if err := w.leaveWaiting(ctx); err != nil {
		return err
	}
	seen, err := w.updateBranch(ctx)
	if err != nil {
		return err
	}
	t, err := readTodo(w.goal, id)
	if err != nil {
		return err
	}
	k, name := w.git.noWork(w.branch.tip()), t.WorkName()
	if t.InReview() {
		if err := w.startFrom(ctx, k); err != nil {
			return err
		}
		return w.enterReview(ctx, t)
	}
	saved, err := w.branch.latestWork(ctx, name, seen)
	if err != nil {
		return err
	}
	switch arrived, err := w.noteArrival(ctx, t); {
	case err != nil:
		return err
	case arrived:
		if saved, err = "", w.branch.setWork(ctx, name, "", ""); err != nil {
			return err
		}
	case saved == "" && t.Landing != nil && t.Landing.Apart != "":
		w.note(ctx, id, "its earlier work was not pushed from the machine that did it, so this turn starts without that")
	case saved == "" && try != nil:
		if err := w.tryOn(ctx, k, try); err != nil {
			return err
		}
	}
	if err := w.startFrom(ctx, k); err != nil {
		return err
	}
	w.turn = turnState{Apart: engine.Apart{Todo: id, Name: name}, Saved: saved}
	if saved != "" {
		k, err = w.update(ctx, w.git.unwrap(saved), k.head)
	} else {
		k, err = w.beginMerge(ctx, k, seen)
	}
	if err != nil {
		return err
	}
	return w.takeUp(ctx, k)
}

// update returns unfinished work on top of the branch's tip, or as it is if they conflict: that waits for the landing.
func (w *Workspace) update(ctx context.Context, k work, tip string) (work, error) {
	k.base = w.findBase(ctx, k.head, k.base, tip)
	if _, merging := w.git.openMerge(k.base); merging {
		return k, nil
	}
	moved, conflicts, err := w.rebase(ctx, k, tip)
	if len(conflicts) > 0 {
		return k, err
	}
	return moved, err
}

// noteArrival records an offer of the todo's that a turn which was cut short has put on the
// branch, and reports whether there is one.
func (w *Workspace) noteArrival(ctx context.Context, t *kernel.Todo) (bool, error) {
	spans := w.branch.arrived(ctx, t)
	if len(spans) == 0 {
		return false, nil
	}
	_, err := w.goal.Apply(ctx, kernel.Arrive{Todo: t.ID, Span: spans[len(spans)-1]})
	return true, err
}

// takeUp gives the worktree to the agent, with the work and what was stowed of it.
func (w *Workspace) takeUp(ctx context.Context, k work) error {
	if err := w.checkOut(ctx, k); err != nil {
		return err
	}
	w.setup.note(w.dir)
	moved := w.turn.Base != k.base
	w.turn.Base, w.turn.Conflicts, w.turn.Open = k.base, k.conflicts, true
	w.clean, w.watchful = work{}, false
	if err := w.writeTurn(); err != nil || w.turn.Name == "" {
		return err
	}
	if moved {
		if err := w.goal.BeginApart(ctx, w.turn.Todo, k.head, k.tree == w.git.treeOf(k.head)); err != nil {
			return err
		}
	}
	return w.unstow()
}

// note tells the todo's workers and its owner something. If that fails, the run's output has it.
func (w *Workspace) note(ctx context.Context, todo, text string) {
	if _, err := w.goal.Apply(ctx, kernel.Update{Todo: todo, Report: kernel.Report{Note: text}}); err != nil {
		w.branch.warn(todo + ": " + text)
	}
}

// keep makes the work that of the turn's todo, in this clone.
func (w *Workspace) keep(ctx context.Context, k work) (err error) {
	commit := w.turn.Saved
	if old := w.git.unwrap(commit); w.git.isEmpty(k) {
		commit = ""
	} else if old.head != k.head || old.tree != k.tree || !slices.Equal(old.conflicts, k.conflicts) {
		if commit, err = w.git.wrap(ctx, k); err != nil {
			return err
		}
	}
	if err := w.branch.setWork(ctx, w.turn.Name, w.turn.Saved, commit); err != nil {
		return err
	}
	w.turn.Saved, w.turn.Base = commit, k.base
	return w.writeTurn()
}

// park saves the work and stows its strays, so that the worktree can be put to another use.
func (w *Workspace) park(ctx context.Context, k work, strays []stray) error {
	if err := w.keep(ctx, k); err != nil {
		return err
	}
	w.clean = k
	if err := w.stow(strays); err != nil {
		return err
	}
	w.turn.Open = false
	return w.writeTurn()
}

// isBusy reports whether the worktree has no work of the turn's that could be saved or landed now.
func (w *Workspace) isBusy() bool {
	return !w.turn.Open || w.turn.Name == "" || stoppedOperation(w.git.repo).abort != nil
}

// Save keeps the work so far where another worker would find it, and leaves the files as they are.
func (w *Workspace) Save(ctx context.Context) error {
	if w.isBusy() {
		return nil
	}
	k, _, err := w.collect(ctx)
	if err != nil {
		return err
	}
	if err := w.keep(ctx, k); err != nil {
		return err
	}
	return w.branch.sendWork(ctx, w.turn.Name)
}

// HasWork reports whether the worktree has work that is not on the branch.
func (w *Workspace) HasWork(ctx context.Context) bool {
	if w.isBusy() {
		return false
	}
	k, _, err := w.collect(ctx)
	return err == nil && !w.git.isEmpty(k)
}

// AtTip puts the branch's tip in the worktree, for a check that is about all finished work. It
// returns a function that puts the turn's work back.
func (w *Workspace) AtTip(ctx context.Context) (back func() error, err error) {
	back = func() error { return nil }
	switch always := context.WithoutCancel(ctx); {
	case !w.turn.Open && w.turn.Todo != "": // a landing has just that there
		return back, nil
	case w.turn.Open && w.turn.Name == "":
		if _, err := w.saveAll(ctx, false); err != nil {
			return back, err
		}
		back = func() error { return w.takeUp(always, w.git.noWork(w.branch.tip())) }
	case w.isBusy() && w.turn.Open:
		return back, w.underWayRefusal()
	case w.turn.Open:
		k, strays, err := w.collect(ctx)
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return back, err
		}
		if err := w.park(always, k, strays); err != nil {
			return back, err
		}
		back = func() error { return w.takeUp(always, k) }
	}
	w.watchful = w.turn.Todo != ""
	err = w.startFromTip(ctx)
	w.lendToChecks()
	return back, err
}
