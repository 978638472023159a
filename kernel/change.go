package kernel

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"loopx/internal/text/words"
)

// Change is what a todo's own turns did to the working tree, committed or not. It holds
// git's ids of the content, and never the content: that stays in the private store.
type Change struct {
	// Edits are the first of the edits. A path comes again if others changed it between two turns.
	Edits []Edit `yaml:"edits,omitempty"`
	// Files counts the paths of all the edits.
	Files int `yaml:"files"`
	// List is the id of the private blob that has all the edits, where Edits does not.
	List string `yaml:"list,omitempty"`
	// Partial says that such a list was out of reach when a turn added to it.
	Partial bool `yaml:"partial,omitempty"`

	// Altered has the guarded files that it altered or deleted. Unjudged has those of them
	// on which the todo's own check gives no verdict.
	Altered  *FileSet `yaml:"altered,omitempty"`
	Unjudged *FileSet `yaml:"unjudged,omitempty"`
	// Protected has its files that the goal protects.
	Protected *FileSet `yaml:"protected,omitempty"`
	Rest      unknown  `yaml:",inline"`
}

// sameEdits reports whether two changes, of which nil is the empty one, do the same.
func (c *Change) sameEdits(o *Change) bool {
	c, o = cmp.Or(c, &Change{}), cmp.Or(o, &Change{})
	return c.List == o.List && slices.Equal(c.Edits, o.Edits)
}

func (c *Change) validate() error {
	if c == nil {
		return nil
	}
	return unless(c.Files > 0 && isHex(c.List), "the change has no files, or its list is no id")
}

// Edit is a change to one file. A version is git's mode and id, as "100644:9daeafb…", or
// "" where the file is absent. It is stored as one line: "BEFORE AFTER PATH", with "none" for "".
type Edit struct{ Path, Before, After string }

// Status returns "added", "deleted" or "modified".
func (e Edit) Status() string {
	switch {
	case e.Before == "":
		return "added"
	case e.After == "":
		return "deleted"
	}
	return "modified"
}

// MarshalText writes the line.
func (e Edit) MarshalText() ([]byte, error) {
	return fmt.Appendf(nil, "%s %s %s", cmp.Or(e.Before, "none"), cmp.Or(e.After, "none"), e.Path), nil
}

// UnmarshalText reads the line. It refuses a path that leads out of the working tree,
// since a revert writes there.
func (e *Edit) UnmarshalText(line []byte) error {
	before, rest, _ := strings.Cut(string(line), " ")
	after, path, _ := strings.Cut(rest, " ")
	*e = Edit{Path: path, Before: strings.TrimPrefix(before, "none"), After: strings.TrimPrefix(after, "none")}
	leaves := func(name string) bool {
		return name == "" || name == "." || name == ".." || strings.EqualFold(name, ".git")
	}
	if !isVersion(e.Before) || !isVersion(e.After) || slices.ContainsFunc(strings.Split(path, "/"), leaves) {
		return fmt.Errorf("%q is not two versions of a file in the working tree", words.Cut(string(line), 300))
	}
	return nil
}

func isVersion(version string) bool {
	mode, id, _ := strings.Cut(version, ":")
	return version == "" || id != "" && isHex(id) && slices.Contains([]string{"100644", "100755", "120000", "160000"}, mode)
}

func isHex(id string) bool { return strings.Trim(id, "0123456789abcdef") == "" }

// FileSet stands for some edits of a change.
type FileSet struct {
	// Paths are the first of their paths, and Count the number of all.
	Paths []string `yaml:"paths,flow"`
	Count int      `yaml:"count"`
	// Digest is the same for two sets only if their edits are.
	Digest string  `yaml:"digest"`
	Rest   unknown `yaml:",inline"`
}

// String lists the paths: "a, b and 3 more". A nil set gives "".
func (s *FileSet) String() string {
	if s == nil {
		return ""
	}
	text := strings.Join(s.Paths, ", ")
	if more := s.Count - len(s.Paths); more > 0 {
		text += fmt.Sprintf(" and %d more", more)
	}
	return text
}

// Checkpoint names a working tree that the private store keeps.
type Checkpoint struct {
	// Commit is what was checked out, and Overlay the private list of what differed from it.
	Commit  string `yaml:"commit,omitempty"`
	Overlay string `yaml:"overlay,omitempty"`
	// Place stands for the clone and the worktree.
	Place string    `yaml:"place"`
	At    time.Time `yaml:"at"`
	Rest  unknown   `yaml:",inline"`
}

func (c *Checkpoint) validate() error {
	return unless(c == nil || isHex(c.Commit+c.Overlay), "the checkpoint names no commit")
}

