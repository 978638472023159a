// Package findings keeps one todo for each thing that is wrong on GitHub, for as long
// as it is wrong. Issue-fix and the presets share it.
package findings

import (
	"slices"
	"strings"
	"time"

	"loopx/internal/extend"
	"loopx/internal/github"
	"loopx/internal/kernel"
	"loopx/internal/yamldoc"
)

// System signs what GitHub stands behind.
const System = "github"

// Finding is something that needs doing.
type Finding struct {
	// Key says what it is about, and is the id of its todo unless that is taken.
	Key string `yaml:"key"`
	// Mark changes when there is news, which reopens a finished todo.
	Mark string `yaml:"mark"`
	// Text may be left out while the mark is the one that is tracked.
	Text     string          `yaml:"text,omitempty"`
	Role     kernel.Role     `yaml:"role,omitempty"`
	Priority kernel.Priority `yaml:"priority,omitempty"`
}

// Tracked is a finding that has a todo.
type Tracked struct {
	Key  string          `yaml:"key"`
	Mark string          `yaml:"mark,omitempty"`
	Todo string          `yaml:"todo"`
	Rest yamldoc.Unknown `yaml:",inline"`
}

// List is part of a document. Its methods report whether they changed it.
type List []Tracked

func (l List) index(key string) int {
	return slices.IndexFunc(l, func(t Tracked) bool { return t.Key == key })
}

// Knows reports whether the finding is no news.
func (l List) Knows(f Finding) bool {
	i := l.index(f.Key)
	return i >= 0 && l[i].Mark == f.Mark
}

// Keys lists the keys.
func (l List) Keys() (keys []string) {
	for _, t := range l {
		keys = append(keys, t.Key)
	}
	return keys
}

// Raise gives a finding its todo. News of a known one goes into the same todo, whose
// attempts go on counting toward the brakes.
func (l *List) Raise(tx *kernel.Tx, f Finding) (bool, error) {
	if l.Knows(f) || f.Text == "" {
		return false, nil
	}
	i := l.index(f.Key)
	if i < 0 || tx.Todo((*l)[i].Todo) == nil {
		id, err := Add(tx, kernel.NewTodo{ID: f.Key, Text: f.Text, Role: f.Role, Priority: f.Priority})
		*l = append(slices.DeleteFunc(*l, func(t Tracked) bool { return t.Key == f.Key }), Tracked{Key: f.Key, Mark: f.Mark, Todo: id})
		return true, err
	}
	t := tx.Todo((*l)[i].Todo)
	if t.Status == kernel.Deferred && (*l)[i].Mark == "" {
		t.Status, t.Reason, t.Until = kernel.Open, "", time.Time{}
	} else if t.Status == kernel.Done {
		if err := (kernel.Reopen{Todo: t.ID}).Apply(tx); err != nil {
			return false, nil // the owner's own todo waits for the owner's next sync
		}
	}
	if (*l)[i].Mark = f.Mark; !t.Finished() {
		t.Text = strings.TrimSpace(f.Text)
		tx.Put(t)
	}
	return true, nil
}

// Await sets a finding's todo aside while it is not known whether its cause is gone.
func (l List) Await(tx *kernel.Tx, key, reason string) bool {
	i := l.index(key)
	if i < 0 {
		return false
	}
	t := tx.Todo(l[i].Todo)
	if t == nil || t.Status != kernel.Open && (t.Claim == nil || t.Claim.ExpiresAt.After(tx.Now())) || !Park(tx, t.ID, reason) {
		return false
	}
	l[i].Mark = ""
	return true
}

// Clear ends a finding's todo on GitHub's word that its cause is gone.
func (l *List) Clear(tx *kernel.Tx, key string, proof kernel.Evidence) bool {
	return l.end(tx, key, func(t *kernel.Todo) bool {
		tx.Attest(t, System, proof)
		return t.Finished() || tx.Confirm(t, System, false) == nil
	})
}

// Drop ends a finding's todo because it no longer matters. A peer who holds it is stopped too.
func (l *List) Drop(tx *kernel.Tx, key string, proof kernel.Evidence) bool {
	return l.end(tx, key, func(t *kernel.Todo) bool {
		return t.Finished() || kernel.Supersede{Todo: t.ID, Reason: proof.Detail}.Apply(tx) == nil
	}) || l.Clear(tx, key, proof)
}

func (l *List) end(tx *kernel.Tx, key string, ended func(t *kernel.Todo) bool) bool {
	i := l.index(key)
	if i < 0 {
		return false
	}
	if t := tx.Todo((*l)[i].Todo); t != nil && !ended(t) {
		return false
	}
	*l = slices.Delete(*l, i, i+1)
	return true
}

// Add adds a todo under its id, or under the first like it that is free.
func Add(tx *kernel.Tx, todo kernel.NewTodo) (string, error) {
	todo.ID = extend.Unused(todo.ID, func(id string) bool { return tx.Todo(id) != nil })
	return todo.ID, kernel.AddTodos{Todos: []kernel.NewTodo{todo}}.Apply(tx)
}

// Park defers a todo with no end, so that the loop waits and no agent is started on it.
// It reports false for one that is finished or that a peer holds.
func Park(tx *kernel.Tx, id, reason string) bool {
	t := tx.Todo(id)
	if t != nil && t.Role == kernel.RoleUser && t.Status == kernel.Open { // whoever syncs: it is GitHub's word, not an agent's
		t.Status, t.Reason = kernel.Deferred, reason
		tx.Put(t)
		return true
	}
	return t != nil && kernel.Defer{Todo: id, Reason: reason}.Apply(tx) == nil
}

// Conclude tells a move that is made of others, in place of what they said.
func Conclude(tx *kernel.Tx, todo, format string, args ...any) {
	r := tx.Result
	tx.Result = kernel.Result{TodoID: todo, Notes: r.Notes, Added: r.Added, Evidence: r.Evidence, GateID: r.GateID, ID: r.ID, Spent: r.Spent, Refusal: r.Refusal}
	tx.Say(format, args...)
}

// source says that the goal holds text from a private repository, so that `share` can warn.
type source struct {
	ID      string          `yaml:"id"`
	Name    string          `yaml:"name"`
	Private bool            `yaml:"private"`
	Rest    yamldoc.Unknown `yaml:",inline"`
}

func (s *source) Key() kernel.Key { return kernel.Key{Kind: "sources", ID: s.ID} }
func (s *source) Validate() error { return nil }

// NotePrivate records that the move brings in a private repository's text.
func NotePrivate(tx *kernel.Tx, repo github.Repo) {
	name := repo.Host + "/" + repo.String()
	s := &source{ID: "github-" + github.Mark(strings.ToLower(name)), Name: name, Private: true}
	if kernel.Get[source](tx, s.Key()) == nil {
		tx.Put(s)
	}
}
