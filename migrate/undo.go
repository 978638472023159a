package migrate

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"loopx/gitstate"
	"loopx/internal/engine"
	"loopx/internal/text/words"
	"loopx/kernel"
)

// The codes with which an undo is refused.
const (
	codeBuiltOn      kernel.Code = "built_on"
	codeIrreversible kernel.Code = "irreversible"
)

const (
	undoName = "undo"
	// undoMark starts an undo's subject, and is followed by the commit that it takes back.
	undoMark = "undo "
	shortID  = 12
)

// UndoOptions say which move to take back. The zero value is the last that still
// stands in this clone's view, whatever peers have done since.
type UndoOptions struct {
	// Commit is the move's commit, or the start of it.
	Commit string
	// OpID and DryRun are as in [engine.Request].
	OpID   string
	DryRun bool
}

// Undo takes back one move by a new commit. Only the owner may, and only where
// nothing has built on the move. Effects, fences and spent quota never go back.
func Undo(ctx context.Context, g *engine.Goal, o UndoOptions) (engine.Result, error) {
	if err := g.Project().Actor().NeedOwner("undo a move"); err != nil {
		return engine.Result{}, err
	}
	// The move is chosen before anything is fetched, so that it is one which the user can have seen.
	find := named(g, strings.ToLower(o.Commit))
	if seen, err := find(); err == nil {
		find = again(g, seen.Event)
	}
	return planned(ctx, g, engine.Request{OpID: o.OpID, DryRun: o.DryRun}, undoName, func(head string) (rewrite, error) {
		move, err := find()
		switch {
		case err != nil:
			return rewrite{}, err
		case move.undone:
			return rewrite{summary: move.Commit[:shortID] + " is already undone"}, nil
		}
		u := undoing{goal: g, event: move.Event, before: map[kernel.Key]*yaml.Node{}, after: map[kernel.Key]*yaml.Node{}, ids: map[string]bool{}}
		return u.plan(head)
	})
}

// undoing is one move while its undo is planned.
type undoing struct {
	goal  *engine.Goal
	event gitstate.Event
	// before and after hold the documents that go back, as they were around the move.
	before, after map[kernel.Key]*yaml.Node
	ids           map[string]bool // theirs
}

func (u undoing) refuse(code kernel.Code, hint, why string) error {
	return kernel.Refuse(code, hint, "%.8s (%s) cannot be undone: %s.", u.event.Commit, words.Line(u.event.Summary, 100), why)
}

func (u undoing) plan(head string) (m rewrite, err error) {
	e := u.event
	switch {
	case e.Parent() == "":
		return m, u.refuse(codeIrreversible, "loopx goal archive", "it made the goal")
	case e.Move == migrateName:
		return m, u.refuse(codeIrreversible, "loopx export --as yaml", "a schema only rises")
	case e.Move == kernel.Share{}.Name(), e.Move == kernel.Unshare{}.Name():
		return m, u.refuse(codeIrreversible, "loopx status", "use share and unshare for that")
	}
	if err := u.between(e.Parent(), e.Commit, u.collect); err != nil {
		return m, err
	}
	if len(u.before) == 0 {
		return m, u.refuse(codeIrreversible, "loopx history", "it only counted turns and quota, and what is spent stays spent")
	}
	now := map[kernel.Key]*yaml.Node{}
	err = u.between(e.Commit, head, func(key kernel.Key, then, later *yaml.Node) error {
		if _, goesBack := u.before[key]; goesBack {
			now[key] = later
		}
		if u.builds(key, then, later) {
			return u.refuse(codeBuiltOn, "loopx history", "a later move has built on it, in "+strings.TrimSpace(key.Kind+" "+key.ID)+". Undo that one first")
		}
		return nil
	})
	if err != nil {
		return m, err
	}
	m = rewrite{Undoes: e.Commit, summary: undoMark + e.Commit[:shortID] + ": " + e.Summary}
	for key, n := range u.before {
		later, changed := now[key]
		if !changed {
			later = u.after[key]
		}
		switch {
		case key.Kind == kernel.KindGoal:
			for _, name := range differences(n, u.after[key]) {
				setField(later, name, field(n, name))
			}
			n = later
		case key.Kind == kernel.KindTodo && n != nil:
			// What was spent stays spent, and no file goes back, so the change stays too.
			for _, name := range []string{"attempts", "spent", "change", "reverted", "worked_by", "worked_in"} {
				setField(n, name, field(later, name))
			}
		}
		err = cmp.Or(err, m.put(key, n))
	}
	return m, err
}

