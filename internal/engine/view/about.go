package view

import (
	"cmp"
	"strings"
	"time"

	"loopx/internal/engine"
	"loopx/internal/text/words"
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
	// AllPaused says that every goal is paused, whatever its own state.
	AllPaused bool `json:"all_goals_paused,omitempty"`
	// StartedWhile is as [StartedWhile] returns it.
	StartedWhile string `json:"started_while,omitempty"`
	Private      bool   `json:"private"`
	Shared       bool   `json:"shared"`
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
	Rules
}

// StartedWhile tells of a goal that an agent started while another was held, until the
// owner has seen that. For any other it returns "".
func StartedWhile(doc *kernel.Goal) string {
	if doc.StartedWhile == "" {
		return ""
	}
	return doc.CreatedBy + " started this goal while " + words.Line(doc.StartedWhile, 120) + "."
}

// Rules are what a goal holds every agent's todo to, besides its own check.
type Rules struct {
	// Protect has patterns of files, and [kernel.ProtectTests] for any weakened check.
	Protect     []string `json:"protect,omitempty"`
	KeepPassing string   `json:"keep_passing,omitempty"`
}

// RulesOf returns a goal's rules.
func RulesOf(doc *kernel.Goal) Rules {
	return Rules{Protect: doc.Protect, KeepPassing: cmp.Or(doc.KeepPassing, &kernel.Command{}).Run}
}

// Protected returns the patterns as people read them, or "" for none.
func (r Rules) Protected() string {
	return strings.Join(words.Each(r.Protect, func(pattern string) string {
		if pattern == kernel.ProtectTests {
			return "tests (no check may be weakened)"
		}
		return pattern
	}), ", ")
}

// Claimed is what a claim did, with all that the work will be held to.
type Claimed struct {
	Moved
	Verify    string   `json:"verify,omitempty"`
	MayChange []string `json:"may_change,omitempty"`
	Rules
	// InReview says that the turn is for a verdict on another's work.
	InReview bool `json:"in_review,omitempty"`
}

// claimedPatterns is how many patterns of a list the answer to a claim repeats.
const claimedPatterns = 20

// ShowClaim returns the bounded view of a claim that was made on this goal.
func ShowClaim(g *engine.Goal, moved Moved) Claimed {
	v := Claimed{Moved: moved}
	limits := budget{items: claimedPatterns, text: answeredText}
	bounded := func(patterns []string) []string { return words.Each(shorten(patterns, limits.items), limits.cut) }
	_ = g.Look(func(tx *kernel.Tx) error { // the claim stands without this
		rules := RulesOf(tx.Goal())
		v.Rules = Rules{Protect: bounded(rules.Protect), KeepPassing: limits.cut(rules.KeepPassing)}
		if t := tx.Todo(v.TodoID); t != nil {
			v.InReview = t.InReview()
			v.Verify = limits.cut(cmp.Or(t.Verify, &kernel.Command{}).Run)
			v.MayChange = bounded(cmp.Or(t.MayChange, &kernel.Exemption{}).Patterns)
		}
		return nil
	})
	return v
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
			Rules: RulesOf(doc), AllPaused: tx.GoalState() != doc.State, StartedWhile: StartedWhile(doc),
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
