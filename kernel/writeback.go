package kernel

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"loopx/internal/text/words"
)

// writeBack takes a holder's report: it renews the lease and marks the turn. With
// no turn open it opens one if the decision allows, and otherwise ends the lease.
// The evidence is recorded either way.
func (tx *Tx) writeBack(t *Todo, entries ...Evidence) {
	t.Claim.WaitingUntil = noTime
	if tx.Turn() == nil {
		if no := cmp.Or(tx.turnRefusal(), tx.WhyNotReady(t)); no != nil {
			tx.Note("the lease ends, as no turn may open: %s", no.Message)
			tx.unclaim(t, Open)
			tx.record(t, entries...)
			return
		}
		tx.openTurn(t)
	}
	tx.Turn().WroteBack = true
	tx.renewLease(t)
	tx.record(t, entries...)
}

// report records entries as a write-back if the actor holds the todo, and as a
// bystander's addition otherwise.
func (tx *Tx) report(t *Todo, entries ...Evidence) {
	if tx.Holds(t) {
		tx.writeBack(t, entries...)
	} else {
		tx.record(t, entries...)
	}
}

// failAttempt counts the actor's turn on the todo as a failed attempt.
func (tx *Tx) failAttempt(t *Todo) {
	if turn := tx.Turn(); turn != nil && turn.Todo == t.ID {
		turn.Failed, turn.WroteBack = true, true
		tx.put(tx.Ledger())
		if tx.Holds(t) {
			t.Claim.Failed = true
			tx.put(t)
		}
	}
}

// evidenceSummary sums up the evidence that the move recorded: "2 files, 1 commit".
func (tx *Tx) evidenceSummary() string {
	var kinds []string
	counts := map[string]int{}
	for _, e := range tx.Result.Evidence {
		kind := cmp.Or(map[string]string{TypeText: "statement", TypeURL: "link", TypeChanges: "list", TypeTodos: "plan"}[e.Type], e.Type)
		if e.Failed && e.Type != TypeNote {
			kind = "failed " + kind
		}
		counts[kind]++
		if counts[kind] == 1 {
			kinds = append(kinds, kind)
		}
	}
	for i, kind := range kinds {
		kinds[i] = words.Count(counts[kind], kind)
	}
	return cmp.Or(strings.Join(kinds, ", "), "nothing new")
}

// Update adds evidence and notes to a todo. From its holder it is a write-back;
// anyone else may add, but not change how the todo stands while a peer holds it.
type Update struct {
	Todo   string `yaml:"todo,omitempty"`
	Fence  int    `yaml:"fence,omitempty"`
	Report Report `yaml:"report,omitempty"`
	// Blocked says why the todo cannot go on.
	Blocked string `yaml:"blocked,omitempty"`
	// Waiting says how long a job that the holder started will run.
	Waiting Duration `yaml:"waiting,omitempty"`
}

// Name implements [Move].
func (Update) Name() string { return "todo.update" }

// Traits implements [Move].
func (m Update) Traits() Traits {
	t := Traits{Remote: MayDeferPush, Gather: GatherWork, Replay: ReplayAsGiven, Relay: ByRunner, Sets: NoFields()}
	if m.Waiting > 0 { // other machines must learn how long the lease now is
		t.Remote = MayQueue
	}
	if !blank(m.Blocked) {
		t.Sets = []string{"reason", "until"}
	}
	return t
}

// WithReport implements [Reporting].
func (m Update) WithReport(fill func(todo *string, fence int, report *Report)) Move {
	fill(&m.Todo, m.Fence, &m.Report)
	return m
}

// Apply implements [Move].
func (m Update) Apply(tx *Tx) error {
	t, err := tx.findFenced(m.Todo, m.Fence)
	if err != nil {
		return err
	}
	entries, blocked := m.Report.entries(), !blank(m.Blocked)
	switch {
	case blocked && m.Waiting > 0:
		err = Invalid("A todo is either blocked or waiting for a job, not both.")
	case blocked:
		err = cmp.Or(tx.needFree(t), tx.needAgentTodo(t, "block"), tx.needNotSetAside(t, "block"))
	case m.Waiting > 0, len(entries) == 0 && m.Todo == "":
		err = tx.needHolder(t)
	}
	if err := cmp.Or(checkDurations(m.Waiting), err); err != nil {
		return err
	}
	tx.adviseByNote(t, m.Report)
	if blocked || m.Waiting > 0 || !tx.nothingToWrite(t, entries) {
		tx.report(t, entries...)
	}
	tx.Say("update %s: %s, %s", t.ID, tx.in.Actor.ID, tx.evidenceSummary())
	switch {
	case blocked && (t.Status != Blocked || t.Reason != m.Blocked || tx.in.Actor.IsOwner() && !t.ownerSet(termDeferral)):
		if t.Status != Blocked {
			tx.markProgress()
		}
		tx.unclaim(t, Blocked)
		t.Reason = m.Blocked
		t.noteSetter(termDeferral, tx.in.Actor.ID)
		tx.Say("block %s: %s", t.ID, m.Blocked)
	case m.Waiting > 0 && t.Claim != nil:
		t.Claim.WaitingUntil = tx.after(m.Waiting)
		t.Claim.ExpiresAt = roundUp(t.Claim.WaitingUntil.Add(time.Duration(t.Claim.Length)), time.Millisecond)
		if turn := tx.Turn(); turn.Todo == t.ID {
			turn.Excused = true
		}
		tx.Say("wait on %s: %s, until %s", t.ID, tx.in.Actor.ID, tx.formatTime(t.Claim.WaitingUntil))
	}
	tx.setResultTodo(t)
	return nil
}

