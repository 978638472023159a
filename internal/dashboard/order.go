package dashboard

import (
	"cmp"
	"slices"
	"strings"

	"loopx/internal/report/overview"
	"loopx/kernel"
)

// priorities are all that a todo can have, the most urgent first.
var priorities = []kernel.Priority{"P0", "P1", "P2", "P3", "P4"}

func priorityName(p kernel.Priority) string {
	return cmp.Or(map[kernel.Priority]string{"P0": "Urgent", "P1": "High", "P2": "Normal", "P3": "Low", "P4": "Lowest"}[p], string(p))
}

// priorityChange says, as a further sentence, which priority a move gives its todo, if that is another.
func priorityChange(tx *kernel.Tx, m kernel.MoveTodo) string {
	t, err := tx.FindTodo(m.Todo)
	next, errNext := tx.FindTodo(m.Before)
	if cmp.Or(err, errNext) != nil || t.Priority == next.Priority {
		return ""
	}
	return " For that, the priority of " + quoted([]*kernel.Todo{t}) + " went from " + priorityName(t.Priority) + " to " + priorityName(next.Priority) + "."
}

// inLine reports whether a todo is open, or as good as open since its lease or its deferral has run out.
func inLine(tx *kernel.Tx, t *kernel.Todo) bool {
	return t.Status == kernel.Open || !t.Finished() && overview.CardOf(tx, t).Overdue
}

// headOfLine returns the first in the order of work of the todos that are in line, or nil.
func headOfLine(tx *kernel.Tx) *kernel.Todo {
	var firsts []*kernel.Todo
	for _, status := range []kernel.Status{kernel.Open, kernel.Claimed, kernel.Deferred} {
		tx.Todos(status, func(t *kernel.Todo) bool {
			if len(firsts) > 0 && t.Compare(firsts[0]) > 0 {
				return false
			}
			found := inLine(tx, t)
			if found {
				firsts = append(firsts, t)
			}
			return !found
		})
	}
	if len(firsts) == 0 {
		return nil
	}
	return slices.MinFunc(firsts, (*kernel.Todo).Compare)
}

// whyNotNext says why a todo would not be next even at the head of the line, or returns "".
func whyNotNext(tx *kernel.Tx, t *kernel.Todo) string {
	const lead = "It cannot be next: "
	switch gate, first := tx.GateOn(t), tx.WaitsFor(t); {
	case !inLine(tx, t):
		return lead + "it is " + strings.ToLower(statusName(t.Status)) + "."
	case t.Role == kernel.RoleUser:
		return lead + "it is yours to do."
	case t.InReview():
		return lead + "its work awaits review."
	case gate != nil && gate.Status == kernel.Pending:
		return lead + "it waits for your answer."
	case gate != nil:
		return lead + "you said no to it."
	case first != "":
		return lead + "it waits for " + quoted([]*kernel.Todo{tx.Todo(first)}) + "."
	case t.Capability != "" && t.For == "" && !tx.HasTaker(t):
		return lead + "no agent has the capability " + t.Capability + "."
	}
	return ""
}

// moveToFront returns the move that makes a todo the next to be taken.
func moveToFront(tx *kernel.Tx, id string) (kernel.MoveTodo, error) {
	t, err := tx.FindTodo(id)
	if err != nil {
		return kernel.MoveTodo{}, err
	}
	why, first := whyNotNext(tx, t), headOfLine(tx)
	if why == "" && first == t {
		why = "It is next already."
	}
	if why != "" {
		return kernel.MoveTodo{}, kernel.Refuse(kernel.CodeNotReady, "", "%s", why)
	}
	return kernel.MoveTodo{Todo: t.ID, Before: first.ID}, nil
}
