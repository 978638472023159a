package kernel

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// Level says how far a piece of evidence can be trusted. It follows from how the
// evidence came; no caller sets it.
type Level string

// The levels of evidence, weakest first.
const (
	Asserted Level = "asserted" // someone said so
	Observed Level = "observed" // loopx saw it itself
	Verified Level = "verified" // someone other than the executor stands behind it
)

func (l Level) strength() int { return slices.Index([]Level{Asserted, Observed, Verified}, l) }

// The types of evidence. Notes stand in the same list, in order, but prove nothing.
const (
	TypeNote    = "note"
	TypeText    = "text"
	TypeURL     = "url"
	TypeFile    = "file"
	TypeCommit  = "commit"
	TypeChanges = "changes" // the files or commits beyond those listed one by one
	TypeCommand = "command"
	TypeCheck   = "check"
	TypeTodos   = "todos" // what a planning turn added
	typeEffect  = "effect"
	typeReview  = "review"
)

// How much evidence a todo's own document keeps. History keeps it all.
const (
	recentEntries      = 30
	recentBytes        = 256 << 10
	earlierFingerprint = 1000
)

// Evidence is one entry in the record of a todo or a gate.
type Evidence struct {
	// N numbers the entries from 1.
	N      int    `yaml:"seq"`
	Type   string `yaml:"type"`
	Value  string `yaml:"value"`
	Detail string `yaml:"detail,omitempty"`
	// Failed marks a command or an attempt that did not succeed.
	Failed bool      `yaml:"failed,omitempty"`
	Level  Level     `yaml:"level"`
	By     string    `yaml:"by"`
	At     time.Time `yaml:"at"`
	// Said is the level that imported evidence gave itself. Nothing rests on it.
	Said Level `yaml:"said,omitempty"`
	// Commit and Hash are the commit and the file content that it was true of.
	Commit string `yaml:"commit,omitempty"`
	Hash   string `yaml:"hash,omitempty"`
	// Tree is git's id for the working tree on which a command ran, committed or not.
	Tree string `yaml:"tree,omitempty"`
	// Branch is where a commit that is itself the evidence was made.
	Branch string  `yaml:"branch,omitempty"`
	Rest   unknown `yaml:",inline"`
}

func validateEvidence(entries []Evidence) error {
	for _, e := range entries {
		if err := cmp.Or(oneOf("an evidence level", e.Level, Asserted, Observed, Verified), unless(e.Type != "", "evidence has no type")); err != nil {
			return err
		}
	}
	return nil
}

// proves reports whether the entry counts toward completing its todo.
func (e Evidence) proves() bool { return e.Type != TypeNote && !e.Failed }

// fingerprint is the same for evidence that tells nothing new.
func (e Evidence) fingerprint() string { return digest(10, e.Type, e.Value, e.Hash) }

// progress reports whether the entry is a delta, if its todo never had it.
func (e Evidence) progress() bool { return e.proves() && e.Level != Asserted }

// Observation is something that loopx looked at for a move: a file, a commit, a
// command's end. Package engine gathers these; front ends have no way to pass one.
type Observation struct {
	Type   string `yaml:"type"`
	Value  string `yaml:"value"`
	Detail string `yaml:"detail,omitempty"`
	Hash   string `yaml:"hash,omitempty"`
	Branch string `yaml:"branch,omitempty"`
	Failed bool   `yaml:"failed,omitempty"`
	// Unchanged marks a thing that was named, but shows no work of this turn.
	Unchanged bool `yaml:"unchanged,omitempty"`
}

// Report is the evidence that comes with a move.
type Report struct {
	Note  string        `yaml:"note,omitempty"`
	Texts []string      `yaml:"texts,omitempty"`
	URLs  []string      `yaml:"urls,omitempty"`
	Seen  []Observation `yaml:"seen,omitempty" scrub:"mask"`
	// Commit is what the working tree had checked out, and Tree git's id for all that it held.
	Commit string `yaml:"commit,omitempty"`
	Tree   string `yaml:"tree,omitempty"`
}

