package runner

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"loopx/internal/engine"
	"loopx/internal/engine/landing"
	"loopx/internal/engine/runs"
	"loopx/internal/engine/view"
	"loopx/kernel"
	"loopx/kernel/schedule"
)

const (
	// firstRetry is how long a goal on which the run has failed is first left alone.
	firstRetry = time.Minute
	// Of many goals at rest, one is visited again every revisitEach, and not each every [engine.RevisitEvery].
	revisitEach = 20 * time.Second
)

// goal is what a run knows of one goal.
type goal struct {
	id      string
	private bool
	// priority is that of its first open todo when the run found it. It decides between goals that have had no go.
	priority kernel.Priority
	// head is as last seen, and gone says that the goal no longer exists.
	head string
	gone bool
	// posts has one for each worker, in their order.
	posts []*post
	// visitors is how many peers are there now, and round is when it last had its go.
	visitors, round int

	// failure keeps a run on all goals from this one until retryAt. It ends when the
	// post at which it came has a good visit. failures counts them in a row.
	failure  error
	failedAt *post
	failures int
	retryAt  time.Time

	// preparing guards prepared and branch.
	preparing sync.Mutex
	prepared  bool
	branch    *landing.Branch

	// The run's lock guards these counts.
	turns, done int
}

func (g *goal) namedFailure() error {
	no := *engine.Explain(g.failure)
	no.Message = "Goal " + g.id + ": " + no.Message
	return &no
}

// wait is why a worker has nothing to do, and until when, if time will change that.
type wait struct {
	reason string
	until  time.Time
	// held says that there is work, which an agent's or a worker's trouble keeps it from.
	held bool
	// stop names a hold that ends a run which does not wait, and err makes that a failure.
	stop string
	err  error
}

// rest is what a worker brings back from a goal. It lasts until the goal's head is another, or
// until its time. The zero value is no rest at all.
type rest struct {
	wait
	head string
	// revisit is when to come again, though nothing has changed.
	revisit time.Time
	// lasts says that the run is to go on for this goal's sake.
	lasts bool
	// onOthers says that a change to any other goal may end it.
	onOthers bool
}

// visit is the end of a worker's time at a goal.
type visit struct {
	post *post
	rest rest
	err  error
}

// dispatch sends free workers to goals that are due, until nothing is left to wait for.
func (r *run) dispatch(ctx context.Context, cancel context.CancelCauseFunc) error {
	visits := make(chan visit)
	for out := 0; ; {
		r.heedStop(cancel) // no turn begins once that was asked
		stopping := ctx.Err() != nil || r.isStopping() || r.hasLostItsWorkers()
		var next time.Time
		if !stopping {
			var sent int
			sent, next = r.send(ctx, visits)
			out += sent
		}
		if out == 0 && (stopping || !r.lasts()) {
			if stopping || r.scan() != nil || !r.anyDue() {
				return cmp.Or(ctx.Err(), r.workerFailure())
			}
			continue
		}
		if out == 0 {
			r.tellWait()
		}
		if v, back := r.await(ctx, cancel, visits, next); back {
			out--
			r.settle(ctx, v)
		}
	}
}

// send starts a visit for each free worker that has a goal to go to. It returns how many,
// and the first time at which a goal comes due for one of the others.
func (r *run) send(ctx context.Context, visits chan<- visit) (sent int, next time.Time) {
	now := r.now()
	for i, w := range r.workers {
		if w.at != nil || w.failure != nil {
			continue
		}
		var best *post
		for _, g := range r.goals {
			switch p := g.posts[i]; {
			case g.gone:
			case p.dueAt().After(now):
				next = schedule.Earliest(next, p.dueAt())
			case best == nil || cmp.Or(cmp.Compare(g.visitors, best.goal.visitors), cmp.Compare(g.round, best.goal.round), cmp.Compare(g.priority, best.goal.priority)) < 0:
				best = p
			}
		}
		if best == nil {
			continue
		}
		w.at, best.woken = best, false
		if w.takesTurns {
			best.goal.visitors++
		}
		sent++
		go func() {
			rest, err := best.visit(ctx)
			visits <- visit{best, rest, err}
		}()
	}
	return sent, next
}

// dueAt returns when the worker is next to visit the goal, which is zero for at once.
func (p *post) dueAt() time.Time {
	if p.woken || p.rest.head == "" || p.rest.head != p.goal.head || p.rest.revisit.Before(p.goal.retryAt) {
		return p.goal.retryAt
	}
	return p.rest.revisit
}

// await sleeps until a worker is back, something has changed, or next has come.
func (r *run) await(ctx context.Context, cancel context.CancelCauseFunc, visits <-chan visit, next time.Time) (v visit, back bool) {
	for ctx.Err() == nil {
		nap := r.watch.UntilLook()
		if !next.IsZero() {
			nap = min(nap, next.Sub(r.now()))
		}
		if nap > 0 {
			select {
			case v = <-visits:
				return v, true
			case <-ctx.Done():
				return v, false
			case <-time.After(nap):
			}
		}
		if r.watch.UntilLook() <= 0 {
			changed := r.look()
			if r.heedStop(cancel) || changed {
				return v, false
			}
		}
		if !next.IsZero() && !next.After(r.now()) {
			return v, false
		}
	}
	if !slices.ContainsFunc(r.workers, func(w *worker) bool { return w.at != nil }) {
		return v, false
	}
	return <-visits, true
}

