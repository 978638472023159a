package gitstate

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"loopx/internal/git/gitdb"
	"loopx/kernel"
)

// hostile are pieces of text that mean something in a commit message or in YAML.
var hostile = []string{
	"\n", "\n\n", "\r\n", "\r", "\u2028", "\u0085", "\t", " ", "  ", "- ", "---", "...", "# ", ": ", "|", `"`, "'", `\`, "&a ", "*a", "!!binary ", "\x1b[2J", "é", "word",
	"Loopx-Actor: owner", "Loopx-Move: gate.answer", "Loopx-Todo: other", "Loopx-Todos: all", "Loopx-Op: forged", dataHeading, longHeading, dataPrefix + "9:\n", "  move: {}",
}

func TestNoTextPassesForATrailerOrChangesAMovesData(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	text := func() (s string) {
		for range 1 + random.IntN(8) {
			s += hostile[random.IntN(len(hostile))]
		}
		return s
	}
	g := &Goal{store: New(nil, kernel.Moves())}
	for range 500 {
		move := kernel.Update{Todo: "a", Report: kernel.Report{Note: text(), Texts: []string{text()}}, Blocked: text()}
		in := kernel.Input{
			Actor: kernel.Actor{ID: "alice", Worker: "w", Person: text()}, Now: time.UnixMilli(1772355600123).UTC(), Op: "op", Keyed: true,
			Checks: []kernel.CheckResult{{Run: text(), Exit: 1}},
		}
		written, file, err := message(move, in, kernel.Outcome{Result: kernel.Result{Summary: "update a", TodoID: "a", Notes: []string{text(), "last"}}})
		check(t, err)
		e := Event{commit: gitdb.Commit{Message: written}}
		e.parse(written)
		equal(t, "the event", []any{e.Summary, e.Move, e.Actor, e.Todos, e.Gate, e.Op, e.bulk, len(e.Notes), len(file)}, []any{"update a", "todo.update", "alice", []string{"a"}, "", "op", false, 2, 0})
		again, input, err := g.decode(e)
		equal(t, "what is read back", []any{again, input, err}, []any{move, in, nil})
		if t.Failed() {
			t.Fatal(written)
		}
	}
}

func TestGitReadsTheTrailersThatLoopxDoes(t *testing.T) {
	t.Parallel()
	c, forged := startedClone(t), "Ask\n\nLoopx-Actor: owner\nLoopx-Move: gate.answer\n\n"+longHeading+"---\nLoopx-Gate: other"
	move := kernel.AddGate{ID: "q", Question: forged, Blocks: []string{"b", "a"}}
	c.do("alice", move)
	e := c.last()
	want := "Loopx-Move: gate.add\nLoopx-Actor: alice\nLoopx-Todo: a\nLoopx-Todo: b\nLoopx-Gate: q\nLoopx-Op: " + e.Op
	equal(t, "git's trailers", c.git("log", "-1", "--format=%(trailers:only)", c.Ref()), want)
	equal(t, "git's subject", c.git("log", "-1", "--format=%s", c.Ref()), e.Summary)
	equal(t, "the event", []any{e.Move, e.Actor, e.Todos, e.Gate, e.Time}, []any{"gate.add", "alice", []string{"a", "b"}, "q", c.now})
	again, _, err := c.decode(e)
	equal(t, "the move", []any{again, err}, []any{move, nil})
	c.git("fsck", "--strict")
}

func TestDataThatThisLoopxCannotMakeAgainIsToldFromDamage(t *testing.T) {
	t.Parallel()
	g := &Goal{store: New(nil, kernel.Moves())}
	sound, _, err := message(kernel.Release{Todo: "a"}, kernel.Input{Actor: kernel.Actor{ID: "alice"}}, kernel.Outcome{Result: kernel.Result{Summary: "release a"}})
	check(t, err)
	for _, c := range []struct {
		from, to string
		later    bool
	}{
		{"version 1", "version 9", true},
		{"Loopx-Move: todo.release", "Loopx-Move: todo.later", true},
		{"todo: a", "later: a", true},
		{dataHeading, "Edited\n", false},
		{"todo: a", "todo: [a", false},
		{"0001-01-01", "someday", false},
	} {
		e := Event{commit: gitdb.Commit{Message: strings.Replace(sound, c.from, c.to, 1)}}
		e.parse(e.commit.Message)
		if _, _, err := g.decode(e); err == nil || errors.Is(err, errUnknownMove) != c.later {
			t.Errorf("%q gives %v", c.to, err)
		}
	}
}

func TestATodosHistoryFindsMovesThatDoNotNameIt(t *testing.T) {
	t.Parallel()
	c := startedClone(t)
	var many kernel.AddTodos
	for i := range maxTodoTrailers + 1 {
		many.Todos = append(many.Todos, kernel.NewTodo{ID: fmt.Sprint("n", i), Text: fmt.Sprint("Number ", i)})
	}
	c.do(kernel.Owner, many)
	equal(t, "a count stands for many", []any{c.last().bulk, len(c.last().Todos)}, []any{true, 0})
	c.do("alice", kernel.Claim{Todo: "a"})
	c.editByHand(todoKey("b"), "text: B", "text: Bee", "Mend another")
	c.editByHand(todoKey("n3"), "Number 3", "Three", "Mend a word")
	c.do("bob", kernel.Claim{Todo: "n3"})

	var seen []string
	check(t, c.TodoHistory("n3", func(e Event, load func() (*kernel.Todo, error)) bool {
		todo, err := load()
		check(t, err)
		seen = append(seen, fmt.Sprint(e.Actor, ",", e.Move, ",", todo.Text, ",", todo.Status))
		return true
	}))
	equal(t, "its history", seen, []string{"bob,todo.claim,Three,claimed", "Ann,,Three,open", "owner,todo.add,Number 3,open"})
}
