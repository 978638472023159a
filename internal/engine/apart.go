package engine

import (
	"context"
	"errors"
	"path/filepath"
	"time"

	"loopx/internal/git/gitdb"
	"loopx/internal/git/worktree"
	"loopx/kernel"
)

// CodeNotLanded says that a todo is not done, because its work cannot be put on the goal's branch.
const CodeNotLanded kernel.Code = "not_landed"

// Apart says what a worktree of a parallel run holds. Nothing but one todo's work is ever
// in such a tree, so that todo's change is the tree's whole difference from a commit.
type Apart struct {
	Goal string `json:"goal"`
	// Todo is "" between turns. Name is that of the ref which keeps its work, and is "" if what
	// is done in the tree is not to land, as in a review.
	Todo string `json:"todo,omitempty"`
	Name string `json:"name,omitempty"`
	// Base is the commit of the goal's branch on which the work stands.
	Base string `json:"base,omitempty"`
	// Home is the [Project.WorkPlace] of the tree in which the run was started.
	Home string `json:"home,omitempty"`
}

// ApartPath returns the path of the file, in JSON, by which a run tells of the worktree's [Apart].
func ApartPath(repo *gitdb.Repo) string { return filepath.Join(repo.GitDir, "loopx-turn") }

// apart returns what this worktree holds if it is one of the goal's parallel run, and else nil.
func (g *Goal) apart() *Apart {
	repo := g.project.repo
	if repo.GitDir == repo.CommonDir {
		return nil
	}
	if a := gitdb.ReadJSON[*Apart](ApartPath(repo)); a != nil && a.Goal == g.ID() {
		return a
	}
	return nil
}

// WorkPlace tells apart the trees in which agents of one name work. A run's worktree counts as the
// tree in which the run was started, so that its agent is one worker in both.
func (p *Project) WorkPlace() string {
	if p.repo.GitDir != p.repo.CommonDir {
		if a := gitdb.ReadJSON[*Apart](ApartPath(p.repo)); a != nil && a.Home != "" {
			return a.Home
		}
	}
	return p.worktreeID()
}

// HasUpstream reports whether the goal has a [kernel.Upstream].
func (g *Goal) HasUpstream() (has bool) {
	_ = g.skim(func(tx *kernel.Tx) error { // the next read reports a goal that cannot be read
		has = tx.Goal().Upstream != nil
		return nil
	})
	return has
}

// keepOutOfOwnersTree refuses an agent that would work on a goal with an upstream anywhere but in a run's worktree.
func (c *call) keepOutOfOwnersTree() error {
	if c.apart != nil || c.project.Actor().IsOwner() || !c.HasUpstream() {
		return nil
	}
	return kernel.Refuse(CodeNotLanded, "loopx runs",
		"Goal %s is worked only by `loopx run`, in a worktree of its own, so that nothing else gets into what it publishes.", c.ID())
}

// HoldsApart reports whether this is a worktree of a parallel run, and has a todo's work.
func (g *Goal) HoldsApart(todo string) bool {
	a := g.apart()
	return a != nil && a.Todo == todo && a.Name != ""
}

// Landing goes with a completion in such a worktree, which then has just the span's last commit.
type Landing struct {
	Span   kernel.Span
	Branch string
	// Pushed says that the branch which counts is a remote's.
	Pushed bool
	// Move puts the commit on the branch. It is called once nothing else keeps the todo from
	// being done, and the todo is not done if it fails.
	Move func(ctx context.Context) error
}

// hasWork reports whether there are commits to land.
func (l *Landing) hasWork() bool { return l != nil && l.Span.Base != l.Span.Commit }

// errWouldLand stops a completion so that the branch can be moved first, outside the lock.
var errWouldLand = errors.New("the move would land work")

// land offers the work, and then has it put on the branch.
func (c *call) land(ctx context.Context) error {
	l := c.request.Landing
	offer, err := c.prepare(ctx, Request{Move: kernel.Offer{Todo: c.work.todo, Span: l.Span, Pushed: l.Pushed}})
	if err != nil {
		return err
	}
	for _, w := range c.change.Input.Work {
		offer.change.Input.Work = append(offer.change.Input.Work, kernel.Work{Todo: w.Todo, By: w.By, Change: w.Change, Apart: w.Apart, Unseen: w.Unseen})
	}
	if _, err := offer.commit(ctx); err != nil {
		return err
	}
	c.landed = true
	return l.Move(ctx)
}

// admitApart refuses a completion in a run's worktree that is not a landing: its check would
// pass on work that the branch does not have.
func (c *call) admitApart() error {
	if c.request.Landing != nil || c.request.DryRun || c.change.Move.Traits().Gather != kernel.GatherProof {
		return nil
	}
	if c.apart == nil {
		return c.keepOutOfOwnersTree()
	}
	return c.skim(func(tx *kernel.Tx) error {
		if t := tx.Todo(c.work.todo); t.Finished() || t.InReview() || t.Role == kernel.RoleUser { // the kernel has the answer
			return nil
		}
		return kernel.Refuse(CodeNotLanded, "loopx refresh-state",
			"%s is not done: in a worktree of `loopx run --parallel`, only the turn's own todo can be completed, and only through the runner, which lands its work.", c.work.todo)
	})
}

// chooseApart is chooseTracked for a run's worktree.
func (c *call) chooseApart(tx *kernel.Tx, rule kernel.GatherRule) {
	if c.apart.Name == "" {
		return
	}
	t := tx.Todo(c.apart.Todo)
	if t == nil || t.Finished() || t.InReview() || t.Claim != nil && !tx.Holds(t) || c.work.todo != "" && c.work.todo != t.ID {
		return
	}
	if t.Landing != nil && len(t.Landing.Offered) > 0 && rule != kernel.GatherProof { // that change may yet turn out to have landed
		return
	}
	tracked := c.addTracked(tx, &tracked{todo: t, by: tx.Actor().ID})
	if rule == kernel.GatherProof {
		c.tracking.proving = tracked
	}
}

// BeginApart makes the work on a todo begin at a commit, with the working tree as it is
// now, or with a clean one.
func (g *Goal) BeginApart(ctx context.Context, todo, commit string, clean bool) (err error) {
	now := &worktree.Snapshot{Head: commit, Taken: time.Now().UTC()}
	if !clean {
		if now, err = g.project.Snapshot(ctx); err != nil {
			return err
		}
	}
	return g.setBaseline(todo, now)
}
