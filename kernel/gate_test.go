package kernel

import "testing"

var deployApproval = AddGate{ID: "ok", Question: "Deploy?", Approval: true, Blocks: []string{"deploy"}}

func TestNoAgentMoveGetsRoundAnApproval(t *testing.T) {
	s := begin(t, "deploy", "docs")
	s.alice.does(Claim{}, deployApproval, add(NewTodo{ID: "tell", Text: "Announce", After: []string{"deploy"}}))
	s.alice.does(AddGate{ID: "a-decoy", Question: "Anything?", Blocks: []string{"deploy"}})
	s.alice.isRefused(CodeOwnerOnly, AnswerGate{Gate: "ok", Answer: Approve}, WithdrawGate{Gate: "ok"},
		EditTodo{Todo: "deploy", Text: new("Something else")}, EditTodo{Todo: "deploy", Role: new(RoleUser)},
		EditTodo{Todo: "tell", NotAfter: []string{"deploy"}}, AddGate{Question: "Sure?", Approval: true, ClearsWhen: "true"})
	s.alice.does(WithdrawGate{Gate: "a-decoy"})
	s.alice.isRefused(CodeGatePending, Complete{Todo: "deploy", Report: s.edit()}, Supersede{Todo: "deploy", Next: "Ship"}, Claim{Todo: "deploy"})
	s.alice.does(add(NewTodo{ID: "part", Text: "Half of it", Parent: "deploy"}))
	s.alice.isRefused(CodeGatePending, Claim{Todo: "part"})
	s.alice.isRefused(CodeNotReady, CheckGate{Gate: "ok"})

	s.alice.finishes("docs")
	slots := s.budget().Total.Slots
	s.after(400 * day)
	s.alice.isTold(Ask, "ok")
	equal(t, "slots", s.budget().Total.Slots, slots)
}

func TestARejectionKeepsTheTodoClosedUntilTheOwnerAnswersAgain(t *testing.T) {
	s := begin(t, "deploy")
	s.owner.Person = "Ada <ada@example.com>"
	s.alice.does(deployApproval)
	s.owner.isRefused(CodeInvalid, AnswerGate{Answer: "maybe"})
	s.owner.does(AnswerGate{Answer: "No"})
	s.alice.changesNothing(deployApproval)
	mentions(t, s.alice.isTold(Ask, "ok").Reason, "rejected")
	s.owner.does(AnswerGate{Gate: "ok", Answer: Approve})
	equal(t, "person", s.gate("ok").Person, s.owner.Person)
	s.alice.isTold(deliver, "deploy")
}

func TestAGateOnTheWholeGoalLetsOnlyItsFallbackRun(t *testing.T) {
	s := begin(t, "deploy", "docs")
	s.bob.does(Claim{})
	s.alice.does(AddGate{ID: "ok", Question: "Go on?", Approval: true, Fallback: "docs"})
	s.bob.isRefused(CodeGatePending, Complete{Report: s.edit()})
	s.alice.isTold(deliver, "docs")
	s.alice.does(AddGate{ID: "mine", Question: "And this?", Fallback: "deploy"})
	s.bob.isRefused(CodeGatePending, Claim{Todo: "deploy"})
	s.alice.does(WithdrawGate{Gate: "mine"})
	s.alice.finishes("docs")
	s.alice.isTold(Ask, "ok")
}

func TestAnAgentRelaysTheAnswerToAQuestion(t *testing.T) {
	s := begin(t, "a")
	question := AddGate{Question: "Which database?", Options: []string{"Postgres", "SQLite"}}
	id := s.alice.does(question).GateID
	equal(t, "the same gate", s.bob.changesNothing(question).GateID, id)
	s.bob.isRefused(CodeOwnerOnly, WithdrawGate{})
	s.bob.does(AnswerGate{Answer: "sqlite"})
	equal(t, "answer", s.gate(id).Answer, "SQLite")
	equal(t, "relayed", s.gate(id).Relayed, true)
	s.bob.isRefused(CodeOwnerOnly, AnswerGate{Gate: id, Answer: "Postgres"})
	s.owner.does(AnswerGate{Gate: id, Answer: "SQLite"})
	equal(t, "relayed once the owner confirms", s.gate(id).Relayed, false)
}

func TestAGateClearsItselfWhenItsCheckPasses(t *testing.T) {
	s := begin(t, "a")
	s.owner.does(AddGate{ID: "ci", Question: "Is CI green?", Approval: true, ClearsWhen: "ci-green"})
	s.exits["ci-green"] = 1
	s.alice.changesNothing(CheckGate{Gate: "ci"})
	s.exits["ci-green"] = 0
	s.alice.does(CheckGate{Gate: "ci"})
	equal(t, "level", s.gate("ci").Evidence[0].Level, Verified)
	s.alice.isTold(deliver, "a")
}

func TestAReplacementInheritsTheGates(t *testing.T) {
	s := begin(t, "deploy")
	s.alice.does(deployApproval)
	heir := s.owner.does(Supersede{Todo: "deploy", Next: "Deploy to staging"}).Added[0]
	s.alice.isRefused(CodeGatePending, Claim{Todo: heir})
}
