package engine

import (
	"slices"

	"loopx/gitstate"
)

// SetAside gives the queued moves that no longer applied at a sync, the latest first.
func (g *Goal) SetAside() ([]Kept, error) {
	all, _, err := g.Kept("", 0)
	all = slices.DeleteFunc(all, func(k Kept) bool { return k.Kind != gitstate.KeptUnapplied })
	slices.Reverse(all)
	return all, err
}
