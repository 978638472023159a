// Package runner is the loop behind "loopx run". A run has goals, workers and agents. Its
// dispatcher sends each free worker to the goal that has waited longest. There the worker does the
// chores that are due, or takes a turn with the first agent whose provider allows it, or says until
// when that goal can rest. One goal, one worker and one agent are the simple case of many.
package runner

import (
	"cmp"
	"context"
	"errors"
	"os"
	"sync"
	"time"

	"loopx/internal/engine"
	"loopx/internal/engine/activity"
	"loopx/internal/engine/notify"
	"loopx/internal/engine/runs"
	"loopx/internal/engine/wiring"
	"loopx/internal/git/gitdb"
	"loopx/internal/harness"
	"loopx/internal/harness/headless"
	"loopx/internal/proc"
	"loopx/internal/proc/permit"
	"loopx/kernel"
)

// Options say what a run does.
type Options struct {
	// Project says where, and under which agent id the chores are done. The run is never the owner.
	Project engine.Options
	// GoalID is the goal to work on, or "" for all that the repository has or comes to have.
	GoalID string
	// Agents are in the order of preference. With none, the run does only its chores.
	Agents []Agent
	// Chores returns those of one goal.
	Chores func() []Chore
	// Prepare, if set, is called before a goal's first turn. It returns what is to be told.
	Prepare func(ctx context.Context, goal string) (notes []string, err error)

	// Wait sleeps where the run would stop, until its one goal has nothing left.
	Wait bool
	// MaxTurns bounds the turns of all peers together. Zero is no bound.
	MaxTurns int
	Timeout  time.Duration
	// Silence is how long an agent may print nothing and make no move. Zero is no bound.
	Silence time.Duration
	// Allow has what an agent may run besides its checks, in a harness that would deny it.
	Allow []permit.Permit
	// Pause is the rest after a child's failure, which doubles while failures go on.
	Pause time.Duration
	// KeepShare is the percentage of each of a subscription's windows that is left to its owner.
	KeepShare int
	// KeepAwake keeps the machine from sleeping while there is work.
	KeepAwake bool

	// Parallel is the number of peers in worktrees of their own, or zero.
	Parallel int
	// Setup is run in each worktree. Push is the remote for the integration branch.
	Setup, Push string

	// Detached says that no one sees how the run ends. Service names the service that started it.
	Detached bool
	Service  string
	// Args are for the record: see [runs.Run].
	Args []string
	// Started, if set, is called with the run's id once it is set up. Its error ends the run.
	Started func(id string) error
	// Tell hears how the run goes, one event at a time.
	Tell func(Event)
}

// Agent is a program that takes turns.
type Agent struct {
	// ID is the actor that it works as, and with a number after it, its peers.
	ID string
	// Command is the child. With an Adapter it holds the user's words for that.
	Command []string
	Adapter *headless.Adapter
	// Commit has the runner commit what each of its turns changed.
	Commit bool
}

// ErrHungUp is the cause with which to end a run's context when its terminal has closed.
var ErrHungUp = errors.New("its terminal was closed")

// errStopAsked is the cause with which a run ends its own context for "loopx stop".
var errStopAsked = errors.New("it was asked to stop")

// run is what the workers of one run share. What has no lock belongs to the dispatcher.
type run struct {
	Options
	// project is the user's, opened under the run's own agent id.
	project *engine.Project
	repo    *gitdb.Repo
	record  *runs.Record
	log     *activity.Log
	// allGoals keeps a second run on all goals from taking this one's name.
	allGoals *proc.Lock

	agents  []*agent
	workers []*worker
	goals   []*goal
	watch   engine.Watch
	// started says that the run is set up, and rounds counts the times that a goal has had its go.
	started bool
	rounds  int
	// lastWait is what was last told of a wait.
	lastWait wait

	// furnishing lets one worktree be made or removed at a time, as git needs.
	furnishing sync.Mutex

	mu      sync.Mutex
	summary Summary
	// counted is how many turns count toward MaxTurns, and begun how many do or are about to.
	counted, begun int
	// awake is the input of the program that keeps the machine from sleeping, while that runs.
	awake *os.File
}

