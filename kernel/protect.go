package kernel

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"loopx/internal/text/words"
)

// ProtectTests stands for any weakened check, among a goal's protected patterns.
const ProtectTests = "tests"

// holdPrefix starts the id of a gate that asks about a change to what is protected.
const holdPrefix = "protected-"

const maxPatterns = 100

// Exemption takes files out of what a todo's checks stand on. An agent's holds only for
// that agent's own checks; the owner's holds for all, and lifts the goal's protection too.
type Exemption struct {
	// Patterns are in gitignore's syntax.
	Patterns []string `yaml:"patterns,flow"`
	Author   string   `yaml:"author"`
	Rest     unknown  `yaml:",inline"`
}

// For returns the patterns that hold against what an actor has set.
func (e *Exemption) For(author string) []string {
	if e == nil || e.Author != Owner && e.Author != author {
		return nil
	}
	return e.Patterns
}

func (e *Exemption) patterns() []string { return cmp.Or(e, &Exemption{}).Patterns }

func (e *Exemption) validate() error {
	if e == nil {
		return nil
	}
	return cmp.Or(checkID("agent", e.Author), checkPatterns(e.Patterns))
}

func checkPatterns(patterns []string) error {
	return cmp.Or(
		unless(len(patterns) <= maxPatterns, fmt.Sprintf("there are more than %d patterns", maxPatterns)),
		unless(!slices.ContainsFunc(patterns, func(p string) bool { return blank(p) || strings.ContainsAny(p, "\r\n") }), "a pattern is not one line"),
	)
}

// cleanPatterns returns the patterns without blank ones, and without the space around them.
func cleanPatterns(given []string) (patterns []string) {
	for _, p := range given {
		if p = strings.TrimSpace(p); strings.EqualFold(p, ProtectTests) {
			patterns = append(patterns, ProtectTests)
		} else if p != "" {
			patterns = append(patterns, p)
		}
	}
	return patterns
}

// newExemption returns the actor's exemption for a todo with that check, or nil for no patterns.
func (tx *Tx) newExemption(given []string, check *Command) (*Exemption, error) {
	patterns := optional(words.Each(given, strings.TrimSpace)...)
	if len(patterns) == 0 {
		return nil, nil
	}
	author := cmp.Or(check, &Command{Author: Owner}).Author
	return &Exemption{Patterns: patterns, Author: tx.in.Actor.ID}, tx.needAuthor(author, "say what a todo may change, unless its check is the agent's own")
}

// holdProtected refuses an agent's todo whose change touches what the goal protects, and asks the
// owner about it. An approval covers just those edits.
func (tx *Tx) holdProtected(t *Todo, w *Work) *Refusal {
	protect := tx.Goal().Protect
	if len(protect) == 0 || tx.in.Actor.IsOwner() {
		tx.withdrawHold(t, "nothing holds the todo any more")
		return nil
	}
	if w.Unseen != "" {
		return Refuse(CodeProtectedChanged, "loopx doctor", "%s is not done: the goal protects files, and loopx could not see what changed: %s", t.ID, w.Unseen)
	}
	var faults []string
	mark := t.ID
	weakened := t.flag(FlagCheckWeakened)
	if !slices.Contains(protect, ProtectTests) {
		weakened = nil
	}
	if weakened != nil {
		faults, mark = append(faults, "weakens a check: "+weakened.Reason()), mark+" "+weakened.Files.Digest
	}
	if t.Change != nil && t.Change.Protected != nil {
		faults, mark = append(faults, "changes what is protected: "+t.Change.Protected.String()), mark+" "+t.Change.Protected.Digest
	}
	if len(faults) == 0 {
		tx.withdrawHold(t, "the files were put back")
		return nil
	}
	fault := strings.Join(faults, "; and ")
	g := tx.askAboutChange(t, digest(12, mark), fault)
	if g.Answer == Approve {
		if weakened != nil {
			weakened.Accepted = true
			t.lowerToObserved()
		}
		tx.Note("the owner approved that change in %s", g.ID)
		return nil
	}
	way := fmt.Sprintf("Put those files back and do the work. Or, if the change is right, say why with `loopx todo update %s --blocked WHY`: the owner is asked in %s.", t.ID, g.ID)
	if g.Answer == Reject {
		way = fmt.Sprintf("The owner rejected that in %s%s. Put those files back and do the work.", g.ID, inParens(g.Note))
	}
	tx.Result.GateID = g.ID
	tx.record(t, Evidence{Type: TypeNote, Value: "not done: it " + fault + ". " + way, Level: Observed})
	return Refuse(CodeProtectedChanged, "loopx todo diff "+t.ID, "%s is not done: it %s. %s", t.ID, fault, way)
}

// askAboutChange returns the gate about those very edits, and asks it unless it is pending or answered.
func (tx *Tx) askAboutChange(t *Todo, diff, fault string) *Gate {
	g := tx.Gate(holdPrefix + diff)
	if g == nil || g.Status == Withdrawn || g.Diff != diff || g.Kind != Approval {
		tx.withdrawHold(t, "the change is no longer the one that it asks about")
		g = &Gate{
			ID: holdPrefix + diff, Kind: Approval, Options: []string{Approve, Reject}, Status: Pending, AskedBy: "loopx", AskedAt: tx.Now(), Todo: t.ID, Diff: diff,
			Question: fmt.Sprintf("The work on %s (%q) %s. May it stand? See it with `loopx todo diff %[1]s`.", t.ID, words.Line(t.Text, 80), fault),
		}
		tx.put(g)
	}
	t.Hold = g.ID
	return g
}

// withdrawHold takes back the pending question about a todo's change.
func (tx *Tx) withdrawHold(t *Todo, why string) {
	if t.Hold == "" {
		return
	}
	if g := tx.Gate(t.Hold); g != nil && g.Status == Pending && g.Diff != "" {
		tx.RetireGate(g, why)
	}
	t.Hold = ""
	tx.put(t)
}

// releaseHeld lets work go on once the owner has answered a question about a todo's change:
// to finish the todo, or to put the files back.
func (tx *Tx) releaseHeld(g *Gate) {
	t := tx.Todo(g.Todo)
	if t == nil || t.Hold != g.ID {
		return
	}
	tx.withdrawStall(t)
	t.Attempts.reset()
	if t.Status == Blocked {
		tx.unclaim(t, Open)
	}
	tx.put(t)
}

// needNothingProtected refuses an agent to drop a todo and leave its change to what is protected behind.
func (tx *Tx) needNothingProtected(t *Todo) error {
	if t.Change == nil {
		return nil
	}
	files := t.Change.Protected
	if slices.Contains(tx.Goal().Protect, ProtectTests) {
		files = cmp.Or(files, t.Change.Altered)
	}
	if files == nil {
		return nil
	}
	return Refuse(CodeProtectedChanged, "loopx todo revert "+t.ID, "%s cannot be dropped while its change to what is protected stands: %s. Put that back first.", t.ID, files)
}
