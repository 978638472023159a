package kernel

// Amend takes back the actor's completion of its turn's todo, because files have changed
// since: the verdict was about another tree. The actor holds the todo again, to complete it anew.
type Amend struct {
	Todo string `yaml:"todo"`
}

// Name implements [Move].
func (Amend) Name() string { return "todo.amend" }

// Traits implements [Move].
func (Amend) Traits() Traits {
	return Traits{Remote: NeedsRemote, Gather: GatherNothing, Replay: ReplayAsGiven, Relay: ByCaller, Sets: NoFields()}
}

// Apply implements [Move].
func (m Amend) Apply(tx *Tx) error {
	t, err := tx.FindTodo(m.Todo)
	if err != nil {
		return err
	}
	actor, turn := tx.in.Actor.ID, tx.Turn()
	completed := t.Status == Done && t.EndedBy == actor && t.Review == nil || t.InReview() && t.Review.Of == actor && t.Claim == nil
	if turn == nil || turn.Todo != t.ID || !completed {
		return Refuse(CodeNotReady, "loopx todo show "+t.ID, "%s is not a todo that %s has completed in its present turn.", t.ID, actor)
	}
	if err := tx.needOpenParent(t); err != nil {
		return err
	}
	if gate := tx.GateOn(t); gate != nil {
		return gate.refusal(t.ID)
	}
	if g := tx.Goal(); g.State == GoalComplete && g.Reason == doneWhenPassed {
		g.State, g.Reason = GoalActive, ""
		tx.put(g)
	}
	if no := tx.inactiveRefusal(); no != nil {
		return no
	}
	t.EndsGoal = t.EndsGoal || tx.Goal().NoFollowUp || t.InReview() && t.Review.NoFollowUp
	t.EndedBy, t.EndedAt, t.Review = "", noTime, t.Review.unsubmitted()
	t.clearVerdict()
	t.lowerToObserved()
	tx.grantLease(t, 0)
	tx.clearGoalEnd()
	tx.setResultTodo(t)
	tx.Say("amend %s: %s changed files after completing it", t.ID, actor)
	return nil
}
