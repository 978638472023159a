package engine

import (
	"cmp"
	"context"
	"os"
	"time"

	"loopx/kernel"
)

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

// CheckedAt is when a monitor's check last ran in this clone, or zero.
func (g *Goal) CheckedAt(todo string) time.Time {
	data, _ := os.ReadFile(g.checkedPath(todo)) // absent if it never ran here
	at, _ := time.Parse(time.RFC3339Nano, string(data))
	return at
}
