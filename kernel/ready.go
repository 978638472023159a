package kernel

import (
	"slices"
	"strings"

	"loopx/internal/text/words"
)

// waitsFor gives one unfinished todo that t comes after or is the parent of, or "".
func (tx *Tx) waitsFor(t *Todo) string {
	for _, id := range t.After {
		if !tx.linked(id, "Todo "+t.ID).Finished() {
			return id
		}
	}
	return tx.unfinishedChild(t)
}

// unfinishedChild gives the id of one unfinished child of t, or "".
func (tx *Tx) unfinishedChild(t *Todo) string {
	if child := tx.first(childList(t.ID), ""); strings.HasPrefix(child, unfinishedChild) {
		return idIn(child)
	}
	return ""
}

// cycleFrom describes a circle of todos that wait for each other and can be
// reached from the given ones, or gives "".
func (tx *Tx) cycleFrom(ids ...string) string {
	const entered, left = 1, 2
	marks := map[string]int{}
	var path []string
	var walk func(id string) bool
	walk = func(id string) bool {
		if marks[id] == left {
			return false
		}
		if path = append(path, id); marks[id] == entered {
			return true
		}
		marks[id] = entered
		if slices.ContainsFunc(slices.Concat(tx.linked(id, "A todo").After, tx.idsIn(childList(id))), walk) {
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
		return refuse(CodeCycle, "loopx todo show "+idIn(strings.ReplaceAll(cycle, " → ", sep)),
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
	switch own := t.ownWork(tx.in.Actor.ID); {
	case own != nil:
		return own
	case t.Status == Blocked:
		return refuse(CodeNotReady, reopen, "%s is blocked%s.", t.ID, aside(t.Reason))
	case t.resting() && !tx.passed(t.Until):
		return tx.notDue(t)
	case t.Status == Deferred && t.Until.IsZero():
		return refuse(CodeNotReady, reopen, "%s is deferred%s.", t.ID, aside(t.Reason))
	case t.Status == Deferred && !tx.passed(t.Until):
		return refuse(CodeNotReady, reopen, "%s is deferred until %s%s.", t.ID, tx.clock(t.Until), aside(t.Reason))
	case t.Role == RoleUser:
		return refuse(CodeNotReady, show, "%s is for the owner to do.", t.ID)
	case tx.Holds(t) && t.Claim.WaitingUntil.After(tx.Now()):
		return refuse(CodeNotReady, "loopx todo update "+t.ID, "%s waits for a job until %s.", t.ID, tx.clock(t.Claim.WaitingUntil))
	case tx.Holds(t):
		return nil
	case t.For != "" && t.For != tx.in.Actor.ID:
		return refuse(CodeNotReady, show, "%s was handed to %s.", t.ID, t.For)
	case t.For == "" && !tx.Agent(tx.in.Actor.ID).can(t.needs()):
		return refuse(CodeNotReady, "loopx agent list", "%s needs the capability %s, which %s does not have.", t.ID, t.needs(), tx.in.Actor.ID)
	}
	return nil
}

// whyNotFinishable gives the obstacles that stand in everyone's way.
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
	if id := tx.waitsFor(t); id != "" {
		return refuse(CodeNotReady, "loopx todo show "+id, "%s waits for %s to be finished.", t.ID, id)
	}
	return nil
}

func (tx *Tx) alreadyFinished(t *Todo) *Refusal {
	return refuse(CodeNotReady, "loopx todo show "+t.ID, "%s is %s: %s ended it at %s.", t.ID, t.Status, t.EndedBy, tx.clock(t.EndedAt))
}

// heldByAnother refuses while another worker's lease runs.
func (tx *Tx) heldByAnother(t *Todo) *Refusal {
	if t.Claim == nil || tx.Holds(t) || tx.passed(t.timedUntil()) {
		return nil
	}
	if t.Claim.By == tx.in.Actor.ID {
		return refuse(CodeAlreadyClaimed, "loopx todo claim "+t.ID+" --resume",
			"%s is held by %s in another conversation or clone until %s. If that one has ended, take it over with --resume.",
			t.ID, t.Claim.By, tx.clock(t.Claim.ExpiresAt))
	}
	return refuse(CodeAlreadyClaimed, "loopx quota should-run", "%s is held by %s until %s.", t.ID, t.Claim.By, tx.clock(t.Claim.ExpiresAt))
}

// pick gives the todo that the actor should work on: the one in hand if it can go
// on, else the first that is ready by priority and rank.
func (tx *Tx) pick() *Todo {
	for _, t := range tx.held() {
		if tx.WhyNotReady(t) == nil {
			return t
		}
	}
	if wall := tx.wall(); wall != nil {
		if wall.Fallback == "" {
			return nil
		}
		if t := tx.linked(wall.Fallback, "Gate "+wall.ID); tx.WhyNotReady(t) == nil {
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
		if best != nil && place > best.place() {
			return false
		}
		t := tx.linked(idIn(place), "The index")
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
	tx.due(func(audience, place string) {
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

// due visits the todos whose lease or deferral has run out.
func (tx *Tx) due(visit func(audience, place string)) {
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
	tx.due(func(audience, place string) {
		more = more && (audience != forUser || visit(tx.linked(idIn(place), "The index")))
	})
}
