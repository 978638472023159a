package engine

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"loopx/internal/testenv"
	"loopx/kernel"
)

// On macOS a step called "flush" empties the whole drive's cache, and the others do not.
func TestAMoveFlushesTheDriveAtMostTwiceAndAfterItsRefs(t *testing.T) {
	for _, private := range []bool{false, true} {
		env := testenv.Env(t)
		dir := testenv.Repo(t, env)
		p, err := Open(Parts{Moves: kernel.Moves()}, Options{Dir: dir, Env: env})
		if err != nil {
			t.Fatal(err)
		}
		defer p.Close()
		var mu sync.Mutex
		var steps []string
		p.Repo().Watch(func(op, path string) error {
			mu.Lock()
			defer mu.Unlock()
			if op == "flush" || op == "rename" && strings.Contains(path, "/refs/") {
				steps = append(steps, op)
			}
			return nil
		})
		counted := func(name string, err error) {
			t.Helper()
			last := steps[len(steps)-1]
			if flushes := len(slices.DeleteFunc(steps, func(op string) bool { return op != "flush" })); err != nil || flushes > 2 || last != "flush" {
				t.Errorf("private: %v; %s made %d flushes, and ended with %s: %v", private, name, flushes, last, err)
			}
			steps = nil
		}
		g, _, err := p.StartGoal(t.Context(), Start{Goal: kernel.StartGoal{Objective: "Count the flushes"}, Private: private})
		counted("the start", err)
		requests := []Request{
			{Move: kernel.AddTodos{Todos: []kernel.NewTodo{{ID: "a", Text: "One", Verify: "echo passed"}, {Text: "Two", Verify: "true"}, {Text: "Three", Verify: ":"}}}},
			{Move: kernel.Claim{Todo: "a"}},
			{Move: kernel.Update{Report: kernel.Report{Note: "Half way"}}, Runs: []string{"echo one", "echo two"}, PrivateNote: "Between us"},
			{Move: kernel.Complete{}},
		}
		if !private {
			testenv.Git(t, env, dir, "remote", "add", "origin", testenv.Repo(t, env, "--bare"))
			requests = append(requests, Request{Move: kernel.Share{Remote: "origin"}}, Request{Move: kernel.Remember{Text: "Shared"}})
		}
		for _, r := range requests {
			if err := os.WriteFile(filepath.Join(dir, "work"), []byte(r.Move.Name()), 0o644); err != nil {
				t.Fatal(err)
			}
			_, err := g.Do(t.Context(), r)
			counted(r.Move.Name(), err)
		}
	}
}
