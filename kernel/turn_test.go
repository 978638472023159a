package kernel

import (
	"testing"
	"time"
)

func TestTheFirstDeltaSpendsTheSlotOnce(t *testing.T) {
	s := begin(t, "a")
	s.alice.does(Claim{})
	equal(t, "reserved", s.budget().Reserved, 1)
	equal(t, "first spends", s.alice.does(Update{Report: s.edit()}).Spent, true)
	equal(t, "second spends", s.alice.does(Update{Report: s.edit()}).Spent, false)
	equal(t, "ended", s.alice.does(EndTurn{Tokens: 10}).TurnEnded, true)
	equal(t, "ended again", s.alice.changesNothing(EndTurn{Tokens: 10}).TurnEnded, false)
	b := s.budget()
	equal(t, "slots, tokens, reserved", []int{b.Used.Slots, int(b.Used.Tokens), b.Reserved}, []int{1, 10, 0})
}

func TestWhatIsADelta(t *testing.T) {
	for name, c := range map[string]struct {
		move  Move
		delta bool
	}{
		"a new file":       {Update{Report: file("x", "2")}, true},
		"a todo added":     {add(NewTodo{Text: "More"}), true},
		"a gate added":     {AddGate{Question: "Which?", NonBlocking: true}, true},
		"a todo blocked":   {Update{Blocked: "no key"}, true},
		"a todo finished":  {Complete{}, true},
		"a file it had":    {Update{Report: file("x", "1")}, false},
		"a note":           {Update{Report: Report{Note: "thinking"}}, false},
		"a statement":      {Update{Report: says("it works")}, false},
		"a failed command": {Update{Report: Report{Seen: []Observation{{Type: TypeCommand, Value: "make", Failed: true}}}}, false},
		"a todo repeated":  {add(NewTodo{Text: "Do a"}), false},
		"a lesson":         {Remember{Text: "Be careful"}, false},
	} {
		t.Run(name, func(t *testing.T) {
			s := begin(t, "a")
			s.alice.does(Claim{}, Update{Report: file("x", "1")})
			equal(t, "spent", s.alice.does(Claim{}, c.move, EndTurn{}).Spent, c.delta)
		})
	}
}

func TestAnIdleTurnGivesBackItsSlotButNotItsCost(t *testing.T) {
	s := begin(t, "a")
	s.alice.does(Claim{})
	s.after(5 * time.Minute)
	s.alice.does(EndTurn{Tokens: 900, Cost: 0.25})
	equal(t, "total", s.budget().Total, Usage{At: s.now, Tokens: 900, Cost: 0.25, Time: Duration(5 * time.Minute)})
}

func TestAnExpiredTurnIsChargedUpToItsEnd(t *testing.T) {
	s := begin(t, "a")
	s.alice.does(Claim{})
	s.after(5 * time.Hour)
	s.alice.does(EndTurn{Tokens: 7})
	equal(t, "total", s.budget().Total, Usage{At: s.now, Tokens: 7, Time: Duration(30 * time.Minute)})
}

func TestAnExpiredTurnIsAccountedForOnceWhoeverEndedIt(t *testing.T) {
	s := begin(t, "a", "b")
	s.alice.does(Claim{})
	s.after(time.Hour)
	s.bob.does(Claim{Todo: "b"})
	s.alice.elsewhere("twin").changesNothing(EndTurn{Tokens: 100})
	equal(t, "ended", s.alice.does(EndTurn{Tokens: 7, Cost: 0.5}).TurnEnded, true)
	s.alice.changesNothing(EndTurn{Tokens: 7})
	equal(t, "tokens", s.budget().Total.Tokens, 7)

	// What a worker tells after its next turn is that turn's.
	s.after(time.Hour)
	s.bob.does(Claim{Todo: "b"}, EndTurn{Tokens: 1})
	s.bob.changesNothing(EndTurn{Tokens: 1})
}

func TestATurnEndsAtTwoHoursWhateverWasRenewed(t *testing.T) {
	s := begin(t, "a")
	s.alice.does(Claim{})
	for range 5 {
		s.after(20 * time.Minute)
		s.alice.does(Renew{})
	}
	equal(t, "wake", s.alice.asks().WakeAt, epoch.Add(2*time.Hour))
	s.after(20 * time.Minute)
	equal(t, "idle turns", s.todo("a").Attempts.Idle, 1)
	s.bob.isRefused(CodeAlreadyClaimed, Claim{Todo: "a"})
}

func TestAWriteBackThatMayOpenNoTurnIsKeptAndEndsTheLease(t *testing.T) {
	s := begin(t, "a")
	s.alice.does(Claim{}, EndTurn{})
	s.owner.does(SetGoalState{State: GoalPaused})
	late := s.alice.does(Update{Report: s.edit()})
	equal(t, "status", late.Status, Open)
	equal(t, "evidence", len(s.todo("a").Evidence), 1)
	equal(t, "slots", s.budget().Used.Slots, 0)
}

func TestCompletingAnUnclaimedTodoTakesATurn(t *testing.T) {
	s := begin(t, "a", "b")
	s.owner.does(SetQuota{Slots: new(1)})
	equal(t, "spent", s.alice.does(Complete{Todo: "a", Report: says("done")}).Spent, true)
	s.alice.isRefused(CodeQuotaExhausted, Complete{Todo: "b", Report: says("done")})
}

func TestWaitingForAJobKeepsTheTodoAndFreesTheWorker(t *testing.T) {
	s := begin(t, "a", "b")
	s.alice.does(Claim{}, Update{Waiting: Duration(6 * time.Hour)})
	s.alice.isTold(deliver, "b")
	s.alice.finishes("b")
	equal(t, "wake", s.alice.isTold(Wait, "").WakeAt, epoch.Add(6*time.Hour))
	s.after(6 * time.Hour)
	s.bob.isTold(Wait, "")
	s.alice.isTold(deliver, "a")
}
