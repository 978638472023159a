package gitstate

import (
	"fmt"
	"maps"
	"os"
	"strings"
	"testing"
	"time"

	"loopx/internal/git/gitdb"
	"loopx/internal/testenv"
	"loopx/kernel"
)

var check = testenv.Check

// linkedTodos are enough for a long move and for several batches of a rebuild, and wait for each other in each way.
func linkedTodos(n int) (m kernel.AddTodos) {
	for i := range n {
		todo := kernel.NewTodo{ID: fmt.Sprint("t", i), Text: fmt.Sprintf("Measure case %d: the usual way", i)}
		switch i % 5 {
		case 1:
			todo.Under = i
		case 3:
			todo.After = []string{fmt.Sprint("t", i-1)}
		}
		m.Todos = append(m.Todos, todo)
	}
	return m
}

func rowsOf(t *testing.T, g *Goal) map[string]string {
	t.Helper()
	rows := map[string]string{}
	check(t, g.Read(func(state kernel.State) error {
		return state.Rows("", func(key, value string) bool { rows[key] = value; return true })
	}))
	return rows
}

func TestARebuiltIndexIsTheOneKeptMoveByMove(t *testing.T) {
	t.Parallel()
	g := openGoal(t)
	makeMove(t, g, linkedTodos(2500))
	makeMove(t, g, kernel.AddGate{Question: "Which way?", Blocks: []string{"t0", "t9"}})
	kept := rowsOf(t, g)
	testenv.Git(t, testenv.Env(t), g.repo.WorkTree, "repack", "-adfq") // so that most documents are deltas
	check(t, os.RemoveAll(g.indexDir()))
	for _, how := range []string{"rebuilt", "saved"} {
		if rows := rowsOf(t, g); !maps.Equal(rows, kept) {
			t.Errorf("the %s index has %d rows, and differs from the %d that were kept", how, len(rows), len(kept))
		}
	}
}

func TestASearchCountsAllAndVisitsInOrder(t *testing.T) {
	t.Parallel()
	g := openGoal(t)
	makeMove(t, g, linkedTodos(30))
	makeMove(t, g, kernel.EditTodo{Todo: "t22", Priority: new(kernel.Priority("P0"))})
	check(t, g.Read(func(state kernel.State) error {
		return kernel.Look(state, kernel.Actor{ID: kernel.Owner}, time.Now(), func(tx *kernel.Tx) error {
			for status, want := range map[kernel.Status]string{"": "11 [t22 t2 t20]", kernel.Open: "11 [t22 t2 t20]", kernel.Done: "0 []"} {
				var ids []string
				total := tx.TodosWhere(status, func(t *kernel.Todo) bool { return strings.Contains(t.Text, "case 2") }, func(t *kernel.Todo) bool {
					ids = append(ids, t.ID)
					return len(ids) < 3
				})
				if got := fmt.Sprint(total, ids); got != want {
					t.Errorf("among %q a search gives %s, want %s", status, got, want)
				}
			}
			return nil
		})
	}))
}

func TestALongMoveStaysOutOfItsMessageAndIsReplayed(t *testing.T) {
	t.Parallel()
	env, here := testenv.Env(t), openGoal(t)
	remote, elsewhere := testenv.Repo(t, env, "--bare"), testenv.Repo(t, env)
	for _, dir := range []string{here.repo.WorkTree, elsewhere} {
		testenv.Git(t, env, dir, "remote", "add", "origin", remote)
	}
	repo, err := gitdb.Discover(elsewhere, env)
	check(t, err)
	store := New(repo, kernel.Moves())
	defer store.Close()
	there := store.goalIn(repo, here.ID)
	sync := func(g *Goal) Synced {
		done, err := g.Sync(t.Context(), Sync{Remote: "origin", Clock: time.Now})
		check(t, err)
		return done
	}
	makeMove(t, here, kernel.Share{Remote: "origin"})
	sync(there)

	check(t, os.Rename(remote, remote+".away"))
	makeMove(t, here, linkedTodos(1500))
	makeMove(t, here, kernel.Remember{Text: "Queued after it"})
	check(t, os.Rename(remote+".away", remote))
	makeMove(t, there, kernel.Remember{Text: "Sent first"})
	if done := sync(here); done.Sent != 2 || len(done.Unapplied) > 0 {
		t.Fatalf("the sync did %+v", done)
	}
	sync(there)
	if rows := rowsOf(t, there); rows["doc/todos|t1499"] == "" || !maps.Equal(rows, rowsOf(t, here)) {
		t.Error("the other clone lacks the todos")
	}
	check(t, there.History(func(e Event) bool {
		_, err := repo.File(e.commit.Tree, moveFile)
		if len(e.commit.Message) > 1000 || (err == nil) != (e.Move == "todo.add") {
			t.Errorf("%s has a message of %d bytes, and of its file: %v", e.Move, len(e.commit.Message), err)
		}
		return true
	}))
}
