package gitstate

import (
	"fmt"
	"testing"
	"time"

	"loopx/internal/git/gitdb"
	"loopx/internal/testenv"
	"loopx/kernel"
)

func openGoal(t testing.TB) *Goal {
	t.Helper()
	env := testenv.Env(t)
	repo, err := gitdb.Discover(testenv.Repo(t, env), env)
	if err != nil {
		t.Fatal(err)
	}
	store := New(repo, kernel.Moves())
	t.Cleanup(func() { _ = store.Close() })
	g, err := store.NewGoal("g", false)
	if err != nil {
		t.Fatal(err)
	}
	makeMove(t, g, kernel.StartGoal{ID: "g", Objective: "Test the store"})
	return g
}

func makeMove(t testing.TB, g *Goal, move kernel.Move) {
	t.Helper()
	in := kernel.Input{Actor: kernel.Actor{ID: kernel.Owner}, Op: fmt.Sprint(time.Now().UnixNano())}
	if _, _, err := g.Write(t.Context(), Change{Move: move, Input: in, Clock: time.Now, Name: "owner", Email: Email("owner")}); err != nil {
		t.Fatal(err)
	}
}

func manyTodos() (m kernel.AddTodos) {
	for i := range 10_000 {
		m.Todos = append(m.Todos, kernel.NewTodo{Text: fmt.Sprintf("Measure case %d of the suite", i)})
	}
	return m
}

func BenchmarkAdd10000Todos(b *testing.B) {
	m := manyTodos()
	for b.Loop() {
		makeMove(b, openGoal(b), m)
	}
}

// BenchmarkIndex10000Todos is the work of a fresh clone's first read.
func BenchmarkIndex10000Todos(b *testing.B) {
	g := openGoal(b)
	makeMove(b, g, manyTodos())
	for b.Loop() {
		if err := g.Verify(); err != nil {
			b.Fatal(err)
		}
	}
}
