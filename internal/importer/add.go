package importer

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"loopx/internal/text/words"
	"loopx/kernel"
)

// ReadList reads a list or a plan for `todo add --from`, as an import does. The path
// is as an agent would name it, and "" for standard input.
func ReadList(path, text string) (*Goal, error) {
	if start := strings.TrimSpace(text); (strings.HasPrefix(start, "{") || isIssues(start)) && json.Valid([]byte(start)) || isBacklogTask(text) {
		return nil, refusal(cmp.Or(path, "the input"), errors.New("it is a tracker's file and no list; use `loopx import`"))
	}
	g, err := parseList(path, unfenced(text), true)
	if errors.Is(err, errNoTodo) {
		return &Goal{}, nil
	}
	return g, refusal(cmp.Or(path, "the input"), err)
}

// Additions are the todos that a list adds to a goal.
type Additions struct {
	Todos []kernel.NewTodo
	// Present counts the open items that are left out as the goal has them.
	Present int
	Notes   []string
}

// Additions returns a todo like spec for each item that is not ticked. Those of a checklist get random ids, as any
// todo does. Those of a plan get the ids of an import, by which they name each other and are known again.
func (g *Goal) Additions(tx *kernel.Tx, spec kernel.NewTodo) Additions {
	if spec.Parent != "" { // one plan may serve several parents
		g.within = spec.Parent + ":"
	}
	var placed string
	if g.Plan != "" {
		at := g.placement(tx)
		if at.home == "" {
			texts := unfinishedWords(tx)
			g = g.checklistIf(func(item plainItem) bool { return texts[item.text] })
		}
		if g.Plan != "" {
			placed = g.placeAt(tx, at)
		}
	}
	a := adder{tx: tx, spec: spec, isPlan: g.Plan != "", todos: g.byID(), places: make(map[string]int, len(g.Todos))}
	a.Todos = make([]kernel.NewTodo, 0, len(g.Todos))
	ticked := 0
	for _, t := range g.Todos {
		if t.Finished() {
			ticked++
		}
		a.add(t)
	}
	if ticked > 0 {
		a.Notes = append(a.Notes, "left out: "+words.Count(ticked, "ticked item"))
	}
	if a.Present > 0 && len(a.Todos) > 0 {
		a.Notes = append(a.Notes, "left out: "+words.Count(a.Present, "item")+" that the goal has already")
	}
	if g.LeftOut != "" {
		a.Notes = append(a.Notes, "left out, as they are not items of the list: "+g.LeftOut)
	}
	a.Notes = slices.DeleteFunc(slices.Concat(a.Notes, g.Notes, []string{placed}), func(note string) bool { return note == "" })
	return a.Additions
}

// unfinishedWords returns the texts of the goal's unfinished todos that came from no plan.
func unfinishedWords(tx *kernel.Tx) map[string]bool {
	texts := map[string]bool{}
	tx.Todos("", func(t *kernel.Todo) bool {
		if !t.Finished() && t.Imported[planField] == "" {
			texts[t.Text] = true
		}
		return !t.Finished()
	})
	return texts
}

// adder lists todos so that each comes after those that it names.
type adder struct {
	Additions
	tx     *kernel.Tx
	spec   kernel.NewTodo
	isPlan bool
	todos  map[string]*kernel.Todo
	// places has the place of each todo that was looked at among those to add, counted from 1, or 0.
	places map[string]int
}

func (a *adder) add(t *kernel.Todo) {
	if _, seen := a.places[t.ID]; seen || t.Finished() {
		return
	}
	a.places[t.ID] = 0
	if a.has(t.ID) != nil {
		a.Present++
		return
	}
	spec := a.spec
	spec.Text, spec.Details, spec.Imported, spec.Planning = t.Text, t.Details, t.Imported, t.Planning != ""
	spec.Priority, spec.After = cmp.Or(spec.Priority, t.Priority), slices.Clone(spec.After)
	// The children of a ticked item go under its nearest open ancestor.
	for up := a.todos[t.Parent]; up != nil; up = a.todos[up.Parent] {
		a.add(up)
		if ours := a.has(up.ID); ours != nil && !ours.Finished() {
			spec.Parent = up.ID
			break
		}
		if spec.Under = a.places[up.ID]; spec.Under > 0 {
			break
		}
	}
	for _, id := range t.After {
		if a.add(a.todos[id]); a.places[id] > 0 || a.has(id) != nil {
			spec.After = append(spec.After, id)
		} else if !a.todos[id].Finished() {
			a.Notes = append(a.Notes, t.ID+" does not wait for "+id+", which needs it to be there first")
		}
	}
	if a.isPlan {
		spec.ID = t.ID
	}
	a.Todos = append(a.Todos, spec)
	a.places[t.ID] = len(a.Todos)
}

// has returns the goal's todo for an item of a plan, or nil.
func (a *adder) has(id string) *kernel.Todo {
	if !a.isPlan {
		return nil
	}
	return a.tx.Todo(id)
}
