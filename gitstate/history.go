package gitstate

import (
	"bytes"
	"errors"
	"io/fs"
	"slices"
	"time"

	"loopx/internal/git/gitdb"
	"loopx/kernel"
)

// Event is one commit in a goal's history.
type Event struct {
	Commit  string
	Time    time.Time
	Actor   string
	Move    string // empty for a commit that loopx did not make
	Summary string
	Notes   []string
	Todos   []string
	Gate    string
	Op      string

	bulk   bool
	commit gitdb.Commit
}

func (e Event) parent() gitdb.ID { return gitdb.ID(e.Parent()) }

// Operation is the same for every commit of one move, on whatever state it was made.
func (e Event) Operation() string { return e.Move + " " + e.Actor + " " + e.Op }

// History visits the goal's commits, the latest first.
func (g *Goal) History(visit func(e Event) bool) error {
	head, err := g.head()
	if err != nil {
		return err
	}
	return g.walk(head, visit)
}

func (g *Goal) event(id gitdb.ID) (Event, error) {
	c, err := g.repo.Commit(id)
	e := Event{Commit: string(id), Time: c.Author.When.UTC(), Actor: c.Author.Name, commit: c}
	e.parse(c.Message)
	return e, err
}

func (g *Goal) walk(id gitdb.ID, visit func(e Event) bool) error {
	for id != "" {
		e, err := g.event(id)
		if err != nil {
			return err
		}
		id = e.parent()
		if !visit(e) {
			break
		}
	}
	return nil
}

// TodoHistory visits the commits that bear on one todo, the latest first, each
// with a function that reads the todo as that commit left it.
func (g *Goal) TodoHistory(id string, visit func(e Event, load func() (*kernel.Todo, error)) bool) error {
	key := kernel.Key{Kind: kernel.KindTodo, ID: id}
	var failure error
	file := func(commit gitdb.ID) []byte {
		c, err := g.repo.Commit(commit)
		var data []byte
		if err == nil {
			data, err = g.repo.File(c.Tree, pathOf(key))
		}
		if !errors.Is(err, fs.ErrNotExist) {
			failure = errors.Join(failure, err)
		}
		return data
	}
	err := g.History(func(e Event) bool {
		named := slices.Contains(e.Todos, id)
		if !named && !e.bulk && e.Move != "" {
			return true
		}
		var before []byte
		if len(e.commit.Parents) > 0 {
			before = file(e.commit.Parents[0])
		}
		if !named && bytes.Equal(before, file(e.commit.ID)) {
			return failure == nil
		}
		load := func() (*kernel.Todo, error) {
			t := &kernel.Todo{}
			_, err := (&snapshot{goal: g, head: e.commit.ID, tree: e.commit.Tree}).Load(key, t)
			return t, err
		}
		return visit(e, load) && before != nil && failure == nil // it was added here
	})
	return errors.Join(err, failure)
}
