package kernel

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"loopx/internal/text/words"
)

// Review makes a todo done only once an actor other than its executor accepts it.
type Review struct {
	// Capability is what an agent needs to review it.
	Capability string `yaml:"capability,omitempty"`
	// Author asked for the review.
	Author string `yaml:"author"`
	// Of is the actor whose work now awaits a verdict.
	Of string `yaml:"of,omitempty"`
	// Session is that actor's.
	Session string `yaml:"session,omitempty"`
	// Since is when that actor handed it in.
	Since time.Time `yaml:"since,omitempty"`
	// NoFollowUp is what that actor said of what follows.
	NoFollowUp bool `yaml:"no_follow_up,omitempty"`
	// Lapsed says that the todo's change is no longer the one that was handed in.
	Lapsed bool    `yaml:"lapsed,omitempty"`
	Rest   unknown `yaml:",inline"`
}

func (r *Review) validate() error {
	if r == nil {
		return nil
	}
	return cmp.Or(checkID("agent", r.Author), checkIDs("agent", optional(r.Of)...), checkIDs("capability", optional(r.Capability)...))
}

// specKey is the same for two reviews that were asked for in the same way.
func (r *Review) specKey() string {
	if r == nil {
		return ""
	}
	return "review " + r.Capability
}

// unsubmitted returns the same demand with no work submitted.
func (r *Review) unsubmitted() *Review {
	if r == nil {
		return nil
	}
	return &Review{Capability: r.Capability, Author: r.Author, Rest: r.Rest}
}

// InReview reports whether the todo's work is finished and awaits a verdict.
func (t *Todo) InReview() bool { return t.Review != nil && t.Review.Of != "" }

// neededCapability is the capability that the todo asks of whoever takes it next.
func (t *Todo) neededCapability() string {
	if t.InReview() {
		return t.Review.Capability
	}
	return t.Capability
}

// selfReviewRefusal refuses an actor the review of its own work, under whatever name.
func (t *Todo) selfReviewRefusal(actor Actor) *Refusal {
	if !t.InReview() || !actor.isAmong(t.Review.Of, t.Review.Session) {
		return nil
	}
	if actor.ID != t.Review.Of {
		return Refuse(CodeNotReady, "loopx todo show "+t.ID,
			"%s was handed in from this same conversation or run, so %s cannot review it: another name is not another reviewer. Leave it to the owner, or to an agent that works elsewhere.", t.ID, actor.ID)
	}
	return Refuse(CodeNotReady, "loopx todo show "+t.ID,
		"%s awaits review by someone other than %s, with `loopx todo review %[1]s --accept` or `--reject WHY`.", t.ID, actor.ID)
}

// reviewDue is when the owner is asked for a review that no agent has taken up. An agent stays
// registered long after it has gone, so it is waited for no longer than a lease.
func (tx *Tx) reviewDue(t *Todo) time.Time {
	return t.Review.Since.Add(time.Duration(tx.Goal().Settings.Lease))
}

// reviewers returns the registered agents that could review the todo, and are still waited for.
func (tx *Tx) reviewers(t *Todo) []*Agent {
	if !tx.reviewDue(t).After(tx.Now()) {
		return nil
	}
	return slices.DeleteFunc(tx.Agents(), func(a *Agent) bool {
		return a.ID == Owner || t.selfReviewRefusal(Actor{ID: a.ID}) != nil || !a.can(t.neededCapability())
	})
}

// atWork reports whether an agent holds a lease that still runs.
func (tx *Tx) atWork(a *Agent) bool {
	return slices.ContainsFunc(tx.idsIn(heldList(a.ID)), func(id string) bool { return !tx.passed(tx.mustTodo(id, "The index").timedUntil()) })
}

// UserReviews visits the todos whose work awaits a review that no agent at work
// is about to give, and so the owner's.
func (tx *Tx) UserReviews(visit func(t *Todo) bool) {
	more := true
	offer := func(t *Todo) bool {
		more = more && (t.Review.Of == Owner || slices.ContainsFunc(tx.reviewers(t), tx.atWork) || visit(t))
		return more
	}
	tx.scan(countList, readyLane+toReview, func(list, _ string) bool {
		if !strings.HasPrefix(list, readyLane+toReview) {
			return false
		}
		tx.todosIn(list, offer)
		return more
	})
	tx.scanDue(func(audience, place string) {
		if strings.HasPrefix(audience, toReview) {
			offer(tx.mustTodo(idIn(place), "The index"))
		}
	})
}

