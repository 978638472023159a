package kernel

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"loopx/internal/text/words"
)

// Defer sets a todo aside: for a while, until a time, or until it is reopened.
type Defer struct {
	Todo   string    `yaml:"todo,omitempty"`
	For    Duration  `yaml:"for,omitempty"`
	Until  time.Time `yaml:"until,omitempty"`
	Reason string    `yaml:"reason,omitempty"`
}

// Name implements [Move].
func (Defer) Name() string { return "todo.defer" }

// Traits implements [Move].
func (Defer) Traits() Traits {
	return Traits{Remote: MayQueue, Gather: GatherChange, Replay: ReplayAsGiven, Relay: ByRunner, Sets: []string{"until", "reason"}}
}

// Apply implements [Move].
func (m Defer) Apply(tx *Tx) error { return m.as(tx, tx.in.Actor.ID) }

// as defers the todo on the word of an actor, or for "" of no one.
func (m Defer) as(tx *Tx, by string) error {
	t, err := tx.FindTodo(m.Todo)
	if err != nil {
		return err
	}
	if err := cmp.Or(tx.needFree(t), tx.needAgentTodo(t, "defer"), tx.needReplied(t), checkDurations(m.For)); err != nil {
		return err
	}
	until := m.Until.UTC().Truncate(time.Millisecond)
	if m.For > 0 {
		until = tx.after(m.For)
	}
	if tx.passed(until) {
		return Invalid("%s has passed. Defer until a time to come.", tx.formatTime(until))
	}
	reason := m.Reason
	if tx.setAside(t) && by != Owner { // an agent may make it longer, and it stays the owner's
		if t.Status == Blocked || !until.IsZero() && (t.Until.IsZero() || until.Before(t.Until)) {
			return tx.needNotSetAside(t, "bring forward")
		}
		by, reason = Owner, cmp.Or(t.Reason, reason)
	}
	if t.Status != Deferred || t.resting() || !t.Until.Equal(until) || t.Reason != reason || by == Owner && !t.ownerSet(termDeferral) {
		tx.unclaim(t, Deferred)
		t.Until, t.Reason = until, reason
		t.noteSetter(termDeferral, by)
	}
	tx.setResultTodo(t)
	if until.IsZero() {
		tx.Say("defer %s: until it is reopened%s", t.ID, inParens(m.Reason))
	} else {
		tx.Say("defer %s: until %s%s", t.ID, tx.formatTime(until), inParens(m.Reason))
	}
	return nil
}

// Supersede ends a todo that is no longer wanted. A replacement takes over its
// place among the other todos and its gates; a new one also its check and its counts.
type Supersede struct {
	Todo   string `yaml:"todo,omitempty"`
	Reason string `yaml:"reason,omitempty"`
	// By names a todo that replaces it; Next is the text of a new one that does.
	By   string `yaml:"by,omitempty"`
	Next string `yaml:"next,omitempty"`
}

// Name implements [Move].
func (Supersede) Name() string { return "todo.supersede" }

// Traits implements [Move].
func (Supersede) Traits() Traits {
	return Traits{Remote: MayQueue, Gather: GatherChange, Replay: ReplayAsGiven, Relay: ByRunner, Sets: NoFields()}
}

// Apply implements [Move].
func (m Supersede) Apply(tx *Tx) error {
	t, err := tx.FindTodo(m.Todo)
	if err != nil {
		return err
	}
	if !t.Finished() && blank(m.Next) { // a new todo takes the owner's terms over
		heir, err := m.replacement(tx, t)
		if err := cmp.Or(err, m.allowed(tx, t), tx.needDroppable(t, heir)); err != nil {
			return err
		}
	}
	if err := m.supersede(tx, t); err != nil {
		return err
	}
	owners := t.CreatedBy == Owner && t.Planning == "" || t.ownerSet(termText) || t.OwnersText != ""
	if tx.wrote && owners && !tx.in.Actor.IsOwner() {
		what := tx.in.Actor.ID + " dropped it"
		if t.SupersededBy != "" {
			what = tx.in.Actor.ID + " replaced it by " + t.SupersededBy
		}
		t.addFlag(Flag{Name: FlagDropped, Detail: what + inParens(m.Reason)})
		tx.put(t)
	}
	return nil
}

