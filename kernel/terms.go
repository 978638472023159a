package kernel

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"loopx/internal/text/words"
)

// A term is something about a todo that an actor has set. What the owner has set, an agent
// may tighten and not loosen. A check, a review and an exemption name their own authors.
const (
	termText       = "text"
	termRole       = "role"
	termPlace      = "place" // its priority and its rank
	termCapability = "capability"
	termHandoff    = "handoff_when"
	termMonitor    = "monitor"
	termDeferral   = "deferral" // that it is deferred or blocked
)

// termAfter is the term that a todo waits for the one with this id.
func termAfter(id string) string { return "after " + id }

// setter returns who set a term, or "" if no one chose it.
func (t *Todo) setter(term string) string {
	if actor, noted := t.SetBy[term]; noted {
		return actor
	}
	if term == termDeferral || term == termPlace && t.Priority == defaultPriority || term == termText && t.Planning != "" {
		return ""
	}
	return t.CreatedBy
}

func (t *Todo) ownerSet(term string) bool { return t.setter(term) == Owner }

// noteSetter records who has set a term, unless the todo tells that without it.
func (t *Todo) noteSetter(term, actor string) {
	t.SetBy = maps.Clone(t.SetBy) // an edit is compared with a shallow copy
	delete(t.SetBy, term)
	if actor == "" || t.setter(term) == actor || term == termDeferral && actor != Owner {
		return
	}
	if t.SetBy == nil {
		t.SetBy = map[string]string{}
	}
	t.SetBy[term] = actor
}

// terms lists those that the todo has.
func (t *Todo) terms() []string {
	terms := append([]string{termText, termRole, termPlace, termDeferral}, words.Each(t.After, termAfter)...)
	if t.Capability != "" {
		terms = append(terms, termCapability)
	}
	if t.HandoffWhen != "" {
		terms = append(terms, termHandoff)
	}
	if t.Monitor != nil {
		terms = append(terms, termMonitor)
	}
	return terms
}

// setTerms notes that the actor has stated some terms of a todo, which was as old is. A term
// that is stated again stays whose it was, unless the owner states it. It returns those that
// are now another's, though their value is the same.
func (tx *Tx) setTerms(old, t *Todo, stated ...string) (adopted []string) {
	actor, had, has := tx.in.Actor, old.terms(), t.terms()
	for _, term := range stated {
		switch same := slices.Contains(had, term) && old.sameTerm(t, term); {
		case !slices.Contains(has, term):
			t.noteSetter(term, "")
		case same && actor.IsOwner() && !old.ownerSet(term):
			adopted = append(adopted, term)
			t.noteSetter(term, Owner)
		case !same:
			t.noteSetter(term, actor.ID)
		}
	}
	return adopted
}

// sameTerm reports whether two todos agree on the value of a term that both have.
func (t *Todo) sameTerm(o *Todo, term string) bool {
	switch term {
	case termText:
		return t.Text == o.Text
	case termRole:
		return t.Role == o.Role
	case termPlace:
		return t.Priority == o.Priority
	case termCapability:
		return t.Capability == o.Capability
	case termHandoff:
		return t.HandoffWhen == o.HandoffWhen
	}
	return true
}

// ownersTerm refuses an agent what would loosen one of the owner's terms on a todo. What it
// asked for completes "Only the owner may", and way says what it can do instead.
func (tx *Tx) ownersTerm(t *Todo, what, way string) error {
	if tx.in.Actor.IsOwner() {
		return nil
	}
	hint := `loopx gate add "<what should change about ` + t.ID + `, and why>" --non-blocking`
	return Refuse(CodeOwnerOnly, hint, "Only the owner may %s, and this is the agent %s. %s, or ask the owner.", what, tx.in.Actor.ID, way)
}

// needTermsKept refuses an agent an edit that takes back what the owner set.
func (tx *Tx) needTermsKept(old, now *Todo) error {
	switch {
	case old.Capability != "" && old.Capability != now.Capability && old.ownerSet(termCapability):
		return tx.ownersTerm(old, "change the capability that they gave "+old.ID, "Leave it to an agent that has "+old.Capability)
	case old.HandoffWhen != "" && old.HandoffWhen != now.HandoffWhen && old.ownerSet(termHandoff):
		return tx.ownersTerm(old, "change when they want "+old.ID+" handed off", "Add a note with `loopx todo update`")
	case old.Priority != now.Priority && old.ownerSet(termPlace):
		return tx.placeRefusal(old)
	}
	for _, id := range old.After {
		if !slices.Contains(now.After, id) && old.ownerSet(termAfter(id)) {
			// Even a finished one counts, as it may be opened again.
			return tx.ownersTerm(old, "let "+old.ID+" wait no longer for "+id, "Finish "+id+" first")
		}
	}
	return nil
}

func (tx *Tx) placeRefusal(t *Todo) error {
	return tx.ownersTerm(t, "change the priority or the place that they gave "+t.ID, "Claim the todo that you need by its id")
}

