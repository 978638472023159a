package kernel

import (
	"cmp"
	"slices"

	"loopx/internal/text/words"
)

// EditTodo changes the fields that are given. An empty value clears its field.
type EditTodo struct {
	Todo        string    `yaml:"todo,omitempty"`
	Text        *string   `yaml:"text,omitempty"`
	Role        *Role     `yaml:"role,omitempty"`
	Priority    *Priority `yaml:"priority,omitempty"`
	After       []string  `yaml:"after,omitempty"`     // more todos to wait for
	NotAfter    []string  `yaml:"not_after,omitempty"` // todos to wait for no longer
	Capability  *string   `yaml:"capability,omitempty"`
	Verify      *string   `yaml:"verify,omitempty" scrub:"command"`
	MayChange   *[]string `yaml:"may_change,omitempty" scrub:"pattern"` // in place of the patterns that it has
	HandoffWhen *string   `yaml:"handoff_when,omitempty"`
	MaxAttempts *int      `yaml:"max_attempts,omitempty"`
	Review      *bool     `yaml:"review,omitempty"`
}

// Name implements [Move].
func (EditTodo) Name() string { return "todo.edit" }

// Traits implements [Move].
func (EditTodo) Traits() Traits {
	return Traits{
		Remote: MayQueue, Gather: GatherNothing, Replay: ReplayAsGiven, Relay: ByRunner,
		Sets: []string{"text", "role", "priority", "after", "capability", "verify", "may_change", "handoff_when", "max_attempts", "review"},
	}
}

// Apply implements [Move].
func (m EditTodo) Apply(tx *Tx) error {
	t, err := tx.FindTodo(m.Todo)
	if err != nil {
		return err
	}
	if t.Finished() {
		return tx.alreadyFinished(t)
	}
	old := *t
	var changed []string
	change(&changed, "text", &t.Text, m.Text)
	change(&changed, "role", &t.Role, m.Role)
	change(&changed, "priority", &t.Priority, m.Priority)
	change(&changed, "capability", &t.Capability, m.Capability)
	change(&changed, "handoff_when", &t.HandoffWhen, m.HandoffWhen)
	change(&changed, "max_attempts", &t.MaxAttempts, m.MaxAttempts)
	owner := tx.in.Actor.IsOwner() // who makes their own what they state again
	if m.Verify != nil && (*m.Verify != t.Verify.line() || owner && t.Verify != nil && t.Verify.Author != Owner) {
		t.Verify, changed = tx.NewCommand(*m.Verify), append(changed, "verify")
	}
	newCheck := t.Verify.line() != old.Verify.line()
	if newCheck {
		t.clearVerdict()
		t.dropFlags(FlagPassedBefore)
	}
	if m.MayChange != nil {
		if t.MayChange, err = tx.newExemption(*m.MayChange, t.Verify); err != nil {
			return err
		}
		if !slices.Equal(t.MayChange.For(Owner), old.MayChange.For(Owner)) || !slices.Equal(t.MayChange.patterns(), old.MayChange.patterns()) {
			changed = append(changed, "may_change")
		}
	}
	if m.Review != nil && *m.Review != (t.Review != nil) {
		t.Review, changed = nil, append(changed, "review")
		if *m.Review {
			t.Review = &Review{Author: tx.in.Actor.ID}
		}
	} else if m.Review != nil && owner && t.Review != nil && t.Review.Author != Owner {
		t.Review.Author, changed = Owner, append(changed, "review")
	}
	if old.InReview() && newCheck { // the work has not met the new check
		t.Review = t.Review.unsubmitted()
	}
	if t.After, err = m.after(tx, t); err != nil {
		return err
	}
	if !slices.Equal(t.After, old.After) {
		changed = append(changed, "after")
	}
	if err := cmp.Or(tx.mayEdit(&old, t), tx.needTermsKept(&old, t), tx.needWithinBrakes(old.MaxAttempts, t.MaxAttempts), checkIDs("capability", optional(t.Capability)...)); err != nil {
		return err
	}
	changed = append(changed, tx.setTerms(&old, t, m.stated(tx)...)...)
	if t.Text != old.Text || m.Text != nil && owner {
		tx.noteRewording(&old, t)
	}
	if t.Role == RoleUser && t.Claim != nil {
		if err := tx.needFree(t); err != nil {
			return err
		}
		tx.unclaim(t, Open)
	}
	tx.putEdited(t, t.ID, changed)
	if t.Text != old.Text {
		tx.noteOwnText(t)
	}
	tx.setResultTodo(t)
	if len(m.After) > 0 {
		return tx.refuseCycle(t.ID)
	}
	return nil
}

// stated lists the terms that the edit speaks of.
func (m EditTodo) stated(tx *Tx) []string {
	ids, _ := tx.todoIDs(slices.Concat(m.After, m.NotAfter)) // they have been found once
	terms := words.Each(ids, termAfter)
	for term, given := range map[string]bool{
		termText: m.Text != nil, termRole: m.Role != nil, termPlace: m.Priority != nil, termCapability: m.Capability != nil, termHandoff: m.HandoffWhen != nil,
	} {
		if given {
			terms = append(terms, term)
		}
	}
	slices.Sort(terms)
	return terms
}

