package importer

import (
	"time"

	"loopx/kernel"
)

// monitor gives a monitor of the original its schedule, and rests it until it is next due.
func (g *original) monitor(t *kernel.Todo, e *entry) {
	if e.meta["task_class"] != "continuous_monitor" || t.Finished() {
		return
	}
	var every kernel.Duration
	if every.UnmarshalText([]byte(e.meta["cadence"])) != nil || every < kernel.Duration(time.Second) {
		g.note("%s is a monitor with no cadence that loopx can read, so it is a plain todo", t.ID)
		return
	}
	e.take("task_class")
	e.take("cadence")
	t.Monitor = &kernel.Monitor{Every: every}
	if t.Status == kernel.Open {
		if due := e.time("next_due_at"); !due.IsZero() {
			t.Status, t.Until, t.Monitor.Resting = kernel.Deferred, due, true
		}
	}
	if end := e.meta["expires_at"]; end != "" {
		g.note("%s was to expire at %s; here a monitor goes on until it is superseded", t.ID, end)
	}
}
