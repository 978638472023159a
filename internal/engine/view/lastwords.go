package view

import (
	"slices"

	"loopx/internal/engine"
	"loopx/internal/text/words"
	"loopx/kernel"
)

// lastWords returns what the agent who set off a pending brake said last, or "". What it
// printed is only in the private store, so this is for the owner's eyes and for no packet.
func lastWords(g *engine.Goal, tx *kernel.Tx, gate *kernel.Gate) string {
	if gate.Kind != kernel.Brake || gate.Status != kernel.Pending {
		return ""
	}
	todos := gate.Blocks
	if agent := tx.Agent(gate.Agent); len(todos) == 0 && agent != nil {
		todos = agent.Stalled
	}
	for _, id := range slices.Backward(todos) {
		printed := g.LastOutput(id, func(entry engine.PrivateEntry) bool { return entry.Said != "" && entry.By == gate.Agent })
		if printed.Said != "" {
			return words.Line(printed.Said, 600)
		}
		if t := tx.Todo(id); t != nil {
			if noted := lastSaid(t, gate.Agent); noted != nil {
				return words.Line(noted.Value, 600)
			}
		}
	}
	return ""
}

// readLastWords returns the last words behind some gates, by their ids.
func readLastWords(g *engine.Goal, gates []*kernel.Gate) (said map[string]string, err error) {
	if !slices.ContainsFunc(gates, func(gate *kernel.Gate) bool { return gate.Kind == kernel.Brake }) {
		return nil, nil
	}
	err = g.Look(func(tx *kernel.Tx) error {
		said = map[string]string{}
		for _, gate := range gates {
			said[gate.ID] = lastWords(g, tx, gate)
		}
		return nil
	})
	return said, err
}
