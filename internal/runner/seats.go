package runner

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"loopx/internal/engine"
	"loopx/internal/engine/landing"
	"loopx/internal/engine/view"
	"loopx/internal/engine/wiring"
	"loopx/internal/proc"
	"loopx/kernel"
)

const (
	// In a run on all goals, a peer keeps its worktree for a goal until it has had no turn there for
	// linger, since a new one must be set up. It keeps them for at most maxFurnished goals.
	linger       = time.Minute
	maxFurnished = 8
)

// seat is one agent's place at a post. It has a lock, a guard and a worktree only while it is furnished.
type seat struct {
	*agent
	// id is the actor, and goal is opened under that name in the user's working tree.
	id   string
	goal *engine.Goal

	child *child
	// apart is the goal as opened in the workspace.
	workspace *landing.Workspace
	apart     *engine.Goal
}

func (s *seat) atWork() *engine.Goal { return cmp.Or(s.apart, s.goal) }

// isOwed reports whether a todo is one that the seat has in hand, or was handed.
func (s *seat) isOwed(t *kernel.Todo) bool {
	return t != nil && (t.For == s.id || t.Claim != nil && t.Claim.By == s.id)
}

// jobHold holds a peer for as long as its worktree is that of a job.
func (p *post) jobHold(s *seat) wait {
	if !p.inWorktrees {
		return wait{}
	}
	todo, until := landing.Job(s.goal, s.id)
	return wait{held: todo != "", until: until, stop: ByDecision, reason: s.id + " keeps its worktree for the job that " + todo + " waits for."}
}

