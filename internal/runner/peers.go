package runner

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"loopx/internal/engine"
	"loopx/internal/engine/landing"
	"loopx/internal/engine/view"
	"loopx/internal/proc"
	"loopx/kernel"
)

// newPeers opens the goal's branch, and makes a worker with a child and a worktree for each peer.
func (r *run) newPeers(ctx context.Context, first *worker, argv []string) (peers []*worker, err error) {
	for n := 1; n <= r.Parallel; n++ {
		w := &worker{run: r, id: r.Project.AgentID + "-" + strconv.Itoa(n)}
		if err := kernel.CheckActor(w.id); err != nil {
			return peers, err
		}
		if w.child, err = r.newChild(ctx, w.id, argv); err != nil {
			return peers, err
		}
		peers = append(peers, w)
	}
	branch, err := landing.Open(ctx, first.goal, landing.Options{
		Push: r.Push, Setup: r.Setup, Timeout: r.Timeout,
		Warn: func(text string) { r.tell(Event{Kind: Problem, Agent: first.id, Text: text}) },
	})
	if err != nil {
		return peers, err
	}
	r.summary.Branch = branch.Name
	if err := r.recoverWorktrees(ctx, branch, peers); err != nil {
		return peers, err
	}
	agents, err := view.ListAgents(first.goal)
	if err != nil {
		return peers, err
	}
	// A peer can do what its runner can, and is known, so that others wait for its review.
	var capabilities []string
	if i := slices.IndexFunc(agents, func(a view.Agent) bool { return a.AgentID == first.id }); i >= 0 {
		capabilities = agents[i].Capabilities
	}
	for _, w := range peers {
		w.workspace, err = branch.NewWorkspace(ctx, w.id, func(dir string, env []string) (*engine.Goal, error) {
			options := r.Project
			options.AgentID, options.Dir, options.Env = w.id, dir, env
			err := w.open(options)
			return w.goal, err
		})
		if err != nil {
			return peers, err
		}
		if _, err := w.goal.Apply(ctx, kernel.Register{ID: w.id, Capabilities: capabilities}); err != nil {
			return peers, err
		}
	}
	return peers, r.freeAbsentPeersTodos(ctx, first, agents)
}

// freeAbsentPeersTodos opens to all the todos that were sent back to a peer which an earlier run had, and this one has not.
func (r *run) freeAbsentPeersTodos(ctx context.Context, first *worker, agents []view.Agent) error {
	isAbsent := func(agent string) bool {
		number, ours := strings.CutPrefix(agent, first.id+"-")
		n, _ := strconv.Atoi(number) // any other name gives 0
		return ours && n > r.Parallel
	}
	if !slices.ContainsFunc(agents, func(a view.Agent) bool { return isAbsent(a.AgentID) }) {
		return nil
	}
	todos, err := engine.Read(first.goal, func(tx *kernel.Tx) (ids []string, _ error) {
		tx.Todos(kernel.Open, func(t *kernel.Todo) bool {
			if isAbsent(t.For) {
				ids = append(ids, t.ID)
			}
			return true
		})
		return ids, nil
	})
	for _, id := range todos {
		if _, err := first.goal.Apply(ctx, kernel.Reopen{Todo: id}); err != nil {
			return err
		}
	}
	return err
}

// recoverWorktrees saves the work in the worktrees that killed runs have left, whoever their agents were.
func (r *run) recoverWorktrees(ctx context.Context, branch *landing.Branch, peers []*worker) error {
	for _, agent := range branch.Agents() {
		release := func() {}
		if !slices.ContainsFunc(peers, func(w *worker) bool { return w.id == agent }) {
			lock, err := proc.TakeLock(ctx, r.agentLockPath(agent), 0)
			if errors.Is(err, proc.ErrLockHeld) {
				continue
			}
			if err != nil {
				return err
			}
			release = lock.Release
		}
		err := branch.Recover(ctx, agent)
		if release(); err != nil {
			return err
		}
	}
	return cmp.Or(ctx.Err(), branch.SendUnsent(ctx))
}
