package share

import "testing"

func TestAuditNamesTheCommitThatBreaksAnInvariant(t *testing.T) {
	_, sh, _ := pair(t, "held", "gated")
	sh.OK("unshare")
	sh.OK("todo", "add", "Under the gate", "--todo-id", "child", "--parent", "gated")
	sh.OK("gate", "add", "Ship?", "--gate-id", "ship", "--approval", "--blocks", "gated")
	sh.As("alice").OK("todo", "claim", "held")
	sh.As("alice").OK("todo", "claim", "held", "--resume")
	expect(t, sh.OK("audit"), "violations.#", "0")
	sound, last := sh.Git("rev-parse", goalRef), sh.Git("log", "-1", "--format=%B", goalRef)
	byAgent := "answer\n\nLoopx-Move: gate.answer\nLoopx-Actor: alice"
	for _, c := range []struct {
		invariant, file, message string
		edit                     []string
	}{
		{"falling_fence", "/held", "edit", []string{"fence: 2", "fence: 1"}},
		{"two_holders", "/held", "edit", []string{"  by: alice", "  by: bob"}},
		{"two_holders", "/held", "edit", []string{"  by: alice", "  by: bob", "fence: 2", "fence: 3"}},
		{"gated_work", "/child", "edit", []string{"status: open", "status: done"}},
		{"agent_approval", "/ship", "edit", []string{"status: pending", "status: answered\nanswer: approve\nanswered_by: alice"}},
		{"agent_approval", "/ship", byAgent, []string{"status: pending", "status: answered\nanswer: approve\nanswered_by: owner"}},
		{"doubled_move", "/held", last, []string{"Do held", "Do it again"}},
		// What today's rules refuse, but no invariant does, is not condemned.
		{"", "/held", "edit", []string{"priority: P2", "priority: urgent"}},
	} {
		commit := byHand(sh, c.file, c.message, swap(c.edit...))
		r := sh.Run("audit", "--json")
		expect(t, r, "violations.*.invariant", c.invariant)
		if c.invariant != "" {
			expect(t, r, "error_code", "audit_failed", "violations.0.commit", commit)
			mentions(t, sh.Run("audit").Stdout, commit[:8], c.invariant)
		}
		sh.Git("update-ref", goalRef, sound)
	}
}
