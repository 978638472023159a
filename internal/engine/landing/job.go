package landing

import (
	"path/filepath"
	"time"

	"loopx/internal/engine"
	"loopx/kernel"
)

// Job returns the todo for which a peer waits for a job, and until when, or "". The job needs the
// peer's worktree, so until then that is neither put to another use nor removed.
func Job(g *engine.Goal, peer string) (todo string, until time.Time) {
	_ = g.Look(func(tx *kernel.Tx) error { // the next move reports a goal that cannot be read
		tx.Todos(kernel.Claimed, func(t *kernel.Todo) bool {
			if t.Claim.By == peer && t.Claim.WaitingUntil.After(tx.Now()) && exists(filepath.Join(newBranch(g, Options{}).worktreesDir(), peer)) {
				todo, until = t.ID, t.Claim.WaitingUntil
			}
			return todo == ""
		})
		return nil
	})
	return todo, until
}
