package compat

import (
	"context"
	"encoding/json"
	"maps"
	"math"
	"time"

	"loopx/internal/engine"
	"loopx/internal/engine/view"
	"loopx/internal/text/words"
	"loopx/kernel"
)

// JSON is a part of the original's answer. It has no type of its own, since a todo
// brings along whatever keys it was imported with.
type JSON = map[string]any

// Line shortens a text as the original's answers did.
func Line(text string) string { return words.Line(text, 100) }

// keysOf gives the keys of one of our own views.
func keysOf(view any) JSON {
	keys := JSON{}
	data, _ := json.Marshal(view) // views hold only plain data
	_ = json.Unmarshal(data, &keys)
	return keys
}

// first gives at most limit items, or all for 0. It is never nil, so its JSON is a list.
func first[T any](items []T, limit int) []T {
	if limit > 0 && len(items) > limit {
		items = items[:limit]
	}
	return append([]T{}, items...)
}

// Quota adds the original's way of saying a quota, as a share of the window's minutes.
func Quota(q view.Quota) JSON {
	window := time.Duration(q.Window)
	compute := 1.0
	if window > 0 {
		compute = min(math.Round(float64(q.AllowedSlots)/window.Minutes()*100)/100, 1)
	}
	keys := keysOf(q)
	maps.Copy(keys, JSON{"compute": compute, "window_hours": window.Hours(), "slot_minutes": 1})
	return keys
}

func advice(d view.Decision) string {
	if d.SelectedTodo != nil {
		return Line(d.SelectedTodo.Text)
	}
	return Line(d.Reason)
}

// ShouldRun gives the keys of "quota should-run".
func ShouldRun(d view.Decision) JSON {
	decision, action := "skip", string(d.Action)
	if d.ShouldRun {
		decision, action = "run", "normal_run"
	}
	return JSON{
		"decision": decision, "effective_action": action, "recommended_action": advice(d), "quota": Quota(d.Quota),
		"interaction_contract": JSON{"mode": d.Action},
	}
}

// Status gives the keys of "status", with at most limit todos in each list.
func Status(ctx context.Context, goals []*engine.Goal, limit int) (JSON, error) {
	runCount := 0
	var queue, histories []JSON
	index := []JSON{}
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
		queue = append(queue, JSON{
			"goal_id": g.ID(), "status": d.State, "waiting_on": waitingOn, "severity": severity, "recommended_action": advice(d), "quota": Quota(d.Quota),
			"user_todos": todos.tally(kernel.RoleUser, limit, true), "agent_todos": todos.tally(kernel.RoleAgent, limit, true),
		})
		histories = append(histories, JSON{"id": g.ID(), "unique_runs": len(runs)})
		for _, t := range first(todos, limit) {
			index = append(index, JSON{"goal_id": g.ID(), "todo_id": t.id, "role": t.role, "status": t.status})
		}
	}
	return JSON{
		"goal_count": len(goals), "run_count": runCount, "contract_errors": []string{},
		"attention_queue": JSON{"items": queue}, "run_history": JSON{"goals": histories}, "todo_index": JSON{"items": index},
	}, nil
}
