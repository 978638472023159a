package loop_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"loopx/internal/engine"
	"loopx/internal/engine/share"
	"loopx/internal/engine/wiring"
	"loopx/internal/testenv"
	"loopx/kernel"
	"loopx/loop"
)

func must[T any](value T, err error) T {
	check(err)
	return value
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

// code gives the code of the refusal that a call ended with.
func code[T any](_ T, err error) string {
	if no, ok := errors.AsType[*loop.Refusal](err); ok {
		return no.Code
	}
	return "no refusal"
}

type clone struct {
	t   *testing.T
	dir string
	env []string
}

func newClone(t *testing.T) clone {
	env := testenv.Env(t)
	return clone{t, testenv.Repo(t, env), env}
}

func (c clone) as(agent string) *loop.Project {
	p := must(loop.Open(loop.Options{Dir: c.dir, Env: c.env, AgentID: agent}))
	c.t.Cleanup(func() { check(p.Close()) })
	return p
}

func (c clone) start(todos ...loop.AddTodo) *loop.Goal {
	return must(c.as("").StartGoal(c.t.Context(), loop.NewGoal{ID: "g", Objective: "Ship it", Authority: "Ask before deploying", Todos: todos}))
}

func TestAGoalsRulesHoldForAProgram(t *testing.T) {
	c, ctx := newClone(t), t.Context()
	write := func(name, text string) { check(os.WriteFile(filepath.Join(c.dir, name), []byte(text), 0o644)) }
	owner := must(c.as("").StartGoal(ctx, loop.NewGoal{
		Objective: "Ship it", Protect: []string{"*.lock"}, KeepPassing: "test ! -s broken",
		Todos: []loop.AddTodo{{ID: "a", Text: "A", MayChange: []string{"a.lock"}}, {ID: "b", Text: "B"}},
	}))
	alice := must(c.as("alice").Goal(""))
	must(alice.Do(ctx, loop.Claim{}))
	write("a.lock", "1")
	write("broken", "1")
	equal(t, "what must keep passing", code(alice.Do(ctx, loop.Complete{})), "check_broken")
	write("broken", "")
	must(alice.Do(ctx, loop.Complete{Evidence: loop.Evidence{Commands: []string{"false"}}}))
	must(alice.Do(ctx, loop.SpendSlot{}))
	must(alice.Do(ctx, loop.Claim{}))
	write("b.lock", "1")
	equal(t, "what is protected", code(alice.Do(ctx, loop.Complete{})), "protected_changed")

	done := loop.Todo{ID: "a", Text: "A", Role: "agent", Priority: "P2", Status: "done", Level: "observed", Flags: "last_run_failed uncommitted"}
	if got := must(owner.Todos(0))[1]; got != done { // released programs may compare todos so
		t.Errorf("got %+v, want %+v", got, done)
	}
}

func TestEveryMoveReachesTheGoal(t *testing.T) {
	c, ctx := newClone(t), t.Context()
	owner := c.start(loop.AddTodo{ID: "build", Text: "Build", Verify: "test -f built || { echo unbuilt; false; }"})
	alice, bob := must(c.as("alice").Goal("")), must(c.as("bob").Goal("g"))
	must(alice.Do(ctx, loop.AddTodo{ID: "deploy", Text: "Deploy", Priority: "P1", After: []string{"build"}}))
	gate := must(alice.Do(ctx, loop.AddGate{Question: "Deploy today?", Approval: true, Blocks: []string{"deploy"}})).GateID

	claim := must(alice.Do(ctx, loop.Claim{Lease: 90 * time.Minute}))
	equal(t, "the lease", time.Until(claim.LeaseExpiresAt) > time.Hour, true)
	equal(t, "a peer's claim", code(bob.Do(ctx, loop.Claim{TodoID: "build"})), "already_claimed")
	equal(t, "another fence", code(alice.Do(ctx, loop.Update{Fence: claim.Fence + 1})), "lease_lost")
	failed, err := alice.Do(ctx, loop.Complete{})
	equal(t, "a failed check", []string{code(failed, err), failed.Output}, []string{"verify_failed", "unbuilt"})
	equal(t, "released", must(alice.Do(ctx, loop.Release{Failed: "no compiler"})).Status, "open")
	must(alice.Do(ctx, loop.SpendSlot{Tokens: 1200, Cost: 0.5}))

	must(bob.Do(ctx, loop.Claim{}))
	must(bob.Do(ctx, loop.Update{Evidence: loop.Evidence{Note: "found a compiler", Commands: []string{"touch built"}, Files: []string{"built"}}}))
	brief := must(bob.Brief(ctx))
	for _, part := range []string{"Ask before deploying", "found a compiler", "observed file built", "1200 tokens, $0.50"} {
		equal(t, "the brief has "+part, strings.Contains(brief, part), true)
	}
	must(bob.Do(ctx, loop.Complete{}))
	d := must(bob.Decide(ctx))
	equal(t, "the decision", []any{d.ShouldRun, d.Action, d.State, d.GateID, d.RequiresUserAction}, []any{false, "ask", "operator_gate", gate, true})

	equal(t, "an agent's approval", code(bob.Do(ctx, loop.AnswerGate{GateID: gate, Answer: "approve"})), "owner_only")
	must(owner.Do(ctx, loop.AnswerGate{GateID: gate, Answer: "approve"}))
	equal(t, "gates", must(owner.Gates(0)), []loop.Gate{
		{ID: gate, Question: "Deploy today?", Options: []string{"approve", "reject"}, Kind: "approval", Status: "answered", Answer: "approve"},
	})
	must(bob.Do(ctx, loop.Claim{}))
	equal(t, "todos", must(owner.Todos(0)), []loop.Todo{
		{ID: "deploy", Text: "Deploy", Role: "agent", Priority: "P1", Status: "claimed", ClaimedBy: "bob"},
		{ID: "build", Text: "Build", Role: "agent", Priority: "P2", Status: "done", Level: "verified", Flags: "uncommitted"},
	})
	equal(t, "a peer waits for the lease", must(alice.Decide(ctx)).WakeAt.After(time.Now()), true)
}

func TestDoOnceRunsNoCommandAgain(t *testing.T) {
	c := newClone(t)
	goal := c.start(loop.AddTodo{ID: "count", Text: "Count"})
	move := loop.Update{TodoID: "count", Evidence: loop.Evidence{Commands: []string{"echo once >>runs"}}}
	first := must(goal.DoOnce(t.Context(), "key", move))
	equal(t, "the second result", must(goal.DoOnce(t.Context(), "key", move)), first)
	equal(t, "runs", string(must(os.ReadFile(filepath.Join(c.dir, "runs")))), "once\n")
}

func TestEveryErrorIsARefusal(t *testing.T) {
	c, ctx := newClone(t), t.Context()
	equal(t, "no repository", code(loop.Open(loop.Options{Dir: t.TempDir(), Env: c.env})), "not_a_repository")
	equal(t, "an id that is a path", code(loop.Open(loop.Options{Dir: c.dir, Env: c.env, AgentID: "../x"})), "invalid_input")
	equal(t, "no goal", code(c.as("").Goal("")), "state_missing")
	equal(t, "no objective", code(c.as("").StartGoal(ctx, loop.NewGoal{})), "invalid_input")
	goal := c.start()
	equal(t, "no move", code(goal.Do(ctx, nil)), "invalid_input")
	equal(t, "no such priority", code(goal.Do(ctx, loop.AddTodo{Text: "A", Priority: "high"})), "invalid_input")
	equal(t, "no remote", code(c.as("").Sync(ctx)), "not_found")

	agent := must(c.as("alice").Goal(""))
	equal(t, "no work", code(loop.RunTurn(ctx, agent, loop.TurnOptions{})), "invalid_input")
}

func TestWorkThatFailsOrPanicsIsAFailedAttemptAndIsPaidFor(t *testing.T) {
	c, ctx := newClone(t), t.Context()
	owner := c.start(loop.AddTodo{ID: "build", Text: "Build"})
	agent := must(c.as("alice").Goal(""))
	fails := loop.TurnOptions{Work: func(context.Context, loop.Turn) (loop.TurnReport, error) {
		return loop.TurnReport{Tokens: 500}, errors.New("exit status 1")
	}}
	equal(t, "the outcome", must(loop.RunTurn(ctx, agent, fails)).Outcome, "failed")
	func() {
		defer func() { equal(t, "the panic", recover(), "boom") }()
		must(loop.RunTurn(ctx, agent, loop.TurnOptions{Work: func(context.Context, loop.Turn) (loop.TurnReport, error) { panic("boom") }}))
	}()
	equal(t, "the todo after a panic", must(owner.Todos(1))[0].Status, "open")
	must(loop.RunTurn(ctx, agent, fails))
	equal(t, "the gate after three", must(agent.Decide(ctx)).GateID, "stalled-build")
	equal(t, "tokens are counted", strings.Contains(must(agent.Brief(ctx)), "1000 tokens"), true)
}

func TestAnInterruptedTurnGivesItsContextsError(t *testing.T) {
	c := newClone(t)
	c.start()
	ctx, cancel := context.WithCancel(t.Context())
	turn, err := loop.RunTurn(ctx, must(c.as("alice").Goal("")), loop.TurnOptions{Work: func(ctx context.Context, _ loop.Turn) (loop.TurnReport, error) {
		cancel()
		return loop.TurnReport{}, ctx.Err()
	}})
	equal(t, "the end", []any{turn.Outcome, code(turn, err), errors.Is(err, context.Canceled)}, []any{"interrupted", "interrupted", true})
}

func TestSyncBringsASharedGoal(t *testing.T) {
	first, second := newClone(t), newClone(t)
	remote := testenv.Repo(t, first.env, "--bare")
	for _, c := range []clone{first, second} {
		testenv.Git(t, c.env, c.dir, "remote", "add", "origin", remote)
	}
	first.start()
	owner := must(wiring.Open(engine.Options{Dir: first.dir, Env: first.env})) // sharing is left to the command line
	defer owner.Close()
	must(share.Start(t.Context(), must(owner.Goal(engine.Selector{})), "", ""))

	project := second.as("bob")
	equal(t, "synced", must(project.Sync(t.Context())), []loop.Synced{{GoalID: "g", Received: 2}})
	equal(t, "the goal", must(project.Goals())[0].ID(), "g")
}

func TestAnAnswerCoversWhatWasSeen(t *testing.T) {
	c, ctx := newClone(t), t.Context()
	owner := c.start(loop.AddTodo{ID: "deploy", Text: "Deploy to staging"})
	must(owner.Do(ctx, loop.AddGate{ID: "go", Question: "Go?", Approval: true, Blocks: []string{"deploy"}}))
	approve, first := loop.AnswerGate{GateID: "go", Answer: "approve"}, must(owner.Gate(ctx, "go"))
	equal(t, "what it covers", must(owner.Do(ctx, approve)).Covers, []string{"question: Go?", "todo deploy: Deploy to staging"})

	alice := must(wiring.Open(engine.Options{Dir: c.dir, Env: c.env, AgentID: "alice"}))
	defer alice.Close()
	must(must(alice.Goal(engine.Selector{})).Apply(ctx, kernel.EditTodo{Todo: "deploy", Text: new("Deploy to production")}))
	equal(t, "an answer unseen", code(owner.Do(ctx, approve)), "gate_changed")
	equal(t, "its todos", must(owner.Gate(ctx, "go")).Todos, []loop.Todo{{ID: "deploy", Text: "Deploy to production"}})
	equal(t, "an answer to the first", code(owner.Do(ctx, loop.AnswerGate{GateID: "go", Answer: "approve", Seen: first.Digest})), "gate_changed")
	must(owner.Do(ctx, approve))
}

func TestAWaitThatIsCutShortSaysWhatItWaitedFor(t *testing.T) {
	t.Parallel()
	c := newClone(t)
	must(c.start().Do(t.Context(), loop.AddGate{ID: "go", Question: "Go?"}))
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	d, err := must(c.as("alice").Goal("")).Wait(ctx)
	equal(t, "the end", []any{d.Action, d.GateID, code(d, err), errors.Is(err, context.DeadlineExceeded)}, []any{"ask", "go", loop.CodeInterrupted, true})
}

func TestEvidenceAndDiffTellOfATodosOwnWork(t *testing.T) {
	t.Parallel()
	c, ctx := newClone(t), t.Context()
	write := func(name, text string) { check(os.WriteFile(filepath.Join(c.dir, name), []byte(text), 0o644)) }
	owner := c.start(loop.AddTodo{ID: "menu", Text: "Write the menu", Verify: "test -f menu"})
	alice := must(c.as("alice").Goal(""))
	equal(t, "before any work", []any{must(owner.Diff(ctx, "menu")), len(must(owner.Evidence(ctx, "menu", 0)))}, []any{loop.Diff{}, 0})
	equal(t, "no such todo", []string{code(owner.Diff(ctx, "nope")), code(owner.Evidence(ctx, "nope", 0))}, []string{loop.CodeNotFound, loop.CodeNotFound})
	write("owners", "not the todo's\n")
	must(alice.Do(ctx, loop.Claim{}))
	write("menu", "tea\n")
	must(alice.Do(ctx, loop.Update{Evidence: loop.Evidence{Commands: []string{"false"}}}))
	write("menu", "tea\ncaf\xe9\n")

	summary := func(e loop.EvidenceEntry) []any {
		return []any{e.Type, e.Value, e.Level, e.By, e.Failed, e.Proves, e.Stale}
	}
	entries := must(alice.Evidence(ctx, "", 0))
	equal(t, "the file", summary(entries[0]), []any{"file", "menu", "observed", "alice", false, true, true})
	equal(t, "the command", summary(entries[1]), []any{"command", "false", "observed", "alice", true, false, false})
	open := must(alice.Diff(ctx, ""))
	equal(t, "an open turn's files", open.Files, []loop.ChangedFile{{Path: "menu", Status: "added", Added: 2}})

	must(alice.Do(ctx, loop.Complete{}))
	equal(t, "the finished diff", must(owner.Diff(ctx, "me")), open)
	last := must(owner.Evidence(ctx, "menu", 1))
	equal(t, "the latest", []any{len(last), summary(last[0])}, []any{1, []any{"check", "test -f menu", "verified", "alice", false, true, false}})
	equal(t, "the tree that was checked", testenv.Git(t, c.env, c.dir, "add", ".")+testenv.Git(t, c.env, c.dir, "write-tree"), last[0].Tree)

	other := newClone(t)
	write("patch", open.Patch)
	testenv.Git(t, c.env, other.dir, "apply", filepath.Join(c.dir, "patch"))
	equal(t, "what the patch makes", string(must(os.ReadFile(filepath.Join(other.dir, "menu")))), "tea\ncaf\xe9\n")

	project := must(wiring.Open(engine.Options{Dir: c.dir, Env: c.env}))
	defer project.Close()
	must(must(project.Goal(engine.Selector{})).Apply(ctx, kernel.Reopen{Todo: "menu"}))
	for _, e := range must(owner.Evidence(ctx, "menu", 0)) {
		equal(t, "once reopened, "+e.Value+" proves", e.Proves, false)
	}
}
