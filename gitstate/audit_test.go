package gitstate

import (
	"testing"

	"loopx/kernel"
)

func TestTheAuditNamesTheCommitThatBreaksEachInvariant(t *testing.T) {
	t.Parallel()
	gate := kernel.Key{Kind: kernel.KindGate, ID: "go"}
	approve := func(c *clone) { c.do(kernel.Owner, kernel.AnswerGate{Gate: "go", Answer: "approve"}) }
	for name, test := range map[string]struct {
		invariant string
		breach    func(c *clone)
	}{
		"an honest history": {"", func(c *clone) {
			approve(c)
			c.do("alice", kernel.Release{})
			c.do("bob", kernel.Claim{Todo: "a"})
			c.do("carol", kernel.Claim{Todo: "b"})
		}},
		"a second holder":  {twoHolders, func(c *clone) { c.editByHand(todoKey("a"), "  by: alice", "  by: bob", "Edit") }},
		"a lease cut":      {twoHolders, func(c *clone) { c.editByHand(todoKey("a"), "fence: 1", "fence: 2", "Edit") }},
		"a lower fence":    {fallingFence, func(c *clone) { c.editByHand(todoKey("a"), "fence: 1", "fence: 0", "Edit") }},
		"work past a gate": {gatedWork, func(c *clone) { c.editByHand(todoKey("b"), "status: open", "status: done", "Edit") }},
		"an agent's yes": {agentApproval, func(c *clone) {
			c.editByHand(gate, "status: pending", "status: answered\nanswer: approve\nanswered_by: owner", "Answer\n\nLoopx-Move: gate.answer\nLoopx-Actor: alice")
		}},
		"an approval withdrawn": {agentApproval, func(c *clone) { c.editByHand(gate, "status: pending", "status: withdrawn", "Edit") }},
		"an operation twice": {doubledMove, func(c *clone) {
			e := c.last()
			c.editByHand(todoKey("a"), "text: A", "text: Again", e.commit.Message[:len(e.commit.Message)-1])
		}},
		"another text approved":     {otherApproval, func(c *clone) { approve(c); c.editByHand(todoKey("b"), "text: B", "text: Drop all", "Edit") }},
		"another question approved": {otherApproval, func(c *clone) { approve(c); c.editByHand(gate, "question: Go?", "question: Drop all?", "Edit") }},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := startedClone(t)
			c.do("alice", kernel.Claim{Todo: "a"})
			c.do("alice", kernel.AddGate{ID: "go", Question: "Go?", Approval: true, Blocks: []string{"b"}})
			test.breach(c)
			moves, violations, err := c.Audit(t.Context())
			check(t, err)
			var got, want []string
			for _, v := range violations {
				got = append(got, v.Invariant, v.Commit)
			}
			if test.invariant != "" {
				want = []string{test.invariant, c.last().Commit}
			}
			equal(t, "the audit", []any{moves, got}, []any{len(c.events()), want})
		})
	}
}
