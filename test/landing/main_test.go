// Package landing tests, through the real binary, that finished work is on the goal's branch
// and that no other work is lost.
package landing

import (
	"flag"
	"strings"
	"testing"

	"loopx/internal/testenv"
	"loopx/internal/testenv/e2e"
)

var full = flag.Bool("full", false, "run the drill at its full size, as make drills does")

func TestMain(m *testing.M) { e2e.Main(m) }

// repo is a repository with the goal g, as its owner sees it. $TMP is a directory for scripts' marks.
type repo struct{ e2e.Shell }

// newRepo commits what a script makes, beside a README. It starts the goal with the flags, and with no todo.
func newRepo(t *testing.T, script string, flags ...string) repo {
	t.Parallel()
	return newRepoNamed(t, "g", script, flags...)
}

func newRepoNamed(t *testing.T, goal, script string, flags ...string) repo {
	r := repo{e2e.New(t).With("TMP=" + t.TempDir())}
	r.Sh("git config --global protocol.file.allow always; seq 20 >README\n" + script + "\ncommit Start")
	r.OK(append([]string{"start-goal", "--goal-id", goal, "--goal-text", "Ship it"}, flags...)...)
	r.OK("todo", "supersede", r.OK("todo", "list").Get("todos.0.todo_id"))
	return r
}

func (r repo) with(env ...string) repo { return repo{r.With(env...)} }

// add adds the owner's todo, with a check unless that is empty.
func (r repo) add(id, check string, flags ...string) {
	r.T.Helper()
	r.OK(append([]string{"todo", "add", "Do " + id, "--todo-id", id, "--verify", check}, flags...)...)
}

// runArgs has one peer work, with a script as its agent, unless the flags say otherwise.
func runArgs(script string, flags ...string) []string {
	args := append([]string{"run", "--agent-id", "bot", "--pause", "1ms", "--parallel", "1"}, flags...)
	return append(args, "--", "sh", "-ec", e2e.ShFunctions+script)
}

func (r repo) run(script string, flags ...string) e2e.Result {
	r.T.Helper()
	return r.OK(runArgs(script, flags...)...)
}

// turn takes one turn, and fails the test if its agent does not get to the end of the script.
func (r repo) turn(script string, flags ...string) {
	r.T.Helper()
	ran := r.run(script+"\ntouch $TMP/ended", append(flags, "--once")...)
	if r.Sh("rm $TMP/ended 2>/dev/null || echo failed") != "" {
		r.T.Fatalf("the agent failed: %s\n%s", script, ran.Stdout)
	}
}

// is checks a todo's status, and its flags.
func (r repo) is(id, status string, flags ...string) {
	r.T.Helper()
	shown := r.OK("todo", "show", id)
	if got, want := shown.Get("todo.status")+" "+shown.Get("todo.flags.*"), status+" "+strings.Join(flags, ","); got != want {
		r.T.Fatalf("%s is %q, want %q:\n%s", id, got, want, shown.Stdout)
	}
}

// told returns all that a todo's evidence and notes say.
func (r repo) told(id string) string {
	return r.OK("todo", "show", id, "--limit", "0").Get("todo.evidence.*.value")
}

// landed checks the files in which the goal's branch differs from main.
func (r repo) landed(files string) {
	r.T.Helper()
	equal(r.T, "the files on the branch", strings.Join(strings.Fields(r.Sh("git diff --name-only main loopx/g")), " "), files)
}

// log returns the subjects of the goal's branch, oldest first.
func (r repo) log() string {
	return strings.ReplaceAll(r.Sh("git log --reverse --format=%s main..loopx/g"), "\n", ", ")
}

// findWork is what the manual says shows all work that is not on the branch.
const findWork = `git log -p --glob=refs/loopx/work --glob=refs/loopx/aside --not loopx/g
grep -rs '' .git/loopx/aside || true`

func (r repo) keeps(texts ...string) {
	r.T.Helper()
	mentions(r.T, r.Sh(findWork), texts...)
}

// share puts main and the goal on a bare remote, and returns that.
func (r repo) share() (remote repo) {
	remote = r.addRemote()
	r.OK("share", "--yes")
	return remote
}

func (r repo) addRemote() repo {
	dir := r.T.TempDir()
	r.Sh("git init -q --bare -b main " + dir + "; git remote add origin " + dir + "; git push -q origin main")
	return repo{r.In(dir)}
}

// clone returns a new clone of a remote, which has joined the goal.
func (r repo) clone() repo {
	c := repo{r.In(r.T.TempDir())}
	c.Sh("git clone -q " + r.Dir + " .")
	c.OK("connect")
	c.OK("trust")
	return c
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

var mentions = testenv.Mentions
