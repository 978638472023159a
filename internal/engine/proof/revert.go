package proof

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"loopx/internal/engine"
	"loopx/internal/engine/change"
	"loopx/internal/engine/landing"
	"loopx/internal/git/checkpoint"
	"loopx/internal/proc"
	"loopx/internal/text/words"
	"loopx/kernel"
)

// CodeConflict says that a change cannot be taken out without touching later work.
const CodeConflict kernel.Code = "revert_conflict"

// Reverted is what a revert did.
type Reverted struct {
	engine.Result
	// Files are those that were put back. If a commit did that, Branch has it as CodeCommit.
	Files              []string
	Branch, CodeCommit string
	// BuiltOn has the todos that came after it, or changed the same files later.
	BuiltOn []string
}

// RevertOptions say how to revert.
type RevertOptions struct {
	Reason string
	// DryRun tells what would be done, and changes nothing.
	DryRun bool
}

// Revert takes a todo's change out by a new change, and opens the todo again. Where the
// files are committed it makes a commit, and elsewhere it changes only the working tree.
// Later edits stay, and on a conflict with one nothing changes. After a kill, the same
// call finishes the job.
func Revert(ctx context.Context, g *engine.Goal, id string, o RevertOptions) (r Reverted, err error) {
	g.CatchUp(ctx)
	t, err := findTodo(g, id)
	if err != nil {
		return r, err
	}
	move := kernel.Revert{Todo: t.ID, Reason: o.Reason}
	if r.Result, err = g.Do(ctx, engine.Request{Move: move, DryRun: true}); err != nil {
		return r, err
	}
	edits, whole, err := g.Edits(ctx, t)
	// Work that a parallel run keeps apart is in no tree here, and the move alone gives it up.
	if t.Change != t.SettledChange() && !g.HoldsApart(t.ID) {
		if edits, whole = change.Load(g.Checkpoints(), t.SettledChange()); len(edits) == 0 {
			r.Result, err = g.Do(ctx, engine.Request{Move: move, DryRun: o.DryRun})
			return r, err
		}
	}
	switch {
	case err != nil:
		return r, err
	case !whole:
		return r, kernel.Refuse(CodeConflict, "loopx todo diff "+t.ID+" --stat", "A part of the change of %s is known only to the clone where it was made. Revert it there.", t.ID)
	case len(edits) == 0 && t.Reverted != nil:
		r.Result = engine.Result{Result: kernel.Result{TodoID: t.ID, Status: t.Status, Summary: t.ID + " is already reverted"}}
		return r, nil
	case len(edits) == 0:
		return r, kernel.Refuse(kernel.CodeNotReady, "loopx todo reopen "+t.ID, "%s has changed no file, so there is nothing to revert.", t.ID)
	}
	p, err := planRevert(ctx, g, t, edits)
	if err != nil {
		return r, err
	}
	r.Files, r.Branch = p.files, p.branch
	if r.BuiltOn, err = builtOn(g, t, edits); err != nil || o.DryRun {
		return r, err
	}
	if t.Claim != nil { // so that what its open turn has done is on record
		if _, err := g.Apply(ctx, kernel.Update{Todo: t.ID}); err != nil {
			return r, err
		}
	}
	ctx = context.WithoutCancel(ctx)
	defer proc.DelayExit()()
	if r.CodeCommit, err = p.carryOut(ctx, g, t); err != nil {
		return r, err
	}
	if err := g.Reverted(ctx, t.ID, edits); err != nil {
		return r, err
	}
	move.Commit = r.CodeCommit
	r.Result, err = g.Apply(ctx, move)
	return r, err
}

// revertPlan is how a change is taken out: of the working tree, of a branch, or of both.
type revertPlan struct {
	files []string
	// now and undone are the working tree with the change and without.
	now, undone checkpoint.Point
	// branch, if set, gets a commit that leads from tip to next.
	branch    string
	tip, next checkpoint.Point
}

