package view

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"loopx/internal/engine"
	"loopx/internal/text/words"
	"loopx/kernel"
)

// Gate is a question for a person, and its answer.
type Gate struct {
	GateID     string            `json:"gate_id"`
	Kind       kernel.GateKind   `json:"kind"`
	Question   string            `json:"question"`
	Options    []string          `json:"options,omitempty"`
	Status     kernel.GateStatus `json:"status"`
	Blocks     []string          `json:"blocks,omitempty"`
	WholeGoal  bool              `json:"whole_goal,omitempty"`
	Fallback   string            `json:"fallback,omitempty"`
	ClearsWhen string            `json:"clears_when,omitempty"`
	AskedBy    string            `json:"asked_by,omitempty"`
	AskedAt    time.Time         `json:"asked_at,omitzero"`
	Answer     string            `json:"answer"`
	Note       string            `json:"note,omitempty"`
	AnsweredBy string            `json:"answered_by,omitempty"`
	AnsweredAt time.Time         `json:"answered_at,omitzero"`
	Person     string            `json:"person,omitempty"`
	// Via names the way by which the owner answered from afar.
	Via string `json:"via,omitempty"`
	// Relayed says that an agent passed on the answer; Cleared that the gate's check gave it.
	Relayed bool `json:"relayed,omitempty"`
	Cleared bool `json:"cleared,omitempty"`
	// Evidence is what to judge by. Only [ReadGate] gives it.
	Evidence []Evidence `json:"evidence,omitempty"`
	// LastWords are those of the agent who set off a brake. Only [ReadGate] gives them.
	LastWords string `json:"last_words,omitempty"`
	// Changed says why an approval that was given is asked for again.
	Changed string `json:"changed,omitempty"`
	// Digest stands for all that an answer would cover. Of that, only [ReadGate] gives the Todos.
	Digest string        `json:"digest,omitempty"`
	Todos  []CoveredTodo `json:"todos,omitempty"`

	// shown is what this view has in full of what an answer covers.
	shown kernel.Subject
}

// CoveredTodo is a todo whose text an answer covers.
type CoveredTodo struct {
	TodoID string `json:"todo_id"`
	Text   string `json:"text"`
	// AddedSince says that the todo came after the approval, so the owner did not see it then.
	AddedSince bool `json:"added_since,omitempty"`
}

// String returns the todo as one item.
func (t CoveredTodo) String() string {
	if t.AddedSince {
		return t.TodoID + " (added since the approval): " + t.Text
	}
	return t.TodoID + ": " + t.Text
}

// CoveredTodos lists the todos of a subject.
func CoveredTodos(s kernel.Subject) (todos []CoveredTodo) {
	s.Todos(func(id, text string) { todos = append(todos, CoveredTodo{TodoID: id, Text: text}) })
	return todos
}

// NoteShown notes that the gates were put before the actor, each as far as its view is whole.
func NoteShown(g *engine.Goal, gates ...Gate) {
	for _, gate := range gates {
		g.NoteShown(gate.shown)
	}
}

func (r budget) gate(g *kernel.Gate) Gate {
	v := Gate{
		GateID: g.ID, Kind: g.Kind, Question: r.widened().cut(g.Question), Status: g.Status, Blocks: g.Blocks, WholeGoal: g.WholeGoal,
		Fallback: g.Fallback, AskedBy: g.AskedBy, AskedAt: g.AskedAt.Truncate(time.Second), Answer: r.widened().cut(g.Answer), Note: r.cut(g.Note),
		AnsweredBy: g.AnsweredBy, AnsweredAt: g.AnsweredAt, Person: r.cut(g.Person), Via: r.cut(g.Via), Relayed: g.Relayed, Cleared: g.Cleared,
	}
	for _, option := range g.Options {
		v.Options = append(v.Options, r.cut(option))
	}
	if g.ClearsWhen != nil {
		v.ClearsWhen = r.cut(g.ClearsWhen.Run)
	}
	changes := g.Changes()
	v.Changed = r.widened().cut(changes)
	if v.Question == g.Question && v.Changed == changes {
		v.shown = g.Glance()
	}
	return v
}

// ShowGate returns a gate with each of its texts cut to about limit bytes.
func ShowGate(g *kernel.Gate, limit int) Gate { return budget{text: limit}.gate(g) }

// briefGate is a gate without what an agent's context can do without.
func (r budget) briefGate(g *kernel.Gate) Gate {
	v := r.gate(g)
	v.AskedBy, v.AskedAt, v.AnsweredAt, v.Person, v.ClearsWhen = "", time.Time{}, time.Time{}, "", ""
	v.Blocks, v.Options = shorten(v.Blocks, r.items+1), shorten(v.Options, r.items+2)
	if g.Status != kernel.Pending {
		v.Question, v.Options, v.shown = r.cut(g.Question), nil, kernel.Subject{}
	}
	return v
}

// shorten keeps the first limit items, and marks the cut.
func shorten(items []string, limit int) []string {
	if len(items) <= limit {
		return items
	}
	return append(slices.Clone(items[:limit]), "…")
}

