// Package share tests goals that several clones work, against real git servers on loopback.
package share

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"loopx/internal/engine"
	"loopx/internal/engine/wiring"
	"loopx/internal/testenv"
	"loopx/internal/testenv/e2e"
)

func TestMain(m *testing.M) { e2e.Main(m) }

const goalRef = "refs/loopx/goals/g"

var fullSize = flag.Bool("full", false, "run the drills at full size, as make drills does")

// size gives a drill's full size where that is asked for, and otherwise a small one.
func size(full, small int) int {
	if *fullSize {
		return full
	}
	return small
}

// team is a shared goal, g, with one todo for each id, and its owner's clone first among n.
func team(s *server, n int, ids ...string) []e2e.Shell {
	first := s.clone()
	first.OK("start-goal", "--goal-id", "g", "--goal-text", "Ship it", "--todo", "Set up")
	first.OK("todo", "complete", first.OK("todo", "list").Get("todos.0.todo_id"), "--evidence", "nothing to set up")
	first.OK("quota", "set", "--slots", "100000")
	for _, id := range ids {
		first.OK("todo", "add", "Do "+id, "--todo-id", id)
	}
	first.OK("share", "--yes")
	clones := []e2e.Shell{first}
	for range n - 1 {
		sh := s.clone()
		sh.OK("connect")
		clones = append(clones, sh)
	}
	return clones
}

// pair is a team of two on a bare directory.
func pair(t *testing.T, ids ...string) (s *server, a, b e2e.Shell) {
	t.Parallel()
	s = directory(t)
	clones := team(s, 2, ids...)
	return s, clones[0], clones[1]
}

// apart runs work while the server is stopped.
func (s *server) apart(work func()) {
	s.set(stopped)
	defer s.set(serving)
	work()
}

// converge syncs every clone, and checks that all end on the server's head with a sound history.
func converge(s *server, clones ...e2e.Shell) {
	s.T.Helper()
	for _, sh := range slices.Concat(clones, clones[:len(clones)-1]) {
		sh.OK("sync")
	}
	for i, sh := range clones {
		if got, want := sh.Git("rev-parse", goalRef), s.head(); got != want {
			s.T.Fatalf("clone %d is at %s, and the server at %s", i, got, want)
		}
	}
	clones[0].OK("audit")
}

func expect(t testing.TB, r e2e.Result, pairs ...string) {
	t.Helper()
	for pair := range slices.Chunk(pairs, 2) {
		if got := r.Get(pair[0]); got != pair[1] {
			t.Fatalf("%s is %q, want %q in %s", pair[0], got, pair[1], r.Stdout)
		}
	}
}

var mentions = testenv.Mentions

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

var check = testenv.Check

// eachAtOnce runs work in every clone at once, each as an agent of its own.
func eachAtOnce(clones []e2e.Shell, work func(i int, agent e2e.Shell)) {
	var all sync.WaitGroup
	for i, sh := range clones {
		all.Go(func() { work(i, sh.As(fmt.Sprintf("agent%d", i))) })
	}
	all.Wait()
}

// open gives goal g through the Go API, on a clock that is ahead by *skew.
func open(sh e2e.Shell, agent string, skew *time.Duration) *engine.Goal {
	p, err := wiring.Open(engine.Options{Dir: sh.Dir, Env: sh.Env, AgentID: agent, Clock: func() time.Time { return time.Now().Add(*skew) }})
	check(sh.T, err)
	sh.T.Cleanup(func() { _ = p.Close() })
	g, err := p.Goal(engine.Selector{ID: "g"})
	check(sh.T, err)
	return g
}

// byHand commits an edit of one file of goal g with plain git, in any repository that has the goal.
func byHand(sh e2e.Shell, name, message string, edit func(text string) string) (commit string) {
	sh.T.Helper()
	dir := filepath.Join(sh.T.TempDir(), "tree")
	sh.Git("worktree", "add", "-q", "--detach", dir, goalRef)
	tree := sh.In(dir)
	path := tree.Git("ls-files", "*"+name+".yaml")
	text, err := os.ReadFile(filepath.Join(dir, path))
	check(sh.T, err)
	tree.Write(path, edit(string(text)))
	tree.Git("commit", "-qam", message)
	commit = tree.Git("rev-parse", "HEAD")
	sh.Git("update-ref", goalRef, commit)
	sh.Git("worktree", "remove", dir)
	return commit
}

func swap(pairs ...string) func(string) string { return strings.NewReplacer(pairs...).Replace }
