package kernel

import (
	"errors"
	"maps"
	"reflect"
	"strconv"
	"strings"
	"testing"
	"time"
)

var epoch = time.Date(2026, 3, 1, 9, 0, 0, 0, time.UTC)

// story is one goal, a clock, and the players who make moves in it.
type story struct {
	testing.TB
	state *memory
	now   time.Time
	ops   int
	// exits is what each stored command exits with; zero unless told.
	exits   map[string]int
	trusted bool

	owner, alice, bob player
}

type player struct {
	s *story
	Actor
}

func blankStory(tb testing.TB) *story {
	s := &story{TB: tb, state: newMemory(), now: epoch, exits: map[string]int{}}
	s.owner, s.alice, s.bob = s.player(Owner), s.player("alice"), s.player("bob")
	return s
}

// begin starts a goal with one todo for each id.
func begin(tb testing.TB, ids ...string) *story {
	tb.Helper()
	s := blankStory(tb)
	start := StartGoal{ID: "g", Objective: "Ship it"}
	for _, id := range ids {
		start.Todos = append(start.Todos, NewTodo{ID: id, Text: "Do " + id})
	}
	s.owner.does(start)
	s.Cleanup(func() {
		fresh, err := s.state.rebuilt()
		if err == nil && !maps.Equal(fresh.rows, s.state.rows) {
			s.Errorf("the rows kept move by move differ from those built from nothing")
		}
	})
	return s
}

func (s *story) player(id string) player { return player{s, Actor{ID: id, Worker: "w"}} }

func (p player) elsewhere(worker string) player {
	p.Worker = worker
	return p
}

func (s *story) after(d time.Duration) { s.now = s.now.Add(d) }

// applyChecked applies a move as a front end does, running each check that it asks for.
func applyChecked(state State, move Move, in Input, run func(line string) CheckResult) (Outcome, error) {
	for {
		out, err := Apply(state, move, in)
		need, asked := errors.AsType[*CheckNeeded](err)
		if !asked {
			return out, err
		}
		in.Checks = append(in.Checks, run(need.Command.Run))
	}
}

// tries makes a move, under the given operation id if there is one.
func (p player) tries(move Move, op string) (Outcome, error) {
	s := p.s
	s.ops++
	in := Input{Actor: p.Actor, Now: s.now, Op: op, Keyed: op != ""}
	if op == "" {
		in.Op = "op" + strconv.Itoa(s.ops)
	}
	out, err := applyChecked(s.state, move, in, func(line string) CheckResult {
		return CheckResult{Run: line, Exit: s.exits[line], Trusted: s.trusted}
	})
	if err == nil {
		err = s.state.store(out)
	}
	if err == nil && out.Result.Refusal != nil {
		err = out.Result.Refusal
	}
	return out, err
}

// does makes moves that must succeed, and gives the last one's result.
func (p player) does(moves ...Move) (last Result) {
	p.s.Helper()
	for _, move := range moves {
		out, err := p.tries(move, "")
		if err != nil {
			p.s.Fatalf("%s: %s %+v was refused: %v", p.ID, move.Name(), move, err)
		}
		last = out.Result
	}
	return last
}

// changesNothing makes a move that must succeed and store nothing.
func (p player) changesNothing(move Move) Result {
	p.s.Helper()
	out, err := p.tries(move, "")
	if err != nil || out.Result.Changed || len(out.Documents)+len(out.Rows) > 0 {
		p.s.Fatalf("%s: %s %+v should be a no-op: %q, %v", p.ID, move.Name(), move, out.Result.Summary, err)
	}
	return out.Result
}

// isRefused makes moves that must each be refused with the code, and gives the last refusal.
func (p player) isRefused(code Code, moves ...Move) Refusal {
	p.s.Helper()
	var last *Refusal
	for _, move := range moves {
		out, err := p.tries(move, "")
		if !errors.As(err, &last) || last.Code != code {
			p.s.Fatalf("%s: %s %+v should be refused with %s, got %q, %#v", p.ID, move.Name(), move, code, out.Result.Summary, err)
		}
	}
	return *last
}

func (p player) asks() Decision {
	p.s.Helper()
	d, err := Input{Actor: p.Actor, Now: p.s.now}.Decide(p.s.state)
	if err != nil {
		p.s.Fatal(err)
	}
	return d
}

// isTold checks the decision's action, and the todo or gate that it names, if any.
func (p player) isTold(action Action, about string) Decision {
	p.s.Helper()
	d := p.asks()
	if d.Action != action || subject(d) != about {
		p.s.Fatalf("%s should be told %s %q, got %s %q: %s", p.ID, action, about, d.Action, subject(d), d.Reason)
	}
	return d
}

func subject(d Decision) string {
	switch {
	case d.Todo != nil:
		return d.Todo.ID
	case d.Gate != nil:
		return d.Gate.ID
	}
	return ""
}

// idles takes n turns on a todo that achieve nothing.
func (p player) idles(n int, id string) {
	p.s.Helper()
	for range n {
		p.does(Claim{Todo: id}, EndTurn{})
	}
}

// finishes takes a todo through one healthy turn.
func (p player) finishes(id string) {
	p.s.Helper()
	p.does(Claim{Todo: id}, Complete{Report: p.s.edit()}, EndTurn{})
}

// edit reports a file with content that it never had.
func (s *story) edit() Report {
	s.ops++
	return file("main.go", strconv.Itoa(s.ops))
}

func file(path, hash string) Report {
	return Report{Seen: []Observation{{Type: TypeFile, Value: path, Hash: hash}}}
}

func says(text string) Report { return Report{Texts: []string{text}} }

func add(todos ...NewTodo) AddTodos { return AddTodos{todos} }

func look[T any](s *story, read func(tx *Tx) T) (value T) {
	s.Helper()
	if err := Look(s.state, s.owner.Actor, s.now, func(tx *Tx) error { value = read(tx); return nil }); err != nil {
		s.Fatal(err)
	}
	return value
}

func (s *story) goal() *Goal          { return look(s, (*Tx).Goal) }
func (s *story) budget() Budget       { return look(s, (*Tx).Budget) }
func (s *story) todo(id string) *Todo { return look(s, func(tx *Tx) *Todo { return tx.Todo(id) }) }
func (s *story) gate(id string) *Gate { return look(s, func(tx *Tx) *Gate { return tx.Gate(id) }) }

// listed gives the ids of the todos with a status, in their order.
func (s *story) listed(status Status) string {
	return look(s, func(tx *Tx) string {
		var ids []string
		tx.Todos(status, func(t *Todo) bool { ids = append(ids, t.ID); return true })
		return strings.Join(ids, " ")
	})
}

// rewrite edits a stored document by hand.
func (s *story) rewrite(key Key, old, now string) {
	s.Helper()
	mentions(s, string(s.state.docs[key]), old)
	s.state.docs[key] = []byte(strings.Replace(string(s.state.docs[key]), old, now, 1))
}

func equal[T any](tb testing.TB, what string, got, want T) {
	tb.Helper()
	if !reflect.DeepEqual(got, want) {
		tb.Fatalf("%s is %+v, want %+v", what, got, want)
	}
}

func mentions(tb testing.TB, text string, parts ...string) {
	tb.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			tb.Fatalf("%q is missing from: %s", part, text)
		}
	}
}
