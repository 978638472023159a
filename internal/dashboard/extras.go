package dashboard

import (
	"loopx/internal/connector"
	"loopx/internal/engine"
	"loopx/internal/research"
	"loopx/kernel"
)

// extras are the tabs that only some goals have.
type extras struct{ Research, Values bool }

func extrasOf(g *engine.Goal) (e extras, err error) {
	err = g.Look(func(tx *kernel.Tx) error {
		e = extras{research.Has(tx), connector.Has(tx)}
		return nil
	})
	return e, err
}
