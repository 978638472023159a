package engine

import (
	"cmp"
	"context"
	"os"
	"time"

	"loopx/kernel"
)

// Monitor is a todo that comes due on a schedule.
type Monitor struct {
	Todo
	Check string `json:"check,omitempty"`
	// DueAt is when it, or its check in this clone, is next due. It is zero while it is not at rest.
	DueAt time.Time `json:"due_at,omitzero"`
	// CheckedAt is when its check last ran in this clone.
	CheckedAt time.Time `json:"checked_at,omitzero"`
}

// Monitors lists the monitors that have not been ended.
func (g *Goal) Monitors() (monitors []Monitor, err error) {
	err = g.Look(func(tx *kernel.Tx) (err error) {
		monitors = []Monitor{}
		tx.Monitors(func(t *kernel.Todo) bool {
			m := Monitor{Todo: showTodo(tx, t), DueAt: t.Until}
			if check := t.Monitor.Check; check != nil {
				data, _ := os.ReadFile(g.checkedPath(t.ID)) // one that never ran here is due
				m.Check = check.Run
				m.CheckedAt, _ = time.Parse(time.RFC3339Nano, string(data))
			}
			if t.Watching() {
				if m.DueAt = t.CreatedAt; !m.CheckedAt.IsZero() && !m.CheckedAt.After(tx.Now()) {
					m.DueAt, err = t.NextTick(m.CheckedAt)
				}
			}
			monitors = append(monitors, m)
			return err == nil
		})
		return err
	})
	return monitors, err
}

// checkedPath holds the time of a monitor's last check, which is too small a thing for a commit.
func (g *Goal) checkedPath(todo string) string { return g.project.repo.Path("checked", g.ID(), todo) }

// CheckMonitor runs a monitor's check now, and notes that it did.
func (g *Goal) CheckMonitor(ctx context.Context, todo string) (Result, error) {
	began := g.project.Now()
	result, err := g.Apply(ctx, kernel.CheckMonitor{Todo: todo})
	if err != nil {
		return result, err
	}
	return result, g.project.repo.WriteLocal(g.checkedPath(cmp.Or(result.TodoID, todo)), began.AppendFormat(nil, time.RFC3339Nano), false)
}
