package importer

import (
	"cmp"
	"fmt"
	"slices"

	"loopx/kernel"
)

// placement is how a plan's todos are named in a goal. Most tools count each plan's ids from 1, so where another
// plan has taken them, all of this one's start with its name.
type placement struct {
	prefix string
	// home is the name under which the goal has this plan already, or "".
	home string
}

// sourceID returns the id that the plan gives its nth todo.
func (g *Goal) sourceID(n int) string {
	if g.sourceIDs == nil {
		return g.Todos[n].ID
	}
	return g.sourceIDs[n]
}

func sameWords(ours, theirs *kernel.Todo) bool {
	return ours.Text == theirs.Text || ours.OwnersText == theirs.Text
}

// placement returns the first prefix under which the goal has this plan, or none of its ids.
func (g *Goal) placement(tx *kernel.Tx) placement {
	for n := 0; ; n++ {
		prefix := g.within + [...]string{"", g.Plan + ":", fmt.Sprintf("%s-%d:", g.Plan, n)}[min(n, 2)]
		taken, same, other := 0, 0, ""
		for i, t := range g.Todos {
			ours := tx.Todo(slug(prefix + g.sourceID(i)))
			if ours == nil {
				continue
			}
			taken++
			switch name := ours.Imported[planField]; {
			case name == g.Plan && (sameWords(ours, t) || len(g.Todos) == 1):
				return placement{prefix, name}
			case sameWords(ours, t):
				same, other = same+1, cmp.Or(name, g.Plan)
			}
		}
		// Under another name, it is this plan only if it says the same throughout: its file was moved.
		if taken == 0 || same == taken && 2*same > len(g.Todos) {
			return placement{prefix, other}
		}
	}
}

// IsIn reports whether the goal has had an import of this source.
func (g *Goal) IsIn(tx *kernel.Tx) bool {
	if g.Plan == "" {
		return tx.Todo(g.ReadingIn(tx).Todos[0].ID) != nil
	}
	return g.placement(tx).home == g.Plan || g.ReadingIn(tx) != g
}

// Place gives a plan's todos the ids that they have, or are to have, in a goal.
// It returns what the report should say of that, if anything.
func (g *Goal) Place(tx *kernel.Tx) (note string) {
	if g.Plan == "" {
		return ""
	}
	at, renamed, sourceIDs := g.placement(tx), map[string]string{}, make([]string, len(g.Todos))
	for i, t := range g.Todos {
		sourceIDs[i] = g.sourceID(i)
		id := slug(at.prefix + sourceIDs[i])
		if ours := tx.Todo(id); ours != nil && !sameWords(ours, t) && ours.Imported[planField] != at.home && ours.Imported[planField] != g.Plan {
			id = slug(g.within + g.Plan + ":" + id) // the plan has grown into an id of something else
		}
		renamed[t.ID] = id
	}
	g.sourceIDs = sourceIDs
	for _, t := range g.Todos {
		t.ID, t.Parent = renamed[t.ID], renamed[t.Parent]
		for i, id := range t.After {
			t.After[i] = renamed[id]
		}
	}
	if at.prefix == g.within {
		return ""
	}
	return fmt.Sprintf("other todos of the goal have this plan's ids, so its own start with %q", at.prefix)
}

// PlacedIDs returns the ids that [Goal.Place] gave, by those of the source.
func (g *Goal) PlacedIDs() map[string]string {
	placed := map[string]string{}
	for i, id := range g.sourceIDs {
		placed[id] = g.Todos[i].ID
	}
	return placed
}

// ReadingIn returns the source as a plain checklist if the goal has it as one, and else g. The first
// release read every Markdown file so, and gave its todos other ids: to change over would double them.
func (g *Goal) ReadingIn(tx *kernel.Tx) *Goal {
	return g.checklistIf(func(t *kernel.Todo) bool {
		ours := tx.Todo(t.ID)
		return ours != nil && ours.Imported[planField] == ""
	})
}

// checklistIf returns the source as a plain checklist if the goal has the first of the items
// that set that reading apart, or half of them. Otherwise it returns g.
func (g *Goal) checklistIf(has func(t *kernel.Todo) bool) *Goal {
	if g.asChecklist == nil {
		return g
	}
	list, err := g.asChecklist()
	if err != nil { // so it never came in as one
		return g
	}
	apart := slices.Clone(list.Todos)
	if byID := g.byID(); g.Plan == "" {
		apart = slices.DeleteFunc(apart, func(t *kernel.Todo) bool { return byID[t.ID] != nil })
	}
	missing := slices.DeleteFunc(slices.Clone(apart), has)
	if len(apart) == 0 || !has(apart[0]) && 2*len(missing) > len(apart) {
		return g
	}
	list.note("the goal has this file as a plain checklist, so it is read as one; import it with a new --goal-id for its steps, order and marks")
	return list
}

// Brings reports whether the source has anything for the goal. What lies around a list comes only with a todo of it.
func (g *Goal) Brings(tx *kernel.Tx) bool {
	return g.Plan == "" && !g.isList || slices.ContainsFunc(g.Todos, func(t *kernel.Todo) bool { return tx.Todo(t.ID) == nil })
}
