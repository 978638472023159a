package runner

import (
	"cmp"
	"context"
	"errors"
	"time"

	"loopx/internal/engine"
	"loopx/internal/engine/notify"
	"loopx/internal/engine/view"
	"loopx/kernel"
	"loopx/kernel/schedule"
)

// Chore is work that a run does itself, as its own actor and outside any turn. It is
// called before each decision while the goal is active: when that changes, and now and then besides.
// It does what is due, says through did what that changed, and gives when it is next
// due: zero for no time of its own, or a time that has come to be called again
// before any agent starts. Its error is shown once, and does not end a run that waits
// or has a child.
type Chore func(ctx context.Context, g *engine.Goal, now time.Time, did func(summary string)) (next time.Time, err error)

// doChores does what is due, and returns the first time at which a chore is due again.
func (p *post) doChores(ctx context.Context) (first time.Time) {
	if len(p.chores) == 0 {
		return first
	}
	defer notify.Send(ctx, p.opened)
	active := false
	_ = p.opened.Look(func(tx *kernel.Tx) error { // the decision reports a goal that cannot be read
		active = tx.GoalState() == kernel.GoalActive
		return nil
	})
	if !active {
		p.problems = nil
		return first
	}
	problems := map[int]error{}
	for i, chore := range p.chores {
		next, err := chore(ctx, p.opened, p.now(), func(summary string) { p.tell(Event{Kind: Did, Goal: p.goal.id, Agent: p.name, Text: summary}) })
		if err != nil && ctx.Err() == nil {
			problems[i] = err
			if p.problems[i] == nil || p.problems[i].Error() != err.Error() {
				p.tell(Event{Kind: Problem, Goal: p.goal.id, Agent: p.name, Text: view.RefusedBy(err).Error})
			}
			if !next.After(p.now()) {
				continue
			}
		}
		first = schedule.Earliest(first, next)
	}
	p.problems = problems
	return first
}

// choreFailure is the failure of a run that had only its chores to do.
func (r *run) choreFailure() (err error) {
	if len(r.agents) > 0 {
		return nil
	}
	for p := range r.posts {
		for i := range p.chores {
			err = cmp.Or(err, p.problems[i])
		}
	}
	return err
}

// Monitors is the chore that runs the monitors' checks when they are due.
func Monitors(ctx context.Context, g *engine.Goal, now time.Time, did func(string)) (next time.Time, err error) {
	monitors, err := view.ListMonitors(g)
	checked := false
	for _, m := range monitors {
		if m.Check != "" && !m.DueAt.IsZero() && !m.DueAt.After(now) {
			checked = true
			result, failure := g.CheckMonitor(ctx, m.TodoID)
			err = errors.Join(err, failure)
			if result.Changed {
				did(result.Summary)
			}
		}
	}
	if checked {
		monitors, _ = view.ListMonitors(g) // the decision reports a goal that cannot be read
	}
	for _, m := range monitors {
		if m.Check != "" && m.DueAt.After(now) {
			next = schedule.Earliest(next, m.DueAt)
		}
	}
	return next, err
}

// The bounds on the time between two checks of a gate.
const firstGateCheck, slowestGateCheck = 2 * time.Second, time.Minute

// GateChecks returns the chore that runs the checks of pending gates: at once, and
// then more slowly the longer that they fail.
func GateChecks() Chore {
	type check struct {
		at    time.Time
		every time.Duration
		err   error
	}
	var known map[string]check
	return func(ctx context.Context, g *engine.Goal, now time.Time, did func(string)) (next time.Time, err error) {
		gates, err := view.ListGates(g, true, 0)
		pending := map[string]check{}
		for _, gate := range gates.Gates {
			if gate.ClearsWhen == "" {
				continue
			}
			c := known[gate.GateID]
			if !c.at.After(now) {
				began := time.Now()
				var result engine.Result
				result, c.err = g.Apply(ctx, kernel.CheckGate{Gate: gate.GateID})
				if result.Changed {
					did(result.Summary)
					continue
				}
				c.every = min(max(2*c.every, firstGateCheck), slowestGateCheck)
				now = now.Add(time.Since(began))
				c.at = now.Add(c.every)
			}
			pending[gate.GateID] = c
			next = schedule.Earliest(next, c.at)
			err = errors.Join(err, c.err)
		}
		known = pending
		return next, err
	}
}
