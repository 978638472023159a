package view

import (
	"cmp"
	"time"

	"loopx/internal/engine"
	"loopx/kernel"
)

// About is a goal's own document, and its totals.
type About struct {
	GoalID    string           `json:"goal_id"`
	Objective string           `json:"objective"`
	Scope     string           `json:"scope"`
	Authority string           `json:"authority"`
	State     kernel.GoalState `json:"state"`
	Reason    string           `json:"reason,omitempty"`
	Private   bool             `json:"private"`
	Shared    bool             `json:"shared"`
	// Remote is this clone's name for the remote that a shared goal is on.
	Remote    string        `json:"remote,omitempty"`
	DoneWhen  string        `json:"done_when,omitempty"`
	Schema    string        `json:"schema"`
	Ref       string        `json:"ref"`
	CreatedBy string        `json:"created_by"`
	CreatedAt time.Time     `json:"created_at"`
	Settings  Settings      `json:"settings"`
	Lessons   []Lesson      `json:"lessons"`
	Counts    kernel.Counts `json:"counts"`
	// PendingGates counts the questions that wait for a person.
	PendingGates int   `json:"pending_gates"`
	Quota        Quota `json:"quota"`
}

// Settings are the numbers behind leases, turns and the brakes.
type Settings struct {
	Lease       kernel.Duration `json:"lease"`
	MaxTurn     kernel.Duration `json:"max_turn"`
	IdleTurns   int             `json:"idle_turns"`
	MaxAttempts int             `json:"max_attempts"`
	MaxTurns    int             `json:"max_turns"`
	Stalls      int             `json:"stalls"`
}

// Lesson is something that every brief of the goal carries.
type Lesson struct {
	LessonID string `json:"lesson_id"`
	Text     string `json:"text"`
	By       string `json:"by"`
}

func (r budget) lesson(l kernel.Lesson) Lesson { return Lesson{l.ID, r.cut(l.Text), l.By} }

// ReadAbout returns the goal's own document.
func ReadAbout(g *engine.Goal) (v About, err error) {
	err = g.Look(func(tx *kernel.Tx) error {
		doc := tx.Goal()
		s, n := doc.Settings, len(doc.Lessons)
		v = About{
			GoalID: g.ID(), Objective: doc.Objective, Scope: doc.Scope, Authority: doc.Authority, State: doc.State, Reason: doc.Reason,
			Private: g.Stored().Private, Schema: doc.Schema, Ref: g.Stored().Ref(), CreatedBy: doc.CreatedBy, CreatedAt: doc.CreatedAt,
			Settings: Settings{s.Lease, s.MaxTurn, s.IdleTurns, s.MaxAttempts, s.MaxTurns, s.Stalls},
			Lessons:  firstItems(budget{items: n}, n, doc.Lessons, budget.lesson), Counts: tx.Counts(), Quota: quotaOf(tx.Budget()),
			PendingGates: tx.PendingGates(func(*kernel.Gate) bool { return false }),
		}
		v.Shared = doc.Shared != nil
		if v.Shared {
			v.Remote = cmp.Or(g.Stored().SyncState().Remote, doc.Shared.Remote)
		}
		if doc.DoneWhen != nil {
			v.DoneWhen = doc.DoneWhen.Run
		}
		return nil
	})
	return v, err
}

// Agent is one peer.
type Agent struct {
	AgentID      string   `json:"agent_id"`
	Capabilities []string `json:"capabilities"`
	// Holds lists the todos that it has claimed.
	Holds []string `json:"holds"`
	// Stopped says that a brake holds it until the owner answers.
	Stopped bool `json:"stopped"`
}

// ListAgents lists the goal's peers by id.
func ListAgents(g *engine.Goal) (agents []Agent, err error) {
	err = g.Look(func(tx *kernel.Tx) error {
		holds := map[string][]string{}
		tx.Todos(kernel.Claimed, func(t *kernel.Todo) bool {
			holds[t.Claim.By] = append(holds[t.Claim.By], t.ID)
			return true
		})
		agents = []Agent{}
		for _, a := range tx.Agents() {
			agents = append(agents, Agent{a.ID, append([]string{}, a.Capabilities...), append([]string{}, holds[a.ID]...), tx.Stopped(a.ID)})
		}
		return nil
	})
	return agents, err
}
