package runner

import (
	"context"
	"slices"
	"strconv"
	"time"

	"loopx/internal/engine"
	"loopx/internal/engine/wiring"
	"loopx/kernel"
)

// worker does one thing at a time. A plain run has one, which does the chores and takes the
// turns. A parallel run has one for the chores, and then one for each peer.
type worker struct {
	*run
	// suffix follows an agent's id in the name of a peer, and name is the worker's own in what is told.
	suffix, name           string
	doesChores, takesTurns bool

	// at is the post that it is visiting, and failure why it visits no more. They are the dispatcher's.
	at      *post
	failure error

	// projects has the user's repository, opened as each actor that the worker has been.
	projects map[string]*engine.Project
	// furnished has the posts at which it holds a lock or a worktree.
	furnished []*post
	// pause keeps it from taking turns after its agent has failed, which it did failures times in a row.
	pause    wait
	failures int
}

func (r *run) newWorkers() error {
	for n := range r.Parallel + 1 {
		w := &worker{run: r, doesChores: n == 0, takesTurns: len(r.agents) > 0 && (n > 0 || r.Parallel == 0), projects: map[string]*engine.Project{}}
		if n > 0 {
			w.suffix = "-" + strconv.Itoa(n)
		}
		w.name = r.Project.AgentID + w.suffix
		for _, a := range r.agents {
			if err := kernel.CheckActor(a.ID + w.suffix); err != nil {
				return err
			}
		}
		r.workers = append(r.workers, w)
	}
	return nil
}

// isNeeded reports whether the worker does what the run was started for: turns, or with no agent, chores.
func (w *worker) isNeeded() bool { return w.takesTurns || len(w.agents) == 0 }

// open returns a goal as an actor sees it from the user's own working tree.
func (w *worker) open(actor, goal string) (*engine.Goal, error) {
	project := w.projects[actor]
	if project == nil {
		options := w.Project
		options.AgentID = actor
		var err error
		if project, err = wiring.Open(options); err != nil {
			return nil, err
		}
		w.projects[actor] = project
	}
	g, err := project.Goal(engine.Selector{ID: goal})
	if err != nil {
		return nil, err
	}
	return g.AsRunner(), nil
}

func (w *worker) close(ctx context.Context) {
	for _, p := range slices.Clone(w.furnished) {
		p.vacate(ctx)
	}
	for _, project := range w.projects {
		_ = project.Close() // it has written nothing that is not durable
	}
}

// pauseAfterFailure holds the worker for a pause, doubled for each earlier failure in a row.
func (w *worker) pauseAfterFailure(reason string) {
	w.pause = wait{held: true, reason: reason, until: w.now().Add(w.backOff(1, w.failures))}
	w.failures++
}

// longestPause bounds any rest after a failure.
const longestPause = 30 * time.Minute

// backOff returns a number of pauses, doubled for each earlier failure.
func (r *run) backOff(pauses, failures int) time.Duration {
	return min(min(r.Pause, longestPause)*time.Duration(pauses)<<min(failures, 12), longestPause)
}
