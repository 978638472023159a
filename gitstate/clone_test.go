package gitstate

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"loopx/internal/git/gitdb"
	"loopx/internal/testenv"
	"loopx/kernel"
)

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

func wantRefusal(t *testing.T, err error, code kernel.Code, words string) {
	t.Helper()
	if no, ok := errors.AsType[*kernel.Refusal](err); !ok || no.Code != code || !strings.Contains(no.Message, words) {
		t.Errorf("got %v, want %s with %q", err, code, words)
	}
}

// clone is a repository and its goal g, on a clock that only the test moves.
type clone struct {
	*Goal
	t   *testing.T
	env []string
	dir string
	now time.Time
}

func emptyClone(t *testing.T) *clone {
	t.Helper()
	env := testenv.Env(t)
	c := &clone{t: t, env: env, dir: testenv.Repo(t, env), now: time.Date(2026, 3, 1, 9, 0, 0, 0, time.UTC)}
	repo, err := gitdb.Discover(c.dir, env)
	check(t, err)
	store := New(repo, kernel.Moves())
	t.Cleanup(func() { _ = store.Close() })
	c.Goal = store.goalIn(repo, "g")
	return c
}

// startedClone has the todos a and b.
func startedClone(t *testing.T) *clone {
	t.Helper()
	c := emptyClone(t)
	c.do(kernel.Owner, kernel.StartGoal{ID: "g", Objective: "Ship it", Todos: []kernel.NewTodo{{ID: "a", Text: "A"}, {ID: "b", Text: "B"}}})
	return c
}

func (c *clone) clock() time.Time { return c.now }

func (c *clone) git(args ...string) string {
	c.t.Helper()
	return testenv.Git(c.t, c.env, c.dir, args...)
}

func (c *clone) change(actor string, move kernel.Move) Change {
	in := kernel.Input{Actor: kernel.Actor{ID: actor, Worker: "w"}, Op: rand.Text()}
	return Change{Move: move, Input: in, Clock: c.clock, Name: actor, Email: Email(actor)}
}

func (c *clone) try(actor string, move kernel.Move) (kernel.Result, error) {
	out, _, err := c.Write(c.t.Context(), c.change(actor, move))
	return out.Result, err
}

func (c *clone) do(actor string, move kernel.Move) kernel.Result {
	c.t.Helper()
	result, err := c.try(actor, move)
	check(c.t, err)
	return result
}

// events returns the history, the oldest first.
func (c *clone) events() (all []Event) {
	c.t.Helper()
	check(c.t, c.History(func(e Event) bool { all = append(all, e); return true }))
	slices.Reverse(all)
	return all
}

func (c *clone) last() Event {
	c.t.Helper()
	all := c.events()
	return all[len(all)-1]
}

// todo returns nil for one that is absent.
func (c *clone) todo(id string) (found *kernel.Todo) {
	c.t.Helper()
	check(c.t, c.Read(func(state kernel.State) error {
		todo := &kernel.Todo{ID: id}
		there, err := state.Load(todo.Key(), todo)
		if there {
			found = todo
		}
		return err
	}))
	return found
}

// editByHand commits a replacement in one document, as someone with git alone would.
func (c *clone) editByHand(key kernel.Key, from, to, message string) string {
	c.t.Helper()
	id, err := c.repo.Ref(c.Ref())
	check(c.t, err)
	head, err := c.repo.Commit(id)
	check(c.t, err)
	data, err := c.repo.File(head.Tree, pathOf(key))
	check(c.t, err)
	if !strings.Contains(string(data), from) {
		c.t.Fatalf("%q is not in\n%s", from, data)
	}
	written := c.write(gitdb.Draft{
		Parent: id, Tree: head.Tree, Files: map[string][]byte{pathOf(key): []byte(strings.Replace(string(data), from, to, 1))},
		Message: message + "\n",
	})
	return string(written)
}

// write commits in a person's name, and puts the goal's ref there.
func (c *clone) write(draft gitdb.Draft) gitdb.ID {
	c.t.Helper()
	unlock, err := c.repo.Lock(c.t.Context(), c.Ref())
	check(c.t, err)
	defer unlock()
	draft.Author = gitdb.Signature{Name: "Ann", Email: "ann@example.test", When: c.now}
	written, err := c.repo.Write(c.Ref(), draft)
	check(c.t, err)
	check(c.t, c.repo.ResetRef(c.Ref(), written.ID))
	return written.ID
}

func todoKey(id string) kernel.Key { return kernel.Key{Kind: kernel.KindTodo, ID: id} }

// pair is two clones that share a goal through a bare repository.
type pair struct {
	here, there *clone
	remote      string
}

func sharedPair(t *testing.T) pair {
	t.Helper()
	p := pair{here: startedClone(t), there: emptyClone(t)}
	p.remote = testenv.Repo(t, p.here.env, "--bare")
	p.here.addOrigin(p.remote)
	p.there.addOrigin(p.remote)
	p.here.do(kernel.Owner, kernel.Share{Remote: "origin"})
	p.there.sync()
	return p
}

func (c *clone) addOrigin(remote string) {
	c.t.Helper()
	config, err := os.OpenFile(filepath.Join(c.dir, ".git/config"), os.O_APPEND|os.O_WRONLY, 0)
	check(c.t, err)
	_, err = fmt.Fprintf(config, "[remote \"origin\"]\n\turl = %q\n", remote)
	check(c.t, errors.Join(err, config.Close()))
}

// offline takes the remote away for a while.
func (p pair) offline(during func()) {
	p.here.t.Helper()
	check(p.here.t, os.Rename(p.remote, p.remote+".away"))
	during()
	check(p.here.t, os.Rename(p.remote+".away", p.remote))
}

func (p pair) gitInRemote(args ...string) string {
	p.here.t.Helper()
	return testenv.Git(p.here.t, p.here.env, p.remote, args...)
}

func (c *clone) trySync(mode Mode) (Synced, error) {
	return c.Sync(c.t.Context(), Sync{Remote: "origin", Mode: mode, Clock: c.clock})
}

func (c *clone) sync() Synced {
	c.t.Helper()
	done, err := c.trySync(0)
	check(c.t, err)
	return done
}
