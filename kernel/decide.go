package kernel

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"loopx/internal/text/words"
	"loopx/kernel/schedule"
)

// Action is what a loop should do now.
type Action string

// The actions. A loop runs on deliver and repair.
const (
	deliver Action = "deliver" // work on a todo
	repair  Action = "repair"  // change the approach, or plan
	Ask     Action = "ask"     // a person is needed
	Wait    Action = "wait"    // time or a peer will change things
	Quiet   Action = "quiet"   // there is nothing to do
)

// The values of [Decision.State], besides the states of a goal that is not active.
const (
	stateEligible  = "eligible"
	stateGate      = "operator_gate"
	stateThrottled = "throttled"
	stateWaiting   = "waiting"
)

// Decision answers whether a worker's loop may continue.
type Decision struct {
	Action Action
	State  string
	Reason string
	// Next is the command to type next. It succeeds unless a peer comes between.
	Next string
	// Todo is the todo to work on. It is nil when the claim will make a planning todo.
	Todo *Todo
	// Gate is the gate that the decision waits for, if one is the cause.
	Gate *Gate
	// Stuck is the todo with which no agent can go on, if that is why it asks.
	Stuck *Todo
	// AllPaused says that it is quiet because every goal is paused.
	AllPaused bool
	// NeedsOwner says that something waits for the owner, even if work can go on.
	NeedsOwner bool
	// WakeAt is the first moment at which time alone can change the answer, if any,
	// or at which a monitor's check is due.
	WakeAt time.Time
	Budget Budget

	code Code // of the refusal that a claim gets
}

// ShouldRun reports whether the loop may take a turn.
func (d Decision) ShouldRun() bool { return d.Action == deliver || d.Action == repair }

// Decide only reads. It counts expired turns as ended, and the asker's own turn if
// that has written back. It looks at no todo's evidence, so a state may leave that out.
func (in Input) Decide(state State) (d Decision, err error) {
	err = in.Look(state, func(tx *Tx) error {
		if err := CheckActor(in.Actor.ID); err != nil {
			return err
		}
		own := tx.Turn()
		if t := tx.currentTodo(); t != nil && tx.inactiveRefusal() == nil {
			d = Decision{
				Action: deliver, State: stateEligible, Todo: t, Next: "loopx todo update " + t.ID,
				Reason: fmt.Sprintf("Your turn on %s is open until %s: do the work, then write back.", t.ID, tx.formatTime(tx.Turn().EndsAt)),
			}
			if t.InReview() {
				d.Next = "loopx todo diff " + t.ID
				d.Reason = fmt.Sprintf("Your turn on %s is open until %s: read %s's work, then give your verdict.", t.ID, tx.formatTime(tx.Turn().EndsAt), t.Review.Of)
			}
		} else {
			tx.endOwnTurn()
			d = tx.decide()
		}
		d.Budget = tx.Budget()
		d.NeedsOwner = d.Action == Ask || d.Action != Quiet && tx.count(pendingList)+tx.count(userLane) > 0
		if d.Action != Quiet {
			d.WakeAt = schedule.Earliest(d.WakeAt, tx.wakeAt(d.Budget, own))
		}
		if d.Action == Wait || d.Action == Ask {
			d.WakeAt = schedule.Earliest(d.WakeAt, tx.nextCheck())
		}
		return nil
	})
	return d, err
}