// entries gives each part of the report its level.
func (r Report) entries() []Evidence {
	var all []Evidence
	for _, s := range r.Seen {
		level := Observed
		if s.Unchanged {
			level = Asserted
		}
		e := Evidence{Type: s.Type, Value: s.Value, Detail: s.Detail, Hash: s.Hash, Branch: s.Branch, Failed: s.Failed, Level: level, Commit: r.Commit}
		if s.Type == TypeCommand {
			e.Tree = r.Tree
		}
		all = append(all, e)
	}
	said := func(kind string, values ...string) {
		for _, value := range values {
			if !blank(value) {
				all = append(all, Evidence{Type: kind, Value: value, Level: Asserted})
			}
		}
	}
	said(TypeText, r.Texts...)
	said(TypeURL, r.URLs...)
	said(TypeNote, r.Note)
	return all
}

// checkEvidence is the entry for a stored command's result. A pass is verified when
// someone other than the executor, under any name, wrote the command, or the owner trusted it, and it
// does not stand on the executor's changes to guarded files.
func (tx *Tx) checkEvidence(c *Command, result CheckResult) Evidence {
	e := Evidence{Type: TypeCheck, Value: c.Run, Detail: result.Ending(), Failed: !result.Passed(), Level: Observed, Commit: result.Commit, Tree: result.Tree}
	if result.Passed() && result.Grade == nil && (!tx.in.Actor.isAmong(c.Author, c.Session) || result.Trusted && !tx.in.Actor.IsOwner()) {
		e.Level = Verified
	}
	return e
}

// appendEntry signs and numbers an entry, and adds it to a list.
func (tx *Tx) appendEntry(list []Evidence, e Evidence) []Evidence {
	e.By, e.At = cmp.Or(e.By, tx.in.Actor.ID), tx.Stamp()
	list = appendNumbered(list, e)
	tx.Result.Evidence = append(tx.Result.Evidence, list[len(list)-1])
	return list
}

func appendNumbered(list []Evidence, e Evidence) []Evidence {
	e.N = 1
	if len(list) > 0 {
		e.N = list[len(list)-1].N + 1
	}
	return append(list, e)
}

// record adds entries to a todo, except those that repeat what it says already,
// and counts the first new observation as the turn's delta.
func (tx *Tx) record(t *Todo, entries ...Evidence) {
	for _, e := range entries {
		if e.proves() && e.Level.strength() > t.Backed.strength() {
			t.Backed = e.Level
			tx.put(t)
		}
		if t.repeats(e, cmp.Or(e.By, tx.in.Actor.ID)) {
			continue
		}
		if e.progress() && !t.hadEvidence(e) {
			tx.markProgress()
			if t.Claim != nil {
				t.Claim.Failed = false
			}
		}
		t.Evidence = tx.appendEntry(t.Evidence, e)
		tx.put(t)
	}
	// What this move added stays, so that every entry is in some commit.
	t.trim(len(tx.Result.Evidence))
}

// repeats reports whether the latest entry on the same subject says the same.
// A note or a failure is news every time.
func (t *Todo) repeats(e Evidence, by string) bool {
	if !e.proves() {
		return false
	}
	for _, old := range slices.Backward(t.Evidence) {
		if old.Type == e.Type && old.Value == e.Value && old.N > t.ProofAfter {
			sameMoment := old.Commit == e.Commit && old.Tree == e.Tree || e.Type == TypeFile || e.Type == TypeCommit
			return old.By == by && old.Hash == e.Hash && !old.Failed && sameMoment && old.Level.strength() >= e.Level.strength()
		}
	}
	return false
}

func (t *Todo) hadEvidence(e Evidence) bool {
	mark := e.fingerprint()
	return strings.Contains(t.Earlier, mark) ||
		slices.ContainsFunc(t.Evidence, func(old Evidence) bool { return old.progress() && old.fingerprint() == mark })
}

// trim drops the oldest entries, but never the last keep of them.
func (t *Todo) trim(keep int) {
	size := 0
	for _, e := range t.Evidence {
		size += len(e.Value) + len(e.Detail)
	}
	earlier := strings.Fields(t.Earlier)
	for len(t.Evidence) > max(keep, 1) && (len(t.Evidence) > recentEntries || size > recentBytes) {
		old := t.Evidence[0]
		if old.progress() {
			earlier = append(earlier, old.fingerprint())
		}
		size -= len(old.Value) + len(old.Detail)
		t.Evidence = t.Evidence[1:]
	}
	t.Earlier = strings.Join(earlier[max(len(earlier)-earlierFingerprint, 0):], " ")
}