// GateList is some gates, and the true totals.
type GateList struct {
	GoalID  string `json:"goal_id"`
	Gates   []Gate `json:"gates"`
	Total   int    `json:"total"`
	Pending int    `json:"pending"`
	Omitted int    `json:"omitted"`
}

// ListGates lists the pending gates, the oldest first, then the others, the latest
// first. A limit other than 0 bounds the list and shortens long texts.
func ListGates(g *engine.Goal, pendingOnly bool, limit int) (list GateList, err error) {
	err = g.Look(func(tx *kernel.Tx) error {
		list = GateList{GoalID: g.ID(), Gates: []Gate{}}
		add := func(gate *kernel.Gate) bool {
			more := limit == 0 || len(list.Gates) < limit
			if more {
				v := budget{text: min(limit, 1) * listedText}.gate(gate)
				v.Digest = tx.Subject(gate).Digest()
				list.Gates = append(list.Gates, v)
			}
			return more
		}
		list.Pending = tx.PendingGates(add)
		list.Total = list.Pending
		if !pendingOnly {
			list.Total += tx.SettledGates(add)
		}
		list.Omitted = list.Total - len(list.Gates)
		return nil
	})
	return list, err
}

// gatesWeighed is how many of the oldest pending gates are read to find the most urgent.
const gatesWeighed = 50

// UrgentGates returns the first limit pending gates, or all for 0, and how many there are. Those that
// hold up the whole goal come first, those that hold up nothing last, and otherwise the oldest first.
func UrgentGates(tx *kernel.Tx, limit int) (gates []*kernel.Gate, total int) {
	total = tx.PendingGates(func(g *kernel.Gate) bool {
		gates = append(gates, g)
		return limit == 0 || len(gates) < max(limit, gatesWeighed)
	})
	if total > len(gates) {
		tx.Holdups(func(g *kernel.Gate) bool {
			if g.Status == kernel.Pending && !slices.Contains(gates, g) {
				gates = append(gates, g)
			}
			return g.WholeGoal
		})
	}
	slack := func(g *kernel.Gate) int {
		return slices.Index([]bool{g.WholeGoal, len(g.Blocks) > 0 || g.Kind == kernel.Brake || g.Diff != "", true}, true)
	}
	slices.SortStableFunc(gates, func(a, b *kernel.Gate) int { return slack(a) - slack(b) })
	return gates[:min(len(gates), cmp.Or(limit, total))], total
}

// ReadGate returns a gate by its id or a unique prefix, or for "" the only pending one.
func ReadGate(ctx context.Context, g *engine.Goal, id string) (v Gate, err error) {
	err = g.Look(func(tx *kernel.Tx) error {
		gate, err := tx.FindGate(id)
		if err == nil {
			v = budget{}.gate(gate)
			v.Evidence, v.shown = showEvidence(gate.Evidence), tx.Subject(gate)
			v.LastWords = lastWords(g, tx, gate)
			v.Digest, v.Todos = v.shown.Digest(), CoveredTodos(v.shown)
			for i, t := range v.Todos {
				v.Todos[i].AddedSince = gate.Predates(t.TodoID)
			}
		}
		return err
	})
	if v.Status == kernel.Pending {
		markStale(ctx, g.Project(), v.Evidence)
	}
	return v, err
}

// Effect says what the gate holds back: "blocks deploy".
func (g Gate) Effect() string {
	switch {
	case g.WholeGoal:
		return "blocks the whole goal"
	case len(g.Blocks) > 0:
		return "blocks " + words.List(g.Blocks, 5)
	case g.Kind == kernel.Brake:
		return "stops one agent"
	}
	return "blocks nothing"
}

// String returns the gate as one item, with its options or its answer.
func (g Gate) String() string {
	switch {
	case g.Changed != "":
		return fmt.Sprintf("%s (pending %s, %s): %s %s", g.GateID, g.Kind, g.Effect(), g.Question, g.Changed)
	case g.Status == kernel.Pending && len(g.Options) > 0:
		return fmt.Sprintf("%s (pending %s, %s): %s [%s]", g.GateID, g.Kind, g.Effect(), g.Question, strings.Join(g.Options, " | "))
	case g.Status == kernel.Pending:
		return fmt.Sprintf("%s (pending %s, %s): %s", g.GateID, g.Kind, g.Effect(), g.Question)
	}
	text := fmt.Sprintf("%s: %s → %s (%s)", g.GateID, g.Question, cmp.Or(g.Answer, string(g.Status)), g.Source())
	if g.Note != "" {
		text += " " + g.Note
	}
	return text
}

// Source says who stands behind the answer: "owner", "relayed by alice".
func (g Gate) Source() string {
	switch {
	case g.Cleared:
		return "by its check"
	case g.Relayed:
		return "relayed by " + g.AnsweredBy
	case g.Via != "":
		return g.AnsweredBy + ", by " + g.Via
	case g.Person != "":
		return g.AnsweredBy + ", " + g.Person
	}
	return g.AnsweredBy
}
