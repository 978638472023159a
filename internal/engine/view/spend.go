package view

import (
	"slices"
	"time"

	"loopx/gitstate"
	"loopx/internal/engine"
	"loopx/kernel"
)

// Total is an amount spent.
type Total struct {
	Slots   int     `json:"slots"`
	Tokens  int64   `json:"tokens"`
	Cost    float64 `json:"cost"`
	Seconds int64   `json:"seconds"`
	// Estimated says that it rests on joined entries, of which neither the parts nor the history is here.
	Estimated bool `json:"estimated,omitempty"`
}

// TotalOf shows an amount.
func TotalOf(u kernel.Usage) Total {
	return Total{Slots: u.Slots, Tokens: u.Tokens, Cost: u.Cost, Seconds: seconds(u.Time)}
}

// Minus returns what is left without another amount.
func (t Total) Minus(less Total) Total {
	cost := kernel.Usage{Cost: t.Cost}.Minus(kernel.Usage{Cost: less.Cost}).Cost
	return Total{t.Slots - less.Slots, t.Tokens - less.Tokens, cost, t.Seconds - less.Seconds, t.Estimated || less.Estimated}
}

// Spent is what a todo's turns have used in all.
type Spent struct {
	Turns   int     `json:"turns"`
	Tokens  int64   `json:"tokens"`
	Cost    float64 `json:"cost"`
	Seconds int64   `json:"seconds"`
}

// SpentOn shows what a todo has cost.
func SpentOn(t *kernel.Todo) Spent {
	return Spent{t.Spent.Turns, t.Spent.Tokens, t.Spent.Cost, seconds(t.Spent.Time)}
}

// SpentIn returns what a goal spent in some periods. Each runs from just after its start to
// the next one's, and the last has no end. The starts are in order.
//
// Where a loopx that kept no pages has written, the ledger's total in the commit of that time tells.
func SpentIn(g *engine.Goal, tx *kernel.Tx, starts ...time.Time) ([]Total, error) {
	l := tx.Ledger()
	after := make([]Total, len(starts)+1)
	var unsure []int
	for i, start := range starts {
		switch {
		case !start.Before(l.ExactSince()):
			after[i] = TotalOf(tx.SpentAfter(start))
		case !start.After(tx.Goal().CreatedAt) && (len(l.Used) == 0 || start.Before(l.Used[0].At)):
			after[i] = TotalOf(l.Total)
		default:
			after[i] = TotalOf(tx.SpentAfter(start))
			after[i].Estimated = true
			unsure = append(unsure, i)
		}
	}
	var err error
	if len(unsure) > 0 {
		err = g.Stored().History(func(e gitstate.Event) bool {
			for _, i := range slices.Backward(unsure) {
				if !e.Time.Before(starts[i]) {
					return true
				}
				if then, err := g.Stored().LedgerAt(e.Commit); err == nil { // else the estimate stands
					after[i] = TotalOf(l.Total.Minus(then.Total))
				}
				unsure = unsure[:len(unsure)-1]
			}
			return false
		})
	}
	for i := range starts {
		after[i] = after[i].Minus(after[i+1])
	}
	return after[:len(starts)], err
}

// spentBy returns what each of some moves entered in the ledger, or nil. It does for the moves of any release.
func spentBy(g *engine.Goal) func(e gitstate.Event) *Total {
	var lastCommit string
	last := &kernel.Ledger{}
	return func(e gitstate.Event) *Total {
		after, err := last, error(nil)
		if e.Commit != lastCommit {
			after, err = g.Stored().LedgerAt(e.Commit)
		}
		before, damaged := g.Stored().LedgerAt(e.Parent())
		if err != nil || damaged != nil { // the history of a damaged goal is still wanted
			return nil
		}
		lastCommit, last = e.Parent(), before
		if spent := TotalOf(after.Total.Minus(before.Total)); spent != (Total{}) {
			return &spent
		}
		return nil
	}
}
