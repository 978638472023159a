package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"loopx/internal/engine"
	"loopx/internal/engine/activity"
	"loopx/internal/engine/runs"
	"loopx/internal/engine/turn"
	"loopx/internal/engine/view"
	"loopx/internal/harness"
	"loopx/internal/text/redact"
	"loopx/internal/text/words"
)

// Event is something that happened in a run.
type Event struct {
	Kind EventKind
	// Goal is empty for what concerns the whole run.
	Goal  string
	Agent string
	Todo  string
	// Fence is that of the claim with which a turn begins.
	Fence int
	Text  string
	// Action is what a working agent did.
	Action harness.ActionKind
	// Turn is set when one has ended, and Until for a sleep that has an end.
	Turn  turn.Result
	Until time.Time
	// apart says that a turn which has begun is in a worktree.
	apart bool
}

// EventKind says what an [Event] is about.
type EventKind int

// The kinds of event.
const (
	Began   EventKind = iota // a turn
	Working                  // the agent did something
	Ended                    // a turn
	Sleeps
	Did     // a chore
	Problem // that does not end the run
)

// maxReason is how much of a reason the run's record keeps.
const maxReason = 400

// tell enters an event in the run's record and the log, and passes it on.
func (r *run) tell(e Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch e.Kind {
	case Began:
		r.keepAwake()
		r.record.Update(func(now *runs.Run) {
			now.State, now.Reason, now.Until = runs.Running, "", time.Time{}
			now.Turns = append(now.Turns, runs.Turn{GoalID: e.Goal, AgentID: e.Agent, TodoID: e.Todo, Fence: e.Fence, StartedAt: time.Now().UTC(), Apart: e.apart})
		})
	case Ended:
		r.record.Update(func(now *runs.Run) {
			now.Turns = slices.DeleteFunc(now.Turns, func(t runs.Turn) bool { return t.AgentID == e.Agent })
			now.TurnsTaken++
		})
	case Sleeps:
		r.letSleep()
		r.record.Update(func(now *runs.Run) {
			now.State, now.Reason, now.Until = runs.Waiting, r.recordable(e.Text), e.Until.UTC()
		})
	}
	logged, kept := r.log.Add(e.entry(r.record.ID))
	if e.Kind == Working {
		e.Text = logged.Text
	}
	if r.Tell != nil && (kept || e.Kind != Working) {
		r.Tell(e)
	}
}

// entry returns the event as the log has it.
func (e Event) entry(run string) activity.Entry {
	entry := activity.Entry{RunID: run, GoalID: e.Goal, TodoID: e.Todo, AgentID: e.Agent, Kind: activity.Notes, Text: e.Text}
	switch e.Kind {
	case Began:
		entry.Kind = activity.Begins
	case Working:
		entry.Kind = string(e.Action)
	case Ended:
		entry.Kind, entry.Text = activity.Ends, strings.Join(append([]string{string(e.Turn.Outcome) + ": " + e.Turn.Summary}, e.Turn.Notes...), "\n")
	case Sleeps:
		entry.Kind = activity.Waits
	}
	return entry
}

// recordable returns a reason as the record may have it, which lies outside the private store.
func (r *run) recordable(reason string) string {
	if r.GoalID != "" && len(r.goals) > 0 && r.goals[0].private {
		return "Its goal is private: see `loopx status`."
	}
	return words.Line(redact.Mask(reason), maxReason)
}

// noteStart records that the run is set up, and clears the ended runs whose place it takes.
func (r *run) noteStart() {
	if r.Detached {
		r.record.Update(func(now *runs.Run) { now.Output = runs.OutputPath(r.repo, r.record.ID) })
	}
	for _, old := range runs.Current(r.repo) {
		if old.Lives() || r.GoalID != "" && !old.Covers(r.GoalID) {
			continue
		}
		left := slices.DeleteFunc(slices.Clone(old.Turns), r.takesUp)
		for _, t := range left {
			if len(r.agents) > 0 && (r.GoalID == "" || t.GoalID == r.GoalID) {
				r.tell(Event{Kind: Problem, Goal: t.GoalID, Text: fmt.Sprintf("this run does not resume the turn of %s on %s, in which %s died; see `loopx runs`", t.AgentID, t.TodoID, old.ID)})
			}
		}
		covered := r.GoalID == "" || !old.AllGoals
		follows := len(r.agents) > 0 || old.AgentID == r.Project.AgentID && len(old.Turns)+old.TurnsTaken == 0
		if !covered || !follows || len(left) > 0 || runs.Clear(r.repo, old) != nil {
			continue
		}
		if old.State == runs.Died {
			r.tell(Event{Kind: Problem, Text: fmt.Sprintf("going on after %s, which died; it was last active at %s", old.ID, old.LastActivityAt.Local().Format("Jan 2 15:04:05"))})
		}
	}
}

// takesUp reports whether the run does all that a dead run's turn still needs. A turn is resumed only under
// its own name and in its own kind of tree, and only a parallel run saves what is left in a worktree.
func (r *run) takesUp(t runs.Turn) bool {
	seated := slices.ContainsFunc(r.workers, func(w *worker) bool {
		return w.takesTurns && slices.ContainsFunc(r.agents, func(a *agent) bool { return a.ID+w.suffix == t.AgentID })
	})
	g, err := r.project.Goal(engine.Selector{ID: t.GoalID})
	apart := r.Parallel > 0 || err == nil && r.worksApart(g)
	if seated && t.Apart == apart {
		return true
	}
	if t.Apart && !apart {
		return false
	}
	return isGone(err) || err == nil && view.IsSettled(g, t)
}

// noteProblem records why the run cannot work on a goal, or for nil that it can.
func (r *run) noteProblem(g *goal, err error) {
	r.record.Update(func(now *runs.Run) {
		switch {
		case err == nil:
			delete(now.Problems, g.id)
			return
		case now.Problems == nil:
			now.Problems = map[string]string{}
		}
		now.Problems[g.id] = "The run's output says why."
		if no := view.RefusedBy(err); !g.private {
			now.Problems[g.id] = r.recordable(no.Error)
		}
	})
}

// endRecord says why the run has ended. The owner is told of an end that they did not
// ask for and may not have seen.
func (r *run) endRecord(ctx context.Context, err error) {
	for _, old := range runs.Current(r.repo) { // a service that fails at each start says so once
		if r.Service != "" && old.Service == r.Service && old.State == runs.Stopped {
			_ = runs.Clear(r.repo, old) // the next end tries again
		}
	}
	unseen := r.Service != "" || r.started && r.Detached
	switch {
	case err == nil:
		r.record.End(r.recordable(r.summary.Reason), false)
	case errors.Is(context.Cause(ctx), ErrHungUp):
		r.record.End("Its terminal was closed.", r.started)
	case ctx.Err() != nil && unseen:
		r.record.End("A signal ended it, as at a shutdown.", true)
	case ctx.Err() != nil:
		r.record.End("It was interrupted.", false)
	default:
		r.record.End(r.recordable(view.RefusedBy(err).Error), unseen || r.started && r.Wait)
	}
}