// setAside reports whether the owner has deferred or blocked the todo, and that still holds.
func (tx *Tx) setAside(t *Todo) bool {
	return t.ownerSet(termDeferral) && (t.Status == Blocked || t.Status == Deferred && !t.resting() && !tx.passed(t.Until))
}

// needNotSetAside refuses an agent a todo that the owner has deferred or blocked.
func (tx *Tx) needNotSetAside(t *Todo, verb string) error {
	if !tx.setAside(t) {
		return nil
	}
	what := fmt.Sprintf("%s %s, which they have %s%s", verb, t.ID, t.Status, inParens(t.Reason))
	return tx.ownersTerm(t, what, "Take the todo that `loopx quota should-run` names")
}

// needDroppable refuses an agent to end a todo where that would free other work of the owner's
// terms: what waits for it, or a copy of it that is added next. The heir may be nil.
func (tx *Tx) needDroppable(t, heir *Todo) error {
	const reword = "Reword it with `loopx todo supersede --next`, which keeps that"
	if err := tx.needNotSetAside(t, "drop"); err != nil {
		return err
	}
	if t.ownerSet(termCapability) && !tx.Agent(tx.in.Actor.ID).can(t.Capability) {
		return tx.ownersTerm(t, "drop "+t.ID+", which they keep for the capability "+t.Capability, reword)
	}
	for _, id := range t.After {
		if t.ownerSet(termAfter(id)) && tx.unfinished(id) != nil {
			return tx.ownersTerm(t, "drop "+t.ID+", which they made wait for "+id, reword)
		}
	}
	for _, later := range tx.After(t) {
		if !later.Finished() && later.ownerSet(termAfter(t.ID)) && (heir == nil || heir == later || heir.Finished()) {
			return tx.ownersTerm(t, "drop "+t.ID+", for which they made "+later.ID+" wait", reword)
		}
	}
	return nil
}

// inheritTerms gives a todo that rewords another, which was as old is, the setters of that one's
// terms, and the owner's deferral and words. An agent's keeps the details too.
func (tx *Tx) inheritTerms(heir, old *Todo) {
	for _, term := range old.terms() {
		if term != termText && term != termDeferral {
			heir.noteSetter(term, old.setter(term))
		}
	}
	if tx.in.Actor.IsOwner() {
		return
	}
	heir.keepOwnersText(old)
	heir.Details = old.Details
	if tx.setAside(old) {
		tx.unclaim(heir, old.Status)
		heir.Until, heir.Reason = old.Until, old.Reason
		heir.noteSetter(termDeferral, Owner)
		tx.Todo(old.ID).noteSetter(termDeferral, Owner) // so that it cannot be reopened in the heir's place
	}
}

// needRevivable refuses an agent a dropped todo that would come back without the owner's terms.
func (tx *Tx) needRevivable(t *Todo) error {
	if t.Status != Superseded {
		return nil
	}
	if t.EndedBy == Owner {
		return tx.needOwner("reopen a todo that the owner dropped")
	}
	lost := func(id string) bool {
		return t.ownerSet(termAfter(id)) && tx.mustTodo(id, "Todo "+t.ID).Status == Superseded
	}
	if t.ownerSet(termDeferral) || slices.ContainsFunc(t.After, lost) {
		return tx.ownersTerm(t, "reopen "+t.ID+", which would no longer wait as they said", "Go on with the todo that replaced it")
	}
	return nil
}

// keepOwnersText holds on to what the owner wrote in old, once an agent has given t other words.
// It reports whether the new text leaves that out.
func (t *Todo) keepOwnersText(old *Todo) bool {
	t.OwnersText = old.OwnersText
	if old.ownerSet(termText) {
		t.OwnersText = old.Text
	}
	if t.OwnersText == t.Text {
		t.OwnersText = ""
		t.noteSetter(termText, Owner)
	}
	return !strings.Contains(t.Text, t.OwnersText)
}

// noteRewording tells the owner of an agent's text that no longer says what theirs did.
func (tx *Tx) noteRewording(old, t *Todo) {
	t.dropFlags(FlagReworded)
	if tx.in.Actor.IsOwner() {
		t.OwnersText = ""
	} else if t.keepOwnersText(old) {
		t.addFlag(Flag{Name: FlagReworded, Detail: tx.in.Actor.ID + " reworded it from " + fmt.Sprintf("%q", words.Line(t.OwnersText, 200))})
		tx.Note("the owner's words stay with %s and still hold, and the owner is told of yours", t.ID)
	}
}

// noteDeclared tells the owner that a todo which they keep for a capability goes to an agent
// that has only agents' word for it.
func (tx *Tx) noteDeclared(t *Todo) {
	needed, owners := t.Capability, t.ownerSet(termCapability)
	if t.InReview() {
		needed, owners = t.Review.Capability, t.Review.Author == Owner
	}
	a := tx.Agent(tx.in.Actor.ID)
	if !owners || needed == "" || a == nil {
		return
	}
	if by := cmp.Or(a.GivenBy[needed], Owner); by != Owner {
		t.addFlag(Flag{Name: FlagSelfRegistered, Detail: fmt.Sprintf("%s, which %s has only on the word of %s", needed, a.ID, by)})
		tx.put(t)
	}
}
