// Package runner is the loop behind "loopx run": it does the chores that are due,
// takes a turn with a child process while the decision allows, and sleeps.
package runner

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"loopx/internal/engine"
	"loopx/internal/engine/landing"
	"loopx/internal/engine/turn"
	"loopx/internal/engine/view"
	"loopx/internal/git/gitdb"
	"loopx/internal/harness"
	"loopx/internal/harness/headless"
)

// Options say what a run does.
type Options struct {
	// Project says where, and under which agent id. The run is never the owner.
	Project engine.Options
	GoalID  string
	// Command is the child. With an Adapter it holds the user's words for that. With
	// neither, the run does only its chores.
	Command []string
	Adapter *headless.Adapter
	Chores  []Chore

	// Wait sleeps where the run would stop, until the goal has nothing left.
	Wait bool
	// MaxTurns bounds the turns of all peers together. Zero is no bound.
	MaxTurns int
	Timeout  time.Duration
	// Pause is the rest after a child's failure, which doubles while failures go on.
	Pause  time.Duration
	Commit bool

	// Parallel is the number of peers in worktrees of their own, or zero.
	Parallel int
	// Setup is run in each worktree. Push is the remote for the integration branch.
	Setup, Push string

	// Tell hears how the run goes, one event at a time.
	Tell func(Event)
}

// Event is something that happened in a run.
type Event struct {
	Kind  EventKind
	Agent string
	Todo  string
	Text  string
	// Turn is set when one has ended, and Until for a sleep that has an end.
	Turn  turn.Result
	Until time.Time
}

// EventKind says what an [Event] is about.
type EventKind int

// The kinds of event.
const (
	Began   EventKind = iota // a turn
	Working                  // the child said something
	Ended                    // a turn
	Sleeps
	Did     // a chore
	Problem // that does not end the run
)

// Why a run stops.
const (
	ByDecision = "decision"
	ByMaxTurns = "max_turns"
	ByProvider = "provider_limit"
	ByRemote   = "remote_unreachable"
)

// Summary tells of a whole run.
type Summary struct {
	GoalID  string `json:"goal_id"`
	AgentID string `json:"agent_id"`
	Stopped string `json:"stopped"`
	// Reason says why, and WakeAt when another run may find things changed.
	Reason string    `json:"reason"`
	WakeAt time.Time `json:"wake_at,omitzero"`

	Turns    int                  `json:"turns"`
	Outcomes map[turn.Outcome]int `json:"outcomes"`
	Spent    int                  `json:"spent_slots"`
	Tokens   int64                `json:"tokens"`
	Cost     float64              `json:"cost"`
	// LastFailure is the last turn that failed, unless that todo was done after all.
	LastFailure *turn.Result `json:"last_failure,omitempty"`
	// Branch holds the work of a parallel run.
	Branch   string        `json:"branch,omitempty"`
	Decision view.Decision `json:"decision"`
}

// run is what the workers of one run share.
type run struct {
	Options
	// repo is the user's, as the first worker has it open.
	repo *gitdb.Repo

	mu      sync.Mutex
	summary Summary
	// begun counts the turns that were taken or are about to be.
	begun int
	// idle has, for each worker, the head at which it found nothing to do, or "".
	idle map[*worker]string
}

