package engine

import (
	"context"

	"loopx/gitstate"
	"loopx/kernel"
)

// Decide returns the decision, and lets read see the very state that it was made on,
// but for the todos' evidence.
func (g *Goal) Decide(ctx context.Context, read func(tx *kernel.Tx) error) (d kernel.Decision, err error) {
	var remote string
	decide := func(state kernel.State) (err error) {
		actor, now := g.project.Actor(), g.project.Now()
		if remote, err = sharedThrough(state); err != nil {
			return err
		}
		if d, err = kernel.Decide(state, actor, now); err != nil || read == nil {
			return err
		}
		return kernel.Look(state, actor, now, read)
	}
	if err = g.stored.Skim(decide); remote != "" && g.refresh(ctx, remote, gitstate.MaxViewAge) {
		err = g.stored.Skim(decide)
	}
	return g.wakeForChores(d), err
}
