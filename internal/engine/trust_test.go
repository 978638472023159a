package engine

import (
	"testing"

	"loopx/kernel"
)

func TestAFetchedCommandRunsOnlyOnceItsOwnerTrustsIt(t *testing.T) {
	t.Parallel()
	origin, r := newRepo(t), newRepo(t)
	origin.start(checked("touch ran"))
	r.git("fetch", "--quiet", origin.dir, "refs/loopx/*:refs/loopx/*")
	owner, alice := r.as(""), r.as("alice")
	alice.do(kernel.Claim{Todo: "a"})
	equal(t, "before", []any{code(alice.try(kernel.Complete{})), r.ran()}, []any{CodeUntrusted, false})

	listed, err := owner.Untrusted()
	equal(t, "what waits", []any{listed, err}, []any{[]StoredCommand{{About: "a", Run: "touch ran", Author: "owner"}}, nil})
	equal(t, "an agent's trust", code(0, alice.Trust(t.Context(), listed)), kernel.CodeOwnerOnly)
	check(t, owner.Trust(t.Context(), listed))
	for _, other := range []kernel.Command{{Run: "touch ran ", Author: "owner"}, {Run: "touch ran", Author: "mallory"}} {
		equal(t, "a command that is nearly it", code(alice.Admit(other)), CodeUntrusted)
	}
	alice.do(kernel.Complete{})
	listed, err = owner.Untrusted()
	equal(t, "after", []any{r.ran(), alice.todo("a").Backed, len(listed), err}, []any{true, kernel.Verified, 0, nil})
}

func TestAnAgentsOwnCheckProvesLessAndRunsInItsName(t *testing.T) {
	t.Parallel()
	r := newRepo(t)
	owner, alice := r.start(todos("spare")), r.as("alice")
	const asAlice = `test "$LOOPX_AGENT_ID $LOOPX_GOAL_ID" = "alice g"`
	finish := func(id string) kernel.Level {
		alice.do(kernel.AddTodos{Todos: []kernel.NewTodo{{ID: id, Text: "Do " + id, Verify: asAlice}}})
		alice.do(kernel.Claim{Todo: id})
		alice.do(kernel.Complete{})
		alice.do(kernel.EndTurn{})
		return alice.todo(id).Backed
	}
	equal(t, "her own check", finish("first"), kernel.Observed)
	command := *alice.todo("first").Verify
	passed, err := owner.TryCheck(t.Context(), command, 0)
	equal(t, "run by the owner", []any{passed, err, owner.project.OwnerStandsBehind(command)}, []any{true, nil, false})
	check(t, owner.Trust(t.Context(), []StoredCommand{{Run: asAlice, Author: "alice"}}))
	equal(t, "once trusted, even if written again", finish("second"), kernel.Verified)
}

func TestAConfinedServerTakesNoCommandOfAnAgents(t *testing.T) {
	t.Parallel()
	r := newRepo(t)
	owner, confined := r.start(checked("true")), Options{AgentID: "alice", Confined: true}
	server := r.at("g", confined)
	store := kernel.AddTodos{Todos: []kernel.NewTodo{{ID: "c", Text: "C", Verify: "touch ran"}}}
	equal(t, "storing one", code(server.try(store)), CodeUntrusted)
	equal(t, "running one", code(server.Do(t.Context(), Request{Move: kernel.Update{Todo: "b"}, Runs: []string{"touch ran"}})), CodeUntrusted)
	r.as("alice").do(store)
	equal(t, "running one that she stored", code(server.try(kernel.Complete{Todo: "c"})), CodeUntrusted)
	equal(t, "the owner's", code(server.try(kernel.Complete{Todo: "a"})), "")
	equal(t, "an agent's leave", []any{code(0, server.project.AllowCommands(true)), r.ran()}, []any{kernel.CodeOwnerOnly, false})

	check(t, owner.project.AllowCommands(true))
	r.at("g", confined).do(kernel.Complete{Todo: "c"})
	equal(t, "with the owner's leave", r.ran(), true)
}
