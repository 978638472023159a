package kernel

import (
	"strconv"
	"strings"
	"testing"
	"time"
)

// idleLoops are the ways in which a turn can achieve nothing and come to an end.
var idleLoops = map[string]func(p player){
	"spend-slot":       func(p player) { p.does(Claim{}, EndTurn{}) },
	"empty write-back": func(p player) { p.does(Claim{}, Update{}) },
	"notes":            func(p player) { p.does(Claim{}, Update{Report: Report{Note: "nearly there"}}) },
	"statements":       func(p player) { p.does(Claim{}, Update{Report: says("fixed " + strconv.Itoa(p.s.ops))}) },
	"release":          func(p player) { p.does(Claim{}, Release{}) },
	"expiry":           func(p player) { p.does(Claim{}); p.s.after(time.Hour) },
}

// loop takes turns while the decision says to, and gives their number.
func (p player) loop(turn func(p player)) (turns int) {
	p.s.Helper()
	for ; p.asks().ShouldRun(); turns++ {
		if turns > 100 {
			p.s.Fatal("the loop does not stop")
		}
		turn(p)
	}
	return turns
}

func TestAnIdleLoopStopsWithinThreeTurnsOnOneTodo(t *testing.T) {
	for name, turn := range idleLoops {
		t.Run(name, func(t *testing.T) {
			s := begin(t, "a")
			equal(t, "turns", s.alice.loop(turn), 3)
			mentions(t, s.alice.isTold(Ask, "stalled-a").Reason, `"Do a" stalled after 3 turns`, "retry it, or drop it?")
			equal(t, "slots", s.budget().Total.Slots, 0)
			s.alice.isRefused(CodeGatePending, Claim{}, Claim{Todo: "a"}, Claim{Resume: true})

			s.owner.does(AnswerGate{Answer: "retry"})
			equal(t, "turns after the answer", s.alice.loop(turn), 3)
		})
	}
}

func TestAnIdleLoopStopsWithinSixTurnsOnAnyGoal(t *testing.T) {
	for name, turn := range idleLoops {
		t.Run(name, func(t *testing.T) {
			s := begin(t, "a", "b", "c", "d", "e")
			equal(t, "turns", s.alice.loop(turn), 6)
			s.alice.isTold(Ask, "stopped-alice")
			equal(t, "slots", s.budget().Total.Slots, 0)
			s.bob.does(Claim{Todo: "c"}, Complete{Report: s.edit()})

			s.owner.does(AnswerGate{Gate: "stopped-alice", Answer: "continue"})
			equal(t, "turns after the answer", s.alice.loop(turn), 6)
		})
	}
}

func TestHoppingBetweenTodosDoesNotOutrunTheBrakes(t *testing.T) {
	ids := strings.Fields("a b c d e f g h")
	s := begin(t, ids...)
	equal(t, "turns", s.alice.loop(func(p player) {
		p.does(Claim{Todo: ids[0]}, Release{})
		ids = ids[1:]
	}), 6)
	s.alice.isTold(Ask, "stopped-alice")
}

func TestPlanningThatLeadsNowhereStops(t *testing.T) {
	s := begin(t, "a")
	s.alice.finishes("a")
	equal(t, "turns", s.alice.loop(func(p player) { p.does(Claim{}, Complete{Report: says("planned")}) }), 6)
	equal(t, "slots", s.budget().Total.Slots, 1)
}

func TestABusyLoopThatFinishesNothingStopsWithinTenTurns(t *testing.T) {
	for name, turn := range map[string]func(p player){
		"spend-slot":    func(p player) { p.does(Claim{}, Update{Report: p.s.edit()}, EndTurn{}) },
		"no spend-slot": func(p player) { p.does(Claim{}, Update{Report: p.s.edit()}) },
		"expiry":        func(p player) { p.does(Claim{}, Update{Report: p.s.edit()}); p.s.after(time.Hour) },
		"no claims":     func(p player) { p.does(Update{Report: p.s.edit()}, EndTurn{}) },
		"rewording":     func(p player) { p.does(Claim{}, Supersede{Next: "Try " + strconv.Itoa(p.s.ops)}) },
	} {
		t.Run(name, func(t *testing.T) {
			s := begin(t, "a")
			s.alice.does(Claim{}, Update{Report: s.edit()}, EndTurn{})
			equal(t, "turns", 1+s.alice.loop(turn), 10)
			mentions(t, s.alice.asks().Reason, "10 turns without being finished")
		})
	}
}

