package findings

import (
	"testing"

	"loopx/internal/engine"
	"loopx/internal/testenv"
	"loopx/kernel"
)

// step is a move made of a list's methods.
type step struct{ do func(tx *kernel.Tx) error }

func (step) Name() string { return "test.step" }

func (step) Traits() kernel.Traits {
	return kernel.Traits{Remote: kernel.MayQueue, Gather: kernel.GatherNothing, Replay: kernel.ReplayAsGiven, Relay: kernel.ByRunner, Sets: kernel.NoFields()}
}
func (s step) Apply(tx *kernel.Tx) error { return s.do(tx) }

// world is a goal with one list, as its owner and two agents see it.
type world struct {
	t                   *testing.T
	list                List
	owner, syncer, peer *engine.Goal
}

func newWorld(t *testing.T) *world {
	w, env := &world{t: t}, testenv.Env(t)
	dir := testenv.Repo(t, env)
	open := func(agent string) *engine.Goal {
		p, err := engine.Open(engine.Parts{}, engine.Options{Dir: dir, Env: env, AgentID: agent})
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { p.Close() })
		g, _, err := p.StartGoal(t.Context(), engine.Start{Goal: kernel.StartGoal{ID: "g", Objective: "Watch", Todos: []kernel.NewTodo{{ID: "own", Text: "The user's own"}}}})
		if err != nil {
			t.Fatal(err)
		}
		return g
	}
	w.owner, w.syncer, w.peer = open(""), open("syncer"), open("peer")
	return w
}

func (w *world) do(g *engine.Goal, m kernel.Move) {
	w.t.Helper()
	if _, err := g.Apply(w.t.Context(), m); err != nil {
		w.t.Fatal(err)
	}
}

func (w *world) raise(g *engine.Goal, f Finding) {
	w.t.Helper()
	w.do(g, step{func(tx *kernel.Tx) error {
		_, err := w.list.Raise(tx, f)
		return err
	}})
}

func (w *world) expect(id string, status kernel.Status, text string) {
	w.t.Helper()
	todo, err := engine.Read(w.owner, func(tx *kernel.Tx) (*kernel.Todo, error) { return tx.FindTodo(id) })
	if err != nil {
		w.t.Fatal(err)
	}
	if todo.Status != status || todo.Text != text {
		w.t.Fatalf("%s is %s, %q; want %s, %q", id, todo.Status, todo.Text, status, text)
	}
}

func TestAFindingLeavesAUsersTodoOfTheSameIDAlone(t *testing.T) {
	w := newWorld(t)
	w.raise(w.syncer, Finding{Key: "own", Mark: "1", Text: "First"})
	w.raise(w.syncer, Finding{Key: "own", Mark: "2", Text: "Second"})
	w.expect("own", kernel.Open, "The user's own")
	w.expect("own-2", kernel.Open, "Second")
}

func TestAPeersTodoIsNotSetAsideButEndsWithItsCause(t *testing.T) {
	w := newWorld(t)
	w.raise(w.syncer, Finding{Key: "red", Mark: "1", Text: "Fix it"})
	w.do(w.peer, kernel.Claim{Todo: "red"})
	w.do(w.syncer, step{func(tx *kernel.Tx) error {
		w.list.Await(tx, "red", "no verdict yet")
		return nil
	}})
	w.expect("red", kernel.Claimed, "Fix it")
	w.do(w.syncer, step{func(tx *kernel.Tx) error {
		w.list.Drop(tx, "red", kernel.Evidence{Type: kernel.TypeURL, Value: "https://example.com/1", Detail: "closed"})
		return nil
	}})
	w.expect("red", kernel.Done, "Fix it")
	if len(w.list) != 0 {
		t.Errorf("still tracked: %v", w.list)
	}
}

func TestNewsOfTheOwnersFinishedTodoWaitsForTheOwner(t *testing.T) {
	w := newWorld(t)
	w.raise(w.syncer, Finding{Key: "merge", Mark: "1", Text: "Merge it", Role: kernel.RoleUser})
	w.do(w.owner, kernel.Complete{Todo: "merge", Report: kernel.Report{Texts: []string{"Looked at it"}}})
	news := Finding{Key: "merge", Mark: "2", Text: "Merge it now", Role: kernel.RoleUser}
	w.raise(w.syncer, news)
	w.expect("merge", kernel.Done, "Merge it")
	w.raise(w.owner, news)
	w.expect("merge", kernel.Open, "Merge it now")
}
