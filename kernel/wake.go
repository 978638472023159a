package kernel

import "cmp"

// A message that wakes adds a todo to reply, so that its turn is one like any other: one worker
// has it, the quota pays for it, gates and pauses hold it, and what it changes is judged.
// A goal has one such todo at a time, which leaves what was said of the goal's end as it was.

const (
	// typeReply is the evidence that the todo's worker has written to the owner.
	typeReply = "reply"

	replyText = "Reply to the owner's latest messages with `loopx message send TEXT`. " +
		"If they ask for work, add it as todos, and leave that to later turns"
	replyHint = `loopx message send "<your reply>"`
)

// IsReply reports whether the todo is one that a message added, to get a reply.
func (t *Todo) IsReply() bool { return t.Planning == replyPlan }

// HasReplied reports whether such a todo has had its reply.
func (t *Todo) HasReplied() bool {
	for _, e := range t.Proof() {
		if e.Type == typeReply {
			return true
		}
	}
	return false
}

// owedReply returns the unfinished todo that the owner's messages wait for, or nil.
func (tx *Tx) owedReply() *Todo { return tx.unfinished(tx.Thread().Reply) }

// workLeft counts the unfinished todos, but for a reply.
func (tx *Tx) workLeft() int {
	n := tx.Counts().Unfinished()
	if n > 0 && tx.owedReply() != nil {
		n--
	}
	return n
}

// wake sees to it that a todo asks for a reply to the thread as it is now. A new one gets the id, if that is given.
func (tx *Tx) wake(thread *Thread, id string) error {
	if err := cmp.Or(tx.needOwner("wake an agent with a message"), tx.needOpenGoal()); err != nil {
		return err
	}
	t := tx.owedReply()
	if t == nil {
		if id == "" || tx.Todo(id) != nil {
			id = tx.NewID(KindTodo, "reply")
		}
		g := tx.Goal()
		noFollowUp, unmet := g.NoFollowUp, g.Unmet
		t = &Todo{ID: id, Text: replyText, Role: RoleAgent, Priority: "P0", Planning: replyPlan}
		tx.insert(t)
		g.NoFollowUp, g.Unmet = noFollowUp, unmet
	}
	if t.Status == Blocked || t.Status == Deferred {
		tx.unclaim(t, Open)
	}
	t.forgetProof()
	t.Attempts.Turns = 0 // a long talk is no stall
	tx.put(t)
	thread.Reply, thread.UnreadBy = t.ID, t.Fence
	tx.Result.TodoID, tx.Result.Status = t.ID, t.Status

	no := cmp.Or(tx.inactiveRefusal(), tx.Budget().refusal(tx))
	if gate := tx.GateOn(t); gate != nil {
		no = gate.refusal("It")
	}
	if no != nil {
		tx.Note("the reply has to wait. %s", no.Message)
	}
	return nil
}

// creditReply counts an agent's message as the reply that is owed, if that agent can have read what it is to.
func (tx *Tx) creditReply(m *Message) {
	t := tx.InHand()
	if t == nil || !t.IsReply() {
		t = tx.owedReply()
	}
	switch {
	case t == nil:
	case tx.Holds(t) && tx.hasUnread(t):
		tx.markProgress()
		tx.Note("the owner wrote again after you claimed %s, so it takes another turn", t.ID)
	case tx.Holds(t):
		tx.writeBack(t, Evidence{Type: typeReply, Value: m.Key().ID, Level: Observed})
	case t.Claim == nil && t.Change == nil && tx.Turn() == nil && tx.GateOn(t) == nil:
		t.Reason = m.By + " replied in " + m.Key().ID
		tx.endTodo(t, Superseded)
		tx.checkGoalDoneAfter(t, false)
	}
}

// hasUnread reports whether the owner has woken an agent again since the todo was last claimed.
func (tx *Tx) hasUnread(t *Todo) bool {
	thread := tx.Thread()
	return thread.Reply == t.ID && t.Claim != nil && thread.UnreadBy == t.Fence
}

// needReplied refuses an agent to end or put off a todo that still owes the owner a reply.
func (tx *Tx) needReplied(t *Todo) error {
	switch {
	case !t.IsReply() || t.HasReplied() || tx.in.Actor.IsOwner():
		return nil
	case tx.hasUnread(t):
		return Refuse(CodeNotReady, "loopx todo release "+t.ID, "The owner wrote again after %s was claimed. Release it, and its next turn replies.", t.ID)
	}
	return Refuse(CodeEvidenceRequired, replyHint, "%s is for a reply to the owner, who has had none.", t.ID)
}

// checkGoalDoneAfter is [Tx.checkGoalDone] once t has ended. A reply has no say in what follows.
func (tx *Tx) checkGoalDoneAfter(t *Todo, noFollowUp bool) {
	if t.IsReply() {
		noFollowUp = tx.Goal().NoFollowUp
	}
	tx.checkGoalDone(noFollowUp)
}
