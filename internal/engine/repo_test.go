package engine

import (
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	"loopx/internal/testenv"
	"loopx/kernel"
)

var check = testenv.Check

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

// code returns that of the refusal with which a call ended, or "".
func code[T any](_ T, err error) kernel.Code {
	if err == nil {
		return ""
	}
	return Explain(err).Code
}

// repo is a scratch repository.
type repo struct {
	t   *testing.T
	dir string
	env []string
}

func newRepo(t *testing.T) repo {
	env := testenv.Env(t)
	return repo{t, testenv.Repo(t, env), env}
}

func (r repo) git(args ...string) string {
	r.t.Helper()
	return testenv.Git(r.t, r.env, r.dir, args...)
}

// write takes names and contents in turn.
func (r repo) write(files ...string) {
	r.t.Helper()
	for file := range slices.Chunk(files, 2) {
		path := filepath.Join(r.dir, file[0])
		check(r.t, os.MkdirAll(filepath.Dir(path), 0o755))
		check(r.t, os.WriteFile(path, []byte(file[1]), 0o644))
	}
}

func (r repo) commit(files ...string) {
	r.t.Helper()
	r.write(files...)
	r.git("add", ".")
	r.git("commit", "--quiet", "--message=Work")
}

// ran reports whether the command "touch ran" has been run.
func (r repo) ran() bool {
	_, err := os.Stat(filepath.Join(r.dir, "ran"))
	return err == nil
}

// open opens the project with more variables than the repository's own, if the options have any.
func (r repo) open(o Options) *Project {
	r.t.Helper()
	o.Dir, o.Env = r.dir, slices.Concat(r.env, o.Env)
	p, err := Open(Parts{Moves: kernel.Moves()}, o)
	check(r.t, err)
	r.t.Cleanup(func() { _ = p.Close() })
	return p
}

// actor is someone at a goal.
type actor struct {
	*Goal
	t *testing.T
}

// start starts a goal, g unless it has another id, and returns its owner.
func (r repo) start(goal kernel.StartGoal) actor {
	r.t.Helper()
	if goal.ID == "" {
		goal.ID = "g"
	}
	goal.Objective = "Ship " + goal.ID
	g, _, err := r.open(Options{}).StartGoal(r.t.Context(), Start{Goal: goal})
	check(r.t, err)
	return actor{g, r.t}
}

func (r repo) at(goal string, o Options) actor {
	r.t.Helper()
	g, err := r.open(o).Goal(Selector{ID: goal})
	check(r.t, err)
	return actor{g, r.t}
}

func (r repo) as(agent string) actor {
	r.t.Helper()
	return r.at("g", Options{AgentID: agent})
}

// todos returns a goal that has one for each id.
func todos(ids ...string) (goal kernel.StartGoal) {
	for _, id := range ids {
		goal.Todos = append(goal.Todos, kernel.NewTodo{ID: id, Text: "Do " + id})
	}
	return goal
}

// checked returns a goal whose todo a has a check.
func checked(command string) kernel.StartGoal {
	goal := todos("a", "b")
	goal.Todos[0].Verify = command
	return goal
}

func (a actor) try(move kernel.Move) (Result, error) { return a.Apply(a.t.Context(), move) }

func (a actor) do(move kernel.Move) Result {
	a.t.Helper()
	result, err := a.try(move)
	check(a.t, err)
	return result
}

func (a actor) todo(id string) *kernel.Todo {
	a.t.Helper()
	todo, err := Read(a.Goal, func(tx *kernel.Tx) (*kernel.Todo, error) { return tx.FindTodo(id) })
	check(a.t, err)
	return todo
}

func (a actor) head() string {
	a.t.Helper()
	head, err := a.Head()
	check(a.t, err)
	return head
}
