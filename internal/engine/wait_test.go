package engine

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"loopx/internal/testenv"
	"loopx/kernel"
)

// waiter is an agent in [Goal.Wait], whose clock the test can put forward.
type waiter struct {
	actor
	ahead atomic.Int64
}

func newWaiter(r repo) *waiter {
	w := &waiter{}
	w.actor = r.at("g", Options{AgentID: "alice", Clock: func() time.Time { return time.Now().Add(time.Duration(w.ahead.Load())) }})
	return w
}

// after makes a change just after a decision to wait, and returns the decision with which that wait ends.
func (w *waiter) after(change func()) kernel.Decision {
	w.t.Helper()
	ctx, cancel := context.WithTimeout(w.t.Context(), RevisitEvery/2) // so that only the change can end it
	defer cancel()
	var watch Watch
	watch.Look(w.project)
	d, err := w.decideToRest(ctx)
	if check(w.t, err); d.ShouldRun() || EndsWait(d.Decision) {
		w.t.Fatalf("there is nothing to wait for: %+v", d)
	}
	change()
	check(w.t, w.rest(ctx, &watch, d))
	next, err := w.Wait(ctx)
	check(w.t, err)
	return next
}

func TestWhatEndsAWait(t *testing.T) {
	t.Parallel()
	limits := func(owner actor, change func(*kernel.Limits, kernel.Actor) (kernel.Result, error)) {
		_, err := owner.project.ChangeLimits(owner.t.Context(), change)
		check(owner.t, err)
	}
	// Each case holds the agent back, and returns what lets it go.
	cases := map[string]struct {
		hold func(r repo, owner actor, w *waiter) (lift func())
		want kernel.Action
	}{
		"an answer": {want: "deliver", hold: func(_ repo, owner actor, _ *waiter) func() {
			owner.do(kernel.AddGate{ID: "q", Question: "Which?"})
			return func() { owner.do(kernel.AnswerGate{Gate: "q", Answer: "This"}) }
		}},
		"the goal's end": {want: kernel.Quiet, hold: func(_ repo, owner actor, _ *waiter) func() {
			owner.do(kernel.SetGoalState{State: kernel.GoalPaused})
			return func() { owner.do(kernel.SetGoalState{State: kernel.GoalArchived}) }
		}},
		"all goals resumed": {want: "deliver", hold: func(_ repo, owner actor, _ *waiter) func() {
			limits(owner, func(l *kernel.Limits, by kernel.Actor) (kernel.Result, error) { return l.Pause(by, ""), nil })
			return func() { limits(owner, (*kernel.Limits).Resume) }
		}},
		"time": {want: "deliver", hold: func(_ repo, owner actor, w *waiter) func() {
			owner.do(kernel.Defer{Todo: "a", For: kernel.Duration(45 * time.Second)})
			return func() { w.ahead.Store(int64(45 * time.Second)) }
		}},
		"a slot that another goal gives back": {want: "deliver", hold: func(r repo, owner actor, _ *waiter) func() {
			limits(owner, func(l *kernel.Limits, by kernel.Actor) (kernel.Result, error) {
				return l.SetQuota(by, kernel.SetQuota{Slots: new(1)})
			})
			r.start(kernel.StartGoal{ID: "other"})
			bob := r.at("other", Options{AgentID: "bob"})
			bob.do(kernel.Claim{})
			return func() { bob.do(kernel.EndTurn{Excuse: "the provider is away"}) }
		}},
		"an answer on another machine": {want: "deliver", hold: func(r repo, owner actor, w *waiter) func() {
			remote, far := testenv.Repo(r.t, r.env, "--bare"), newRepo(r.t)
			r.git("remote", "add", "origin", remote)
			owner.do(kernel.AddGate{ID: "q", Question: "Which?"})
			owner.do(kernel.Share{Remote: "origin"})
			far.git("remote", "add", "origin", remote)
			far.git("fetch", "--quiet", "origin", "refs/loopx/goals/g:refs/loopx/goals/g")
			w.ahead.Store(int64(40 * time.Second)) // so the fetch is due before a revisit is
			return func() {
				far.as("").do(kernel.AnswerGate{Gate: "q", Answer: "This"})
				w.ahead.Store(int64(time.Minute))
			}
		}},
	}
	var all sync.WaitGroup // they mostly sleep, so they need no core each
	for name, c := range cases {
		all.Go(func() {
			t.Run(name, func(t *testing.T) {
				r := newRepo(t)
				owner, w := r.start(todos("a")), newWaiter(r)
				equal(t, "the decision", w.after(c.hold(r, owner, w)).Action, c.want)
			})
		})
	}
	all.Wait()
}

func TestAnotherGoalsMoveEndsNoRest(t *testing.T) {
	t.Parallel()
	r := newRepo(t)
	owner, w := r.start(todos("a")), newWaiter(r)
	owner.do(kernel.SetGoalState{State: kernel.GoalPaused})
	var watch Watch
	watch.Look(w.project)
	d, err := w.decideToRest(t.Context())
	check(t, err)
	r.start(kernel.StartGoal{ID: "other"})
	watch.lookedAt = time.Time{} // the next look is due
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	equal(t, "it lasts until its context ends", errors.Is(w.rest(ctx, &watch, d), context.DeadlineExceeded), true)
}
