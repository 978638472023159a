package kernel

import "testing"

func (s *story) effect(key string) *Effect {
	return look(s, func(tx *Tx) *Effect { return tx.Effect(key) })
}

func TestAnEffectIsIntendedOnce(t *testing.T) {
	s := begin(t, "a")
	intent := IntendEffect{Key: "pr o/r#1", Action: "open"}
	s.alice.does(Claim{}, intent)
	s.bob.changesNothing(intent)
	s.alice.changesNothing(EndEffect{Key: intent.Key, Attempt: 2, Status: EffectDone})
	equal(t, "spent", s.alice.does(EndEffect{Key: intent.Key, Attempt: 1, Status: EffectDone, Result: "#7"}).Spent, true)
	s.alice.changesNothing(intent)
	s.owner.isRefused(CodeNotReady, ResolveEffect{Key: intent.Key})
	equal(t, "result", s.effect(intent.Key).Result, "#7")
}

func TestOnlyTheOwnerSettlesADoubt(t *testing.T) {
	s := begin(t, "a")
	intent, doubt := IntendEffect{Key: "k", Action: "send"}, DoubtEffect{Key: "k", Why: "killed"}
	s.alice.does(intent)
	s.alice.isRefused(CodeEffectUnknown, doubt, doubt)
	s.alice.changesNothing(intent)
	s.alice.isRefused(CodeOwnerOnly, AnswerGate{Gate: "unknown-k", Answer: answerNotHappened}, WithdrawGate{Gate: "unknown-k"}, ResolveEffect{Key: "k"})
	s.owner.isRefused(CodeInvalid, AnswerGate{Gate: "unknown-k", Answer: "perhaps"})
	s.owner.does(AnswerGate{Gate: "unknown-k", Answer: answerNotHappened})
	equal(t, "changed", s.alice.does(intent).Changed, true)
	s.alice.isRefused(CodeEffectUnknown, doubt)
	s.owner.does(ResolveEffect{Key: "k", Happened: true})
	equal(t, "gate", s.gate("unknown-k").Status, Withdrawn)
	equal(t, "status", s.effect("k").Status, EffectDone)
}

func TestAnApprovalCoversOneAction(t *testing.T) {
	s := begin(t, "a")
	intent := IntendEffect{Key: "k", Action: "publish 2.0", Gate: "ship"}
	s.alice.isRefused(CodeGatePending, intent, intent, IntendEffect{Key: "k", Action: "publish 2.0"})
	mentions(t, s.gate("ship").Question, "publish 2.0")
	s.owner.does(AnswerGate{Gate: "ship", Answer: Reject})
	s.alice.isRefused(CodeGatePending, intent)
	s.owner.does(AnswerGate{Gate: "ship", Answer: Approve}, AddGate{ID: "blank", Question: "Go?", Approval: true}, AnswerGate{Gate: "blank", Answer: Approve})
	s.alice.isRefused(CodeNotApproved,
		IntendEffect{Key: "k", Action: "publish 3.0"},
		IntendEffect{Key: "other", Action: "publish 2.0", Gate: "ship"},
		IntendEffect{Key: "other", Action: "publish 2.0", Gate: "blank"})
	s.alice.does(intent)
	equal(t, "status", s.effect("k").Status, EffectIntended)
}
