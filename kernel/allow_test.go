package kernel

import (
	"fmt"
	"testing"
)

func allowed(s *story) (commands []string) {
	return look(s, func(tx *Tx) []string {
		tx.AllowedCommands(func(_ string, c *Command) { commands = append(commands, c.Run) })
		return commands
	})
}

func TestDeniedCommandsAreOneQuestionAndAYesCoversWhatItNamed(t *testing.T) {
	s := begin(t, "a")
	s.alice.does(Claim{}, AskToAllow{[]string{"go test"}})
	equal(t, "slots", s.budget().Total.Slots, 0)
	s.alice.changesNothing(AskToAllow{[]string{"go test"}})
	s.alice.isRefused(CodeOwnerOnly, AnswerGate{Gate: "allow-1", Answer: Approve})
	s.alice.isRefused(CodeInvalid, AskToAllow{[]string{"ls`, `rm"}}, AskToAllow{[]string{"ls\nrm"}})

	s.alice.does(AskToAllow{[]string{"go test", "git push"}})
	s.owner.isRefused(CodeNotReady, AnswerGate{Gate: "allow-1", Answer: Approve})
	equal(t, "allowed", len(allowed(s)), 0)
	s.owner.does(AnswerGate{Answer: Approve})
	equal(t, "allowed", allowed(s), []string{"go test", "git push"})

	s.owner.does(AnswerGate{Gate: "allow-2", Answer: Reject})
	equal(t, "allowed", len(allowed(s)), 0)
	s.alice.changesNothing(AskToAllow{[]string{"git push"}})
}

func TestTheQuestionAboutCommandsIsBoundedAndHoldsNoPlanBack(t *testing.T) {
	s := begin(t, "a")
	for n := range 2 * maxAllowed {
		if _, err := s.alice.tries(AskToAllow{[]string{fmt.Sprint("tool", n)}}, ""); err != nil {
			t.Fatal(err)
		}
	}
	s.alice.does(Claim{}, Complete{Report: s.edit()}, EndTurn{})
	equal(t, "the action", s.alice.asks().Action, repair)
	s.owner.does(AnswerGate{Answer: Approve})
	equal(t, "allowed", len(allowed(s)), maxAllowed)
}

func TestAskingForCommandsLeavesAnotherGateOfThatName(t *testing.T) {
	s := begin(t, "a")
	s.alice.does(AddGate{ID: "allow-1", Question: "Publish?", Approval: true}, AskToAllow{[]string{"go test"}})
	equal(t, "its status", look(s, func(tx *Tx) GateStatus { return tx.Gate("allow-1").Status }), Pending)
	s.owner.does(AnswerGate{Gate: "allow-2", Answer: Approve})
	equal(t, "allowed", allowed(s), []string{"go test"})
}
