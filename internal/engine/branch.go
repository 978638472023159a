package engine

import (
	"context"
	"slices"

	"loopx/internal/engine/change"
	"loopx/internal/git/checkpoint"
	"loopx/kernel"
)

// WorkName returns what stands for the goal in the names of its branch and of the refs that keep
// its work. Those can be pushed, so a private goal has another name there.
func (g *Goal) WorkName() string {
	if !g.stored.Private {
		return g.ID()
	}
	var uid string
	_ = g.skim(func(tx *kernel.Tx) error { // the next read reports a goal that cannot be read
		uid = tx.Goal().UID
		return nil
	})
	return "private-" + ShortHash(uid)
}

// Branch returns the name of the branch on which a parallel run puts the goal's finished work.
func (g *Goal) Branch() string { return "loopx/" + g.WorkName() }

// OnlyOnBranch returns the tip of the goal's branch if that has a todo's work and this working
// tree's commit has not, not even by a squash or a rebase. Otherwise it returns nil.
func (g *Goal) OnlyOnBranch(ctx context.Context, t *kernel.Todo) *checkpoint.Point {
	if t.Checkpoint == nil || t.Checkpoint.Commit == "" || g.apart() != nil || g.project.repo.WorkTree == "" {
		return nil
	}
	isIn := func(tip string) bool {
		_, err := g.project.repo.Run(ctx, nil, "merge-base", "--is-ancestor", t.Checkpoint.Commit, tip)
		return err == nil
	}
	refs := []string{"refs/heads/" + g.Branch()}
	if remote := g.stored.SyncState().Remote; remote != "" {
		refs = append(refs, "refs/remotes/"+remote+"/"+g.Branch())
	}
	for _, ref := range refs {
		if tip, _ := g.project.repo.Ref(ref); tip != "" && isIn(string(tip)) && !isIn("HEAD") && !g.headHas(ctx, t.Change) {
			return &checkpoint.Point{Commit: string(tip)}
		}
	}
	return nil
}

// headHas reports whether HEAD has some of a change, whatever commit brought it.
func (g *Goal) headHas(ctx context.Context, c *kernel.Change) bool {
	store := g.Checkpoints()
	edits, _ := change.Load(store, c)
	head, err := store.Head(ctx, "HEAD")
	if err != nil {
		return false
	}
	// A file that is absent was perhaps never there.
	edits = slices.DeleteFunc(edits, func(e checkpoint.Edit) bool { return e.After == checkpoint.Version{} && len(edits) > 1 })
	undone, _, err := store.Undo(ctx, head, edits)
	back, _ := store.Diff(head, undone) // what cannot be compared is not known to be there
	return err == nil && len(back) > 0
}

// latestDone is how many done todos are looked at for one that changed a file.
const latestDone = 20

// finishedWork returns the tree on which to run the goal's own check, or nil for the working
// tree: the goal's branch, if the latest work is only there.
func (c *call) finishedWork(ctx context.Context) *checkpoint.Point {
	if t := c.tracking.proving; t != nil && len(t.graded.Net) > 0 && t.whence == "" {
		return nil
	}
	return c.LatestOnlyOnBranch(ctx)
}

// LatestOnlyOnBranch is [Goal.OnlyOnBranch] for the latest work that was finished or handed in.
func (g *Goal) LatestOnlyOnBranch(ctx context.Context) *checkpoint.Point {
	var latest *kernel.Todo
	_ = g.skim(func(tx *kernel.Tx) error { // the next move reports a goal that cannot be read
		latest = nil
		for _, status := range []kernel.Status{kernel.Claimed, kernel.Open, kernel.Done} { // the first two may be in review
			seen := 0
			tx.Todos(status, func(t *kernel.Todo) bool {
				if t.Change != nil && t.Checkpoint != nil && (latest == nil || t.Checkpoint.At.After(latest.Checkpoint.At)) {
					latest = t
				}
				seen++
				return seen < latestDone
			})
		}
		return nil
	})
	if latest == nil {
		return nil
	}
	return g.OnlyOnBranch(ctx, latest)
}