// Run runs until the decision, the options or ctx stop it.
func Run(ctx context.Context, o Options) (Summary, error) {
	o.Project.Env = harness.Unmarked(o.Project.Env)
	o.Project.Terminal = false
	if o.Tell == nil {
		o.Tell = func(Event) {}
	}
	r := &run{Options: o, idle: map[*worker]string{}}
	r.summary = Summary{GoalID: o.GoalID, AgentID: o.Project.AgentID, Outcomes: map[turn.Outcome]int{}}

	workers, err := r.newWorkers(ctx)
	defer func() {
		for _, w := range slices.Backward(workers) { // the peers still need the first one's repository
			w.close(ctx)
		}
	}()
	if err != nil {
		return r.summary, err
	}
	failures := make([]error, len(workers))
	var all sync.WaitGroup
	for i, w := range workers {
		all.Go(func() {
			failures[i] = w.loop(ctx)
			r.withLock(func() { delete(r.idle, w) })
			if failures[i] != nil && ctx.Err() == nil && r.Parallel > 0 { // the others may go on for hours
				r.tell(Event{Kind: Problem, Agent: w.id, Text: "stops: " + view.RefusedBy(failures[i]).Error})
			}
		})
	}
	all.Wait()
	s := &r.summary
	last := workers[len(workers)-1]
	s.Decision, err = view.Decide(ctx, last.goal)
	if s.Stopped == "" {
		s.Stopped, s.Reason = ByDecision, s.Decision.Reason
		if s.Decision.ShouldRun && len(r.Command) == 0 && r.Adapter == nil {
			s.Reason += " This run has no agent to start: name one with --agent, or after --."
		}
		if at := s.Decision.SchedulerHint.WakeAt; at != nil {
			s.WakeAt = *at
		}
	}
	return *s, cmp.Or(cmp.Or(failures...), err)
}

// newWorkers makes the workers: one, or one for the chores and then the peers.
func (r *run) newWorkers(ctx context.Context) (workers []*worker, err error) {
	first := &worker{run: r, id: r.Project.AgentID}
	if err := first.open(r.Project); err != nil {
		return nil, err
	}
	r.repo = first.goal.Project().Repo()
	_ = first.goal.Project().PruneCheckpoints() // the next run tries again
	first.chores = r.Chores
	workers = []*worker{first}
	if len(r.Command) == 0 && r.Adapter == nil {
		return workers, nil
	}
	argv, err := r.commandLine(ctx)
	if err != nil {
		return workers, err
	}
	if r.Parallel == 0 && r.Commit {
		if err := landing.CheckSigning(ctx, r.repo); err != nil {
			return workers, err
		}
	}
	if r.Parallel == 0 {
		first.child, err = r.newChild(ctx, r.Project.AgentID, argv)
		return workers, err
	}
	peers, err := r.newPeers(ctx, first, argv)
	return append(workers, peers...), err
}

func (r *run) withLock(do func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	do()
}

func (r *run) tell(e Event) { r.withLock(func() { r.Tell(e) }) }

func (r *run) now() time.Time {
	if r.Project.Clock != nil {
		return r.Project.Clock()
	}
	return time.Now().Round(0) // by the wall, which goes on while a laptop sleeps
}

// reserveTurn takes one of the turns that the run may have, and reports false if none is left.
func (r *run) reserveTurn() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.MaxTurns > 0 && r.begun >= r.MaxTurns {
		return false
	}
	r.begun++
	return true
}

// countTurn enters a reserved turn in the summary, or gives it back if it was not taken.
func (r *run) countTurn(agent string, t turn.Result) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !t.Ran {
		r.begun--
		return
	}
	s := &r.summary
	s.Turns++
	s.Tokens += t.Tokens
	s.Cost += t.Cost
	s.Outcomes[t.Outcome]++
	if t.Spent {
		s.Spent++
	}
	switch {
	case t.Outcome == turn.Failed, t.Outcome == turn.TimedOut:
		s.LastFailure = &t
	case t.Outcome == turn.Done && s.LastFailure != nil && s.LastFailure.TodoID == t.TodoID:
		s.LastFailure = nil
	}
	if s.Turns == r.MaxTurns {
		s.Stopped, s.Reason = ByMaxTurns, "It took as many turns as it was allowed."
	}
	r.Tell(Event{Kind: Ended, Agent: agent, Todo: t.TodoID, Turn: t})
}

// isOver reports whether the run has had its turns, or has lost all its peers.
func (w *worker) isOver() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	onlyChoresLeft := w.Parallel > 0 && w.child == nil && len(w.idle) == 1
	return w.summary.Stopped == ByMaxTurns || onlyChoresLeft
}

// noteIdle notes the head at which a worker has nothing to do, and reports whether
// that is so of them all.
func (r *run) noteIdle(w *worker, head string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.idle[w] = head
	for _, at := range r.idle {
		if at != head {
			return false
		}
	}
	return true
}
