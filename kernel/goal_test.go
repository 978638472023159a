package kernel

import "testing"

func TestTheLastTodoRunsTheGoalsCheck(t *testing.T) {
	s := begin(t, "a", "b")
	s.owner.does(EditGoal{DoneWhen: new("make accept")})
	s.alice.finishes("a")
	equal(t, "state", s.goal().State, GoalActive)

	s.exits["make accept"] = 1
	s.alice.does(Claim{}, Complete{Report: s.edit(), NoFollowUp: true})
	mentions(t, s.alice.isTold(repair, "").Reason, "exit 1", "make accept")
	s.alice.does(Claim{}, add(NewTodo{ID: "c", Text: "The rest"}), Complete{})

	s.exits["make accept"] = 0
	s.alice.finishes("c")
	equal(t, "state", s.goal().State, GoalComplete)
	s.alice.isRefused(CodeGoalComplete, Claim{}, add(NewTodo{Text: "More"}), AddGate{Question: "More?"}, Reopen{Todo: "a"})
}

func TestWithoutACheckTheOwnerClosesTheGoal(t *testing.T) {
	s := begin(t, "a")
	s.alice.does(Claim{}, Complete{Report: s.edit(), NoFollowUp: true})
	s.alice.isTold(Quiet, "")
	equal(t, "state", s.goal().State, GoalActive)
	s.owner.does(add(NewTodo{ID: "b", Text: "One more"}))
	s.alice.finishes("b")
	s.alice.isTold(repair, "")
}

func TestAPassingCheckDoesNotCloseAGoalThatAGateHolds(t *testing.T) {
	s := begin(t, "a")
	s.owner.does(EditGoal{DoneWhen: new("true")}, AddGate{ID: "ok", Question: "Release?", Approval: true, Fallback: "a"})
	s.alice.finishes("a")
	s.alice.isTold(Ask, "ok")
}

func TestOnlyTheOwnerSteersTheGoal(t *testing.T) {
	s := begin(t, "a")
	lesson := s.owner.does(Remember{Text: "Never force-push"}).ID
	s.alice.does(SetGoalState{State: GoalPaused})
	for _, move := range []Move{
		EditGoal{Objective: new("Rest")}, EditGoal{Scope: new("all")}, EditGoal{Authority: new("any")}, EditGoal{DoneWhen: new("true")},
		EditGoal{MaxTurns: new(99)}, SetQuota{Slots: new(101)}, add(NewTodo{Text: "Stubborn", MaxAttempts: 4}), Forget{ID: lesson},
		SetGoalState{State: GoalActive}, SetGoalState{State: GoalComplete}, SetGoalState{State: GoalArchived},
	} {
		s.alice.isRefused(CodeOwnerOnly, move)
		equal(t, move.Name()+" by the owner changed", s.owner.does(move).Changed, true)
	}
}

func TestALessonIsRememberedOnce(t *testing.T) {
	s := begin(t, "a")
	id := s.alice.does(Remember{Text: "测试要快 🚀"}).ID
	equal(t, "id", s.bob.changesNothing(Remember{Text: "测试要快 🚀"}).ID, id)
	mentions(t, string(s.state.docs[Key{Kind: KindGoal}]), "测试要快 🚀")
	s.bob.does(Forget{ID: id})
	s.bob.isRefused(CodeNotFound, Forget{ID: id})
}

func TestStartingAGoalAgain(t *testing.T) {
	s := begin(t, "a")
	s.owner.changesNothing(StartGoal{ID: "g", Objective: "Ship it"})
	s.owner.isRefused(CodeAlreadyExists, StartGoal{ID: "g", Objective: "Sink it"})
}