func TestThreeFailedAttemptsStallATodo(t *testing.T) {
	for name, turn := range map[string]func(p player){
		"release": func(p player) { p.does(Claim{}, Release{Failed: "no luck", Report: p.s.edit()}) },
		"check": func(p player) {
			p.does(Claim{})
			p.isRefused(CodeVerifyFailed, Complete{Report: p.s.edit()}, Complete{})
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := begin(t, "a")
			s.owner.does(EditTodo{Todo: "a", Verify: new("make test")})
			s.exits["make test"] = 1
			equal(t, "turns", s.alice.loop(turn), 3)
			mentions(t, s.alice.isTold(Ask, "stalled-a").Reason, "3 failed attempts")
		})
	}
}

func TestNoAgentMoveLiftsABrake(t *testing.T) {
	s := begin(t, "a", "b", "c")
	s.alice.loop(idleLoops["spend-slot"])
	for _, p := range []player{s.alice, s.alice.elsewhere("laptop"), s.bob} {
		p.isRefused(CodeOwnerOnly, AnswerGate{Gate: "stalled-a", Answer: "retry"}, WithdrawGate{Gate: "stopped-alice"},
			EditGoal{IdleTurns: new(99)}, EditTodo{Todo: "a", MaxAttempts: new(99)})
		p.isRefused(CodeGatePending, Complete{Todo: "a", Report: s.edit()}, Supersede{Todo: "a", Next: "Again"})
		p.isRefused(CodeInvalid, AddGate{ID: "stalled-a", Question: "Fine?"})
		p.does(Defer{Todo: "a"}, Reopen{Todo: "a"}, Handoff{Todo: "a", To: p.ID}, Register{ID: "alice"},
			Update{Todo: "a", Report: s.edit()})
		child := p.does(add(NewTodo{Text: "Part", Parent: "a"})).TodoID
		p.isRefused(CodeGatePending, Claim{Todo: "a"}, Claim{Todo: child})
		s.owner.does(Supersede{Todo: child})
	}
	s.alice.isRefused(CodeGatePending, Claim{Todo: "c"}, Complete{Todo: "c", Report: s.edit()})
}

func TestAHealthyLoopNeverMeetsABrake(t *testing.T) {
	s := begin(t, "a")
	for i := range 25 {
		s.alice.idles(2, "")
		for range 5 {
			s.alice.does(Claim{}, Update{Report: s.edit()})
			s.after(20 * time.Minute)
		}
		s.alice.does(Claim{}, Release{Failed: "flaky"})
		s.alice.does(Claim{}, Complete{Next: "Step " + strconv.Itoa(i)})
	}
	equal(t, "needs the owner", s.alice.asks().NeedsOwner, false)
}

func TestExcusedTurnsCountAsNothing(t *testing.T) {
	s := begin(t, "a")
	for range 7 {
		s.alice.does(Claim{}, EndTurn{Excuse: "rate limit"}, Claim{}, Update{Waiting: Duration(time.Hour)})
		s.after(time.Hour)
	}
	s.alice.isTold(deliver, "a")
	equal(t, "turns counted", s.todo("a").Attempts.Turns, 0)
}

func TestTheOwnerEndsAStalledTodo(t *testing.T) {
	for status, move := range map[string]Move{
		"dropped":    AnswerGate{Answer: "Drop"},
		"superseded": Supersede{Todo: "a"},
		"completed":  Complete{Todo: "a", Report: says("did it myself")},
	} {
		s := begin(t, "a")
		s.alice.idles(3, "a")
		s.owner.does(move)
		equal(t, status, s.todo("a").Finished(), true)
		s.alice.isTold(repair, "")
	}
}

func TestTheOwnersFailedCheckLeavesTheBrakeOn(t *testing.T) {
	s := begin(t, "a")
	s.owner.does(EditTodo{Todo: "a", Verify: new("false")})
	s.exits["false"] = 1
	s.alice.idles(3, "a")
	s.owner.isRefused(CodeVerifyFailed, Complete{Todo: "a"})
	s.alice.isTold(Ask, "stalled-a")
}

func TestAStalledParentIsNotDroppedFromOverItsChildren(t *testing.T) {
	s := begin(t, "a")
	s.alice.idles(3, "a")
	s.owner.does(add(NewTodo{ID: "child", Text: "Part", Parent: "a"}))
	s.owner.isRefused(CodeNotReady, AnswerGate{Answer: "drop"})
}
