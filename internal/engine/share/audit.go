package share

import (
	"context"

	"loopx/gitstate"
	"loopx/internal/engine"
)

// Violation is a commit that breaks a permanent invariant.
type Violation = gitstate.Violation

// Audited is what an audit of one goal found.
type Audited struct {
	GoalID     string      `json:"goal_id"`
	Moves      int         `json:"moves"`
	Violations []Violation `json:"violations"`
}

// Audit walks the goal's whole history, and reports each commit that gives a todo two
// holders, lowers a fence, advances gated work, has an agent settle an approval, lets one
// cover something else than was answered, or repeats an operation. It only reads.
func Audit(ctx context.Context, g *engine.Goal) (Audited, error) {
	moves, violations, err := g.Stored().Audit(ctx)
	return Audited{GoalID: g.ID(), Moves: moves, Violations: append([]Violation{}, violations...)}, err
}