// furnishAll makes a goal ready for every worker, with the worktrees of the first agent.
func (r *run) furnishAll(ctx context.Context, g *goal) error {
	var locked []string
	for _, p := range g.posts {
		if err := p.enter(ctx); err != nil {
			return err
		}
		for _, s := range p.seats {
			if err := p.lock(ctx, s); err != nil {
				return err
			}
			locked = append(locked, s.id)
		}
	}
	for _, p := range g.posts {
		if p.takesTurns {
			if err := p.prepare(ctx, locked); err != nil {
				return err
			}
			if p.jobHold(p.seats[0]).held {
				continue
			}
			if err := p.furnish(ctx, p.seats[0]); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *post) lock(ctx context.Context, s *seat) (err error) {
	if s.child != nil {
		return nil
	}
	if s.child, err = p.newChild(ctx, p.goal.id, s.id, s.agent); err == nil && !slices.Contains(p.furnished, p) {
		p.furnished = append(p.furnished, p)
	}
	return err
}

// furnish gives a seat what it needs for a turn, unless it has that.
func (p *post) furnish(ctx context.Context, s *seat) error {
	if err := p.prepare(ctx, nil); err != nil {
		return err
	}
	if err := p.lock(ctx, s); err != nil || !p.inWorktrees || s.workspace != nil {
		return err
	}
	p.furnishing.Lock()
	defer p.furnishing.Unlock()
	branch := p.goal.branch
	if slices.Contains(branch.Agents(), s.id) { // a run that was killed has left it since the goal was prepared
		if err := branch.Recover(ctx, s.id); err != nil {
			return err
		}
	}
	var err error
	s.workspace, err = branch.NewWorkspace(ctx, s.id, func(dir string, env []string) (*engine.Goal, error) {
		options := p.Project
		options.AgentID, options.Dir, options.Env = s.id, dir, env
		project, err := wiring.Open(options)
		if err != nil {
			return nil, err
		}
		g, err := project.Goal(engine.Selector{ID: p.goal.id})
		if err != nil {
			return nil, errors.Join(err, project.Close())
		}
		s.apart = g.AsRunner()
		return s.apart, nil
	})
	return err
}

// vacateUnlessHolding vacates a post, unless a todo there waits for a job, which may need the worktree.
func (p *post) vacateUnlessHolding(ctx context.Context) {
	for _, s := range p.seats {
		holds, _ := engine.Read(s.goal, func(tx *kernel.Tx) (bool, error) { return len(tx.HeldByName()) > 0, nil }) // a goal that cannot be read holds nothing
		if holds {
			return
		}
	}
	p.vacate(ctx)
}

// vacate removes the post's worktrees, and lets go of its locks.
func (p *post) vacate(ctx context.Context) {
	for _, s := range p.seats {
		if s.workspace != nil {
			p.furnishing.Lock()
			err := s.workspace.Close(ctx)
			p.furnishing.Unlock()
			if err != nil { // a worktree that stays is taken over with the next
				p.tell(Event{Kind: Problem, Goal: p.goal.id, Agent: s.id, Text: "its worktree was not removed: " + view.RefusedBy(err).Error})
			}
		}
		if s.apart != nil {
			_ = s.apart.Project().Close() // it has written nothing that is not durable
		}
		if s.child != nil {
			s.child.close()
		}
		s.child, s.workspace, s.apart = nil, nil, nil
	}
	p.furnished = slices.DeleteFunc(p.furnished, func(other *post) bool { return other == p })
}

// prepare does once what a goal needs before its first turn. For peers it opens the branch, saves
// what killed runs have left, and makes them known. locked names the actors whose locks the run holds.
func (p *post) prepare(ctx context.Context, locked []string) error {
	g := p.goal
	g.preparing.Lock()
	defer g.preparing.Unlock()
	if g.prepared {
		return nil
	}
	warn := func(text string) { p.tell(Event{Kind: Problem, Goal: g.id, Agent: p.Project.AgentID, Text: text}) }
	if p.Prepare != nil {
		notes, err := p.Prepare(ctx, g.id)
		if err != nil {
			return err
		}
		for _, note := range notes {
			warn(note)
		}
	}
	if !p.inWorktrees && p.opened.LatestOnlyOnBranch(ctx) != nil {
		warn("this working tree lacks finished work that is on " + p.opened.Branch() + ", and so will its agent. Merge that branch, or run with --parallel")
	}
	if p.inWorktrees {
		own, err := p.open(p.Project.AgentID, g.id)
		if err != nil {
			return err
		}
		if g.branch, err = landing.Open(ctx, own, landing.Options{Push: p.Push, Setup: p.Setup, Timeout: p.Timeout, Warn: warn}); err != nil {
			return err
		}
		if err := p.recoverWorktrees(ctx, locked); err != nil {
			return err
		}
		if err := p.registerPeers(ctx, own); err != nil {
			return err
		}
	}
	g.prepared = true
	return nil
}

// registerPeers lets each peer do what its agent can, and makes it known, so that others wait for its review.
func (p *post) registerPeers(ctx context.Context, g *engine.Goal) error {
	known, err := view.ListAgents(g)
	if err != nil {
		return err
	}
	for _, a := range p.agents {
		var capabilities []string
		if i := slices.IndexFunc(known, func(k view.Agent) bool { return k.AgentID == a.ID }); i >= 0 {
			capabilities = known[i].Capabilities
		}
		for _, peer := range p.workers[1:] {
			as, err := p.open(a.ID+peer.suffix, g.ID())
			if err == nil {
				_, err = as.Apply(ctx, kernel.Register{ID: a.ID + peer.suffix, Capabilities: capabilities})
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// freeAbsentPeersTodos opens to all the todos that were sent back to a peer which an earlier run had, and this one has not.
func (r *run) freeAbsentPeersTodos(ctx context.Context, g *engine.Goal) error {
	isAbsent := func(actor string) bool {
		return slices.ContainsFunc(r.agents, func(a *agent) bool {
			number, ours := strings.CutPrefix(actor, a.ID+"-")
			n, _ := strconv.Atoi(number) // any other name gives 0
			return ours && n > r.Parallel
		})
	}
	todos, err := engine.Read(g, func(tx *kernel.Tx) (ids []string, _ error) {
		if tx.GoalState() == kernel.GoalArchived || !slices.ContainsFunc(tx.Agents(), func(a *kernel.Agent) bool { return isAbsent(a.ID) }) {
			return nil, nil
		}
		tx.Todos(kernel.Open, func(t *kernel.Todo) bool {
			if isAbsent(t.For) {
				ids = append(ids, t.ID)
			}
			return true
		})
		return ids, nil
	})
	for _, id := range todos {
		if _, err := g.Apply(ctx, kernel.Reopen{Todo: id}); err != nil {
			return err
		}
	}
	return err
}

// recoverWorktrees saves the work in the worktrees that killed runs have left, whoever their agents were.
func (p *post) recoverWorktrees(ctx context.Context, locked []string) error {
	p.furnishing.Lock()
	defer p.furnishing.Unlock()
	branch := p.goal.branch
	for _, actor := range branch.Agents() {
		release := func() {}
		if !slices.Contains(locked, actor) {
			lock, err := proc.TakeLock(ctx, p.agentLockPath(p.goal.id, actor), 0)
			if errors.Is(err, proc.ErrLockHeld) {
				continue
			}
			if err != nil {
				return err
			}
			release = lock.Release
		}
		err := branch.Recover(ctx, actor)
		if release(); err != nil {
			return err
		}
	}
	return cmp.Or(ctx.Err(), branch.SendUnsent(ctx))
}
