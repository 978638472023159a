package cli

import (
	"cmp"
	"slices"
	"strings"

	"loopx/internal/engine"
	"loopx/internal/kernel"
)

// oldTodo is a todo or a gate, as the original listed it.
type oldTodo struct {
	id, text string
	role     kernel.Role
	status   kernel.Status
	// more has the original's other keys.
	more oldJSON
}

type oldTodoList []oldTodo

func (t oldTodo) done() bool {
	return t.status == kernel.Done || t.status == kernel.Superseded || t.status == kernel.Deferred
}

func (t oldTodo) brief() oldJSON {
	return oldJSON{"todo_id": t.id, "text": oneLine(t.text), "status": t.status}
}

// oldTodos lists a goal's pending gates, which the original kept as the user's todos, and then its todos.
func oldTodos(g *engine.Goal) (all oldTodoList, err error) {
	err = g.Look(func(tx *kernel.Tx) error {
		all = nil
		counts := map[kernel.Role]int{}
		add := func(t oldTodo, imported map[string]string) {
			counts[t.role]++
			title := t.text
			if tag, rest, tagged := strings.Cut(t.text, "]"); tagged && len(tag) > 2 && strings.EqualFold(tag[:2], "[P") && tag[2] >= '0' && tag[2] <= '4' {
				title = rest
			}
			t.more["title"], t.more["done"], t.more["index"] = oneLine(title), t.done(), counts[t.role]
			for key, value := range imported {
				t.more[key] = cmp.Or[any](t.more[key], value)
			}
			all = append(all, t)
		}
		tx.PendingGates(func(gate *kernel.Gate) bool {
			add(oldTodo{gate.ID, gate.Question, kernel.RoleUser, kernel.Open, oldJSON{"task_class": "user_gate"}}, gate.Imported)
			return true
		})
		tx.Todos("", func(t *kernel.Todo) bool {
			more := oldJSON{"task_class": "advancement_task"}
			if t.Role == kernel.RoleUser {
				more["task_class"] = "user_action"
			} else if t.Monitor != nil {
				more["task_class"] = "continuous_monitor"
			}
			for _, e := range t.Evidence {
				if key := map[string]string{kernel.TypeNote: "note", kernel.TypeText: "evidence"}[e.Type]; key != "" {
					more[key] = oneLine(e.Value)
				}
			}
			for key, value := range map[string]string{"reason": oneLine(t.Reason), "superseded_by": t.SupersededBy, "claimed_by": t.For} {
				if value != "" {
					more[key] = value
				}
			}
			add(oldTodo{t.ID, t.Text, t.Role, t.Status, more}, t.Imported)
			return true
		})
		return nil
	})
	return all, err
}

// tally sums up the todos of one role, with the first of them.
func (all oldTodoList) tally(role kernel.Role, limit int, onlyOpen bool) oldJSON {
	total, done, items := 0, 0, []oldJSON{}
	for _, t := range all {
		if t.role != role {
			continue
		}
		if total++; t.done() {
			done++
		}
		if (limit == 0 || len(items) < limit) && (!onlyOpen || !t.done()) {
			items = append(items, t.brief())
		}
	}
	return oldJSON{"total_count": total, "open_count": total - done, "done_count": done, "items": items}
}

func (c *oldCall) list() error {
	id := c.get("todo-id")
	if id != "" {
		if err := cmp.Or(c.cmd.Flags().Set("search", id), c.cmd.Flags().Set("limit", "0")); err != nil {
			return err
		}
	}
	var list engine.TodoList
	if err := c.ours(); err != nil || !c.into(&list) {
		return err
	}
	all, err := oldTodos(c.chosen)
	byID := make(map[string]oldTodo, len(all))
	for _, t := range all {
		byID[t.id] = t
	}
	if id != "" {
		list.Todos = slices.DeleteFunc(list.Todos, func(t engine.Todo) bool { return t.TodoID != id })
		list.Total = len(list.Todos)
	}
	todos := []oldJSON{}
	for _, t := range list.Todos {
		more := byID[t.TodoID].more
		todo := oldJoin(more, oldJoin(t, nil))
		if t.ClaimedBy == "" && more["claimed_by"] != nil {
			todo["claimed_by"] = more["claimed_by"]
		}
		todos = append(todos, todo)
	}
	if gate, found := byID[id]; found && len(todos) == 0 && gate.more["task_class"] == "user_gate" {
		todos, list.Total = append(todos, oldJoin(gate.more, oldJoin(gate.brief(), oldJSON{"role": gate.role}))), 1
	}
	c.setAll(oldJSON{
		"todos": todos, "todo_count": list.Total, "total": list.Total,
		"user_todos": all.tally(kernel.RoleUser, c.limit, false), "agent_todos": all.tally(kernel.RoleAgent, c.limit, false),
	})
	if id != "" {
		c.set("not_found", len(todos) == 0)
	}
	return err
}
