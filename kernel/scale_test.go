package kernel

import (
	"fmt"
	"slices"
	"strconv"
	"testing"
)

// backlogs are the shapes of a large goal that stress different lists of the index.
var backlogs = map[string]func(i int) NewTodo{
	"flat":       func(i int) NewTodo { return NewTodo{ID: nth(i), Text: "Step " + nth(i)} },
	"one text":   func(i int) NewTodo { return NewTodo{ID: nth(i), Text: "Step"} },
	"no ids":     func(i int) NewTodo { return NewTodo{Text: "Step " + nth(i)} },
	"one parent": func(i int) NewTodo { return NewTodo{Text: "Step " + nth(i), Parent: "root"} },
	"chain": func(i int) NewTodo {
		t := NewTodo{ID: nth(i), Text: "Step", Parent: "root"}
		if i > 0 {
			t.After = []string{nth(i - 1)}
		}
		return t
	},
}

func nth(i int) string { return "t" + strconv.Itoa(i) }

// backlog gives a goal with one todo, and the move that brings it to n.
func backlog(tb testing.TB, shape string, n int) (*story, AddTodos) {
	s := blankStory(tb)
	s.owner.does(StartGoal{ID: "g", Objective: "Much", Todos: []NewTodo{{ID: "root", Text: "All of it"}}})
	var move AddTodos
	for i := range n - 1 {
		move.Todos = append(move.Todos, backlogs[shape](i))
	}
	return s, move
}

func TestATurnReadsTheSameHoweverLargeTheGoal(t *testing.T) {
	for shape := range backlogs {
		cost := func(n int) [2]int {
			s, move := backlog(t, shape, n)
			s.owner.does(move)
			s.state.loads, s.state.visits = 0, 0
			s.alice.asks()
			s.alice.finishes("")
			return [2]int{s.state.loads, s.state.visits}
		}
		equal(t, shape+": documents and rows read", cost(300), cost(10))
	}
}

func TestALookForgetsOnlyWhatItCanReadAgain(t *testing.T) {
	s := begin(t, "a", "b")
	s.alice.does(Claim{Todo: "a"})
	look(s, func(tx *Tx) bool {
		changed, read := tx.Todo("a"), tx.Todo("b")
		changed.Text = "Changed"
		tx.put(changed)
		tx.Forget(changed)
		tx.Forget(read)
		equal(t, "the todo that was only read is held", tx.docs[read.Key()] != nil, false)
		equal(t, "its text", tx.Todo("b").Text, read.Text)
		equal(t, "the changed text", tx.Todo("a").Text, "Changed")
		return true
	})
}

func TestTodosCompareAsTheyAreListed(t *testing.T) {
	s := begin(t, "c", "b", "a")
	s.owner.does(add(NewTodo{ID: "z", Text: "[P0] Urgent"}), MoveTodo{Todo: "a", Before: "c"})
	todos := []*Todo{s.todo("a"), s.todo("b"), s.todo("c"), s.todo("z")}
	slices.SortFunc(todos, (*Todo).Compare)
	equal(t, "the order", todos[0].ID+todos[1].ID+todos[2].ID+todos[3].ID, "zacb")
}

func BenchmarkAddTodos(b *testing.B) {
	for shape := range backlogs {
		for _, n := range []int{MaxTodos / 10, MaxTodos} {
			b.Run(fmt.Sprintf("%s/%d", shape, n), func(b *testing.B) {
				s, move := backlog(b, shape, n)
				s.bench(b, move)
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*n), "ns/todo")
			})
		}
	}
}

func BenchmarkClaim(b *testing.B) {
	for _, n := range []int{10, MaxTodos} {
		b.Run(strconv.Itoa(n), func(b *testing.B) {
			s, move := backlog(b, "one parent", n)
			s.owner.does(move)
			if n == MaxTodos {
				s.owner.isRefused(CodeTooLarge, add(NewTodo{Text: "One too many"}))
			}
			s.bench(b, Claim{})
		})
	}
}

// bench applies a move again and again to the same state.
func (s *story) bench(b *testing.B, move Move) {
	for b.Loop() {
		clear(s.state.parsed)
		if _, err := Apply(s.state, move, Input{Actor: s.alice.Actor, Now: s.now, Op: "bench"}); err != nil {
			b.Fatal(err)
		}
	}
}