func planRevert(ctx context.Context, g *engine.Goal, t *kernel.Todo, edits []checkpoint.Edit) (p revertPlan, err error) {
	store := g.Checkpoints()
	now, branch, err := g.TakeCheckpoint(ctx)
	if err != nil {
		return p, err
	}
	from, elsewhere := now, g.OnlyOnBranch(ctx, t) != nil
	if elsewhere {
		branch = g.Branch()
		if from, err = store.Head(ctx, "refs/heads/"+branch); err != nil {
			return p, kernel.Refuse(kernel.CodeNotReady, "git switch "+branch, "The work of %s is only on the remote's %s. Check that out, and revert it there.", t.ID, branch)
		}
	}
	undone, conflicts, err := store.Undo(ctx, from, edits)
	if err != nil {
		return p, err
	}
	if len(conflicts) > 0 {
		return p, conflict(g, t, edits, conflicts)
	}
	back, err := store.Diff(from, undone)
	if err != nil {
		return p, err
	}
	p.files = words.Each(back, func(e checkpoint.Edit) string { return e.Path })
	switch {
	case len(back) == 0 && !elsewhere && !wasHere(ctx, g, t, edits):
		return p, kernel.Refuse(kernel.CodeNotReady, "loopx todo show "+t.ID, "The work of %s is not in this working tree. Revert it in the clone, or on the branch, that has it.", t.ID)
	case len(back) == 0: // it was taken out by hand, or by a revert that was killed
		return p, nil
	case elsewhere:
		p.branch, p.tip, p.next = branch, from, undone
		return p, nil
	}
	p.now, p.undone = now, undone
	if branch == "" || now.Commit == "" {
		return p, nil
	}
	// What of the change is committed is taken out by a commit, which takes in nothing else.
	tip := checkpoint.Point{Commit: now.Commit}
	next, conflicts, err := store.Undo(ctx, tip, edits)
	if err != nil {
		return p, err
	}
	if committed, err := store.Diff(tip, next); err == nil && len(committed) > 0 && len(conflicts) == 0 {
		p.branch, p.tip, p.next = branch, tip, next
	}
	return p, nil
}

// wasHere reports whether a change that this working tree lacks was ever in it. If not, a revert
// would only clear the record, and leave the files where they are as no todo's work.
func wasHere(ctx context.Context, g *engine.Goal, t *kernel.Todo, edits []checkpoint.Edit) bool {
	if t.Status == kernel.Done || t.InReview() {
		return isHere(ctx, g, t)
	}
	if remote, _ := g.SharedThrough(); remote == "" { // the goal has just been read
		return true
	}
	d, err := diffOf(ctx, g, t, edits, true, true)
	return err == nil && !d.Incomplete()
}

func (p revertPlan) carryOut(ctx context.Context, g *engine.Goal, t *kernel.Todo) (commit string, err error) {
	store := g.Checkpoints()
	var identity []string
	if actor := g.Project().Actor(); !actor.IsOwner() {
		identity = landing.Identity(g.Project().Repo(), actor.ID)
	}
	if p.branch != "" {
		if err = store.CanApply(ctx, p.now, p.undone); err == nil {
			commit, err = store.Commit(ctx, p.branch, p.tip, p.next, landing.RevertMessage(g, t), identity...)
		}
	}
	if err == nil {
		err = store.Apply(ctx, p.now, p.undone)
	}
	if changed, ok := errors.AsType[*checkpoint.ChangedError](err); ok {
		return commit, kernel.Refuse(CodeConflict, "git status",
			"%s is not reverted: %s is staged, has changed meanwhile, is too large to keep a copy of, or is a submodule.", t.ID, listPaths(changed.Paths))
	}
	return commit, err
}

func listPaths(paths []string) string {
	return words.List(words.Each(paths, func(path string) string { return words.Line(path, 200) }), 8)
}

func conflict(g *engine.Goal, t *kernel.Todo, edits []checkpoint.Edit, paths []string) error {
	edits = slices.DeleteFunc(slices.Clone(edits), func(e checkpoint.Edit) bool { return !slices.Contains(paths, e.Path) })
	later, _ := sameFilesLater(g, t, edits) // they only make the refusal plainer
	hint, by := "loopx todo diff "+t.ID, ""
	if len(later) > 0 {
		hint, by = "loopx todo revert "+later[0], " Revert these first, the latest first: "+words.List(later, 8)+"."
	}
	return kernel.Refuse(CodeConflict, hint, "%s is not reverted, and nothing was changed: its lines in %s have been changed since, or their old content is not in this clone.%s",
		t.ID, listPaths(paths), by)
}

// builtOn returns the todos that came after t and have begun, and those that changed its files later.
func builtOn(g *engine.Goal, t *kernel.Todo, edits []checkpoint.Edit) (ids []string, err error) {
	if ids, err = sameFilesLater(g, t, edits); err != nil {
		return nil, err
	}
	return engine.Read(g, func(tx *kernel.Tx) ([]string, error) {
		all := slices.Clone(ids)
		for _, later := range tx.After(t) {
			if (later.Status == kernel.Done || later.Claim != nil || later.Change != nil) && !slices.Contains(all, later.ID) {
				all = append(all, later.ID)
			}
		}
		return all, nil
	})
}

// sameFilesLater returns the todos, unfinished or done since t, that changed one of the files, the latest first.
func sameFilesLater(g *engine.Goal, t *kernel.Todo, edits []checkpoint.Edit) ([]string, error) {
	files := map[string]bool{}
	for _, e := range edits {
		files[e.Path] = true
	}
	later, err := changedSince(g, t)
	slices.Reverse(later)
	later = slices.DeleteFunc(later, func(other *kernel.Todo) bool {
		return !slices.ContainsFunc(cmp.Or(other.Change, &kernel.Change{}).Edits, func(e kernel.Edit) bool { return files[e.Path] })
	})
	return words.Each(later, func(t *kernel.Todo) string { return t.ID }), err
}
