package kernel

import "testing"

func TestReviewRejectsThenAccepts(t *testing.T) {
	s := begin(t, "a")
	s.alice.finishes("a")
	s.owner.does(add(NewTodo{ID: "r", Text: "Write it", Reviewer: "go"}))
	s.alice.does(Claim{}, Complete{Report: s.edit(), NoFollowUp: true}, EndTurn{})
	s.alice.isTold(Ask, "")
	s.alice.changesNothing(Complete{Todo: "r"})
	s.alice.isRefused(CodeNotReady, ReviewTodo{Todo: "r", Accept: true}, Claim{Todo: "r"})
	s.alice.isRefused(CodeOwnerOnly, EditTodo{Todo: "r", Review: new(false)}, Supersede{Todo: "r"})
	s.bob.isRefused(CodeNotReady, ReviewTodo{Todo: "r", Accept: true}, Complete{Todo: "r"})

	s.bob.does(Register{ID: "bob", Capabilities: []string{"go"}})
	s.alice.isTold(Wait, "")
	s.bob.isTold(deliver, "r")
	s.bob.does(Claim{}, ReviewTodo{Reason: "No test"}, EndTurn{})
	s.bob.isTold(Wait, "")
	s.alice.does(Claim{})
	s.alice.isRefused(CodeEvidenceRequired, Complete{})
	s.alice.does(Complete{Report: s.edit(), NoFollowUp: true}, EndTurn{})
	s.bob.does(ReviewTodo{Todo: "r", Accept: true}, EndTurn{})
	equal(t, "status", s.todo("r").Status, Done)
	equal(t, "level", s.todo("r").Backed, Verified)
	s.alice.isTold(Quiet, "")
}

// merged is a move of the kind that acts for an outside system.
type merged struct{ Todo string }

func (merged) Name() string { return "test.merged" }

func (merged) Traits() Traits {
	return Traits{Remote: MayQueue, Gather: GatherNothing, Replay: ReplayAsGiven, Relay: ByRunner, Sets: NoFields()}
}

func (m merged) Apply(tx *Tx) error {
	t := tx.Todo(m.Todo)
	tx.Attest(t, "github", Evidence{Type: TypeURL, Value: "pull/1", Detail: "merged"})
	tx.Result.Refusal = tx.Confirm(t, "github", true)
	tx.Say("merge %s", t.ID)
	return nil
}

func TestAnOutsideSystemEndsATodoWithNoTurn(t *testing.T) {
	s := begin(t, "a", "b")
	s.owner.does(AddGate{ID: "q", Question: "Sure?", Blocks: []string{"a"}})
	s.alice.does(Claim{Todo: "b"})
	s.alice.isRefused(CodeGatePending, merged{"a"}, merged{"a"})
	equal(t, "entries", len(s.todo("a").Evidence), 1)
	s.owner.does(AnswerGate{Gate: "q", Answer: "yes"})
	s.alice.does(merged{"a"})
	done := s.todo("a")
	equal(t, "the todo", []string{string(done.Status), string(done.Backed), done.EndedBy}, []string{"done", "verified", "github"})
	equal(t, "slots", s.budget().Used.Slots, 0)
}