// Run runs until the decision, the options, "loopx stop" or ctx stop it.
func Run(ctx context.Context, o Options) (Summary, error) {
	o.Project.Env = proc.EnvWithout(harness.Unmarked(o.Project.Env), "LOOPX_GOAL_ID")
	o.Project.Terminal = false
	r := &run{Options: o, summary: newSummary(o)}
	var err error
	if r.project, err = wiring.Open(o.Project); err != nil {
		return r.summary, err
	}
	defer r.project.Close() // it has written nothing that is not durable
	r.repo = r.project.Repo()
	r.log = activity.Open(r.repo)
	r.record, err = runs.Begin(ctx, r.repo, runs.Run{
		GoalID: o.GoalID, AllGoals: o.GoalID == "", AgentID: o.Project.AgentID, Service: o.Service, Args: o.Args, Dir: r.project.Dir(),
	})
	if err != nil {
		return r.summary, err
	}
	r.summary.RunID = r.record.ID
	// Before the set-up clears a dead run's record, and until this one's says how it ended.
	defer notify.Attend(ctx, r.project, notify.Attendant{RunID: r.record.ID, Waits: o.Wait, Problem: func(text string) {
		r.tell(Event{Kind: Problem, Agent: o.Project.AgentID, Text: text})
	}})()

	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	unheed := r.heedStopMeanwhile(cancel)
	err = r.setUp(ctx)
	if unheed(); err == nil {
		err = r.dispatch(ctx, cancel)
	}
	// A service is sent TERM when it is stopped, which is no failure.
	if cause := context.Cause(ctx); errors.Is(cause, errStopAsked) || cause != nil && o.Service != "" {
		r.stopBy(ByStop, "It was asked to stop.")
		err = nil
	}
	if r.started {
		err = cmp.Or(err, r.sumUp(context.WithoutCancel(ctx)))
	}
	r.close(ctx)
	r.endRecord(ctx, err)
	return r.summary, err
}

// setUp finds the agents and makes the workers. A goal that is named is made ready at
// once, so that what would keep the run from its work is refused before it begins.
func (r *run) setUp(ctx context.Context) error {
	_ = r.project.PruneCheckpoints() // the next run tries again
	if err := cmp.Or(r.findAgents(ctx), r.lockAllGoals(ctx)); err != nil {
		return err
	}
	for _, old := range runs.Current(r.repo) {
		if old.State == runs.Died {
			_, _ = r.settleTurns(ctx, old, false) // what stays owed is paid with that agent's next turn
		}
	}
	if err := r.newWorkers(); err != nil {
		return err
	}
	if err := r.scan(); err != nil {
		return err
	}
	if r.GoalID != "" {
		if err := r.furnishAll(ctx, r.goals[0]); err != nil {
			return err
		}
	}
	if r.Started != nil {
		if err := r.Started(r.record.ID); err != nil {
			return err
		}
	}
	r.started = true
	r.noteStart()
	return nil
}

func (r *run) lockAllGoals(ctx context.Context) error {
	if r.GoalID != "" || len(r.agents) == 0 {
		return nil
	}
	lock, err := proc.TakeLock(ctx, r.repo.Path("locks", "all-goals-"+engine.ShortHash(r.Project.AgentID)), 0)
	if errors.Is(err, proc.ErrLockHeld) {
		return kernel.Refuse(kernel.CodeAlreadyClaimed, "loopx runs", "Another run works on all goals as %s. Stop it, or give this one an --agent-id of its own.", r.Project.AgentID)
	}
	if err == nil {
		r.allGoals = &lock
	}
	return err
}

func (r *run) close(ctx context.Context) {
	for _, w := range r.workers {
		w.close(ctx)
	}
	r.withLock(r.letSleep)
	if r.allGoals != nil {
		r.allGoals.Release()
	}
}

func (r *run) withLock(do func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	do()
}

func (r *run) now() time.Time {
	if r.Project.Clock != nil {
		return r.Project.Clock()
	}
	return time.Now().Round(0) // by the wall, which goes on while a laptop sleeps
}
