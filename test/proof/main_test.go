// Package proof tests, through the real binary, that every todo has its own change, and that
// "verified" can be believed.
package proof

import (
	"strings"
	"testing"

	"loopx/internal/testenv"
	"loopx/internal/testenv/e2e"
)

func TestMain(m *testing.M) { e2e.Main(m) }

// suite is the check of a project that keeps its tests as tests/*_test.sh.
const suite = `for t in tests/*_test.sh; do sh "$t" || exit 1; done`

// repo is a repository with the goal g, as its owner and as the agent bot see it.
type repo struct {
	e2e.Shell
	bot e2e.Shell
}

func as(s e2e.Shell) repo { return repo{s, s.As("bot")} }

// newRepo commits what a script makes, beside a README and a test that wants the file
// "feature". It starts the goal with the flags, and with no todo.
func newRepo(t *testing.T, script string, flags ...string) repo {
	t.Parallel()
	r := as(e2e.New(t))
	r.Sh("mkdir tests; echo true >tests/old_test.sh; echo 'test -f feature' >tests/feature_test.sh; seq 20 >README\n" + script + "\ncommit")
	r.OK(append([]string{"start-goal", "--goal-id", "g", "--goal-text", "Ship it"}, flags...)...)
	r.OK("todo", "supersede", r.OK("todo", "list").Get("todos.0.todo_id"))
	return r
}

// add adds the owner's todo, with a check unless that is empty.
func (r repo) add(id, check string, flags ...string) {
	r.T.Helper()
	r.OK(append([]string{"todo", "add", "Do " + id, "--todo-id", id, "--verify", check}, flags...)...)
}

// works has bot claim a todo and run a script.
func (r repo) works(id, script string) {
	r.T.Helper()
	r.bot.OK("todo", "claim", id)
	r.Sh(script)
}

// finishes has bot claim a todo, run a script and complete the todo.
func (r repo) finishes(id, script string) {
	r.T.Helper()
	r.works(id, script)
	r.bot.OK("todo", "complete", id, "--evidence", "done")
}

// run has a runner work, with a script as its agent.
func (r repo) run(script string, flags ...string) e2e.Result {
	r.T.Helper()
	return r.OK(append(append([]string{"run", "--agent-id", "bot", "--pause", "1ms"}, flags...), "--", "sh", "-c", script)...)
}

// is checks a todo's status, its level, and its flags bar "uncommitted".
func (r repo) is(id, status, level string, flags ...string) {
	r.T.Helper()
	shown := r.OK("todo", "show", id)
	got := strings.Fields(strings.NewReplacer(",", " ", "uncommitted", "").Replace(shown.Get("todo.flags.*")))
	equal(r.T, id, shown.Get("todo.status")+" "+shown.Get("todo.level")+" "+strings.Join(got, " "), status+" "+level+" "+strings.Join(flags, " "))
}

// changed checks the paths of a todo's change.
func (r repo) changed(id, paths string) {
	r.T.Helper()
	equal(r.T, "the change of "+id, r.OK("todo", "diff", id, "--stat").Get("files.*.path"), paths)
}

// share puts the branch and the goal on a bare remote, and returns a clone that has joined it.
func (r repo) share() (clone repo, remote string) {
	remote = r.T.TempDir()
	r.Sh("git init -q --bare " + remote + "; git remote add origin " + remote + "; git push -q origin HEAD; git -C " + remote + " symbolic-ref HEAD $(git symbolic-ref HEAD)")
	r.OK("share", "--yes")
	clone = as(r.In(r.T.TempDir()))
	clone.Sh("git clone -q " + remote + " .")
	clone.OK("connect")
	return clone, remote
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

var mentions = testenv.Mentions
