package view

import (
	"cmp"
	"math"
	"slices"
	"time"

	"loopx/internal/engine"
	"loopx/kernel"
)

// EffectState is what a goal knows of an effect.
type EffectState struct {
	Key        string              `json:"key"`
	Action     string              `json:"action"`
	Status     kernel.EffectStatus `json:"status"`
	Result     string              `json:"result,omitempty"`
	GateID     string              `json:"gate_id,omitempty"`
	By         string              `json:"by"`
	IntendedAt time.Time           `json:"intended_at,omitzero"`
	EndedAt    time.Time           `json:"ended_at,omitzero"`
}

// ShowEffect returns an effect as a list shows it.
func ShowEffect(e *kernel.Effect) EffectState {
	return EffectState{e.Name, e.Action, e.Status, e.Result, e.Gate, e.By, e.IntendedAt, e.EndedAt}
}

// ListEffects lists the goal's effects: those that are not done, then the latest.
func ListEffects(g *engine.Goal) (effects []EffectState, err error) {
	err = g.Look(func(tx *kernel.Tx) error {
		effects = []EffectState{}
		tx.Effects(func(e *kernel.Effect) bool {
			effects = append(effects, ShowEffect(e))
			return true
		})
		return nil
	})
	place := func(e EffectState) int64 {
		if e.Status != kernel.EffectDone {
			return math.MaxInt64
		}
		return e.EndedAt.Unix()
	}
	slices.SortStableFunc(effects, func(a, b EffectState) int { return cmp.Compare(place(b), place(a)) })
	return effects, err
}
