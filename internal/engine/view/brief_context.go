package view

import (
	"maps"
	"slices"
	"time"

	"loopx/internal/git/worktree"
	"loopx/internal/text/words"
	"loopx/kernel"
)

// How many items the lists around a brief's todo hold at most.
const (
	briefUpNext        = 3
	briefPrerequisites = 4
	briefUncommitted   = 8
)

// Surroundings is what an agent who remembers nothing would otherwise have to look up.
type Surroundings struct {
	// UpNext is the todos that follow, which are for later turns.
	UpNext []SelectedTodo `json:"up_next,omitempty"`
	// Prerequisites has the last note on each todo that this one came after.
	Prerequisites []Prerequisite `json:"prerequisites,omitempty"`
	// UncommittedFiles differ from the commit that is checked out, whoever changed them.
	UncommittedFiles   []string `json:"uncommitted_files,omitempty"`
	UncommittedOmitted int      `json:"uncommitted_omitted,omitempty"`
}

// Prerequisite is a todo that another came after, and what was last said on it.
type Prerequisite struct {
	TodoID string `json:"todo_id"`
	Note   string `json:"note"`
	By     string `json:"by"`
}

// String returns the note as one item.
func (p Prerequisite) String() string { return p.TodoID + ": " + p.Note + " (" + p.By + ")" }

// Advice is something that the owner said about a todo.
type Advice struct {
	Text   string    `json:"text"`
	GateID string    `json:"gate_id,omitempty"`
	At     time.Time `json:"at"`
}

// String returns the words alone.
func (a Advice) String() string { return a.Text }

func showAdvice(t *kernel.Todo) (shown []Advice) {
	for _, a := range t.Advice {
		shown = append(shown, Advice{a.Text, a.Gate, a.At})
	}
	return shown
}

// readSurroundings reads a bounded number of todos. The todo and the tree may be nil.
func readSurroundings(tx *kernel.Tx, t *kernel.Todo, tree *worktree.Snapshot) (s Surroundings) {
	if tree != nil {
		paths := slices.Sorted(maps.Keys(tree.Dirty))
		// Hidden files sort first, and are mostly settings. They go last, where the list is cut.
		hidden := max(slices.IndexFunc(paths, func(path string) bool { return path >= "/" }), 0)
		s.UncommittedFiles = slices.Concat(paths[hidden:], paths[:hidden])
	}
	if t == nil {
		return s
	}
	tx.Todos(kernel.Open, func(next *kernel.Todo) bool {
		if next.ID != t.ID {
			s.UpNext = append(s.UpNext, SelectedTodo{next.ID, next.Text})
		}
		return len(s.UpNext) < briefUpNext
	})
	for _, id := range t.After[max(len(t.After)-briefPrerequisites, 0):] {
		if before := tx.Todo(id); before != nil {
			if e := lastSaid(before, ""); e != nil {
				s.Prerequisites = append(s.Prerequisites, Prerequisite{id, e.Value, e.By})
			}
		}
	}
	return s
}

// lastSaid returns the last note on a todo, else its last statement, or nil. Unless by is "", it is that actor's.
func lastSaid(t *kernel.Todo, by string) *kernel.Evidence {
	for _, kind := range []string{kernel.TypeNote, kernel.TypeText} {
		for _, e := range slices.Backward(t.Evidence) {
			if e.Type == kind && (by == "" || e.By == by) {
				return &e
			}
		}
	}
	return nil
}

func (r budget) surroundings(s Surroundings) Surroundings {
	short := budget{r.items, min(r.text/2, 120)}
	files := firstItems(short, briefUncommitted, s.UncommittedFiles, budget.cut)
	return Surroundings{
		UpNext: firstItems(short, briefUpNext, s.UpNext, func(r budget, t SelectedTodo) SelectedTodo {
			return SelectedTodo{t.TodoID, words.Line(t.Text, r.text)}
		}),
		Prerequisites: firstItems(r, briefPrerequisites, s.Prerequisites, func(r budget, p Prerequisite) Prerequisite {
			return Prerequisite{p.TodoID, r.cut(p.Note), p.By}
		}),
		UncommittedFiles: files, UncommittedOmitted: len(s.UncommittedFiles) - len(files),
	}
}

// lastAdvice returns the latest advice that fits the room, and whether that is all of it. The last is always there.
func (r budget) lastAdvice(all []Advice) (shown []Advice, whole bool) {
	shown = slices.Clone(all[max(len(all)-max(r.items, 1), 0):])
	for i := range shown {
		shown[i].Text = r.cut(shown[i].Text)
	}
	return shown, slices.Equal(shown, all)
}
