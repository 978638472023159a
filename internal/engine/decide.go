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
		in := g.Input()
		if remote, err = sharedThrough(state); err != nil {
			return err
		}
		if d, err = in.Decide(state); err != nil || read == nil {
			return err
		}
		return in.Look(state, read)
	}
	if err = g.stored.Skim(decide); remote != "" && g.refresh(ctx, remote, gitstate.MaxViewAge) {
		err = g.stored.Skim(decide)
	}
	return g.wakeForChores(d), err
}
