package engine

import (
	"cmp"
	"slices"
	"strings"

	"loopx/gitstate"
	"loopx/kernel"
)

// The weights of what speaks for a goal. Each outweighs all below it together.
const (
	fitExact  = 256 // it has the todo or gate named
	fitPrefix = 64  // it has one that starts so
	fitTurn   = 16  // the actor has a turn open there
	fitClaim  = 8   // the actor holds a todo there
)

var fitOfState = map[kernel.GoalState]int{kernel.GoalActive: 4, kernel.GoalPaused: 3, kernel.GoalComplete: 2, kernel.GoalArchived: 1}

// bestMatches keeps the goals that fit the selector and the actor best. The catalog
// tells the most that each could score, so only those that could win are read.
func (p *Project) bestMatches(goals []*Goal, s Selector) (best []*Goal) {
	type candidate struct {
		goal        *Goal
		least, most int
	}
	var candidates []candidate
	for i, line := range p.catalog(goals) {
		_, agents, _ := strings.Cut(line, " ")
		// A goal that cannot be read may well be the one that is meant.
		c := candidate{goal: goals[i], least: cmp.Or(fitOfState[catalogState(line)], fitOfState[kernel.GoalActive])}
		c.most = c.least + fitExact*(min(len(s.Todo), 1)+min(len(s.Gate), 1))
		if slices.Contains(strings.Fields(agents), p.who.id) {
			c.most += fitTurn + fitClaim
		}
		candidates = append(candidates, c)
	}
	slices.SortStableFunc(candidates, func(a, b candidate) int { return b.most - a.most })
	top := 0
	for _, c := range candidates {
		score := c.least
		if c.most > c.least && c.most >= top {
			_ = c.goal.Look(func(tx *kernel.Tx) error { // one that cannot be read keeps its least
				score = s.matchScore(tx)
				return nil
			})
		}
		if score > top {
			top, best = score, nil
		}
		if score == top {
			best = append(best, c.goal)
		}
	}
	return best
}

// catalog returns the line of each of the goals that [Project.Goals] listed.
func (p *Project) catalog(goals []*Goal) []string {
	stored := make([]*gitstate.Goal, len(goals))
	for i, g := range goals {
		stored[i] = g.stored
	}
	return p.store.Catalog(stored, func(i int) string { return goals[i].catalogLine() })
}

func catalogState(line string) kernel.GoalState {
	state, _, _ := strings.Cut(line, " ")
	return kernel.GoalState(state)
}

// catalogLine is the goal's state, followed by the agents that have a turn or a
// claim there. It is empty for a goal that cannot be read.
func (g *Goal) catalogLine() (line string) {
	_ = g.Look(func(tx *kernel.Tx) error { // the command that chooses it reports why
		var agents []string
		for _, turn := range tx.Ledger().Open {
			agents = append(agents, turn.By)
		}
		tx.Todos(kernel.Claimed, func(t *kernel.Todo) bool {
			agents = append(agents, t.Claim.By)
			return true
		})
		slices.Sort(agents)
		line = string(tx.Goal().State) + " " + strings.Join(slices.Compact(agents), " ")
		return nil
	})
	return line
}

func (s Selector) matchScore(tx *kernel.Tx) int {
	state := tx.Goal().State
	score := fitOfState[state]
	named := func(kind, given string) {
		if id, err := tx.Resolve(kind, "", given); err == nil && id == given {
			score += fitExact
		} else if err == nil {
			score += fitPrefix
		}
	}
	named(kernel.KindTodo, s.Todo)
	named(kernel.KindGate, s.Gate)
	if tx.Turn() != nil {
		score += fitTurn
	}
	if state.Ongoing() && tx.InHand() != nil {
		score += fitClaim
	}
	return score
}