// heedStop does what "loopx stop" has asked, and reports whether that is news.
func (r *run) heedStop(cancel context.CancelCauseFunc) bool {
	switch asked := r.record.StopAsked(); {
	case asked == runs.StopNow:
		cancel(errStopAsked)
	case asked == runs.StopAfterTurn && !r.isStopping():
		r.stopBy(ByStop, "It was asked to stop after its turn.")
	default:
		return false
	}
	return true
}

// heedStopMeanwhile stands in for the dispatcher in that, until done is called. A set-up may take minutes.
func (r *run) heedStopMeanwhile(cancel context.CancelCauseFunc) (done func()) {
	over := make(chan struct{})
	go func() {
		for {
			select {
			case <-over:
				return
			case <-time.After(engine.LookEvery):
				r.heedStop(cancel)
			}
		}
	}()
	return func() { over <- struct{}{} }
}

// settle takes in a visit.
func (r *run) settle(ctx context.Context, v visit) {
	p, g, w := v.post, v.post.goal, v.post.worker
	w.at, p.rest = nil, v.rest
	if w.takesTurns {
		g.visitors--
	}
	if v.rest.head == "" { // it has had its go
		r.rounds++
		g.round, r.lastWait = r.rounds, wait{}
	} else {
		p.rest.revisit = schedule.Earliest(v.rest.revisit, r.now().Add(max(engine.RevisitEvery, revisitEach*time.Duration(len(r.goals)))))
	}
	if p.opened != nil {
		r.noteHead(g, p.opened)
	}
	switch {
	case ctx.Err() != nil:
	case v.err != nil && r.GoalID != "":
		w.failure = v.err
		if r.Parallel > 0 { // the others may go on for hours
			r.tell(Event{Kind: Problem, Goal: g.id, Agent: w.name, Text: "stops: " + view.RefusedBy(v.err).Error})
		}
	case v.err != nil:
		r.setAside(g, v.err)
		g.failedAt = p
	case g.failure != nil && g.failedAt == p:
		g.failure, g.failures, g.retryAt = nil, 0, time.Time{}
		r.noteProblem(g, nil)
	}
}

// setAside leaves a goal alone for a while, and longer each time, so that the others go on.
func (r *run) setAside(g *goal, err error) {
	if g.failure == nil || g.failure.Error() != err.Error() {
		r.tell(Event{Kind: Problem, Goal: g.id, Text: "is set aside for now: " + view.RefusedBy(err).Error})
		r.noteProblem(g, err)
	}
	if !g.retryAt.After(r.now()) { // peers that fail together count once
		g.retryAt = r.now().Add(min(firstRetry<<min(g.failures, 8), longestPause))
		g.failures++
	}
	g.failure = err
}

// posts yields those of the goals that exist and the workers that go on.
func (r *run) posts(yield func(*post) bool) {
	for _, g := range r.goals {
		for _, p := range g.posts {
			if !g.gone && p.worker.failure == nil && !yield(p) {
				return
			}
		}
	}
}

func (r *run) anyDue() bool {
	now := r.now()
	for p := range r.posts {
		if !p.dueAt().After(now) {
			return true
		}
	}
	return false
}

// lasts reports whether the run goes on, although no worker has anything to do.
func (r *run) lasts() bool {
	for p := range r.posts {
		if p.rest.lasts {
			return true
		}
	}
	return r.Wait && r.GoalID == ""
}

// hasLostItsWorkers reports whether all that it needs have failed.
func (r *run) hasLostItsWorkers() bool {
	return !slices.ContainsFunc(r.workers, func(w *worker) bool { return w.failure == nil && w.isNeeded() })
}

func (r *run) workerFailure() (err error) {
	for _, w := range r.workers {
		err = cmp.Or(err, w.failure)
	}
	return err
}

// wait returns what the whole run waits for: the hold that ends first, or else what its goal does.
func (r *run) wait() wait {
	var held, idle wait
	for p := range r.posts {
		switch now := p.rest.wait; {
		case p.goal.failure != nil:
			idle.until = schedule.Earliest(idle.until, p.goal.retryAt)
		case !p.isNeeded():
		case !now.held:
			idle.reason, idle.until = cmp.Or(now.reason, idle.reason), schedule.Earliest(idle.until, now.until)
		case !held.held || now.until.Before(held.until):
			held = now
		}
	}
	switch {
	case held.held:
		return held
	case r.GoalID == "" && len(r.agents) == 0:
		idle.reason = "No goal has a chore that is due. " + noAgent
	case r.GoalID == "":
		idle.reason = "No goal has work that is ready."
	}
	return idle
}

// tellWait says what the run waits for, unless that is what it said last.
func (r *run) tellWait() {
	if now := r.wait(); now.reason != r.lastWait.reason {
		r.lastWait = now
		r.tell(Event{Kind: Sleeps, Text: now.reason, Until: now.until})
	} else if !now.until.Equal(r.lastWait.until) {
		r.lastWait = now
		r.record.Update(func(run *runs.Run) { run.Until = now.until.UTC() })
	}
}

// noAgent ends the reason of a run that has work, and no one to do it.
const noAgent = "This run has no agent to start: name one with --agent, or after --."
