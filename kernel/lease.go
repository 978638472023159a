package kernel

import (
	"cmp"
	"slices"
)

// keptOusted is how many former holders a todo remembers.
const keptOusted = 16

// Holds reports whether the actor holds the todo, even on a lease that has expired.
func (tx *Tx) Holds(t *Todo) bool {
	return t.Claim != nil && t.Claim.By == tx.in.Actor.ID && t.Claim.Worker == tx.in.Actor.Worker
}

// HeldByName lists the todos that any worker with the actor's id holds, the latest claim first.
func (tx *Tx) HeldByName() (todos []*Todo) {
	tx.todosIn(heldList(tx.in.Actor.ID), func(t *Todo) bool {
		todos = append(todos, t)
		return true
	})
	slices.SortStableFunc(todos, func(a, b *Todo) int { return b.Claim.Since.Compare(a.Claim.Since) })
	return todos
}

// heldTodos lists the todos that the actor holds, the latest claim first.
func (tx *Tx) heldTodos() []*Todo {
	return slices.DeleteFunc(tx.HeldByName(), func(t *Todo) bool { return !tx.Holds(t) })
}

// InHand returns the todo of the actor's turn, else the one that it claimed last, or nil.
func (tx *Tx) InHand() *Todo {
	if turn := tx.Turn(); turn != nil {
		if t := tx.Todo(turn.Todo); t != nil && tx.Holds(t) {
			return t
		}
	}
	if held := tx.heldTodos(); len(held) > 0 {
		return held[0]
	}
	return nil
}

// lastInHand returns the todo that the actor may still believe to be in hand: one
// that was taken from it, or that it finished in its present turn.
func (tx *Tx) lastInHand() *Todo {
	if t := tx.lostTodo(); t != nil {
		return t
	}
	if turn := tx.Turn(); turn != nil {
		return tx.Todo(turn.Todo)
	}
	return nil
}

// lostTodo returns the todo that was taken from this worker since its last claim, or nil.
func (tx *Tx) lostTodo() *Todo {
	if a := tx.Agent(tx.in.Actor.ID); a != nil && a.Lost != "" {
		if t := tx.Todo(a.Lost); t != nil && tx.Ousted(t) {
			return t
		}
	}
	return nil
}

// Ousted reports whether the todo was taken from this worker, who has not claimed it since.
func (tx *Tx) Ousted(t *Todo) bool { return slices.Contains(t.Ousted, tx.in.Actor.WorkerName()) }

// grantLease gives the todo to the actor under a new fence.
func (tx *Tx) grantLease(t *Todo, length Duration) {
	a := tx.in.Actor
	failed := tx.Holds(t) && t.Claim.Failed
	tx.unclaim(t, Claimed)
	tx.noteDeclared(t)
	t.Ousted = slices.DeleteFunc(t.Ousted, func(name string) bool { return name == a.WorkerName() })
	t.Fence++
	t.For = ""
	if t.StartedAt.IsZero() {
		t.StartedAt, t.StartedOn = tx.Now(), tx.in.Head
	}
	t.Claim = &Lease{By: a.ID, Worker: a.Worker, Since: tx.Now(), Length: cmp.Or(length, tx.Goal().Settings.Lease), Failed: failed}
	tx.renewLease(t)
}

// renewLease starts the actor's lease on the todo afresh, and with it the actor's turn.
func (tx *Tx) renewLease(t *Todo) {
	if until := tx.after(t.Claim.Length); !t.Claim.WaitingUntil.After(tx.Now()) || until.After(t.Claim.ExpiresAt) {
		t.Claim.ExpiresAt = until
	}
	t.Claim.Grace = tx.grace()
	tx.put(t)
	if turn := tx.Turn(); turn != nil {
		tx.extendTurn(turn, tx.after(t.Claim.Length))
	}
}

// unclaim gives a todo a new status and ends any lease on it. A holder other than
// the actor is ousted: its turn counts as nothing, and its late writes are refused.
func (tx *Tx) unclaim(t *Todo, status Status) {
	if c := t.Claim; c != nil && !tx.Holds(t) {
		t.Ousted = append(t.Ousted[max(len(t.Ousted)+1-keptOusted, 0):], workerName(c.By, c.Worker))
		a := tx.ensureAgent(c.By)
		a.Lost = t.ID
		tx.put(a)
		if turn := tx.turnOf(c.By, c.Worker); turn != nil && turn.Todo == t.ID {
			turn.Excused, turn.WroteBack = true, true
			tx.put(tx.Ledger())
		}
	} else if turn := tx.Turn(); c != nil && status != Claimed && turn != nil && turn.Todo == t.ID {
		turn.WroteBack = true
		tx.put(tx.Ledger())
	}
	t.Claim, t.Status, t.Reason, t.Until = nil, status, "", noTime
	t.noteSetter(termDeferral, "")
	if t.Monitor != nil {
		t.Monitor.Resting = false
	}
	tx.put(t)
}

// checkFence refuses a write from a worker whose lease was taken over. A fence of
// zero is none given.
func (tx *Tx) checkFence(t *Todo, fence int) error {
	if !tx.Ousted(t) && (fence == 0 || fence == t.Fence && (t.Claim == nil || tx.Holds(t))) {
		return nil
	}
	now := "it is " + string(t.Status) + " now"
	switch {
	case t.Claim != nil:
		now = t.Claim.By + " holds it until " + tx.formatTime(t.Claim.ExpiresAt)
	case t.Finished():
		now = t.EndedBy + " has ended it as " + string(t.Status)
	}
	return Refuse(CodeLeaseLost, "loopx quota should-run", "The lease on %s is lost: %s, at fence %d.", t.ID, now, t.Fence)
}

// needHolder refuses anyone who does not hold the todo.
func (tx *Tx) needHolder(t *Todo) error {
	if tx.Holds(t) {
		return nil
	}
	if no := tx.heldByAnother(t); no != nil {
		return no
	}
	if t.Finished() {
		return tx.alreadyFinished(t)
	}
	hint := "loopx todo claim " + t.ID
	if tx.turnRefusal() != nil || tx.WhyNotReady(t) != nil || tx.currentTodo() != nil {
		hint = "loopx todo show " + t.ID
	}
	return Refuse(CodeNotClaimed, hint, "%s does not hold %s.", tx.in.Actor.ID, t.ID)
}

// needFree refuses a todo that is finished, and an agent one that a peer holds.
func (tx *Tx) needFree(t *Todo) error {
	if t.Finished() {
		return tx.alreadyFinished(t)
	}
	if no := tx.heldByAnother(t); no != nil && !tx.in.Actor.IsOwner() {
		return no
	}
	return nil
}