// between visits the documents that differ between two commits, bar those that only keep count.
func (u undoing) between(from, to string, visit func(key kernel.Key, before, after *yaml.Node) error) error {
	return u.goal.Stored().Documents(from, to, func(key kernel.Key, old, now []byte) error {
		if key.Kind == kernel.KindLedger || key.Kind == kernel.KindSpending || key.Kind == kernel.KindReceipt {
			return nil
		}
		before, err1 := parse(key, old)
		after, err2 := parse(key, now)
		if err := cmp.Or(err1, err2); err != nil {
			return err
		}
		return visit(key, before, after)
	})
}

// collect notes a document that the move changed, unless that was only time passing.
func (u undoing) collect(key kernel.Key, before, after *yaml.Node) error {
	switch {
	case key.Kind == kernel.KindEffect:
		return u.refuse(codeIrreversible, "loopx effect list", "an effect happens outside, and its record never goes back")
	case key.Kind == kernel.KindAgent && u.event.Move != (kernel.Register{}).Name() && u.event.Move != undoName:
	case key.Kind == kernel.KindGate && text(after, "kind") == string(kernel.Brake) && text(after, "status") == string(kernel.Pending) && u.event.Move != undoName:
	case len(changes(key, before, after)) > 0:
		u.before[key], u.after[key] = before, after
		u.ids[key.ID] = key.ID != ""
	}
	return nil
}

// builds reports whether a later change to a document rests on the move.
func (u undoing) builds(key kernel.Key, then, later *yaml.Node) bool {
	changed := changes(key, then, later)
	before, goesBack := u.before[key]
	switch {
	case len(changed) == 0:
		return false
	case key.Kind == kernel.KindGoal: // whose fields have little to do with each other
		sameField := goesBack && slices.ContainsFunc(differences(before, u.after[key]), func(name string) bool { return slices.Contains(changed, name) })
		completed := slices.Contains(changed, "state") && text(later, "state") == string(kernel.GoalComplete)
		return sameField || completed || slices.Contains(changed, "schema")
	case goesBack:
		return true
	case key.Kind == kernel.KindAgent:
		return false
	case u.named(later):
		return true
	}
	return key.Kind == kernel.KindTodo && u.letAhead(key.ID, later, changed)
}

// letAhead reports whether a todo that changed later had waited for the move: for its
// answer to a gate, or for a child that it finished.
func (u undoing) letAhead(id string, todo *yaml.Node, changed []string) bool {
	for moved, n := range u.after {
		switch {
		case moved.Kind == kernel.KindTodo && text(n, "parent") == id:
			return true
		case moved.Kind != kernel.KindGate || text(n, "status") == string(kernel.Pending):
		case blocks(n, id), blocks(n, text(todo, "parent")), text(n, "whole_goal") == "true" && slices.Contains(changed, "status"):
			return true
		}
	}
	return false
}

// named reports whether a value holds the id of a document that goes back.
func (u undoing) named(n *yaml.Node) bool {
	if n == nil {
		return false
	}
	return u.ids[n.Value] && n.ShortTag() == "!!str" || slices.ContainsFunc(n.Content, u.named)
}

// blocks reports whether a gate blocks the todo.
func blocks(gate *yaml.Node, todo string) bool {
	list := field(gate, "blocks")
	return list != nil && slices.ContainsFunc(list.Content, func(n *yaml.Node) bool { return n.Value == todo })
}

// changes names the fields that differ, other than the counters that never go back.
func changes(key kernel.Key, a, b *yaml.Node) []string {
	return slices.DeleteFunc(differences(a, b), func(name string) bool {
		return key.Kind == kernel.KindTodo && (name == "fence" || name == "ousted" || name == "attempts" || name == "spent")
	})
}
