package migrate

import (
	"math"
	"slices"
	"strconv"
	"time"

	"go.yaml.in/yaml/v4"

	"loopx/gitstate"
	"loopx/internal/engine"
	"loopx/kernel"
)

// recallSpent returns what the ledger's history shows each todo's turns to have cost.
// A loopx of schema 1.0.0 noted costs for the goal alone.
func recallSpent(g *engine.Goal) (map[string]kernel.Usage, error) {
	var events []gitstate.Event
	if err := g.Stored().History(func(e gitstate.Event) bool { events = append(events, e); return true }); err != nil {
		return nil, err
	}
	spent, lastTodo, before := map[string]kernel.Usage{}, map[string]string{}, &kernel.Ledger{}
	for _, e := range slices.Backward(events) {
		after, err := g.Stored().LedgerAt(e.Commit)
		if err != nil {
			continue // it was damaged, and has been mended since
		}
		for _, turn := range before.Open {
			if slices.ContainsFunc(after.Open, func(t *kernel.Turn) bool {
				return t.By == turn.By && t.StartedAt.Equal(turn.StartedAt) && (t.Worker == turn.Worker || t.Todo == turn.Todo)
			}) {
				continue
			}
			sum := spent[turn.Todo]
			sum.Slots++
			sum.Time += kernel.Duration(max(min(e.Time.Sub(turn.StartedAt.Truncate(time.Second)), turn.EndsAt.Sub(turn.StartedAt)).Round(time.Second), 0))
			spent[turn.Todo], lastTodo[turn.By] = sum, turn.Todo
		}
		if more := after.Total.Minus(before.Total); e.Move == "turn.end" {
			todo := lastTodo[e.Actor]
			if len(e.Todos) == 1 {
				todo = e.Todos[0]
			}
			sum := spent[todo]
			sum.Tokens, sum.Cost = sum.Tokens+more.Tokens, math.Round((sum.Cost+more.Cost)*1e6)/1e6
			spent[todo] = sum
		}
		before = after
	}
	return spent, nil
}

// raiseSpent gives a todo the sum where that is more than it says, and takes its slots for turns.
// Commits have only whole seconds, so a todo that has counted all its turns keeps its own time.
func raiseSpent(todo *yaml.Node, sum kernel.Usage) {
	spent := field(todo, "spent")
	if spent == nil {
		spent = &yaml.Node{Kind: yaml.MappingNode}
	}
	raise := func(name string, to float64) bool {
		has, _ := strconv.ParseFloat(text(spent, name), 64) // absent is 0
		if to > has {
			setField(spent, name, &yaml.Node{Kind: yaml.ScalarNode, Value: strconv.FormatFloat(to, 'f', -1, 64)})
			setField(todo, "spent", spent)
		}
		return to > has
	}
	missedTurns := raise("turns", float64(sum.Slots))
	raise("tokens", float64(sum.Tokens))
	raise("cost", sum.Cost)
	if sum.Time > 0 && (missedTurns || field(spent, "time") == nil) {
		setField(spent, "time", scalar(sum.Time.String()))
	}
}
