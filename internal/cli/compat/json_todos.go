package compat

import (
	"maps"
	"strings"

	"loopx/internal/cli/page"
	"loopx/internal/engine"
	"loopx/internal/engine/view"
	"loopx/kernel"
)

// todo is a todo or a gate, as the original listed it.
type todo struct {
	id, text string
	role     kernel.Role
	status   kernel.Status
	// more has the original's other keys.
	more object
}

type todoList []todo

func (t todo) done() bool {
	return t.status == kernel.Done || t.status == kernel.Superseded || t.status == kernel.Deferred
}

func (t todo) brief() object {
	return object{"todo_id": t.id, "text": page.OneLine(t.text), "status": t.status}
}

// todosOf lists a goal's pending gates, which the original kept as the user's todos, and then its todos.
func todosOf(g *engine.Goal) (all todoList, err error) {
	err = g.Look(func(tx *kernel.Tx) error {
		all = nil
		counts := map[kernel.Role]int{}
		add := func(t todo, imported map[string]string) {
			counts[t.role]++
			maps.Copy(t.more, object{"title": page.OneLine(withoutPriority(t.text)), "done": t.done(), "index": counts[t.role]})
			for key, value := range imported {
				if t.more[key] == nil {
					t.more[key] = value
				}
			}
			all = append(all, t)
		}
		tx.PendingGates(func(gate *kernel.Gate) bool {
			add(todo{gate.ID, gate.Question, kernel.RoleUser, kernel.Open, object{"task_class": "user_gate"}}, gate.Imported)
			return true
		})
		tx.Todos("", func(t *kernel.Todo) bool {
			add(todo{t.ID, t.Text, t.Role, t.Status, moreOf(t)}, t.Imported)
			return true
		})
		return nil
	})
	return all, err
}

// withoutPriority drops a leading tag such as "[P1]".
func withoutPriority(text string) string {
	tag, rest, tagged := strings.Cut(text, "]")
	if tagged && len(tag) > 2 && strings.EqualFold(tag[:2], "[P") && tag[2] >= '0' && tag[2] <= '4' {
		return rest
	}
	return text
}

// moreOf returns what the original said of a todo under keys of its own.
func moreOf(t *kernel.Todo) object {
	more := object{"task_class": "advancement_task"}
	if t.Role == kernel.RoleUser {
		more["task_class"] = "user_action"
	} else if t.Monitor != nil {
		more["task_class"] = "continuous_monitor"
	}
	for _, e := range t.Evidence {
		switch e.Type {
		case kernel.TypeNote:
			more["note"] = page.OneLine(e.Value)
		case kernel.TypeText:
			more["evidence"] = page.OneLine(e.Value)
		}
	}
	for key, value := range map[string]string{"reason": page.OneLine(t.Reason), "superseded_by": t.SupersededBy, "claimed_by": t.For} {
		if value != "" {
			more[key] = value
		}
	}
	return more
}

// tally sums up the todos of one role, with the first of them.
func (all todoList) tally(role kernel.Role, limit int, onlyOpen bool) object {
	total, done, items := 0, 0, []object{}
	for _, t := range all {
		if t.role != role {
			continue
		}
		total++
		if t.done() {
			done++
		}
		if (limit == 0 || len(items) < limit) && (!onlyOpen || !t.done()) {
			items = append(items, t.brief())
		}
	}
	return object{"total_count": total, "open_count": total - done, "done_count": done, "items": items}
}

// todoListJSON returns the keys of "todo list", from our own list. With an id, it keeps only
// the todo or gate that has it.
func todoListJSON(g *engine.Goal, list view.TodoList, id string, limit int) (object, error) {
	all, err := todosOf(g)
	if err != nil {
		return nil, err
	}
	byID := make(map[string]todo, len(all))
	for _, t := range all {
		byID[t.id] = t
	}
	todos := []object{}
	for _, t := range list.Todos {
		if id == "" || t.TodoID == id {
			todos = append(todos, byID[t.TodoID].with(t))
		}
	}
	keys := object{"user_todos": all.tally(kernel.RoleUser, limit, false), "agent_todos": all.tally(kernel.RoleAgent, limit, false)}
	total := list.Total
	if id != "" {
		gate := byID[id]
		if len(todos) == 0 && gate.more["task_class"] == "user_gate" {
			maps.Copy(gate.more, gate.brief())
			gate.more["role"] = gate.role
			todos = append(todos, gate.more)
		}
		total = len(todos)
		keys["not_found"] = total == 0
	}
	maps.Copy(keys, object{"todos": todos, "todo_count": total, "total": total})
	return keys, nil
}

// with joins the original's keys to ours, which prevail.
func (t todo) with(ours view.Todo) object {
	keys := object{}
	maps.Copy(keys, t.more)
	maps.Copy(keys, keysOf(ours))
	by := t.more["claimed_by"]
	if ours.ClaimedBy == "" && by != nil { // it was handed to someone
		keys["claimed_by"] = by
	}
	return keys
}