// decide is the decision for a worker with no turn open. The first case that fits wins.
func (tx *Tx) decide() Decision {
	if no := tx.turnRefusal(); no != nil {
		return tx.decideRefused(no)
	}
	if t := tx.nextTodo(); t != nil {
		return tx.decideWork(t)
	}
	if g := tx.findGate(pendingList, func(g *Gate) bool { return g.allows() == nil }); g != nil { // no plan waits for that kind
		d := askAbout(g, g.refusal("The loop"))
		d.Reason = tx.heldElsewhere() + d.Reason + tx.otherGates()
		return d
	}
	var d Decision
	tx.UserTodos(func(t *Todo) bool {
		d = ask("loopx todo show "+t.ID, "%s is for the owner to do: %s", t.ID, words.Line(t.Text, 200))
		return false
	})
	if d.Action != "" {
		return d
	}
	waiting, orphan := tx.unavailableWork()
	switch {
	case waiting != nil:
		d = Decision{Action: Wait, State: stateWaiting, Reason: tx.WhyNotReady(waiting).Message, Next: "loopx status", code: CodeNothingToClaim}
		if waiting.InReview() && !tx.passed(tx.reviewDue(waiting)) {
			d.WakeAt = tx.reviewDue(waiting)
		}
		return d
	case orphan != nil:
		no := tx.WhyNotReady(orphan)
		if g := tx.GateOn(orphan); g != nil {
			return askAbout(g, no)
		}
		d = ask("loopx todo show "+orphan.ID, "%s No one can go on with it.", no.Message)
		if orphan.InReview() && orphan.Status == Open {
			d.Reason = no.Message + " No other agent is there to review it, so it is for the owner."
		}
		d.Stuck = orphan
		return d
	case !tx.Goal().NoFollowUp:
		return Decision{Action: repair, State: stateEligible, Reason: tx.whyPlan() + " The claim makes a planning todo.", Next: "loopx todo claim"}
	}
	return Decision{
		Action: Quiet, State: stateWaiting, Next: "loopx status", code: CodeNothingToClaim,
		Reason: "Nothing is left to do. The owner can close the goal with `loopx goal complete`.",
	}
}

// heldElsewhere tells a worker that was restarted of the todo that it left behind,
// which a pending gate would otherwise hide from it.
func (tx *Tx) heldElsewhere() string {
	for _, t := range tx.HeldByName() {
		if tx.heldByAnother(t) != nil && tx.GateOn(t) == nil {
			return fmt.Sprintf("%s holds %s in another conversation or clone; if that has ended, go on with `loopx todo claim %[2]s --resume`. ", t.Claim.By, t.ID)
		}
	}
	return ""
}

func (tx *Tx) otherGates() string {
	if n := tx.count(pendingList) - 1; n > 0 {
		return " And " + words.Count(n, "more gate") + ": `loopx gate list`."
	}
	return ""
}

func ask(next, format string, args ...any) Decision {
	return Decision{Action: Ask, State: stateGate, Reason: fmt.Sprintf(format, args...), Next: next, code: CodeNothingToClaim}
}

func askAbout(g *Gate, no *Refusal) Decision {
	return Decision{Action: Ask, State: stateGate, Reason: no.Message, Next: no.Hint, Gate: g, code: no.Code}
}

func (tx *Tx) decideRefused(no *Refusal) Decision {
	d := Decision{Action: Quiet, State: string(tx.GoalState()), Reason: no.Message, Next: no.Hint, code: no.Code}
	switch no.Code {
	case CodeGoalPaused:
		d.AllPaused = tx.Goal().State != GoalPaused
	case CodeGatePending:
		return askAbout(cmp.Or(tx.actorBrake(), tx.goalGate()), no)
	case CodeQuotaExhausted:
		d.Action, d.State = Wait, stateThrottled
		if tx.Budget().FreeAt.IsZero() {
			d.Action = Ask
		}
	}
	return d
}

func (tx *Tx) decideWork(t *Todo) Decision {
	d := Decision{Action: deliver, State: stateEligible, Todo: t, Next: "loopx todo claim " + t.ID, Reason: t.ID + " is ready."}
	switch {
	case t.Attempts.Idle >= repairAfter:
		d.Action = repair
		d.Reason = fmt.Sprintf("The last %d turns on %s achieved nothing. Change the approach, split it, or ask.", t.Attempts.Idle, t.ID)
	case t.IsReply() && !t.HasReplied():
		d.Reason = "The owner has written, and waits for a reply: " + t.ID + " is for that."
	case t.InReview():
		d.Reason = fmt.Sprintf("%s's work on %s awaits review.", t.Review.Of, t.ID)
	case tx.Holds(t):
		d.Reason = t.ID + " is in your hands, and can go on."
	case t.Claim != nil:
		d.Reason = fmt.Sprintf("%s's lease on %s ran out, so it can be taken over.", t.Claim.By, t.ID)
	}
	return d
}

