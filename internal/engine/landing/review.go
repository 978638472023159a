package landing

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"

	"loopx/internal/engine"
	"loopx/internal/engine/change"
	"loopx/internal/git/checkpoint"
	"loopx/internal/git/gitdb"
	"loopx/kernel"
)

// CodeTreeMissing says that this clone lacks the tree on which a todo was handed in for review.
const CodeTreeMissing kernel.Code = "tree_missing"

// underReview returns the tree on which a todo was handed in, and reports whether that is known.
// If this clone lacks it, it fetches the goal's branch, and refuses if it still does.
func underReview(ctx context.Context, g *engine.Goal, t *kernel.Todo) (p checkpoint.Point, known bool, err error) {
	if t.Checkpoint == nil || t.Change == nil {
		return p, false, nil
	}
	p = checkpoint.Point{Commit: t.Checkpoint.Commit, Overlay: t.Checkpoint.Overlay}
	if _, err := g.Checkpoints().Tree(p); err == nil {
		return p, true, nil
	}
	if b := newBranch(g, Options{}); b.chooseRemote(ctx) == nil {
		_, _ = b.look(ctx) // what it does not bring is missing below
	}
	if _, err := g.Checkpoints().Tree(p); err != nil {
		return p, false, kernel.Refuse(CodeTreeMissing, "loopx todo show "+t.ID,
			"the work under review is not in this clone. Review it where %s did it; or commit and push it there, fetch it here, and reopen this todo", t.Review.Of)
	}
	return p, true, nil
}

// hasChange reports whether a tree has every file of a todo's change just as the todo left it.
func hasChange(g *engine.Goal, t *kernel.Todo, p checkpoint.Point) bool {
	edits, whole := change.Load(g.Checkpoints(), t.Change)
	return whole && g.Checkpoints().Intact(p, edits)
}

// enterReview checks out the tree under review. Nothing that is done in it lands.
func (w *Workspace) enterReview(ctx context.Context, t *kernel.Todo) error {
	k := w.clean
	p, known, err := underReview(ctx, w.goal, t)
	if err != nil && !hasChange(w.goal, t, checkpoint.Point{Commit: k.head}) {
		return err
	}
	if known && p.Commit != "" {
		k = w.git.noWork(p.Commit)
	}
	w.turn = turnState{Apart: engine.Apart{Todo: t.ID}}
	if err := w.takeUp(ctx, k); err != nil || !known {
		return err
	}
	return w.goal.Checkpoints().Apply(ctx, checkpoint.Point{Commit: k.head}, p)
}

// saveVisit sets aside what was done in a turn whose work is not to land. Its files stay out of
// git, since the tree under review may have what the owner has not committed.
func (w *Workspace) saveVisit(ctx context.Context) error {
	if _, err := w.giveUpOperation(ctx); err != nil {
		return err
	}
	head, _ := w.git.run(ctx, "rev-parse", "--verify", "--quiet", "HEAD") // absent on a new branch
	if head != "" && head != w.turn.Base {
		if _, err := w.branch.setAside(ctx, w.turn.Todo, head); err != nil {
			return err
		}
	}
	w.watchful = true
	if err := w.checkOut(ctx, w.git.noWork(w.turn.Base)); err != nil {
		return err
	}
	w.turn.Open = false
	return w.writeTurn()
}

// ReviewCopy returns a copy of the tree under review, for a reviewer who has no worktree of its
// own. It returns nil if the work was done in this working tree, or is there just as it was handed in.
func ReviewCopy(ctx context.Context, g *engine.Goal, t *kernel.Todo) (*checkpoint.Copy, error) {
	if t.Checkpoint == nil || t.Change == nil || g.Project().Repo().WorkTree == "" {
		return nil, nil
	}
	now, _, err := g.TakeCheckpoint(ctx)
	sameTree := t.Checkpoint.Place == g.Project().Place()
	if err != nil || sameTree && !leftBehind(ctx, g, t, now) || hasChange(g, t, now) {
		return nil, err
	}
	p, _, err := underReview(ctx, g, t)
	if err := cmp.Or(err, ctx.Err()); err != nil {
		return nil, err
	}
	made, err := g.Checkpoints().Copy(ctx, p, nil)
	if err != nil {
		return nil, err
	}
	repo, err := gitdb.Discover(made.Dir, made.Env(g.Project().Env()))
	if err == nil {
		err = errors.Join(os.WriteFile(filepath.Join(repo.GitDir, engine.CopyOfFile), []byte(g.Project().Dir()), 0o666), repo.Close())
	}
	if err != nil {
		return nil, errors.Join(err, made.Close())
	}
	return made, nil
}

// leftBehind reports whether the working tree has been switched to a commit that lacks the one on which a todo was handed in.
func leftBehind(ctx context.Context, g *engine.Goal, t *kernel.Todo, now checkpoint.Point) bool {
	return t.Checkpoint.Commit != "" && !git{repo: g.Project().Repo()}.contains(ctx, now.Commit, t.Checkpoint.Commit)
}
