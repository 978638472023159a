package kernel

import (
	"strings"
	"testing"
)

var (
	wakeUp = SendMessage{Text: "How is it going?", Wake: true, Todo: "r"}
	reply  = SendMessage{Text: "Well."}
)

func TestAWakeGetsOneTurnAndLeavesAFinishedGoalFinished(t *testing.T) {
	s := begin(t, "a")
	s.alice.does(Complete{Todo: "a", Report: says("done"), NoFollowUp: true}, EndTurn{})
	s.alice.isRefused(CodeOwnerOnly, wakeUp)
	s.owner.does(SendMessage{Text: "No hurry"})
	s.alice.isTold(Quiet, "")

	s.owner.does(wakeUp, SendMessage{Text: "And the tests?", Wake: true})
	s.alice.isTold(deliver, "r")
	s.alice.does(Claim{})
	s.bob.isTold(Wait, "")
	s.bob.does(reply) // not the holder's
	s.alice.isRefused(CodeEvidenceRequired, Complete{Report: says("replied")}, Supersede{}, Supersede{Next: "Later"}, Defer{})
	equal(t, "spent", s.alice.does(reply).Spent, true)
	s.alice.does(Complete{}, EndTurn{})
	s.alice.isTold(Quiet, "")
	s.bob.isTold(Quiet, "")
}

func TestAReplyComesFirstAndHasNoSayInWhatFollows(t *testing.T) {
	for _, nothingFollows := range []bool{false, true} {
		s := begin(t, "a")
		s.alice.does(Claim{}, Update{Report: s.edit()})
		s.owner.does(wakeUp)
		s.alice.isTold(deliver, "r") // although it holds a
		s.bob.does(Claim{})
		s.alice.does(Complete{Todo: "a", NoFollowUp: nothingFollows}, EndTurn{})
		s.bob.does(reply, Complete{NoFollowUp: !nothingFollows}, EndTurn{})
		s.alice.isTold(map[bool]Action{false: repair, true: Quiet}[nothingFollows], "")
	}
}

func TestAGoalIsNotCompleteWhileAReplyIsOwed(t *testing.T) {
	s := begin(t, "a")
	s.owner.does(EditGoal{DoneWhen: new("true")})
	s.alice.does(Claim{})
	s.owner.does(wakeUp)
	s.alice.does(reply, Complete{Todo: "a", Report: s.edit()}, EndTurn{}) // its turn began before the message
	equal(t, "state", s.goal().State, GoalActive)
	s.alice.does(Claim{}, reply, Complete{})
	equal(t, "state", s.goal().State, GoalComplete)
	s.owner.isRefused(CodeGoalComplete, wakeUp)
}

func TestAMessageDuringTheReplyGetsAnotherTurn(t *testing.T) {
	s := begin(t, "a")
	s.owner.does(wakeUp)
	for range 12 { // more turns than a todo may take
		s.alice.does(Claim{Todo: "r"})
		s.owner.does(wakeUp)
		s.alice.does(reply)
		s.alice.isRefused(CodeNotReady, Complete{Report: says("replied")})
		s.alice.does(Release{}, EndTurn{})
	}
	s.alice.does(Claim{}, reply, Complete{}, EndTurn{})
	s.alice.isTold(deliver, "a")
}

func TestAReplyFromOutsideAnyTurnSavesOne(t *testing.T) {
	s := begin(t, "a")
	s.owner.does(wakeUp)
	s.alice.does(reply)
	s.bob.isTold(deliver, "a")
	equal(t, "status", s.todo("r").Status, Superseded)
}

func TestAWakeIsNoWayRoundAGateAPauseOrTheQuota(t *testing.T) {
	for code, moves := range map[Code][2]Move{
		CodeGatePending:    {AddGate{ID: "go", Question: "Go?", Approval: true}, AnswerGate{Gate: "go", Answer: Approve}},
		CodeGoalPaused:     {SetGoalState{State: GoalPaused}, SetGoalState{State: GoalActive}},
		CodeQuotaExhausted: {SetQuota{Slots: new(0)}, SetQuota{Slots: new(5)}},
	} {
		s := begin(t, "a")
		mentions(t, strings.Join(s.owner.does(moves[0], wakeUp).Notes, " "), "has to wait")
		s.alice.isRefused(code, Claim{}, Claim{Todo: "r"})
		s.owner.does(moves[1])
		s.alice.isTold(deliver, "r")
	}
	s := begin(t, "a")
	s.owner.does(AddGate{ID: "go", Question: "Go?", Approval: true, Blocks: []string{"a"}}, wakeUp)
	s.alice.does(Claim{}, reply)
	s.alice.isRefused(CodeGatePending, Complete{Todo: "a", Report: s.edit()})
	s.alice.does(Complete{}, EndTurn{})
	s.alice.isTold(Ask, "go")
}
