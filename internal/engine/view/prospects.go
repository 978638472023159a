package view

import (
	"context"
	"slices"

	"loopx/internal/engine"
	"loopx/kernel"
)

// agentsAsked is for how many of a goal's agents, the latest first, the decision is worked out.
const agentsAsked = 16

// Prospects is what a goal tells each who may work on it. The owner's own decision is not
// enough to say whether it goes on: they may review anything, and no brake stops them.
type Prospects struct {
	// Own is the actor's decision, and Agents has that of each agent, or Own if there is none yet.
	Own    kernel.Decision
	Agents []kernel.Decision
	Quota  Quota
}

// ReadProspects returns the decisions. Like [Decide], it fetches an old view.
func ReadProspects(ctx context.Context, g *engine.Goal) (p Prospects, err error) {
	var agents []*kernel.Agent
	workers := map[string]string{}
	p.Own, err = g.Decide(ctx, func(tx *kernel.Tx) error {
		agents = slices.DeleteFunc(tx.Agents(), func(a *kernel.Agent) bool { return a.ID == kernel.Owner })
		for _, turn := range tx.Ledger().Open {
			workers[turn.By] = turn.Worker
		}
		return nil
	})
	p.Quota = quotaOf(p.Own.Budget)
	if err != nil || len(agents) == 0 {
		p.Agents = []kernel.Decision{p.Own}
		return p, err
	}
	slices.SortStableFunc(agents, func(a, b *kernel.Agent) int { return b.RegisteredAt.Compare(a.RegisteredAt) })
	p.Agents = make([]kernel.Decision, min(len(agents), agentsAsked))
	err = g.Stored().Skim(func(state kernel.State) (err error) {
		in := g.Input()
		for i := 0; i < len(p.Agents) && err == nil; i++ {
			in.Actor = kernel.Actor{ID: agents[i].ID, Worker: workers[agents[i].ID]}
			p.Agents[i], err = in.Decide(state)
		}
		return err
	})
	return p, err
}

// Best returns the decision of the agent that can do most. A review counts for less than
// other work, since the agent that could give it may be long gone.
func (p Prospects) Best() kernel.Decision {
	rank := func(d kernel.Decision) int {
		reviews := d.Todo != nil && d.Todo.InReview()
		return slices.Index([]bool{d.ShouldRun() && !reviews, reviews, d.Action == kernel.Wait, d.Action == kernel.Quiet, true}, true)
	}
	return slices.MinFunc(p.Agents, func(a, b kernel.Decision) int { return rank(a) - rank(b) })
}

// Asking returns the decisions that wait for the owner.
func (p Prospects) Asking() []kernel.Decision {
	return slices.DeleteFunc(append([]kernel.Decision{p.Own}, p.Agents...), func(d kernel.Decision) bool { return d.Action != kernel.Ask })
}
