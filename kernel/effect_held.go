package kernel

import (
	"cmp"
	"slices"
)

// WhyNotAct says what keeps the actor from acting on the outside world now: whatever holds
// its work back. It is nil when nothing does, as it is for the owner, who could lift them all.
func (tx *Tx) WhyNotAct(what string) *Refusal {
	actor := tx.in.Actor
	if actor.IsOwner() {
		return nil
	}
	if no := tx.stoppedRefusal(); no != nil {
		return no
	}
	if lost := tx.lostTodo(); lost != nil {
		return Refuse(CodeLeaseLost, "loopx quota should-run", "%s cannot go on: the lease of %s on %s is lost.", what, actor.ID, lost.ID)
	}
	if tx.Stopped(actor.ID) {
		return tx.actorBrake().refusal(what)
	}
	if g := tx.gateOnActor(); g != nil {
		return g.refusal(what)
	}
	return nil
}

// stoppedRefusal is [Tx.inactiveRefusal] for an effect. A goal whose work is finished may still have
// one, such as its announcement, but not while all goals are paused.
func (tx *Tx) stoppedRefusal() *Refusal {
	if no := tx.allPausedRefusal(); tx.Goal().State == GoalComplete && (no != nil || tx.Counts().Unfinished() == 0) {
		return no
	}
	return tx.inactiveRefusal()
}

// gateOnActor returns a gate that holds the actor's work back, or nil.
func (tx *Tx) gateOnActor() *Gate {
	if turn := tx.Turn(); turn != nil {
		tx.tripDueBrakes(stalledPrefix + turn.Todo)
	}
	t := cmp.Or(tx.InHand(), tx.lastInHand())
	if t != nil && !t.Finished() {
		return tx.GateOn(t)
	}
	if g := tx.goalGate(); g != nil || t != nil {
		return g
	}
	// To let go of a todo, or never to claim it, is no way round the approval or the brake that one has brought on it.
	return tx.findGate(causedList(tx.in.Actor.ID), func(g *Gate) bool {
		return slices.ContainsFunc(g.Blocks, func(id string) bool { return !tx.mustTodo(id, "Gate "+g.ID).Finished() })
	})
}

// whyNotRun says what keeps the actor from running an effect whose own approval, if it has one, is given.
func (tx *Tx) whyNotRun(e *Effect) *Refusal {
	what := "The effect " + e.Name
	if no := tx.WhyNotAct(what); no != nil || e.Gate != "" || tx.in.Actor.IsOwner() {
		return no
	}
	if g := tx.firstGate(commandList(e.Action)); g != nil { // it is the same command under another key
		return g.refusal(what)
	}
	return nil
}
