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
}

// History is the latest moves, the latest first.
type History struct {
	GoalID string  `json:"goal_id"`
	Events []Event `json:"events"`
	// More says that there are earlier ones.
	More bool `json:"more"`
}

// ReadHistory returns the last limit moves, or all for 0: those that bear on one todo,
// or for "" on any.
func ReadHistory(g *engine.Goal, todo string, limit int) (History, error) {
	err := g.Look(func(tx *kernel.Tx) error {
		tx.Goal()
		if todo == "" {
			return nil
		}
		t, err := tx.FindTodo(todo)
		if err == nil {
			todo = t.ID
		}
		return err
	})
	// The history of a damaged goal is what tells how it came to be so.
	if err != nil && (todo != "" || !kernel.IsRefusal(err, kernel.CodeDamaged)) {
		return History{}, err
	}
	return readHistory(g, todo, limit)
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

func readHistory(g *engine.Goal, todo string, limit int) (History, error) {
	h := History{GoalID: g.ID(), Events: []Event{}}
	visit := func(e gitstate.Event) bool {
		h.More = limit > 0 && len(h.Events) == limit
		if h.More {
			return false
		}
		h.Events = append(h.Events, showEvent(e))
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
