package runner

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"loopx/internal/testenv/e2e"
)

// addGoal starts a goal whose todos, t1 and so on, are done once the files GOAL-t1 and so on exist.
func addGoal(s e2e.Shell, id string, todos int, flags ...string) {
	s.OK(append([]string{"start-goal", "Ship " + id, "--goal-id", id, "--todo", "Plan"}, flags...)...)
	s = s.With("LOOPX_GOAL_ID=" + id)
	plan := s.OK("todo", "list").Get("todos.0.todo_id")
	for n := 1; n <= todos; n++ {
		s.OK("todo", "add", fmt.Sprint("Part ", n), "--todo-id", fmt.Sprint("t", n), "--verify", fmt.Sprintf("test -f %s-t%d", id, n))
	}
	s.OK("todo", "supersede", plan)
}

// doer does such a todo, and notes its goal in the file that is its argument.
const doer = `touch $LOOPX_GOAL_ID-$LOOPX_TODO_ID; printf $LOOPX_GOAL_ID >>"$0"`

func TestGoalsTakeTheirTurnsInRotation(t *testing.T) {
	t.Parallel()
	s := e2e.New(t)
	addGoal(s, "a", 4)
	addGoal(s, "b", 2, "--private")
	addGoal(s, "c", 3)
	addGoal(s, "p", 1)
	s.OK("goal", "pause", "--goal-id", "p")
	r := s.OK("run", "--all-goals", "--", "sh", "-c", doer, ".git/order")
	order := read(s.Dir, ".git/order")
	expect(t, "the order", strings.ReplaceAll(order, "acb", "abc"), "abcabcaca")
	expect(t, "the goals that were worked on", r.Get("goals.#")+" "+r.Get("outcomes.done"), "3 9")
}

func TestPeersSpreadOverTheGoalsAndEachHasItsBranch(t *testing.T) {
	t.Parallel()
	s, marks := e2e.New(t), t.TempDir()
	s.Git("commit", "-q", "--allow-empty", "-m", "first")
	addGoal(s, "a", 2)
	addGoal(s, "b", 2)
	// No turn ends before each goal has had one begun.
	meet := `touch "$0$LOOPX_GOAL_ID"; until [ -e "$0a" -a -e "$0b" ]; do sleep 0.02; done; `
	s.OK("run", "--all-goals", "--parallel", "2", "--timeout", "2m", "--", "sh", "-c", meet+doer, filepath.Join(marks, "order"))
	expect(t, "the branches", s.Git("ls-tree", "--name-only", "loopx/a")+" "+s.Git("ls-tree", "--name-only", "loopx/b"), "a-t1\na-t2 b-t1\nb-t2")
	expect(t, "the worktrees", len(strings.Split(s.Git("worktree", "list"), "\n")), 1)
}

func TestAWaitingRunTakesUpNewGoalsAndSetsABadOneAside(t *testing.T) {
	t.Parallel()
	from, s := e2e.New(t), e2e.New(t)
	detach(s, "--all-goals", "--wait", "--", "sh", "-c", doer, ".git/order")
	s.Refused("already_claimed", "run", "--all-goals", "--", "true")
	isDone := func(goal string) func() bool {
		return func() bool { return s.OK("todo", "show", "t1", "--goal-id", goal).Get("todo.status") == "done" }
	}
	addGoal(from, "x", 1)
	s.Git("fetch", "-q", from.Dir, "refs/loopx/goals/*:refs/loopx/goals/*")
	await(t, "the goal needs its owner", func() bool { return s.OK("status", "--goal-id", "x").Get("runs.0.needs_you") == "true" })

	s.OK("start-goal", "Ship n", "--goal-id", "n", "--todo", "Plan")
	s.OK("todo", "add", "Part 1", "--goal-id", "n", "--todo-id", "t1", "--verify", "test -f n-t1", "--priority", "P0")
	await(t, "the new goal is worked on", func() bool { return strings.Contains(read(s.Dir, ".git/order"), "n") })
	s.Refused("invalid_input", "stop", "--goal-id", "n")

	s.OK("trust", "--goal-id", "x")
	await(t, "the trusted goal is done", isDone("x"))
	await(t, "it needs no one", func() bool { return s.OK("status", "--goal-id", "x").Get("runs.0.needs_you") == "" })
}
