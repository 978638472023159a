package engine

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"loopx/internal/engine/change"
	"loopx/internal/git/checkpoint"
	"loopx/internal/git/gitdb"
	"loopx/internal/git/worktree"
	"loopx/kernel"
)

// A stretch is the part of a turn since its claim or its last write-back. Each worktree
// keeps, for each goal, a file for every stretch that is open in it, one for every todo
// that was handed in for review from it, and one for the last checkpoint taken in it.
const (
	stretchSuffix = ".turn"
	reviewSuffix  = ".review"
	lastSeenFile  = ".seen"
)

// keptCheckpoints is how long the checkpoints of a closed goal stay after the last was taken.
const keptCheckpoints = 30 * 24 * time.Hour

// mark is a checkpoint, and when it was taken.
type mark struct {
	Point checkpoint.Point `json:"point"`
	Taken time.Time        `json:"taken"`
}

type stretch struct {
	mark
	By string `json:"by"`
	// Earlier is the worktree's last checkpoint before the claim, if that differs. What lies
	// between is no one's work, but an agent may have done it before it claimed.
	Earlier *mark `json:"earlier,omitempty"`
}

func (g *Goal) worktreeFile(name string) string {
	return g.project.repo.Path("baselines", g.project.worktreeID(), g.ID(), name)
}

func writeLocal[T any](g *Goal, name string, value T) error {
	return g.project.repo.WriteJSON(g.worktreeFile(name), value, false)
}

func (g *Goal) removeLocal(name string) { _ = os.Remove(g.worktreeFile(name)) } // a file that stays is found stale

func (g *Goal) lastSeen() *mark { return gitdb.ReadJSON[*mark](g.worktreeFile(lastSeenFile)) }

// setLastSeen notes the worktree's latest checkpoint. If that fails, the one before serves.
func (g *Goal) setLastSeen(now mark) {
	if old := g.lastSeen(); old == nil || old.Point != now.Point {
		_ = writeLocal(g, lastSeenFile, now)
	}
}

// openHere returns this worktree's open stretches by todo, and the todos handed in for review from it.
func (g *Goal) openHere() (stretches map[string]*stretch, reviews []string) {
	stretches = map[string]*stretch{}
	files, _ := os.ReadDir(g.worktreeFile("")) // absent before the first claim
	for _, file := range files {
		if todo, found := strings.CutSuffix(file.Name(), reviewSuffix); found {
			reviews = append(reviews, todo)
		} else if todo, found := strings.CutSuffix(file.Name(), stretchSuffix); found {
			if s := gitdb.ReadJSON[*stretch](g.worktreeFile(file.Name())); s != nil {
				stretches[todo] = s
			}
		}
	}
	return stretches, reviews
}

// unclaimedStart returns where the work on a todo began, for a worker that has no open stretch
// here: at this worktree's last checkpoint, else at the commit on which another worktree
// claimed the todo or was last seen, else at the commit that is checked out.
func (g *Goal) unclaimedStart(t *kernel.Todo, now mark) mark {
	start := g.lastSeen()
	trees, _ := os.ReadDir(g.project.repo.Path("baselines")) // absent before the first claim
	for _, name := range []string{t.ID + stretchSuffix, lastSeenFile} {
		for _, tree := range trees {
			if other := gitdb.ReadJSON[*mark](g.project.repo.Path("baselines", tree.Name(), g.ID(), name)); start == nil && other != nil {
				start = &mark{checkpoint.Point{Commit: other.Point.Commit}, other.Taken}
			}
		}
	}
	if old := g.Baseline(t.ID); start == nil && old != nil { // an earlier loopx made the claim
		start = &mark{checkpoint.Point{Commit: old.Head}, old.Taken}
	}
	if start == nil {
		return mark{checkpoint.Point{Commit: now.Point.Commit}, now.Taken}
	}
	if start.Taken.Before(t.CreatedAt) {
		start.Taken = t.CreatedAt
	}
	return *start
}

// openStores is how many goals' checkpoints a project keeps open. Each holds the repository's packs anew.
const openStores = 8

// Checkpoints returns the store of the goal's checkpoints. It is closed with the project, or to make
// room for another goal's; a closed store opens again when it is read.
func (g *Goal) Checkpoints() *checkpoint.Store {
	p := g.project
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.checkpoints[g.ID()] == nil {
		for id, store := range p.checkpoints {
			if len(p.checkpoints) >= openStores {
				_ = store.Close() // it was only read
				delete(p.checkpoints, id)
			}
		}
		p.checkpoints[g.ID()] = checkpoint.Open(p.repo, g.ID())
	}
	return p.checkpoints[g.ID()]
}

func (g *Goal) takeMark(ctx context.Context, now *worktree.Snapshot) (mark, error) {
	point, err := g.Checkpoints().Take(ctx, *now)
	return mark{point, now.Taken}, err
}

