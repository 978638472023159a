package kernel

import (
	"errors"
	"math"
	"testing"
	"time"
)

func TestAMoveRepeatedUnderItsOperationIDGivesTheFirstResult(t *testing.T) {
	s := begin(t, "a", "b")
	s.alice.does(Claim{})
	move := Complete{Report: s.edit(), Next: "More"}
	first, err := s.alice.tries(move, "k1")
	equal(t, "error", err, nil)
	s.after(time.Hour)
	s.alice.does(Claim{})
	again, err := s.alice.tries(move, "k1")
	equal(t, "error", err, nil)
	equal(t, "outcome", again, Outcome{Result: first.Result, Repeated: true})

	for p, other := range map[player]Move{s.alice: Release{}, s.bob: move} {
		_, err := p.tries(other, "k1")
		equal(t, "code", codeOf(err), CodeOpReused)
	}
}

func codeOf(err error) Code {
	if no, refused := errors.AsType[*Refusal](err); refused {
		return no.Code
	}
	return ""
}

func TestNoMoveButAStartWorksWithoutAGoal(t *testing.T) {
	s := blankStory(t)
	s.owner.isRefused(CodeStateMissing, Claim{}, Register{ID: "bob"}, EndTurn{}, add(NewTodo{Text: "A"}), Remember{Text: "x"}, SetQuota{})
	_, err := Input{Actor: s.alice.Actor, Now: s.now}.Decide(s.state)
	equal(t, "code", codeOf(err), CodeStateMissing)
}

func TestNothingIsWrittenThatCouldNotBeReadBack(t *testing.T) {
	s := begin(t, "a")
	s.owner.does(Claim{})
	for _, d := range []Duration{-1, math.MaxInt64} {
		s.owner.isRefused(CodeInvalid, Claim{Lease: d, Resume: true}, Renew{Lease: d}, Update{Waiting: d}, Defer{For: d},
			SetQuota{Window: &d}, SetQuota{Time: &d}, EditGoal{Lease: &d}, EditGoal{MaxTurn: &d})
	}
	s.owner.isRefused(CodeInvalid, Defer{Until: epoch.AddDate(9000, 0, 0)}, EndTurn{Cost: math.NaN()}, EndTurn{Tokens: -1},
		SetQuota{Slots: new(-1)}, EditGoal{Stalls: new(0)}, EditGoal{IdleTurns: new(math.MaxInt)}, EditGoal{Objective: new(" ")},
		SetGoalState{State: "asleep"}, add(NewTodo{Text: "A", Priority: "P9|\n"}), add(NewTodo{Text: "A", Role: "boss"}),
		add(NewTodo{ID: "../x", Text: "A"}), EditTodo{Text: new("")}, Register{ID: "a b"})
}