func (m EditTodo) after(tx *Tx, t *Todo) ([]string, error) {
	ids, err := tx.todoIDs(slices.Concat(t.After, m.After))
	if err != nil {
		return nil, err
	}
	dropped, err := tx.todoIDs(m.NotAfter)
	return slices.DeleteFunc(ids, func(id string) bool { return slices.Contains(dropped, id) }), err
}

// mayEdit refuses an agent the edits that would let it round a check or a gate.
func (tx *Tx) mayEdit(old, now *Todo) error {
	if old.Verify != nil && old.Verify != now.Verify {
		if err := tx.needAuthor(old.Verify.Author, "change a verify command that "+old.Verify.Author+" wrote"); err != nil {
			return err
		}
	}
	if old.Review != nil && now.Review == nil {
		if err := tx.needAuthor(old.Review.Author, "waive a review that "+old.Review.Author+" wants"); err != nil {
			return err
		}
	}
	if old.Role == RoleUser && now.Role != RoleUser {
		return tx.needAgentTodo(old, "take on")
	}
	if old.Role == RoleUser {
		if err := tx.needAuthor(old.setter(termRole), "edit the owner's own todo"); err != nil {
			return err
		}
	}
	if g := tx.approvalOn(old); g != nil && (old.Text != now.Text || old.Role != now.Role) {
		return tx.needOwner("reword or reassign a todo that waits for the approval " + g.ID)
	}
	for _, id := range old.After {
		first := tx.mustTodo(id, "Todo "+old.ID)
		if !first.Finished() && !slices.Contains(now.After, id) && (first.Role == RoleUser || tx.GateOn(first) != nil) {
			return tx.needOwner("let " + old.ID + " go ahead of " + id + ", which waits for the owner")
		}
	}
	return nil
}

// MoveTodo puts a todo just before another, at that one's priority.
type MoveTodo struct {
	Todo   string `yaml:"todo"`
	Before string `yaml:"before"`
}

// Name implements [Move].
func (MoveTodo) Name() string { return "todo.move" }

// Traits implements [Move].
func (MoveTodo) Traits() Traits {
	return Traits{Remote: MayQueue, Gather: GatherNothing, Replay: ReplayAsGiven, Relay: ByRunner, Sets: []string{"priority", "rank"}}
}

// Apply implements [Move].
func (m MoveTodo) Apply(tx *Tx) error {
	t, err := tx.FindTodo(m.Todo)
	if err != nil {
		return err
	}
	next, err := tx.FindTodo(m.Before)
	switch {
	case err != nil:
		return err
	case t == next:
		return Invalid("%s cannot go before itself.", t.ID)
	case t.Finished():
		return tx.alreadyFinished(t)
	case next.Finished():
		return tx.alreadyFinished(next)
	}
	// Walk the todos before next, pushing them down until there is a gap.
	moved, rank := []*Todo{t}, next.Rank
	floor := rank - 2*rankStep
	inPlace := false
	tx.scan(rankList, descending(next.Rank)+sep+next.ID+"\x00", func(place, _ string) bool {
		earlier := tx.mustTodo(idIn(place), "The index")
		if earlier == t {
			inPlace = len(moved) == 1 && t.Priority == next.Priority && t.Rank < next.Rank
			return !inPlace
		}
		if rank-earlier.Rank > int64(len(moved)) {
			floor = max(floor, earlier.Rank)
			return false
		}
		moved = append(moved, earlier)
		floor = rank - 2*rankStep - int64(len(moved))
		return true
	})
	tx.setResultTodo(t)
	if inPlace {
		tx.Say("%s is already just before %s", t.ID, next.ID)
		return nil
	}
	if t.ownerSet(termPlace) {
		if err := tx.placeRefusal(t); err != nil {
			return err
		}
	}
	if t.Priority != next.Priority {
		tx.Note("%s now has the priority %s, and had %s", t.ID, next.Priority, t.Priority)
	}
	t.Priority = next.Priority
	t.noteSetter(termPlace, tx.in.Actor.ID)
	if tx.in.Actor.IsOwner() && !next.ownerSet(termPlace) { // or an agent could put that one first again
		next.noteSetter(termPlace, Owner)
		tx.put(next)
	}
	step := (rank - floor) / int64(len(moved)+1)
	for i, todo := range moved {
		todo.Rank = rank - step*int64(i+1)
		tx.put(todo)
	}
	tx.noteNotNext(t)
	tx.Say("move %s: before %s", t.ID, next.ID)
	return nil
}

// noteNotNext says why a todo that heads the open ones is not the next all the same.
func (tx *Tx) noteNotNext(t *Todo) {
	if idIn(tx.first(statusList(Open), "")) != t.ID {
		return
	}
	var due string
	tx.scanDue(func(audience, place string) {
		if audience != forUser && place < cmp.Or(due, t.sortKey()) {
			due = place
		}
	})
	switch gate, first := tx.GateOn(t), tx.WaitsFor(t); {
	case gate != nil:
		tx.Note("%s is not next, as %s holds it back", t.ID, gate.ID)
	case first != "":
		tx.Note("%s is not next, as it waits for %s", t.ID, first)
	case due != "":
		tx.Note("%s is not next, as %s is due again and stands before it", t.ID, idIn(due))
	}
}