// Digest stands for all that a verdict on the todo covers: its words, its change and its doubts.
func (t *Todo) Digest() string {
	change := cmp.Or(t.Change, &Change{})
	parts := []string{todoPart(t).Hash, t.ID, strconv.Itoa(t.ProofAfter), change.List}
	for _, e := range change.Edits {
		parts = append(parts, e.Path, e.Before, e.After)
	}
	for _, f := range t.Doubts() {
		parts = append(parts, string(f.Name), f.Run, f.BrokenBy)
	}
	return digest(hashLength, parts...)
}

// submit ends the executor's part of a todo that wants a review.
func (m Complete) submit(tx *Tx, t *Todo) error {
	tx.unclaim(t, Open)
	t.Review.Of, t.Review.Session, t.Review.Since = tx.in.Actor.ID, tx.in.Actor.Session, tx.Stamp()
	t.For, t.Review.NoFollowUp = "", m.NoFollowUp || t.EndsGoal && blank(m.Next)
	if !blank(m.Next) {
		if _, err := tx.addTodo(NewTodo{Text: m.Next, Priority: t.Priority, After: []string{t.ID}}); err != nil {
			return err
		}
	}
	tx.markProgress()
	tx.setResultTodo(t)
	tx.Say("submit %s for review: %s, %s", t.ID, tx.in.Actor.ID, t.Backed)
	return nil
}

// repeatInReview answers a completion of a todo that is in review.
func (Complete) repeatInReview(tx *Tx, t *Todo) error {
	if t.Review.Of != tx.in.Actor.ID {
		hint := "loopx todo review " + t.ID + " --accept"
		if tx.WhyNotReady(t) != nil {
			hint = "loopx todo show " + t.ID
		}
		return Refuse(CodeNotReady, hint, "%s's work on %s awaits review. Accept it, or reject it with --reject WHY.", t.Review.Of, t.ID)
	}
	tx.setResultTodo(t)
	tx.Say("%s already awaits review", t.ID)
	return nil
}

// ReviewTodo accepts a todo that awaits review, which makes it done, or returns it
// to its executor. An agent that does not hold the todo takes a turn for it. The owner
// may also accept a todo that has flags, which lets them stand.
type ReviewTodo struct {
	Todo   string `yaml:"todo,omitempty"`
	Fence  int    `yaml:"fence,omitempty"`
	Accept bool   `yaml:"accept,omitempty"`
	// Reason is needed for a rejection.
	Reason string `yaml:"reason,omitempty"`
	// Seen, if given, is the [Todo.Digest] of what was read. Nothing else is accepted.
	Seen string `yaml:"seen,omitempty"`
}

// Name implements [Move].
func (ReviewTodo) Name() string { return "todo.review" }

// Traits implements [Move].
func (ReviewTodo) Traits() Traits {
	return Traits{Remote: MayQueue, Gather: GatherChange, Replay: ReplayAsGiven, Relay: ByRunner, Sets: NoFields()}
}

