package compat

import (
	"context"
	"encoding/json"
	"maps"
	"math"
	"time"

	"loopx/internal/cli/page"
	"loopx/internal/engine"
	"loopx/internal/engine/view"
	"loopx/kernel"
)

// object is a part of the original's answer. It has no type of its own, since a todo
// brings along whatever keys it was imported with.
type object = map[string]any

// keysOf returns the keys of one of our own views.
func keysOf(view any) object {
	keys := object{}
	data, _ := json.Marshal(view) // views hold only plain data
	_ = json.Unmarshal(data, &keys)
	return keys
}

// first returns at most limit items, or all for 0. It is never nil, so its JSON is a list.
func first[T any](items []T, limit int) []T {
	if limit > 0 && len(items) > limit {
		items = items[:limit]
	}
	return append([]T{}, items...)
}

// quotaJSON adds the original's way of saying a quota, as a share of the window's minutes.
func quotaJSON(q view.Quota) object {
	window := time.Duration(q.Window)
	compute := 1.0
	if window > 0 {
		compute = min(math.Round(float64(q.AllowedSlots)/window.Minutes()*100)/100, 1)
	}
	keys := keysOf(q)
	maps.Copy(keys, object{"compute": compute, "window_hours": window.Hours(), "slot_minutes": 1})
	return keys
}

func advice(d view.Decision) string {
	if d.SelectedTodo != nil {
		return page.OneLine(d.SelectedTodo.Text)
	}
	return page.OneLine(d.Reason)
}

// decisionJSON returns the keys of "quota should-run".
func decisionJSON(d view.Decision) object {
	decision, action := "skip", string(d.Action)
	if d.ShouldRun {
		decision, action = "run", "normal_run"
	}
	return object{
		"decision": decision, "effective_action": action, "recommended_action": advice(d), "quota": quotaJSON(d.Quota),
		"interaction_contract": object{"mode": d.Action},
	}
}

// statusJSON returns the keys of "status", with at most limit todos in each list.
func statusJSON(ctx context.Context, goals []*engine.Goal, limit int) (object, error) {
	runCount := 0
	var queue, histories []object
	index := []object{}
	for _, g := range goals {
		d, err := view.Decide(ctx, g)
		if err != nil {
			return nil, err
		}
		runs, err := runsOf(g)
		if err != nil {
			return nil, err
		}
		todos, err := todosOf(g)
		if err != nil {
			return nil, err
		}
		waitingOn, severity := "agent", "action"
		if d.Action == kernel.Ask {
			waitingOn = "user"
		} else if !d.ShouldRun {
			waitingOn, severity = "nobody", "watch"
		}
		runCount += len(runs)
		queue = append(queue, object{
			"goal_id": g.ID(), "status": d.State, "waiting_on": waitingOn, "severity": severity, "recommended_action": advice(d), "quota": quotaJSON(d.Quota),
			"user_todos": todos.tally(kernel.RoleUser, limit, true), "agent_todos": todos.tally(kernel.RoleAgent, limit, true),
		})
		histories = append(histories, object{"id": g.ID(), "unique_runs": len(runs)})
		for _, t := range first(todos, limit) {
			index = append(index, object{"goal_id": g.ID(), "todo_id": t.id, "role": t.role, "status": t.status})
		}
	}
	return object{
		"goal_count": len(goals), "run_count": runCount, "contract_errors": []string{},
		"attention_queue": object{"items": queue}, "run_history": object{"goals": histories}, "todo_index": object{"items": index},
	}, nil
}
