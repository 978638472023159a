// Package findings keeps one todo for each thing that is wrong on GitHub, for as long
// as it is wrong. Issue-fix and the presets share it.
package findings

import (
	"slices"

	"loopx/internal/text/yamldoc"
	"loopx/kernel"
	"loopx/kernel/extend"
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
		id, err := extend.AddTodo(tx, kernel.NewTodo{ID: f.Key, Text: f.Text, Role: f.Role, Priority: f.Priority})
		*l = append(slices.DeleteFunc(*l, func(t Tracked) bool { return t.Key == f.Key }), Tracked{Key: f.Key, Mark: f.Mark, Todo: id})
		return true, err
	}
	t := tx.Todo((*l)[i].Todo)
	if t.Status == kernel.Deferred && (*l)[i].Mark == "" {
		tx.Wake(t)
	} else if t.Status == kernel.Done {
		if err := (kernel.Reopen{Todo: t.ID}).Apply(tx); err != nil {
			return false, nil // the owner's own todo waits for the owner's next sync
		}
	}
	(*l)[i].Mark = f.Mark
	tx.Reword(t, f.Text)
	return true, nil
}

// Await sets a finding's todo aside while it is not known whether its cause is gone.
func (l List) Await(tx *kernel.Tx, key, reason string) bool {
	i := l.index(key)
	if i < 0 {
		return false
	}
	t := tx.Todo(l[i].Todo)
	if t == nil || t.Status != kernel.Open && (t.Claim == nil || t.Claim.ExpiresAt.After(tx.Now())) || !tx.Park(t.ID, reason) {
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
		return t.Finished() || tx.Drop(t, proof.Detail) == nil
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