// TakeCheckpoint keeps the working tree as it is now, and returns it with its branch.
func (g *Goal) TakeCheckpoint(ctx context.Context) (point checkpoint.Point, branch string, err error) {
	now, err := g.project.Snapshot(ctx)
	if err != nil {
		return point, "", err
	}
	if now == nil {
		return point, "", kernel.Refuse(kernel.CodeNotReady, "git worktree add <path>", "This repository is bare, and that needs a working tree.")
	}
	taken, err := g.takeMark(ctx, now)
	return taken.Point, now.Branch, err
}

// noteTree takes a checkpoint from which work that no one claims will be counted. Without
// it that work is counted from an earlier one, so a failure is passed over.
func (g *Goal) noteTree(ctx context.Context) {
	if point, _, err := g.TakeCheckpoint(ctx); err == nil {
		g.setLastSeen(mark{point, time.Now().UTC()})
	}
}

// HasChanged reports whether a file has changed since this worktree's last checkpoint.
func (g *Goal) HasChanged(ctx context.Context) bool {
	seen := g.lastSeen()
	now, _, err := g.TakeCheckpoint(ctx)
	if seen == nil || err != nil {
		return false
	}
	edits, _ := g.Checkpoints().Between(ctx, seen.Point, now, seen.Taken) // what cannot be compared is no one's work
	return len(edits) > 0
}

// RestartWork makes the tree as it is now the start of the actor's work on a todo, after
// a checkout, a merge or a check that was not the actor's doing. It returns that tree.
func (g *Goal) RestartWork(ctx context.Context, todo string) (*worktree.Snapshot, error) {
	now, err := g.project.Snapshot(ctx)
	if err != nil || now == nil {
		return nil, err
	}
	if start, err := g.takeMark(ctx, now); err == nil { // the completion tells of a tree that cannot be kept
		g.setLastSeen(start)
		if err := writeLocal(g, todo+stretchSuffix, stretch{mark: start, By: g.project.who.id}); err != nil {
			return nil, err
		}
	}
	return now, g.setBaseline(todo, now)
}

// Edits returns a todo's edits, with those of a turn that is open in this worktree, and
// whether this clone knows them all.
func (g *Goal) Edits(ctx context.Context, t *kernel.Todo) (edits []checkpoint.Edit, whole bool, err error) {
	edits, whole = change.Load(g.Checkpoints(), t.Change)
	open := gitdb.ReadJSON[*stretch](g.worktreeFile(t.ID + stretchSuffix))
	if open == nil && !g.HoldsApart(t.ID) || t.Status == kernel.Done || t.InReview() {
		return edits, whole, nil
	}
	now, _, err := g.TakeCheckpoint(ctx)
	if errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS) || errors.Is(err, gitdb.ErrReadOnly) { // a sandbox
		return edits, false, nil
	}
	if err != nil {
		return nil, false, err
	}
	var more []checkpoint.Edit
	if apart := g.apart(); apart != nil {
		more, err = g.Checkpoints().Changes(ctx, checkpoint.Point{Commit: apart.Base}, now)
	} else if open != nil {
		more, err = g.Checkpoints().Between(ctx, open.Point, now, open.Taken)
	}
	if len(more) > 0 || open == nil {
		edits, whole = change.Load(g.Checkpoints(), t.SettledChange())
	}
	if errors.Is(err, checkpoint.ErrMissing) {
		return edits, false, nil
	}
	return change.Add(edits, more), whole, err
}

// Reverted tells the open stretches here that a todo's edits were taken out of the working
// tree, so that this counts as no one's work.
func (g *Goal) Reverted(ctx context.Context, todo string, edits []checkpoint.Edit) error {
	stretches, _ := g.openHere()
	for id, s := range stretches {
		var err error
		if id == todo {
			_, err = g.RestartWork(ctx, id)
		} else if s.Point, _, err = g.Checkpoints().Undo(ctx, s.Point, edits); err == nil {
			s.Earlier = nil
			err = writeLocal(g, id+stretchSuffix, s)
		}
		if err != nil {
			return err
		}
	}
	g.noteTree(ctx)
	return nil
}

// PruneCheckpoints deletes the checkpoints of goals that are gone or closed, once they are a month old.
func (p *Project) PruneCheckpoints() error {
	stores, err := checkpoint.List(p.repo)
	for _, store := range stores {
		if p.Now().Sub(store.LastUse) < keptCheckpoints {
			continue
		}
		g, failure := p.exactGoal(store.Name)
		open := g != nil
		if open {
			failure = g.Look(func(tx *kernel.Tx) error {
				open = tx.Goal().State.Ongoing()
				return nil
			})
		}
		if failure != nil || open {
			continue
		}
		err = errors.Join(err, checkpoint.Open(p.repo, store.Name).Remove())
		trees, _ := filepath.Glob(p.repo.Path("baselines", "*", store.Name)) // a goal's id holds no pattern
		for _, dir := range trees {
			err = errors.Join(err, os.RemoveAll(dir))
		}
	}
	return err
}
