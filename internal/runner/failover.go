package runner

import (
	"cmp"
	"context"
	"slices"
	"time"

	"loopx/internal/engine"
	"loopx/internal/engine/view"
	"loopx/kernel"
	"loopx/kernel/schedule"
)

// canWork reports whether a seat's agent is neither held nor stopped.
func (p *post) canWork(s *seat, now time.Time) bool {
	stopped, err := engine.Read(s.goal, func(tx *kernel.Tx) (bool, error) { return tx.Stopped(s.id), nil })
	return err == nil && !stopped && !p.agentHold(s, now).held
}

// successor returns the actor who takes over from a seat whose agent cannot go on, or "".
func (p *post) successor(s *seat, now time.Time) string {
	if p.isStopping() {
		return ""
	}
	for _, next := range p.seats {
		if next != s && p.canWork(next, now) {
			return next.id
		}
	}
	return ""
}

// takeBack opens to all a todo that one of the run's agents handed to another, which is now held too.
func (p *post) takeBack(ctx context.Context, held *seat, t *kernel.Todo, now time.Time) {
	if t == nil || t.For != held.id || t.Handover == nil || !p.agentHold(held, now).held {
		return
	}
	if slices.ContainsFunc(p.seats, func(s *seat) bool { return s != held && s.id == t.Handover.From }) {
		_, _ = held.goal.Apply(ctx, kernel.Reopen{Todo: t.ID}) // at worst it waits for that agent
	}
}

// passOnHeld hands to the next agent a todo that a seat has kept for a job, if that wait is over
// and its own agent cannot go on. No one else could claim it until the lease ends.
// It returns when the next such wait is over, which a stopped agent's decision does not say.
func (p *post) passOnHeld(ctx context.Context, s *seat, now time.Time) (due time.Time) {
	if len(p.seats) == 1 {
		return due
	}
	todo, _ := engine.Read(s.goal, func(tx *kernel.Tx) (string, error) { // its decision reports a goal that cannot be read
		for _, t := range tx.HeldByName() {
			switch {
			case !tx.Holds(t), tx.GoalState() != kernel.GoalActive:
			case t.Claim.WaitingUntil.After(tx.Now()):
				due = schedule.Earliest(due, t.Claim.WaitingUntil)
			case tx.Turn() == nil && tx.WhyNotReady(t) == nil:
				return t.ID, nil
			}
		}
		return "", nil
	})
	if todo == "" || p.canWork(s, now) || p.jobHold(s).held {
		return due
	}
	next := p.successor(s, now)
	if next == "" {
		return due
	}
	notes, err := p.handOn(ctx, s, todo, next)
	if err != nil { // at worst it waits for the lease to end
		notes = append(notes, todo+" was not handed on: "+view.RefusedBy(err).Error)
	}
	for _, note := range notes {
		p.tell(Event{Kind: Problem, Goal: p.goal.id, Agent: s.id, Todo: todo, Text: note})
	}
	return due
}

// handOn gives up a seat's todo between turns, and returns what is to be told.
func (p *post) handOn(ctx context.Context, s *seat, todo, next string) (notes []string, err error) {
	if err := p.furnish(ctx, s); err != nil {
		return nil, err
	}
	// The hold's own reason may tell of another goal, which may be private.
	const why = "its wait for a job is over, and its agent cannot work now"
	g, said := s.atWork(), todo+" is handed to "+next
	hand := func() error {
		_, err := g.Apply(ctx, kernel.Handoff{Todo: todo, To: next, Report: kernel.Report{Note: why}})
		if err != nil { // an agent who may not have it, for want of a capability, leaves it open to all
			said = todo + " is free again"
			_, err = g.Apply(ctx, kernel.Release{Todo: todo})
		}
		_, unended := g.Apply(ctx, kernel.EndTurn{Excuse: why})
		return cmp.Or(err, unended)
	}
	if s.workspace != nil && g.HoldsApart(todo) { // with what the job has made there since
		notes, err = s.workspace.Leave(ctx, false, false, hand)
	} else {
		err = hand()
	}
	if err == nil {
		notes = append(notes, said)
	}
	return notes, err
}