// Apply implements [Move].
func (m ReviewTodo) Apply(tx *Tx) error {
	t, err := tx.findFenced(m.Todo, m.Fence)
	if err != nil {
		return err
	}
	actor := tx.in.Actor
	switch no := t.selfReviewRefusal(actor); {
	case !m.Accept && blank(m.Reason):
		return Invalid("A rejection needs a reason: say what must change.")
	case m.Accept && m.Seen != "" && m.Seen != t.Digest() && (t.InReview() && !t.Review.Lapsed || !t.InReview() && len(t.Doubts()) > 0):
		return Refuse(CodeGateChanged, "loopx todo diff "+t.ID, "%s is not accepted, as it has changed since it was shown. Read it again.", t.ID)
	case m.Accept && actor.IsOwner() && !t.InReview() && (len(t.Doubts()) > 0 || t.flagged(FlagUncommitted)):
		m.acceptDoubtful(tx, t)
		return nil
	case m.Accept && t.Status == Done && (t.Review != nil || actor.IsOwner() && len(t.Flags) > 0):
		tx.setResultTodo(t)
		tx.Say("%s is already accepted, by %s", t.ID, t.EndedBy)
		return nil
	case !t.InReview():
		return Refuse(CodeNotReady, "loopx todo show "+t.ID, "%s is %s, and awaits no review.", t.ID, t.Status)
	case no != nil:
		return no
	}
	if actor.IsOwner() {
		tx.withdrawStall(t)
	}
	if err := tx.admitCompletion(t); err != nil {
		return err
	}
	review := *t.Review
	if m.Accept && review.Lapsed {
		tx.lapseReview(t)
		return nil
	}
	verdict := Evidence{Type: typeReview, Value: "accepted " + review.Of + "'s work", Detail: strings.TrimSpace(m.Reason), Level: Verified}
	if !m.Accept {
		verdict.Value, verdict.Failed, verdict.Level = "rejected "+review.Of+"'s work", true, Asserted
	}
	// A peer's word does not make up for a check that was weakened, nor does it vouch for work that is partly its own.
	if m.Accept && actor.IsOwner() {
		tx.acceptFlags(t)
	} else if m.Accept && (t.flag(FlagCheckWeakened) != nil || t.workedOnBy(actor.ID, actor.Session)) {
		verdict.Level = Observed
	}
	tx.report(t, verdict)
	tx.markProgress()
	if m.Accept {
		tx.endTodo(t, Done)
		tx.checkGoalDone(review.NoFollowUp)
		tx.Say("accept %s: %s, the work of %s", t.ID, actor.ID, review.Of)
	} else {
		tx.unclaim(t, Open)
		tx.returnToExecutor(t)
		tx.advise(t, "", m.Reason)
		if !actor.IsOwner() { // so that two cannot argue for ever
			t.Attempts.Failed++
		}
		tx.Say("reject %s: %s, back to %s%s", t.ID, actor.ID, review.Of, inParens(m.Reason))
	}
	tx.setResultTodo(t)
	return nil
}

// acceptDoubtful lets a todo's flags stand. The owner's word verifies a todo that is
// done, unless its check fails now.
func (m ReviewTodo) acceptDoubtful(tx *Tx, t *Todo) {
	names := words.Each(slices.DeleteFunc(t.AllFlags(), func(f Flag) bool { return f.Accepted }), func(f Flag) string { return string(f.Name) })
	e := Evidence{Type: TypeNote, Value: "accepted its flags: " + strings.Join(names, ", "), Detail: strings.TrimSpace(m.Reason), Level: Observed}
	if t.Status == Done && t.flag(FlagRegressed) == nil && t.flagged(FlagCheckWeakened, FlagOwnTests, FlagUnconfirmed) && !slices.Equal(t.WorkedBy, []string{Owner}) {
		e.Type, e.Level, t.Backed = typeReview, Verified, Verified
	}
	tx.acceptFlags(t)
	tx.addEvidence(t, e)
	tx.setResultTodo(t)
	tx.Say("accept %s: owner, with %s", t.ID, strings.Join(names, ", "))
}

// lapseReview returns a todo whose change is no longer the one that passed its check.
func (tx *Tx) lapseReview(t *Todo) {
	of := t.Review.Of
	tx.report(t, Evidence{Type: TypeNote, Value: "its review lapsed: files changed after the work was handed in", Level: Observed})
	tx.markProgress()
	tx.unclaim(t, Open)
	tx.returnToExecutor(t)
	t.Attempts.Failed++
	tx.setResultTodo(t)
	tx.Say("lapse %s: its files changed, back to %s", t.ID, of)
	tx.Result.Refusal = Refuse(CodeReviewLapsed, "loopx todo diff "+t.ID,
		"%s is not accepted: its files changed after %s handed it in. It is back with %[2]s, to complete it again.", t.ID, of)
}

// returnToExecutor returns a todo in review to its executor, who needs new evidence.
func (tx *Tx) returnToExecutor(t *Todo) {
	t.For = t.Review.Of
	if t.For == Owner {
		t.For = ""
	}
	t.Review = t.Review.unsubmitted()
	t.forgetProof()
	tx.unwant(t)
}
