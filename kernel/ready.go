package kernel

import (
	"slices"
	"strings"

	"loopx/internal/text/words"
)

// WaitsFor returns one unfinished todo that t comes after or is the parent of, or "".
func (tx *Tx) WaitsFor(t *Todo) string {
	for _, id := range t.After {
		if !tx.mustTodo(id, "Todo "+t.ID).Finished() {
			return id
		}
	}
	return tx.unfinishedChild(t)
}

// After returns the todos that come after t.
func (tx *Tx) After(t *Todo) (todos []*Todo) {
	tx.todosIn(afterList(t.ID), func(later *Todo) bool {
		todos = append(todos, later)
		return true
	})
	return todos
}

// FreedByDropping returns the unfinished todos that wait for t, and would go ahead without it.
func (tx *Tx) FreedByDropping(t *Todo) []*Todo {
	return slices.DeleteFunc(tx.After(t), (*Todo).Finished)
}

// unfinishedChild returns the id of one unfinished child of t, or "".
func (tx *Tx) unfinishedChild(t *Todo) string {
	if child := tx.first(childList(t.ID), ""); strings.HasPrefix(child, unfinishedChild) {
		return idIn(child)
	}
	return ""
}

// cycleFrom describes a circle of todos that wait for each other and can be
// reached from the given ones, or gives "".
func (tx *Tx) cycleFrom(ids ...string) string {
	return cycleIn(ids, func(id string) []string {
		return slices.Concat(tx.mustTodo(id, "A todo").After, tx.idsIn(childList(id)))
	})
}

func cycleIn(ids []string, waitsFor func(id string) []string) string {
	const entered, left = 1, 2
	marks := map[string]int{}
	var path []string
	var walk func(id string) bool
	walk = func(id string) bool {
		if marks[id] == left {
			return false
		}
		path = append(path, id)
		if marks[id] == entered {
			return true
		}
		marks[id] = entered
		if slices.ContainsFunc(waitsFor(id), walk) {
			return true
		}
		marks[id], path = left, path[:len(path)-1]
		return false
	}
	if !slices.ContainsFunc(ids, walk) {
		return ""
	}
	return words.Line(strings.Join(path[slices.Index(path, path[len(path)-1]):], " → "), 300)
}

func (tx *Tx) refuseCycle(from ...string) error {
	if cycle := tx.cycleFrom(from...); cycle != "" {
		return Refuse(CodeCycle, "loopx todo show "+idIn(strings.ReplaceAll(cycle, " → ", sep)),
			"That would make todos wait for each other: %s. A parent already waits for its children.", cycle)
	}
	return nil
}

// WhyNotReady says what keeps the actor from working on a todo now, quota and the
// goal's state aside. It is nil when nothing does.
func (tx *Tx) WhyNotReady(t *Todo) *Refusal {
	if no := tx.whyNotFinishable(t); no != nil {
		return no
	}
	show, reopen := "loopx todo show "+t.ID, "loopx todo reopen "+t.ID
	if tx.needAgentTodo(t, "") != nil || tx.needNotSetAside(t, "") != nil {
		reopen = show
	}
	switch own := t.selfReviewRefusal(tx.in.Actor); {
	case own != nil:
		return own
	case t.Status == Blocked:
		return Refuse(CodeNotReady, reopen, "%s is blocked%s.", t.ID, inParens(t.Reason))
	case t.resting() && !tx.passed(t.Until):
		return tx.notDue(t)
	case t.Status == Deferred && t.Until.IsZero():
		return Refuse(CodeNotReady, reopen, "%s is deferred%s.", t.ID, inParens(t.Reason))
	case t.Status == Deferred && !tx.passed(t.Until):
		return Refuse(CodeNotReady, reopen, "%s is deferred until %s%s.", t.ID, tx.formatTime(t.Until), inParens(t.Reason))
	case t.Role == RoleUser:
		return Refuse(CodeNotReady, show, "%s is for the owner to do.", t.ID)
	case tx.Holds(t) && t.Claim.WaitingUntil.After(tx.Now()):
		return Refuse(CodeNotReady, "loopx todo update "+t.ID, "%s waits for a job until %s.", t.ID, tx.formatTime(t.Claim.WaitingUntil))
	case tx.Holds(t):
		return nil
	case t.For != "" && t.For != tx.in.Actor.ID:
		return Refuse(CodeNotReady, show, "%s was handed to %s.", t.ID, t.For)
	case t.For == "" && !tx.Agent(tx.in.Actor.ID).can(t.neededCapability()):
		return Refuse(CodeNotReady, "loopx agent list", "%s needs the capability %s, which %s does not have.", t.ID, t.neededCapability(), tx.in.Actor.ID)
	}
	return nil
}

