package kernel

import (
	"cmp"
	"maps"
	"slices"
)

// model is every document of a goal, judged by plain loops and never by the index.
type model struct {
	tx      *Tx
	todos   map[string]*Todo
	gates   []*Gate
	effects []*Effect
}

func modelOf(state *memory, tx *Tx) model {
	m := model{tx: tx, todos: map[string]*Todo{}}
	keys := slices.Concat(slices.Collect(maps.Keys(state.docs)), slices.Collect(maps.Keys(tx.dirty)))
	for _, key := range keys {
		switch key.Kind {
		case KindTodo:
			m.todos[key.ID] = tx.Todo(key.ID)
		case KindEffect:
			m.effects = append(m.effects, tx.Effect(key.ID))
		case KindGate:
			m.gates = append(m.gates, tx.Gate(key.ID))
		}
	}
	return m
}

// shut lists the gates that are pending or rejected.
func (m model) shut() []*Gate {
	return slices.DeleteFunc(slices.Clone(m.gates), func(g *Gate) bool {
		return g.Status != Pending && (g.Kind != Approval || g.Answer != Reject)
	})
}

func (m model) holdsBack(g *Gate, t *Todo) bool {
	if g.WholeGoal && t.Role == RoleAgent && g.Fallback != t.ID {
		return true
	}
	for ; t != nil; t = m.todos[t.Parent] {
		if slices.Contains(g.Blocks, t.ID) {
			return true
		}
	}
	return false
}

func (m model) gated(t *Todo) bool {
	return slices.ContainsFunc(m.shut(), func(g *Gate) bool { return m.holdsBack(g, t) })
}

// needs lists the todos that t comes after or is the parent of.
func (m model) needs(t *Todo) (all []*Todo) {
	for _, other := range m.todos {
		if other.Parent == t.ID || slices.Contains(t.After, other.ID) {
			all = append(all, other)
		}
	}
	return all
}

// circular reports whether a path from t is longer than any without a repeat.
func (m model) circular(t *Todo, length int) bool {
	return length > len(m.todos) || slices.ContainsFunc(m.needs(t), func(next *Todo) bool { return m.circular(next, length+1) })
}

func (m model) ready(t *Todo) bool {
	now, me := m.tx.Now(), m.tx.Actor().ID
	switch {
	case t.Finished(), t.Status == Blocked, t.Role == RoleUser, m.gated(t), t.Review != nil && t.Review.Of == me,
		t.Status == Deferred && (t.Until.IsZero() || t.Until.After(now)),
		slices.ContainsFunc(m.needs(t), func(first *Todo) bool { return !first.Finished() }):
		return false
	case m.tx.Holds(t):
		return !t.Claim.WaitingUntil.After(now)
	case t.Claim != nil && t.Claim.ExpiresAt.After(now):
		return false
	case t.For != "":
		return t.For == me
	}
	if t.InReview() {
		return m.tx.Agent(me).can(t.Review.Capability)
	}
	return m.tx.Agent(me).can(t.Capability)
}

// pick gives the id of the todo in hand if it can go on, else of the first that is ready.
func (m model) pick() string {
	ready := slices.DeleteFunc(slices.Collect(maps.Values(m.todos)), func(t *Todo) bool { return !m.ready(t) })
	if reply := m.tx.Thread().Reply; slices.Contains(ready, m.todos[reply]) {
		return reply
	}
	if held := slices.DeleteFunc(slices.Clone(ready), func(t *Todo) bool { return !m.tx.Holds(t) }); len(held) > 0 {
		return slices.MinFunc(held, func(a, b *Todo) int { return cmp.Or(b.Claim.Since.Compare(a.Claim.Since), cmp.Compare(a.ID, b.ID)) }).ID
	}
	if len(ready) == 0 {
		return ""
	}
	return slices.MinFunc(ready, func(a, b *Todo) int {
		return cmp.Or(cmp.Compare(a.Priority, b.Priority), cmp.Compare(a.Rank, b.Rank), cmp.Compare(a.ID, b.ID))
	}).ID
}

func (m model) unfinished() bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(m.todos)), func(t *Todo) bool { return !t.Finished() })
}