func (m Supersede) supersede(tx *Tx, t *Todo) error {
	if t.Status == Superseded {
		tx.setResultTodo(t)
		tx.Say("%s is already superseded", t.ID)
		return nil
	}
	if err := cmp.Or(tx.needFree(t), m.allowed(tx, t)); err != nil {
		return err
	}
	tx.withdrawStall(t)
	if tx.heldByAnother(t) != nil {
		tx.Note("%s was at work on %s, and what it has changed stays", t.Claim.By, t.ID)
	}
	old := *t
	t.Reason = m.Reason
	tx.endTodo(t, Superseded)
	heir, err := m.replacement(tx, t)
	if err != nil {
		return err
	}
	tx.Say("supersede %s: %s%s", t.ID, tx.in.Actor.ID, inParens(m.Reason))
	if !blank(m.Next) {
		tx.inheritTerms(heir, &old)
	}
	if heir == nil {
		tx.noteFreed(t)
	} else {
		if err := tx.transferLinks(t, heir); err != nil {
			return err
		}
		tx.Say("supersede %s: by %s%s", t.ID, heir.ID, inParens(m.Reason))
	}
	if t.Planning != rePlan {
		tx.markProgress()
	}
	tx.checkGoalDoneAfter(t, false)
	tx.setResultTodo(t)
	return nil
}

// noteFreed names the todos that waited for one which was dropped.
func (tx *Tx) noteFreed(t *Todo) {
	freed := words.Each(tx.FreedByDropping(t), func(later *Todo) string { return later.ID })
	if len(freed) > 0 {
		tx.Note("%s waited for %s, and can now go ahead without it", words.List(freed, 5), t.ID)
	}
}

// allowed refuses an agent a way round a gate, a brake or another's check.
func (m Supersede) allowed(tx *Tx, t *Todo) error {
	if m.By != "" && !blank(m.Next) {
		return Invalid("Name one replacement: a todo that exists, or the text of a new one.")
	}
	if err := cmp.Or(tx.needChildrenEnded(t), tx.needReplied(t)); err != nil {
		return err
	}
	if tx.in.Actor.IsOwner() {
		return nil
	}
	if g := tx.GateOn(t); g != nil {
		return g.refusal(t.ID)
	}
	if err := tx.needNothingProtected(t); err != nil && blank(m.Next) {
		return err
	}
	if t.Role == RoleUser && t.setter(termRole) != tx.in.Actor.ID {
		return tx.needAgentTodo(t, "drop")
	}
	if t.Review != nil && blank(m.Next) {
		if err := tx.needAuthor(t.Review.Author, "drop a todo for which "+t.Review.Author+" wants a review"); err != nil {
			return err
		}
	}
	if t.Monitor != nil && blank(m.Next) {
		if err := tx.needAuthor(t.setter(termMonitor), "end a monitor that "+t.setter(termMonitor)+" added"); err != nil {
			return err
		}
	}
	if t.Verify != nil && blank(m.Next) {
		return tx.needAuthor(t.Verify.Author, "drop a todo whose check "+t.Verify.Author+" wrote (--next rewords it and keeps the check)")
	}
	return nil
}

// needChildrenEnded refuses to drop a todo from over its unfinished children.
func (tx *Tx) needChildrenEnded(t *Todo) error {
	if child := tx.unfinishedChild(t); child != "" {
		return Refuse(CodeNotReady, "loopx todo supersede "+child, "%s has the unfinished child %s. End that first.", t.ID, child)
	}
	return nil
}

