package view

import (
	"time"

	"loopx/internal/engine"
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

// ListMonitors lists the monitors that have not been ended.
func ListMonitors(g *engine.Goal) (monitors []Monitor, err error) {
	err = g.Look(func(tx *kernel.Tx) (err error) {
		monitors = []Monitor{}
		tips := TipsOf(g, tx)
		tx.Monitors(func(t *kernel.Todo) bool {
			m := Monitor{Todo: showTodo(tx, tips, t), DueAt: t.Until}
			if check := t.Monitor.Check; check != nil {
				m.Check = check.Run
				m.CheckedAt = g.CheckedAt(t.ID)
			}
			if t.Watching() {
				m.DueAt = t.CreatedAt
				if !m.CheckedAt.IsZero() && !m.CheckedAt.After(tx.Now()) {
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
