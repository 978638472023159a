package kernel

import (
	"maps"
	"strings"
)

// A capability's move changes the kernel's documents by applying the kernel's own moves,
// or with the methods here and in outside.go. These act on what the capability has
// seen and not on an actor's wish, so they ask for no one's rights. Each is for the
// todos and gates that the capability itself has made.

// RetireGate withdraws a gate that is pending or rejected, once events have overtaken
// its question. That approves nothing. A nil gate is passed over.
func (tx *Tx) RetireGate(g *Gate, why string) {
	if g == nil || !g.isBlocking() {
		return
	}
	g.Status, g.Note = Withdrawn, why
	g.Answer, g.Person = "", ""
	g.AnsweredBy, g.AnsweredAt = tx.in.Actor.ID, tx.Stamp()
	tx.put(g)
}

// Clearable reports whether a reading may answer the gate, as an agent could.
func (g *Gate) Clearable() bool { return g.Kind == Question && g.Effect == "" }

// ClearGate answers a pending question with a reading that settles it, and reports whether it did.
func (tx *Tx) ClearGate(g *Gate, why string, reading Evidence) bool {
	if g == nil || g.Status != Pending || !g.Clearable() {
		return false
	}
	tx.settleGate(g, Answered, "cleared")
	g.Note, g.Cleared, g.Person = why, true, ""
	g.Evidence = appendNumbered(g.Evidence, reading)
	tx.Result.GateID = g.ID
	return true
}

// RewordGate replaces a gate's question. An approval that was given is then asked for again.
func (tx *Tx) RewordGate(g *Gate, question string) {
	g.Question = question
	tx.put(g)
}

// HoldBack makes a gate block a todo.
func (tx *Tx) HoldBack(g *Gate, t *Todo) {
	g.Blocks = append(g.Blocks, t.ID)
	tx.put(g)
}

// ReopenOnApproval makes an approval of a pending gate open the blocked todos that it names.
func (tx *Tx) ReopenOnApproval(g *Gate) {
	if !g.Reopens && g.Status == Pending && len(g.Blocks) > 0 {
		g.Reopens = true
		tx.put(g)
	}
}

// Cite adds an entry that tells why a todo is there. It does not back the todo's completion.
func (tx *Tx) Cite(t *Todo, e Evidence) {
	t.Evidence = appendNumbered(t.Evidence, e)
	tx.put(t)
}

// Reword replaces the text of an unfinished todo with news from its source.
func (tx *Tx) Reword(t *Todo, text string) {
	if !t.Finished() {
		t.Text = strings.TrimSpace(text)
		tx.put(t)
	}
}

// KeepImported stores with a todo the fields of its source that have no place here.
func (tx *Tx) KeepImported(t *Todo, fields map[string]string) {
	if len(fields) > 0 {
		t.Imported = maps.Clone(fields)
		tx.put(t)
	}
}

// Assign leaves a todo that no one holds to one peer.
func (tx *Tx) Assign(t *Todo, agent string) {
	t.For = agent
	tx.put(t)
}

// Park defers a todo with no end, so that the loop waits and no agent is started on it.
// It reports false for one that is missing or finished, or that a peer holds.
func (tx *Tx) Park(id, reason string) bool {
	t := tx.Todo(id)
	if t != nil && t.Role == RoleUser && t.Status == Open {
		tx.unclaim(t, Deferred)
		t.Reason = reason
		return true
	}
	if t == nil || tx.setAside(t) {
		return t != nil
	}
	return Defer{Todo: id, Reason: reason}.as(tx, "") == nil // it is loopx's own, whoever runs loopx
}

// Wake opens a deferred todo, unless the owner deferred it.
func (tx *Tx) Wake(t *Todo) {
	if t.Status == Deferred && !tx.setAside(t) {
		tx.unclaim(t, Open)
	}
}

// Cancel supersedes a todo that has lost its point, whoever holds it. Its holder's turn counts as nothing.
func (tx *Tx) Cancel(t *Todo, reason string) {
	for _, turn := range tx.Ledger().Open {
		if turn.Todo == t.ID {
			turn.WroteBack, turn.Excused = true, true
			tx.put(tx.Ledger())
		}
	}
	t.Claim = nil // no one is ousted: there is nothing to take over
	t.Reason = reason
	tx.endTodo(t, Superseded)
}

// Drop supersedes a todo whose cause has gone, as far as the actor may.
func (tx *Tx) Drop(t *Todo, reason string) error {
	return Supersede{Reason: reason}.supersede(tx, t)
}

// DropAsAnswered supersedes a todo on the answer to a gate, which outranks the todo's
// check whoever acts on it.
func (tx *Tx) DropAsAnswered(t *Todo, reason string) error {
	t.Verify = nil
	return tx.Drop(t, reason)
}

// NothingFollows says of a goal with nothing unfinished that it wants no more planning.
func (tx *Tx) NothingFollows() {
	if g := tx.Goal(); tx.workLeft() == 0 && g.Unmet == "" && !g.NoFollowUp {
		g.NoFollowUp = true
		tx.put(g)
	}
}

// ConfirmGoal completes an active goal that has nothing unfinished and no check of its own.
func (tx *Tx) ConfirmGoal(reason string) {
	if g := tx.Goal(); g.State == GoalActive && g.DoneWhen == nil && tx.Counts().Unfinished() == 0 {
		tx.setGoalState(GoalComplete, reason)
		tx.Note("goal %s is complete: %s", g.ID, g.Reason)
	}
}