// nothingToWrite reports a holder's repeated write-back that has no news, while
// most of the lease is left.
func (tx *Tx) nothingToWrite(t *Todo, entries []Evidence) bool {
	turn := tx.Turn()
	return tx.Holds(t) && turn != nil && turn.WroteBack && t.Claim.WaitingUntil.IsZero() &&
		t.Claim.ExpiresAt.After(tx.after(t.Claim.Length/2)) &&
		!slices.ContainsFunc(entries, func(e Evidence) bool { return t.Backed == "" || !t.repeats(e, tx.in.Actor.ID) })
}

// Release gives a todo back. The owner may release anyone's.
type Release struct {
	Todo   string `yaml:"todo,omitempty"`
	Fence  int    `yaml:"fence,omitempty"`
	Report Report `yaml:"report,omitempty"`
	// Failed says why the attempt failed, and counts toward the brakes.
	Failed string `yaml:"failed,omitempty"`
}

// Name implements [Move].
func (Release) Name() string { return "todo.release" }

// Traits implements [Move].
func (Release) Traits() Traits {
	return Traits{Remote: MayQueue, Gather: GatherWork, Replay: ReplayAsGiven, Relay: ByRunner, Sets: NoFields()}
}

// WithReport implements [Reporting].
func (m Release) WithReport(fill func(todo *string, fence int, report *Report)) Move {
	fill(&m.Todo, m.Fence, &m.Report)
	return m
}

// Apply implements [Move].
func (m Release) Apply(tx *Tx) error {
	t, err := tx.findFenced(m.Todo, m.Fence)
	if err != nil {
		return err
	}
	if t.Claim == nil && !t.Finished() && blank(m.Failed) && len(m.Report.entries()) == 0 {
		tx.setResultTodo(t)
		tx.Say("%s is not claimed", t.ID)
		return nil
	}
	if t.Claim == nil || !tx.in.Actor.IsOwner() {
		if err := tx.needHolder(t); err != nil {
			return err
		}
	}
	entries := m.Report.entries()
	if !blank(m.Failed) {
		entries = append(entries, Evidence{Type: TypeNote, Value: m.Failed, Failed: true, Level: Asserted})
	}
	lease := t.Claim
	tx.adviseByNote(t, m.Report)
	tx.reportAndRelease(t, entries)
	tx.Say("release %s: %s", t.ID, tx.in.Actor.ID)
	if !blank(m.Failed) {
		if turn := tx.Turn(); !lease.Failed {
			tx.failAttempt(t)
		} else if turn != nil && turn.Todo == t.ID && !turn.Failed && !turn.Spent {
			turn.Excused = true // it only gives up the attempt that an earlier turn has counted
			tx.put(tx.Ledger())
		}
		tx.Say("release %s: %s failed (%s)", t.ID, tx.in.Actor.ID, words.Line(m.Failed, 70))
	}
	tx.setResultTodo(t)
	return nil
}

// reportAndRelease records a last report and ends the lease. Letting go with nothing to
// report opens no turn.
func (tx *Tx) reportAndRelease(t *Todo, entries []Evidence) {
	if len(entries) > 0 {
		tx.report(t, entries...)
	}
	if t.Claim != nil {
		tx.unclaim(t, Open)
	}
}

// Handoff passes a todo to one peer, who alone may claim it next.
type Handoff struct {
	Todo  string `yaml:"todo,omitempty"`
	Fence int    `yaml:"fence,omitempty"`
	To    string `yaml:"to"`
	// Open says what is left to do. The report's note says what was done.
	Open   string `yaml:"open,omitempty"`
	Report Report `yaml:"report,omitempty"`
}

// Name implements [Move].
func (Handoff) Name() string { return "todo.handoff" }

// Traits implements [Move].
func (Handoff) Traits() Traits {
	return Traits{Remote: MayQueue, Gather: GatherWork, Replay: ReplayAsGiven, Relay: ByRunner, Sets: []string{"for", "role", "handover"}}
}

// WithReport implements [Reporting].
func (m Handoff) WithReport(fill func(todo *string, fence int, report *Report)) Move {
	fill(&m.Todo, m.Fence, &m.Report)
	return m
}

// Apply implements [Move].
func (m Handoff) Apply(tx *Tx) error {
	t, err := tx.findFenced(m.Todo, m.Fence)
	if err != nil {
		return err
	}
	if err := cmp.Or(CheckActor(m.To), tx.needFree(t), tx.needAgentTodo(t, "hand over")); err != nil {
		return err
	}
	if no := t.selfReviewRefusal(Actor{ID: m.To}); no != nil {
		return no
	}
	if !tx.Agent(m.To).can(t.neededCapability()) {
		return Refuse(CodeNotReady, "loopx agent list", "%s needs the capability %s, which %s does not have.", t.ID, t.neededCapability(), m.To)
	}
	entries := m.Report.entries()
	news := t.For != m.To || t.Role != RoleAgent || t.Claim != nil || len(entries) > 0 || !blank(m.Open) && (t.Handover == nil || t.Handover.Open != m.Open)
	if news {
		entries = append(entries, Evidence{Type: TypeNote, Value: "handed to " + m.To, Level: Asserted})
	}
	tx.adviseByNote(t, m.Report)
	tx.reportAndRelease(t, entries)
	t.For, t.Role = m.To, RoleAgent
	if news {
		t.Handover = m.handover(tx, t)
	}
	tx.setResultTodo(t)
	tx.Say("hand off %s: %s to %s", t.ID, tx.in.Actor.ID, m.To)
	return nil
}

// needAgentTodo refuses an agent a todo that is the owner's to do.
func (tx *Tx) needAgentTodo(t *Todo, verb string) error {
	if t.Role == RoleAgent {
		return nil
	}
	return tx.needOwner(verb + " the owner's own todo")
}