func (m Supersede) replacement(tx *Tx, t *Todo) (*Todo, error) {
	if m.By != "" {
		heir, err := tx.FindTodo(m.By)
		if heir == t {
			return nil, Invalid("%s cannot replace itself.", t.ID)
		}
		return heir, err
	}
	if blank(m.Next) {
		return nil, nil // a todo need not be replaced
	}
	heir := &Todo{
		ID: tx.NewID(KindTodo, "todo"), Text: strings.TrimSpace(m.Next), Role: t.Role, Priority: t.Priority, After: slices.Clone(t.After), Parent: t.Parent,
		Capability: t.Capability, Verify: t.Verify, HandoffWhen: t.HandoffWhen, MaxAttempts: t.MaxAttempts, Attempts: t.Attempts,
		Review: t.Review.unsubmitted(), MayChange: t.MayChange, Mends: t.Mends, Resolves: t.Resolves, EndsGoal: t.EndsGoal, StartedAt: t.StartedAt,
		WorkedBy: slices.Clone(t.WorkedBy), WorkedIn: slices.Clone(t.WorkedIn), StartedOn: t.StartedOn, Advice: slices.Clone(t.Advice),
	}
	// The change goes with the check, or rewording the todo would hide it from that.
	heir.Change, t.Change = t.Change, nil
	heir.Landing, t.Landing = t.Landing, nil
	if t.Monitor != nil {
		heir.Monitor = new(*t.Monitor)
	}
	tx.insert(heir)
	heir.Rank = t.Rank
	// The turn counts toward the new todo, or rewording it each turn would outrun the brakes.
	if turn := tx.Turn(); turn != nil && turn.Todo == t.ID {
		turn.Todo, turn.WroteBack = heir.ID, true
		tx.put(tx.Ledger())
	}
	return heir, nil
}

// transferLinks makes what waited for t wait for its heir, and what gated t gate the heir.
func (tx *Tx) transferLinks(t, heir *Todo) error {
	t.SupersededBy = heir.ID
	tx.put(t)
	for _, id := range tx.idsIn(afterList(t.ID)) {
		later := tx.mustTodo(id, "The index")
		if later.Finished() || later == heir {
			continue
		}
		by, waits := later.setter(termAfter(t.ID)), slices.Contains(later.After, heir.ID)
		if !waits {
			later.After[slices.Index(later.After, t.ID)] = heir.ID
			later.noteSetter(termAfter(t.ID), "")
		}
		if !waits || by == Owner {
			later.noteSetter(termAfter(heir.ID), by)
			tx.put(later)
		}
	}
	gates := tx.idsIn(blocksList(t.ID))
	if !heir.Finished() {
		gates = append(gates, tx.idsIn(approvedList(t.ID))...)
	}
	for _, id := range gates {
		if g := tx.gateAt(id); !slices.Contains(g.Blocks, heir.ID) {
			g.Blocks = append(g.Blocks, heir.ID)
			tx.put(g)
		}
	}
	tx.noteOwnText(heir)
	return tx.refuseCycle(heir.ID)
}

// Reopen makes a blocked, deferred, handed-over or finished todo open to all again.
// A finished one needs new evidence.
type Reopen struct {
	Todo   string `yaml:"todo"`
	Reason string `yaml:"reason,omitempty"`
}

// Name implements [Move].
func (Reopen) Name() string { return "todo.reopen" }

// Traits implements [Move].
func (Reopen) Traits() Traits {
	return Traits{Remote: MayQueue, Gather: GatherNothing, Replay: ReplayAsGiven, Relay: ByRunner, Sets: []string{"status", "until", "reason", "for"}}
}

// Apply implements [Move].
func (m Reopen) Apply(tx *Tx) error {
	t, err := tx.FindTodo(m.Todo)
	if err != nil {
		return err
	}
	if t.Status == Claimed || t.Status == Open && t.For == "" {
		tx.setResultTodo(t)
		tx.Say("%s is already %s", t.ID, t.Status)
		return nil
	}
	if err := cmp.Or(tx.needOpenGoal(), tx.needAgentTodo(t, "reopen"), tx.needNotSetAside(t, "reopen"), tx.needRevivable(t), tx.needOpenParent(t)); err != nil {
		return err
	}
	if t.Finished() {
		t.EndedBy, t.EndedAt, t.SupersededBy, t.Retired = "", noTime, "", false
		if tx.in.Actor.IsOwner() { // an agent could otherwise drop the question about it
			tx.cancelMendOf(t)
		}
		t.forgetProof()
		if tx.in.Actor.IsOwner() {
			t.Attempts.reset()
		}
	}
	t.For = ""
	tx.unclaim(t, Open)
	tx.record(t, Report{Note: m.Reason}.entries()...)
	tx.advise(t, "", m.Reason)
	tx.clearGoalEnd()
	tx.setResultTodo(t)
	tx.Say("reopen %s: %s%s", t.ID, tx.in.Actor.ID, inParens(m.Reason))
	return nil
}
