package view

import (
	"context"

	"loopx/internal/engine"
	"loopx/kernel"
)

// statusItems is how many items each list of a status holds at most.
const statusItems = 5

// Status answers the five questions, in at most 4 KB of JSON.
type Status struct {
	// Decision says what happens next, and whether the loop may continue.
	Decision
	Doubted
	Objective string           `json:"objective"`
	GoalState kernel.GoalState `json:"goal_state"`
	Counts    kernel.Counts    `json:"counts"`
	// StartedWhile is as [StartedWhile] returns it.
	StartedWhile string `json:"started_while,omitempty"`
	// Gates and UserTodos are the first of what needs a person.
	Gates        []Gate `json:"gates"`
	PendingGates int    `json:"pending_gates"`
	UserTodos    []Todo `json:"user_todos"`
	// Claimed is the first of the todos that are in someone's hands.
	Claimed []Todo `json:"claimed"`
	// LastWords has, for people, those of the agent behind each of those gates that is a brake.
	LastWords map[string]string `json:"-"`
	// Recent is what changed last.
	Recent []Event `json:"recent"`
	// Runs are this clone's, while the goal is open. Those that need the owner come first.
	Runs []Run `json:"runs,omitempty"`
}

// ReadStatus tells how the goal stands. Like [Decide], it fetches an old view.
func ReadStatus(ctx context.Context, g *engine.Goal) (Status, error) {
	var all Status
	var gates []*kernel.Gate
	var finished bool
	d, err := g.Decide(ctx, func(tx *kernel.Tx) error {
		all, gates = Status{Objective: tx.Goal().Objective, GoalState: tx.Goal().State}, nil
		tips := TipsOf(g, tx)
		finished = nothingLeft(tx)
		if !finished {
			all.Doubted = tips.Doubted(ctx, tx)
		}
		gates, all.PendingGates = UrgentGates(tx, statusItems)
		all.Counts, all.StartedWhile = tx.Counts(), StartedWhile(tx.Goal())
		collect := func(into *[]Todo) func(*kernel.Todo) bool {
			return func(t *kernel.Todo) bool { return upTo(into, statusItems)(showTodo(tx, tips, t)) }
		}
		tx.UserTodos(collect(&all.UserTodos))
		tx.Todos(kernel.Claimed, collect(&all.Claimed))
		return nil
	})
	if err == nil && finished { // these doubts need the todos' evidence, which a decision does not read
		all.Doubted, err = ReadDoubted(ctx, g)
	}
	if err != nil {
		return Status{}, err
	}
	if all.GoalState.Ongoing() {
		all.Runs = ReadRuns(g)
	}
	recent, err := readHistory(g, "", 3, nil)
	s := fit(maxBrief, func(r budget) Status {
		v := all
		v.Decision, v.Objective = showDecision(g, r, d), r.widened().cut(all.Objective)
		v.Doubted = r.doubted(all.Doubted, statusItems)
		for i, doubt := range v.Doubts {
			if doubt.NeedsYou {
				v.Doubts[i].See, v.Doubts[i].Ways, v.RequiresUserAction = all.Doubts[i].See, all.Doubts[i].Ways, true
			}
		}
		v.Runs = firstItems(budget{max(r.items, 1), r.text}, statusItems, all.Runs, budget.run)
		v.RequiresUserAction = v.RequiresUserAction || len(v.Runs) > 0 && v.Runs[0].NeedsYou
		v.Gates = firstItems(r, statusItems, gates, budget.briefGate)
		v.UserTodos, v.Claimed = firstItems(r, statusItems, all.UserTodos, budget.todo), firstItems(r, statusItems, all.Claimed, budget.todo)
		v.Recent = firstItems(r, statusItems, recent.Events, func(r budget, e Event) Event {
			e.Notes = firstItems(r, 2, e.Notes, budget.cut)
			return e
		})
		return v
	})
	if len(gates) > 0 && err == nil {
		s.LastWords, err = readLastWords(g, gates)
	}
	if g.Project().Actor().IsOwner() {
		all.Step, all.Gates = s.Step, s.Gates
		s.Step = stepForOwner(g, all, d)
	}
	return s, err
}
