package view

import (
	"cmp"
	"time"

	"loopx/gitstate"
	"loopx/internal/engine"
	"loopx/internal/text/words"
	"loopx/kernel"
)

// Event is one move in a goal's history.
type Event struct {
	Commit string    `json:"commit"`
	Time   time.Time `json:"time"`
	Actor  string    `json:"actor"`
	// Move is the move's name, or "by-hand" for a commit that loopx did not make.
	Move    string `json:"move"`
	Summary string `json:"summary"`
	// Notes tell what followed from it: an expired turn, a brake, a finished goal.
	Notes  []string `json:"notes,omitempty"`
	TodoID string   `json:"todo_id,omitempty"`
	GateID string   `json:"gate_id,omitempty"`
	// Spent is what the move entered in the ledger. Only [ReadHistory] gives it.
	Spent *Total `json:"spent,omitempty"`
}

// History is the latest moves, the latest first.
type History struct {
	GoalID string  `json:"goal_id"`
	Events []Event `json:"events"`
	// More says that there are earlier ones.
	More bool `json:"more"`
	// Spent is what the todo has cost in all, in the history of one.
	Spent *Spent `json:"spent,omitempty"`
}

// ReadHistory returns the last limit moves, or all for 0: those that bear on one todo,
// or for "" on any.
func ReadHistory(g *engine.Goal, todo string, limit int) (History, error) {
	var spent *Spent
	err := g.Look(func(tx *kernel.Tx) error {
		tx.Goal()
		if todo == "" {
			return nil
		}
		t, err := tx.FindTodo(todo)
		if err == nil {
			todo, spent = t.ID, new(SpentOn(t))
		}
		return err
	})
	// The history of a damaged goal is what tells how it came to be so.
	if err != nil && (todo != "" || !kernel.IsRefusal(err, kernel.CodeDamaged)) {
		return History{}, err
	}
	h, err := readHistory(g, todo, limit, spentBy(g))
	h.Spent = spent
	return h, err
}

// Events visits the goal's moves, the latest first, until visit says false.
func Events(g *engine.Goal, visit func(e Event) bool) error {
	return g.Stored().History(func(e gitstate.Event) bool { return visit(showEvent(e)) })
}

func showEvent(e gitstate.Event) Event {
	v := Event{
		Commit: e.Commit, Time: e.Time, Actor: words.Line(e.Actor, 100), Move: cmp.Or(e.Move, "by-hand"),
		Summary: words.Line(e.Summary, 200), Notes: e.Notes, GateID: e.Gate,
	}
	if len(e.Todos) > 0 {
		v.TodoID = e.Todos[0]
	}
	return v
}

func readHistory(g *engine.Goal, todo string, limit int, spent func(gitstate.Event) *Total) (History, error) {
	h := History{GoalID: g.ID(), Events: []Event{}}
	visit := func(e gitstate.Event) bool {
		h.More = limit > 0 && len(h.Events) == limit
		if h.More {
			return false
		}
		shown := showEvent(e)
		if spent != nil {
			shown.Spent = spent(e)
		}
		h.Events = append(h.Events, shown)
		return true
	}
	var err error
	if todo == "" {
		err = g.Stored().History(visit)
	} else {
		err = g.Stored().TodoHistory(todo, func(e gitstate.Event, _ func() (*kernel.Todo, error)) bool { return visit(e) })
	}
	return h, err
}
