package kernel

import (
	"errors"
	"fmt"
	"maps"
	"strconv"
	"time"

	"loopx/internal/text/words"
)

// Tx is a goal while one move is applied to it, or one look taken. Documents got
// from it are its own: change one, then [Tx.Put] it.
type Tx struct {
	// Result is filled in by the move.
	Result Result

	state State
	in    Input
	goal  *Goal

	docs       map[Key]Document // loaded or written; nil for one known to be absent
	dirty      map[Key]bool
	staleFacts []Key               // documents whose facts are out of date
	staleLanes map[string]bool     // todos whose lane is out of date
	rows       map[string]*string  // changed rows; nil for one that went
	rowsIn     map[string][]string // their keys, by list
	wrote      bool

	limits *Limits   // of all goals, once read
	others []*Ledger // of the other goals, once read

	commands []Command
	shown    []Subject
	ids      int   // how many ids were drawn
	lastRank int64 // of the last todo added
	expired  *Turn // the actor's own turn, if it ran out since the last move
}

// Actor is who makes the move.
func (tx *Tx) Actor() Actor { return tx.in.Actor }

// Now is the time of the move.
func (tx *Tx) Now() time.Time { return tx.in.Now }

var noTime time.Time

// Stamp is the time as documents record it.
func (tx *Tx) Stamp() time.Time { return tx.in.Now.Truncate(time.Second) }

// after is the moment that is d away. Only a short span needs its milliseconds,
// and the index orders times by nothing finer.
func (tx *Tx) after(d Duration) time.Time {
	from := tx.Stamp()
	if d < Duration(time.Minute) {
		from = tx.in.Now
	}
	return roundUp(from.Add(time.Duration(d)), time.Millisecond)
}

func roundUp(t time.Time, unit time.Duration) time.Time { return t.Add(unit - 1).Truncate(unit) }

// passed reports whether t is a time, and has come.
func (tx *Tx) passed(t time.Time) bool { return !t.IsZero() && !t.After(tx.in.Now) }

// formatTime writes t for a sentence: with its date, unless that is today.
func (tx *Tx) formatTime(t time.Time) string {
	if t.UTC().Format(time.DateOnly) == tx.in.Now.Format(time.DateOnly) {
		return t.UTC().Format("15:04 UTC")
	}
	return words.Moment(t)
}

// Get returns the document at key, or nil.
func Get[D any, P interface {
	*D
	Document
}](tx *Tx, key Key) P {
	doc, known := tx.docs[key]
	if !known {
		fresh := P(new(D))
		found, err := tx.state.Load(key, fresh)
		must(err)
		if found {
			doc = fresh
		}
		tx.docs[key] = doc
	}
	typed, _ := doc.(P)
	return typed
}

// Put stores a new or changed document of the caller's own kind, or a [Source]. The
// kernel's other documents change only by its moves and methods, which keep their rules.
func (tx *Tx) Put(doc Document) {
	switch doc.(type) {
	case *Goal, *Ledger, *Todo, *Gate, *Agent, *Effect:
		must(fmt.Errorf("a move outside the kernel put a document of the kind %s", doc.Key().Kind))
	}
	tx.put(doc)
}

func (tx *Tx) put(doc Document) { tx.set(doc.Key(), doc) }

// set stores a document, or removes it for nil.
func (tx *Tx) set(key Key, doc Document) {
	tx.docs[key], tx.dirty[key], tx.wrote = doc, true, true
	tx.staleFacts = append(tx.staleFacts, key)
}

// Forget lets go of a todo that the caller is done with, so that a look at every todo does not keep them all.
func (tx *Tx) Forget(t *Todo) {
	if !tx.dirty[t.Key()] {
		delete(tx.docs, t.Key())
	}
}

// expect makes room for this many new todos. Maps that grow to that size move each entry many times.
func (tx *Tx) expect(todos int) {
	const rowsEach = 6
	if todos = min(todos, MaxTodos); todos > len(tx.rows) {
		tx.docs, tx.dirty, tx.staleLanes = withRoom(tx.docs, todos), withRoom(tx.dirty, todos), withRoom(tx.staleLanes, todos)
		tx.rows, tx.rowsIn = withRoom(tx.rows, todos*rowsEach), withRoom(tx.rowsIn, todos)
	}
}

func withRoom[K comparable, V any](old map[K]V, more int) map[K]V {
	larger := make(map[K]V, len(old)+more)
	maps.Copy(larger, old)
	return larger
}

// Say sets the sentence that tells the move.
func (tx *Tx) Say(format string, args ...any) { tx.Result.Summary = fmt.Sprintf(format, args...) }

// Note tells something that followed from the move.
func (tx *Tx) Note(format string, args ...any) {
	tx.Result.Notes = append(tx.Result.Notes, fmt.Sprintf(format, args...))
}

// NewID makes an id such as todo_3k9f2a7c that no document of the kind has. It
// follows from the operation id, so a replayed move makes the same ids.
func (tx *Tx) NewID(kind, prefix string) string {
	for {
		tx.ids++
		n, _ := strconv.ParseUint(digest(15, tx.Goal().UID, tx.in.Op, strconv.Itoa(tx.ids)), 16, 64) // 15 hex digits fit
		digits := strconv.FormatUint(n|1<<60, 36)
		id := prefix + "_" + digits[len(digits)-8:]
		if key := (Key{kind, id}); tx.docs[key] == nil && tx.row(listOf(kind)+id) == "" {
			return id
		}
	}
}

func (tx *Tx) needOwner(what string) error {
	err := tx.in.Actor.NeedOwner(what)
	if no, refused := errors.AsType[*Refusal](err); refused && tx.goal != nil && tx.needOpenGoal() != nil { // that takes no gate
		no.Hint = `loopx message send "<what you need from the owner>"`
	}
	return err
}

// needAuthor refuses an agent other than the one who wrote the thing.
func (tx *Tx) needAuthor(author, what string) error {
	if author == tx.in.Actor.ID {
		return nil
	}
	return tx.needOwner(what)
}

// change sets *field to *to where that is given and differs, and notes the name.
func change[T comparable](changed *[]string, name string, field, to *T) {
	if to != nil && *field != *to {
		*field = *to
		*changed = append(*changed, name)
	}
}
