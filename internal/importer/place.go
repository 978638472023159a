package importer

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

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
	return g.placeAt(tx, g.placement(tx))
}

func (g *Goal) placeAt(tx *kernel.Tx, at placement) (note string) {
	renamed, sourceIDs := map[string]string{}, make([]string, len(g.Todos))
	for i, t := range g.Todos {
		sourceIDs[i] = g.sourceID(i)
		id := slug(at.prefix + sourceIDs[i])
		if at.home != "" { // otherwise no id of it is taken
			if ours := tx.Todo(id); ours != nil && !sameWords(ours, t) && ours.Imported[planField] != at.home && ours.Imported[planField] != g.Plan {
				id = slug(g.within + g.Plan + ":" + id) // the plan has grown into an id of something else
			}
		}
		if id != t.ID {
			renamed[t.ID] = id
		}
	}
	if len(renamed) > 0 {
		g.sourceIDs = sourceIDs
		g.rename(renamed)
	}
	if at.prefix == g.within {
		return ""
	}
	return fmt.Sprintf("other todos of the goal have this plan's ids, so its own start with %q", at.prefix)
}

func (g *Goal) rename(renamed map[string]string) {
	for _, t := range g.Todos {
		t.ID, t.Parent = cmp.Or(renamed[t.ID], t.ID), cmp.Or(renamed[t.Parent], t.Parent)
		for i, id := range t.After {
			t.After[i] = cmp.Or(renamed[id], id)
		}
	}
}

// PlacedIDs returns the ids that [Goal.Place] gave, by those of the source. It is empty if none changed.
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
	if g.apart == nil || !hasWordsID(tx) {
		return g
	}
	return g.checklistIf(func(item plainItem) bool {
		ours := tx.Todo(item.id)
		return ours != nil && ours.Imported[planField] == ""
	})
}

// hasWordsID reports whether some todo of the goal has an id such as a checklist's items get.
func hasWordsID(tx *kernel.Tx) (found bool) {
	tx.IDs(kernel.KindTodo, wordsPrefix, func(id string) bool {
		found = len(id) >= len(wordsPrefix)+wordsDigits
		return !found
	})
	return found
}

// plainItem is an item of a source that is read as a plain checklist.
type plainItem struct{ id, text string }

// mayBeChecklist notes that the text can be read as a plain checklist too. That is seldom needed, so
// it is done only on demand, and only what sets the two readings apart is kept.
func (g *Goal) mayBeChecklist(path, text string) {
	g.asChecklist = func() (*Goal, error) { return parseChecklist(path, text) }
	g.apart = sync.OnceValue(func() (items []plainItem) {
		list, err := g.asChecklist()
		if err != nil { // so it never came in as one
			return nil
		}
		var same map[string]*kernel.Todo
		if g.Plan == "" {
			same = g.byID()
		}
		for _, t := range list.Todos {
			if same[t.ID] == nil {
				items = append(items, plainItem{t.ID, t.Text})
			}
		}
		return items
	})
}

// checklistIf returns the source as a plain checklist if the goal has the first of the items
// that set that reading apart, or half of them. Otherwise it returns g.
func (g *Goal) checklistIf(has func(item plainItem) bool) *Goal {
	if g.apart == nil || len(g.apart()) == 0 {
		return g
	}
	items, missing := g.apart(), 0
	if !has(items[0]) {
		for _, item := range items {
			if !has(item) {
				missing++
			}
			if 2*missing > len(items) {
				return g
			}
		}
	}
	list, _ := g.asChecklist() // it has been read before
	list.note("the goal has this file as a plain checklist, so it is read as one; import it with a new --goal-id for its steps, order and marks")
	return list
}

// Brings reports whether the source has anything for the goal. What lies around a list comes only with a todo of it.
func (g *Goal) Brings(tx *kernel.Tx) bool {
	return g.Plan == "" && !g.isList || slices.ContainsFunc(g.Todos, func(t *kernel.Todo) bool { return tx.Todo(t.ID) == nil })
}