// Work is what loopx saw of one todo's change as a move was made. Package engine
// gathers it; front ends have no way to pass one.
type Work struct {
	Todo string `yaml:"todo"`
	// By is the actor whose turn made the new edits, where that is known.
	By string `yaml:"by,omitempty"`
	// Change is the todo's whole change, and nil if that is empty.
	Change *Change `yaml:"change,omitempty"`
	// Apart names the ref that keeps a part of it off the goal's branch, if any does.
	Apart string `yaml:"apart,omitempty"`
	// Lands has the commits by which a completion puts that part on the branch, which Branch names.
	Lands  *Span  `yaml:"lands,omitempty"`
	Branch string `yaml:"branch,omitempty"`

	// At is the tree on which the todo is being completed. Uncommitted says that
	// its commit lacks a part of the change.
	At          *Checkpoint `yaml:"at,omitempty"`
	Uncommitted bool        `yaml:"uncommitted,omitempty"`
	// Unseen says why loopx could not see the change. Then the rest is empty.
	Unseen string `yaml:"unseen,omitempty"`
}

// workOn returns what the engine saw of a todo's change for this move, or nil.
func (tx *Tx) workOn(t *Todo) *Work {
	if i := slices.IndexFunc(tx.in.Work, func(w Work) bool { return w.Todo == t.ID }); i >= 0 {
		return &tx.in.Work[i]
	}
	return nil
}

// takeWork enters the changes that the engine saw. Like the passing of time, they are
// stored with the move and are none themselves.
func (tx *Tx) takeWork() {
	for _, w := range tx.in.Work {
		t := tx.Todo(w.Todo)
		if t == nil || t.Status == Done || w.Unseen != "" || t.Change == nil && w.Change == nil {
			continue
		}
		if !t.Change.sameEdits(w.Change) {
			tx.credit(t, w.By)
			t.dropFlags(FlagTestsChanged)
			tx.withdrawHold(t, "the change is no longer the one that it asks about")
			if t.InReview() {
				t.Review.Lapsed = true
			}
		}
		t.setApart(w.Apart)
		t.Change = w.Change
		tx.put(t)
	}
}

// keptWorkers is how many actors a todo credits.
const keptWorkers = 8

// credit notes that an actor did some of the todo's work.
func (tx *Tx) credit(t *Todo, actor string) {
	t.WorkedBy = addWorkers(t.WorkedBy, actor)
	if actor == tx.in.Actor.ID {
		t.WorkedIn = addWorkers(t.WorkedIn, tx.in.Actor.Session)
	}
}

// creditWorkersOf notes that t now has the work that was done on another todo.
func (t *Todo) creditWorkersOf(other *Todo) {
	t.WorkedBy, t.WorkedIn = addWorkers(t.WorkedBy, other.WorkedBy...), addWorkers(t.WorkedIn, other.WorkedIn...)
}

func addWorkers(list []string, names ...string) []string {
	for _, name := range names {
		if name != "" && !slices.Contains(list, name) && len(list) < keptWorkers {
			list = append(list, name)
		}
	}
	return list
}

// workedOnBy reports whether an actor, or any in its session, did some of the todo's work.
func (t *Todo) workedOnBy(id, session string) bool {
	return Actor{ID: id, Session: session}.isAmong(slices.Concat(t.WorkedBy, t.WorkedIn)...)
}

// Revert records that a todo's change has been taken out of the working tree, and opens
// the todo again unless it was dropped. An agent may revert only its own unfinished work.
type Revert struct {
	Todo string `yaml:"todo"`
	// Commit is the one that took the change out, if any did.
	Commit string `yaml:"commit,omitempty"`
	Reason string `yaml:"reason,omitempty"`
}

// Name implements [Move].
func (Revert) Name() string { return "todo.revert" }

// Traits implements [Move].
func (Revert) Traits() Traits {
	return Traits{Remote: MayQueue, Gather: GatherNothing, Replay: ReplayAsGiven, Relay: ByRunner, Sets: []string{"status", "change"}}
}

// Apply implements [Move].
func (m Revert) Apply(tx *Tx) error {
	t, err := tx.FindTodo(m.Todo)
	if err != nil {
		return err
	}
	if err := tx.mayRevert(t); err != nil {
		return err
	}
	if t.Status == Done {
		if g := tx.Goal(); g.State == GoalComplete {
			g.State, g.Reason = GoalActive, ""
			tx.put(g)
			tx.Note("goal %s is active again", g.ID)
		}
		if err := (Reopen{Todo: t.ID}).Apply(tx); err != nil {
			return err
		}
	}
	tx.withdrawHold(t, "the change was reverted")
	t.forgetProof()
	t.setApart("")
	tx.unwant(t)
	t.Reverted, t.Change = cmp.Or(t.Change, t.Reverted), nil
	t.Review = t.Review.unsubmitted()
	tx.addEvidence(t, Evidence{Type: TypeNote, Value: "its change was reverted", Detail: strings.TrimSpace(m.Reason), Commit: m.Commit, Level: Observed})
	tx.setResultTodo(t)
	tx.Say("revert %s: %s%s", t.ID, tx.in.Actor.ID, inParens(m.Reason))
	return nil
}

func (tx *Tx) mayRevert(t *Todo) error {
	others := slices.ContainsFunc(t.WorkedBy, func(actor string) bool { return actor != tx.in.Actor.ID })
	if t.Finished() || others {
		if err := tx.needOwner("revert a finished todo, or another's work"); err != nil {
			return err
		}
	}
	if no := tx.heldByAnother(t); no != nil {
		no.Hint = "loopx todo release " + t.ID
		return no
	}
	return nil
}
