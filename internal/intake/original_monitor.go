package intake

import "loopx/kernel"

// monitor makes a monitor of the original wait until it is next due.
func (g *original) monitor(t *kernel.Todo, e *entry) {
	if e.meta["task_class"] != "continuous_monitor" || t.Status != kernel.Open {
		return
	}
	if due := e.time("next_due_at"); !due.IsZero() {
		t.Status, t.Until = kernel.Deferred, due
	}
}
