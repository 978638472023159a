// Package core tests the core loop through the real binary.
package core

import (
	"testing"

	"loopx/internal/testenv/e2e"
)

func TestMain(m *testing.M) { e2e.Main(m) }

func TestScripts(t *testing.T) { e2e.Scripts(t) }

// start makes the goal g, with one todo for each id.
func start(sh e2e.Shell, ids ...string) {
	sh.T.Helper()
	first := sh.OK("start-goal", "--goal-id", "g", "--goal-text", "Keep the truth").Get("todo_id")
	for _, id := range ids {
		sh.OK("todo", "add", "Do "+id, "--todo-id", id)
	}
	sh.OK("todo", "supersede", first)
}

// expect holds a result to pairs of a JSON path and its value.
func expect(t testing.TB, r e2e.Result, pairs ...string) {
	t.Helper()
	for ; len(pairs) > 0; pairs = pairs[2:] {
		if got := r.Get(pairs[0]); got != pairs[1] {
			t.Errorf("%s is %q, want %q, in %.2000s", pairs[0], got, pairs[1], r.Stdout)
		}
	}
}
