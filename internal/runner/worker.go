package runner

import (
	"context"
	"errors"
	"time"

	"loopx/internal/engine"
	"loopx/internal/engine/landing"
	"loopx/internal/engine/turn"
	"loopx/internal/engine/view"
	"loopx/internal/engine/wiring"
	"loopx/internal/harness/headless"
	"loopx/internal/text/redact"
	"loopx/internal/text/words"
	"loopx/kernel"
	"loopx/kernel/schedule"
)

const (
	// longestSleep bounds a sleep, since a shared goal learns of other machines only when asked.
	longestSleep = time.Minute
	longestPause = 30 * time.Minute
	// waitPoll is how often a waiting run looks at the goal's head, and peerPoll how
	// often one that waits only for its peers does.
	waitPoll, peerPoll = 500 * time.Millisecond, 50 * time.Millisecond
	// maxOutages is how many provider errors in a row end a run.
	maxOutages = 8
	// limitPauses is how many pauses a limit that names no end is first given.
	limitPauses = 30
)

// worker is one actor's loop.
type worker struct {
	*run
	id        string
	goal      *engine.Goal
	chores    []Chore
	child     *child
	workspace *landing.Workspace

	// hold keeps it from taking turns for a while; failures counts the causes in a row.
	hold     hold
	failures int
	// problems has each chore's last error, and lastSleep the reason last told for a sleep.
	problems  map[int]error
	lastSleep string
}

// hold is a rest. One that has a stop ends a run that does not wait.
type hold struct {
	until        time.Time
	reason, stop string
}

// open opens the goal, and counts the worker among those that may have something to do.
func (w *worker) open(options engine.Options) error {
	w.idle[w] = ""
	project, err := wiring.Open(options)
	if err != nil {
		return err
	}
	goal, err := project.Goal(engine.Selector{ID: w.GoalID})
	if err != nil {
		return errors.Join(err, project.Close())
	}
	w.goal = goal.AsRunner()
	return nil
}

func (w *worker) close(ctx context.Context) {
	if w.workspace != nil {
		if err := w.workspace.Close(ctx); err != nil { // the next run takes over a worktree that stays
			w.tell(Event{Kind: Problem, Agent: w.id, Text: "its worktree was not removed: " + view.RefusedBy(err).Error})
		}
	}
	if w.goal != nil {
		_ = w.goal.Project().Close() // it has written nothing that is not durable
	}
	if w.child != nil {
		w.child.close()
	}
}

// loop does chores, takes turns and rests, until the worker is through.
func (w *worker) loop(ctx context.Context) error {
	for ctx.Err() == nil && !w.isOver() {
		w.noteIdle(w, "")
		choresDue := w.doChores(ctx)
		if !choresDue.IsZero() && !choresDue.After(w.now()) {
			continue
		}
		head, err := w.goal.Head()
		if err != nil {
			return err
		}
		ran, err := w.takeTurn(ctx)
		if err != nil {
			return err
		}
		if ran {
			continue
		}
		d, err := view.Decide(ctx, w.goal)
		if err != nil {
			return err
		}
		if stop, err := w.rest(ctx, d, head, choresDue); stop || err != nil {
			return err
		}
	}
	return ctx.Err()
}

func (w *worker) takeTurn(ctx context.Context) (ran bool, err error) {
	if w.child == nil || w.now().Before(w.hold.until) || !w.reserveTurn() {
		return false, nil
	}
	var reading headless.Reading
	options := turn.Options{Timeout: w.Timeout, Commit: w.Commit, Resume: true, Workspace: w.workspace, TryCheckFirst: true, Recheck: w.recheck}
	options.Sandbox = headless.Sandbox(w.child.adapter, w.child.argv)
	options.Work = func(ctx context.Context, t turn.Turn) (report turn.Report, err error) {
		began := Event{Kind: Began, Agent: w.id, Todo: t.TodoID}
		if t.Brief.Todo != nil {
			began.Text = t.Brief.Todo.Text
		}
		w.tell(began)
		report, reading, err = w.child.work(ctx, t, func(said string) { w.tell(Event{Kind: Working, Agent: w.id, Todo: t.TodoID, Text: said}) })
		return report, err
	}
	result, err := turn.Run(ctx, w.goal, options)
	w.countTurn(w.id, result)
	switch {
	case err != nil && engine.Explain(err).Code == engine.CodeUnreachable:
		w.pause(limitPauses, view.RefusedBy(err).Error, ByRemote)
		w.hold.until = schedule.Earliest(w.hold.until, w.now().Add(longestSleep))
		return result.Ran, nil
	case err != nil, !result.Ran:
		return false, err
	}
	return true, w.pauseAfter(result, reading)
}

