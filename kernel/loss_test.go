package kernel

import "testing"

func TestAnAnswerCoversOnlyTheLossesBeforeIt(t *testing.T) {
	s := begin(t, "a")
	intent := IntendEffect{Key: "k", Action: "send"}
	s.owner.does(NoteLoss{})
	s.alice.isTold(deliver, "a")
	s.owner.isRefused(CodeGatePending, intent)
	first := s.goal().Lost.Gate
	s.alice.isRefused(CodeOwnerOnly, AnswerGate{Gate: first, Answer: Approve}, WithdrawGate{Gate: first})
	s.owner.does(NoteLoss{}, AnswerGate{Gate: first, Answer: Approve})
	s.alice.isRefused(CodeInvalid, AddGate{ID: s.goal().Lost.Gate, Question: "May I?"})
	s.alice.isRefused(CodeGatePending, intent, intent)
	s.owner.does(AnswerGate{Gate: s.goal().Lost.Gate, Answer: Approve})
	s.alice.does(intent)
	equal(t, "status", s.effect("k").Status, EffectIntended)
}