// whyNotFinishable returns the obstacles that stand in everyone's way.
func (tx *Tx) whyNotFinishable(t *Todo) *Refusal {
	if t.Finished() {
		return tx.alreadyFinished(t)
	}
	if gate := tx.GateOn(t); gate != nil {
		return gate.refusal(t.ID)
	}
	if no := tx.heldByAnother(t); no != nil {
		return no
	}
	if id := tx.WaitsFor(t); id != "" {
		return Refuse(CodeNotReady, "loopx todo show "+id, "%s waits for %s to be finished.", t.ID, id)
	}
	return nil
}

func (tx *Tx) alreadyFinished(t *Todo) *Refusal {
	return Refuse(CodeNotReady, "loopx todo show "+t.ID, "%s is %s: %s ended it at %s.", t.ID, t.Status, t.EndedBy, tx.formatTime(t.EndedAt))
}

// heldByAnother refuses while another worker's lease runs.
func (tx *Tx) heldByAnother(t *Todo) *Refusal {
	if t.Claim == nil || tx.Holds(t) || tx.passed(t.timedUntil()) {
		return nil
	}
	if t.Claim.By == tx.in.Actor.ID {
		return Refuse(CodeAlreadyClaimed, "loopx todo claim "+t.ID+" --resume",
			"%s is held by %s in another conversation or clone until %s. If that one has ended, take it over with --resume.",
			t.ID, t.Claim.By, tx.formatTime(t.Claim.ExpiresAt))
	}
	return Refuse(CodeAlreadyClaimed, "loopx quota should-run", "%s is held by %s until %s.", t.ID, t.Claim.By, tx.formatTime(t.Claim.ExpiresAt))
}

// nextTodo returns the todo that the actor should work on: a reply that is owed, else the one
// in hand if it can go on, else the first that is ready by priority and rank.
func (tx *Tx) nextTodo() *Todo {
	if t := tx.owedReply(); t != nil && tx.WhyNotReady(t) == nil {
		return t
	}
	for _, t := range tx.heldTodos() {
		if tx.WhyNotReady(t) == nil {
			return t
		}
	}
	if gate := tx.goalGate(); gate != nil {
		if gate.Fallback == "" {
			return nil
		}
		if t := tx.mustTodo(gate.Fallback, "Gate "+gate.ID); tx.WhyNotReady(t) == nil {
			return t
		}
		return nil
	}
	audiences := []string{"", toReview, handedTo + tx.in.Actor.ID}
	if a := tx.Agent(tx.in.Actor.ID); a != nil {
		for _, capability := range a.Capabilities {
			audiences = append(audiences, withCapability+capability, toReview+capability)
		}
	}
	var best *Todo
	// offer reports whether to look further down a list that is in order.
	offer := func(place string) bool {
		if best != nil && place > best.sortKey() {
			return false
		}
		t := tx.mustTodo(idIn(place), "The index")
		if tx.WhyNotReady(t) != nil {
			return true
		}
		best = t
		return false
	}
	for _, audience := range audiences {
		tx.scan(readyLane+audience+sep, "", func(place, _ string) bool { return offer(place) })
	}
	var due []string
	tx.scanDue(func(audience, place string) {
		if slices.Contains(audiences, audience) {
			due = append(due, place)
		}
	})
	slices.Sort(due)
	for len(due) > 0 && offer(due[0]) {
		due = due[1:]
	}
	return best
}

// scanDue visits the todos whose lease or deferral has run out.
func (tx *Tx) scanDue(visit func(audience, place string)) {
	now := byTime(tx.Now())
	tx.scan(timedLane, "", func(row, _ string) bool {
		parts := strings.SplitN(row, sep, 3)
		if parts[0] > now {
			return false
		}
		visit(parts[1], parts[2])
		return true
	})
}

// UserTodos visits the todos that the owner can do now.
func (tx *Tx) UserTodos(visit func(t *Todo) bool) {
	more := true
	tx.todosIn(userLane, func(t *Todo) bool {
		more = visit(t)
		return more
	})
	tx.scanDue(func(audience, place string) {
		more = more && (audience != forUser || visit(tx.mustTodo(idIn(place), "The index")))
	})
}