// pauseAfter decides what rest a turn calls for.
func (w *worker) pauseAfter(t turn.Result, r headless.Reading) error {
	w.lastSleep = ""
	cause := words.Line(redact.Mask(r.Failure), 300)
	switch {
	case t.Outcome == turn.TimedOut:
		w.pause(1, "The turn timed out.", "")
	case r.Trouble == headless.Limit:
		w.pause(limitPauses, "The provider's limit is reached: "+cause, ByProvider)
		if r.ResetsAt.After(w.now()) {
			w.hold.until = r.ResetsAt
		}
	case r.Trouble == headless.Outage && w.failures+1 >= maxOutages:
		return kernel.Refuse(engine.CodeFailed, "loopx todo show "+t.TodoID+" --private", "The agent failed %d times in a row, at last with the provider's error: %s", maxOutages, cause)
	case r.Trouble == headless.Outage, t.Outcome == turn.Failed && cause != "":
		w.pause(1, "The agent failed: "+cause, "")
	default:
		w.failures = 0
	}
	return nil
}

// pause holds the worker for a number of pauses, doubled for each earlier failure in a row.
func (w *worker) pause(pauses int, reason, stop string) {
	rest := min(w.Pause, longestPause) * time.Duration(pauses) << min(w.failures, 12)
	if stop != "" {
		rest = max(rest, time.Second)
	}
	w.hold = hold{w.now().Add(min(rest, longestPause)), reason, stop}
	w.failures++
}

// rest sleeps until there may be something to do, or reports that the worker is through.
func (w *worker) rest(ctx context.Context, d view.Decision, head string, choresDue time.Time) (stop bool, err error) {
	sleep := Event{Kind: Sleeps, Agent: w.id, Text: d.Reason}
	if at := d.SchedulerHint.WakeAt; at != nil {
		sleep.Until = *at
	}
	held := d.ShouldRun && w.child != nil && !w.hold.until.IsZero()
	switch {
	case d.Action == kernel.Quiet && (!w.Wait || d.State != string(kernel.GoalPaused)):
		return true, nil
	case held && !w.now().Before(w.hold.until):
		w.hold = hold{}
		return false, nil
	case held && w.hold.stop != "" && !w.Wait:
		w.withLock(func() {
			w.summary.Stopped = w.hold.stop
			w.summary.Reason = w.hold.reason
			w.summary.WakeAt = w.hold.until.UTC()
		})
		return true, nil
	case held:
		sleep.Text, sleep.Until = w.hold.reason, w.hold.until
	case d.ShouldRun && w.child == nil:
		sleep.Text += " This run has no agent to start."
	}
	if (w.Wait || held) && sleep.Text != w.lastSleep && (w.child != nil || w.Parallel == 0) {
		w.lastSleep = sleep.Text
		w.tell(sleep)
	}
	return w.sleep(ctx, head, schedule.Earliest(sleep.Until, choresDue), !w.Wait && !held)
}

// sleep lasts until a time, or until the goal changes. A worker that waits only for
// its peers is through once they have nothing to do either.
func (w *worker) sleep(ctx context.Context, head string, until time.Time, forPeers bool) (stop bool, err error) {
	until = schedule.Earliest(until, w.now().Add(longestSleep))
	poll := waitPoll
	if forPeers {
		poll = peerPoll
	}
	for {
		if now, err := w.goal.Head(); err != nil || now != head || w.isOver() {
			return false, err
		}
		if forPeers && w.noteIdle(w, head) {
			return true, w.choreFailure()
		}
		left := until.Sub(w.now())
		if left <= 0 {
			return false, nil
		}
		select {
		case <-ctx.Done():
			return true, ctx.Err()
		case <-time.After(min(left, poll)):
		}
	}
}