// unavailableWork looks at the unfinished work that is not the actor's to take. It gives
// one todo that time or a peer will move on, and one that neither will.
func (tx *Tx) unavailableWork() (waiting, orphan *Todo) {
	sortOut := func(audience, place string) {
		takers := tx.anyoneIn(audience) || strings.HasPrefix(audience, toReview) && len(tx.reviewers(tx.mustTodo(idIn(place), "The index"))) > 0
		if takers && waiting == nil {
			waiting = tx.mustTodo(idIn(place), "The index")
		} else if !takers && orphan == nil {
			orphan = tx.mustTodo(idIn(place), "The index")
		}
	}
	if place := cmp.Or(tx.first(timedLane, byTime(tx.Now().Add(time.Millisecond))), tx.first(parkedLane, "")); place != "" {
		return tx.mustTodo(idIn(place), "The index"), nil
	}
	tx.scan(countList, readyLane, func(list, _ string) bool {
		audience, ready := strings.CutPrefix(strings.TrimSuffix(list, sep), readyLane)
		if ready {
			sortOut(audience, tx.first(list, ""))
		}
		return ready
	})
	tx.scanDue(sortOut)
	if place := tx.first(stuckLane, ""); orphan == nil && place != "" {
		orphan = tx.mustTodo(idIn(place), "The index")
	}
	return waiting, orphan
}

// HasTaker reports whether a registered agent has the capability that a todo needs.
func (tx *Tx) HasTaker(t *Todo) bool { return tx.anyoneIn(withCapability + t.neededCapability()) }

// anyoneIn reports whether a registered agent belongs to the audience.
func (tx *Tx) anyoneIn(audience string) bool {
	if name, handed := strings.CutPrefix(audience, handedTo); handed {
		return name != Owner && tx.Agent(name) != nil
	}
	capability, needed := strings.CutPrefix(audience, withCapability)
	return needed && tx.first(capableList(capability), "") != ""
}

// wakeAt is the next time at which a turn, a lease, a wait or a deferral that bears
// on the worker ends, or the quota has room again. The worker's own turn, if it had
// one, is given, since the decision may have counted it as ended.
func (tx *Tx) wakeAt(b Budget, own *Turn) (first time.Time) {
	consider := func(t time.Time) {
		if t.After(tx.Now()) && (first.IsZero() || t.Before(first)) {
			first = t
		}
	}
	working := tx.Turn() != nil
	for _, turn := range tx.Ledger().Open {
		// The worker's turn was counted as the first to end, which time may yet belie.
		if own != nil && turn.sharesCounters(own) {
			consider(turn.EndsAt)
		}
	}
	if !working && tx.actorBrake() != nil {
		return first
	}
	for _, turn := range tx.Ledger().Open {
		// A peer's turn, when it ends, is charged its time and counted toward the brakes.
		if turn == own || b.Quota.Time > 0 || tx.endMatters(turn) {
			consider(turn.EndsAt)
		}
	}
	if working {
		return first
	}
	if left := time.Duration(b.Quota.Time - b.Used.Time); own != nil && left > 0 {
		// Its clock still runs, and is charged to the nearest second.
		charged := tx.Now().Sub(own.StartedAt).Round(time.Second)
		if full := own.StartedAt.Add(charged + (left + time.Second - 1).Truncate(time.Second) - time.Second/2); !full.After(own.EndsAt) {
			consider(full)
		}
	}
	consider(b.FreeAt)
	if b.Exhausted != "" && tx.goalGate() == nil { // with a wall, its fallback coming due turns ask into wait
		return first
	}
	for _, t := range tx.heldTodos() {
		consider(t.Claim.WaitingUntil)
	}
	tx.scan(timedLane, byTime(tx.Now().Add(time.Millisecond)), func(place, _ string) bool {
		t := tx.mustTodo(idIn(place), "The index")
		if tx.Holds(t) { // the end of its own lease takes nothing from a worker
			return true
		}
		consider(t.timedUntil())
		return false
	})
	return first
}
