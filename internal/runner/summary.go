package runner

import (
	"cmp"
	"context"
	"slices"
	"time"

	"loopx/internal/engine/turn"
	"loopx/internal/engine/view"
)

// Why a run stops.
const (
	ByDecision = "decision"
	ByMaxTurns = "max_turns"
	ByProvider = "provider_limit"
	ByRemote   = "remote_unreachable"
	ByStop     = "stop"
)

// Summary tells of a whole run.
type Summary struct {
	RunID string `json:"run_id"`
	// GoalID is empty for a run on all goals.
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
	LastFailure *Failure `json:"last_failure,omitempty"`
	// Branch holds the work of a parallel run on one goal, and Decision is that goal's.
	Branch   string        `json:"branch,omitempty"`
	Decision view.Decision `json:"decision,omitzero"`
	// Goals are those on which a run on all goals took a turn.
	Goals []Worked `json:"goals,omitempty"`
}

// Failure is a turn that failed.
type Failure struct {
	GoalID string `json:"goal_id"`
	turn.Result
}

// Worked is a goal's part in a run on all goals.
type Worked struct {
	GoalID   string        `json:"goal_id"`
	Turns    int           `json:"turns"`
	Done     int           `json:"done"`
	Branch   string        `json:"branch,omitempty"`
	Decision view.Decision `json:"decision"`
}

func newSummary(o Options) Summary {
	return Summary{GoalID: o.GoalID, AgentID: o.Project.AgentID, Outcomes: map[turn.Outcome]int{}}
}

// stopBy has the run begin nothing more.
func (r *run) stopBy(stopped, reason string) {
	r.withLock(func() { r.summary.Stopped, r.summary.Reason = stopped, reason })
}

func (r *run) isStopping() (is bool) {
	r.withLock(func() { is = r.summary.Stopped != "" })
	return is
}

// hasTurnLeft reports whether the run may begin another turn.
func (r *run) hasTurnLeft() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.mayBegin()
}

// mayBegin is hasTurnLeft for a caller who holds the run's lock.
func (r *run) mayBegin() bool {
	return r.summary.Stopped == "" && (r.MaxTurns == 0 || r.begun < r.MaxTurns)
}

// reserveTurn takes one of the turns that the run may have, and reports false if none is left.
func (r *run) reserveTurn() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.mayBegin() {
		return false
	}
	r.begun++
	return true
}

// countTurn enters a reserved turn in the summary. It gives the reservation back if the turn was
// not taken, or was passed on: a run of one turn would otherwise never reach its second agent.
func (r *run) countTurn(g *goal, t turn.Result, passedOn bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	s := &r.summary
	if !t.Ran || passedOn {
		r.begun--
	} else if r.counted++; r.counted == r.MaxTurns {
		s.Stopped, s.Reason = ByMaxTurns, "It took as many turns as it was allowed."
	}
	if !t.Ran {
		return
	}
	g.turns++
	s.Turns++
	s.Tokens += t.Tokens
	s.Cost += t.Cost
	s.Outcomes[t.Outcome]++
	if t.Spent {
		s.Spent++
	}
	switch last := s.LastFailure; t.Outcome {
	case turn.Failed, turn.TimedOut:
		s.LastFailure = &Failure{g.id, t}
	case turn.Done:
		g.done++
		if last != nil && last.GoalID == g.id && last.TodoID == t.TodoID {
			s.LastFailure = nil
		}
	}
}

// sumUp completes the summary, once no worker is out. It returns the failure that the run ends with, if any.
func (r *run) sumUp(ctx context.Context) (err error) {
	s, wait := &r.summary, r.wait()
	for _, g := range r.goals {
		if r.GoalID == "" && (g.turns == 0 || g.gone) {
			continue
		}
		worked := Worked{GoalID: g.id, Turns: g.turns, Done: g.done}
		if g.branch != nil {
			worked.Branch = g.branch.Name
		}
		var failure error
		worked.Decision, failure = g.posts[min(r.Parallel, len(g.posts)-1)].decision(ctx)
		err = cmp.Or(err, failure)
		s.Goals = append(s.Goals, worked)
	}
	if r.GoalID != "" {
		s.Branch, s.Decision, s.Goals = s.Goals[0].Branch, s.Goals[0].Decision, nil
	}
	if s.Stopped != "" {
		return err
	}
	s.Stopped, s.Reason, s.WakeAt = cmp.Or(wait.stop, ByDecision), wait.reason, wait.until.UTC()
	if i := slices.IndexFunc(r.goals, func(g *goal) bool { return g.failure != nil }); i >= 0 {
		return r.goals[i].namedFailure()
	}
	return cmp.Or(wait.err, r.choreFailure(), err)
}
