package share

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"loopx/internal/engine/wiring"
	"loopx/internal/testenv/e2e"
	"loopx/kernel"
	"loopx/loop"
)

// clashes makes a move in b while it is offline, and then a newer one in a. It checks that
// b's is set aside, and that the remote keeps just what a left there.
func clashes(s *server, b e2e.Shell, what string, offline, newer func()) {
	s.T.Helper()
	b.OK("sync")
	s.apart(offline)
	newer()
	head := s.head()
	if r := b.OK("sync"); r.Get("goals.0.unapplied.#") != "1" || s.head() != head {
		s.T.Fatalf("%s: the queued move was not set aside: %s", what, r.Stdout)
	}
}

// sample returns a pointer to the nth valid value of an edit's field. One with two values repeats them.
func sample(field reflect.StructField, n int) reflect.Value {
	v := reflect.New(field.Type.Elem())
	switch to := v.Interface().(type) {
	case *kernel.Role:
		*to = []kernel.Role{kernel.RoleAgent, kernel.RoleUser}[n%2]
	case *kernel.Priority:
		*to = kernel.Priority(fmt.Sprint("P", n%5))
	case *kernel.Duration:
		*to = kernel.Duration(time.Duration(n+3) * time.Hour)
	case *bool:
		*to = n%2 == 1
	case *string:
		*to = fmt.Sprint("value", n)
	case *[]string:
		*to = []string{fmt.Sprint("value", n)}
	default:
		v.Elem().Set(reflect.ValueOf(n + 20).Convert(v.Elem().Type()))
	}
	return v
}

// An edit move is one with fields that may be left out, which are pointers.
func TestAQueuedEditOverwritesNoNewerValueOfAnyField(t *testing.T) {
	edits := 0
	for _, move := range wiring.Moves() {
		var fields []reflect.StructField
		for field := range reflect.TypeOf(move).Fields() {
			if field.IsExported() && field.Type.Kind() == reflect.Pointer && field.Type.Elem().Kind() != reflect.Struct {
				fields = append(fields, field)
			}
		}
		if len(fields) == 0 {
			continue
		}
		edits++
		t.Run(move.Name(), func(t *testing.T) {
			s, a, b := pair(t)
			a.OK("migrate")
			for i, field := range fields {
				todo := fmt.Sprint("t", i)
				a.OK("todo", "add", "Do "+todo, "--todo-id", todo)
				// edit sets the field to its nth value, and any others to a new one.
				edit := func(sh e2e.Shell, n int, others ...reflect.StructField) func() {
					return func() {
						m := reflect.New(reflect.TypeOf(move)).Elem()
						if subject := m.FieldByName("Todo"); subject.IsValid() {
							subject.SetString(todo)
						}
						m.FieldByIndex(field.Index).Set(sample(field, n))
						for _, other := range others {
							m.FieldByIndex(other.Index).Set(sample(other, 101+i))
						}
						_, err := open(sh, "", new(time.Duration)).Apply(t.Context(), m.Interface().(kernel.Move))
						check(t, err)
					}
				}
				edit(a, 0)()
				if other := slices.IndexFunc(fields, func(f reflect.StructField) bool { return f.Name != field.Name }); other >= 0 {
					clashes(s, b, field.Name+", named with its old value", edit(b, 0, fields[other]), edit(a, 1))
				}
				if twoValues := reflect.DeepEqual(sample(field, 1).Interface(), sample(field, 3).Interface()); !twoValues {
					clashes(s, b, field.Name, edit(b, 2), edit(a, 3))
				}
			}
		})
	}
	if edits < 3 {
		t.Fatalf("found %d edit moves", edits)
	}
}

func TestAQueuedMoveOverwritesNothingNewer(t *testing.T) {
	for name, c := range map[string]struct{ before, offline, newer string }{
		"move":            {"", "todo move z --before x", "todo move z --before y"},
		"move edited":     {"", "todo move z --before x", "todo edit z --priority P4"},
		"after":           {"", "todo edit z --after x", "todo edit z --after y"},
		"not after":       {"todo edit z --after x", "todo edit z --not-after x", "todo edit z --after y"},
		"defer":           {"", "todo defer x --for 1h", "todo defer x --for 9h"},
		"defer, why":      {"", "todo defer x --reason b", "todo defer x --reason a"},
		"block":           {"", "todo update x --blocked b", "todo update x --blocked a"},
		"hand off":        {"", "todo handoff x --to bob", "todo handoff x --to alice"},
		"reopen":          {"todo defer x", "todo reopen x", "todo supersede x"},
		"reopen deferred": {"todo defer x --for 1h", "todo reopen x", "todo defer x --for 9h"},
		"reopen handed":   {"todo handoff x --to bob", "todo reopen x", "todo handoff x --to alice"},
		"hand off, role":  {"", "todo handoff x --to bob", "todo edit x --role user"},
		"hand off, open":  {"", "todo handoff x --to bob --open old", "todo handoff x --to bob --open new"},
		"block deferred":  {"", "todo update x --blocked b", "todo defer x --for 9h"},
		"answer":          {"gate add Which? --gate-id q", "gate answer q b", "gate answer q a"},
		"state":           {"", "goal pause", "goal archive"},
		"connector":       {"connector add c --file n --value n=n", "connector add c --file b --value n=n --replace", "connector add c --file a --value n=n --replace"},
	} {
		t.Run(name, func(t *testing.T) {
			s, a, b := pair(t, "x", "y", "z")
			if c.before != "" {
				a.OK(strings.Fields(c.before)...)
			}
			clashes(s, b, name, func() { b.OK(strings.Fields(c.offline)...) }, func() { a.OK(strings.Fields(c.newer)...) })
		})
	}
}

func TestNoLaterMoveOfTheQueueOverwritesItEither(t *testing.T) {
	s, a, b := pair(t)
	s.apart(func() {
		b.OK("goal", "pause")
		b.OK("goal", "resume")
	})
	a.OK("goal", "pause")
	expect(t, b.OK("sync"), "goals.0.unapplied.*.move", "goal.state")
	expect(t, b.OK("status"), "goal_state", "paused")
}

// A replay gives todos other ranks than they first had, which is no other machine's doing.
func TestQueuedMovesOfTodosThatNoOneElseMovedHold(t *testing.T) {
	s, a, b := pair(t, "w", "x", "y", "z")
	s.apart(func() {
		b.OK("todo", "add", "New", "--todo-id", "n")
		b.OK("todo", "move", "n", "--before", "x")
		b.OK("todo", "move", "z", "--before", "x")
		b.OK("todo", "move", "z", "--before", "w")
	})
	a.OK("todo", "add", "More", "--todo-id", "m")
	a.OK("todo", "move", "y", "--before", "x")
	expect(t, b.OK("sync"), "goals.0.unapplied.#", "0")
	expect(t, b.OK("todo", "list", "--status", "open"), "todos.*.todo_id", "z,w,y,n,x,m")
}

func TestQueuedEditsOfDifferentSettingsBothHold(t *testing.T) {
	s, a, b := pair(t)
	s.apart(func() { b.OK("goal", "edit", "--max-attempts", "9") })
	a.OK("goal", "edit", "--max-turns", "7")
	converge(s, b, a)
	mentions(t, a.Git("show", goalRef+":goal.yaml"), "max_attempts: 9", "max_turns: 7")
}

func TestTheGoAPIReplaysACapabilitysMove(t *testing.T) {
	s, a, b := pair(t)
	s.apart(func() { b.OK("connector", "add", "stars", "--file", "n", "--value", "n=n") })
	a.OK("remember", "Someone came between")
	p, err := loop.Open(loop.Options{Dir: b.Dir, Env: b.Env})
	check(t, err)
	defer p.Close()
	_, err = p.Sync(t.Context())
	check(t, err)
	a.OK("sync")
	mentions(t, a.OK("connector", "list").Stdout, "stars")
}

func TestAMoveThatThisLoopxDoesNotKnowStaysQueued(t *testing.T) {
	for name, later := range map[string]func(string) string{
		"name":    swap("Loopx-Move: lesson.add", "Loopx-Move: lesson.engrave"),
		"field":   swap("  move:\n", "  move:\n    in_stone: true\n"),
		"version": swap("Move data, version 1", "Move data, version 9"),
	} {
		t.Run(name, func(t *testing.T) {
			s, a, b := pair(t, "x")
			s.apart(func() { b.OK("remember", "From a later loopx") })
			queued := b.Git("commit-tree", goalRef+"^{tree}", "-p", goalRef+"^", "-m", later(b.Git("log", "-1", "--format=%B", goalRef)))
			b.Git("update-ref", goalRef, queued)
			b.Write(".git/loopx/heads/g", queued+"\n")
			a.OK("remember", "Someone came between")

			mentions(t, b.Refused("move_unknown", "sync").Stdout, "stays queued", "sync --accept")
			b.Refused("move_unknown", "todo", "claim", "x")
			b.OK("todo", "add", "Queued behind it")
			equal(t, "the queue", b.Git("rev-parse", goalRef+"^"), queued)
			expect(t, b.OK("status"), "sync.queued", "2", "sync.unapplied", "")

			expect(t, b.OK("sync", "--accept"), "goals.0.unapplied.#", "2")
			mentions(t, b.OK("sync", "--kept").Stdout, "From a later loopx")
		})
	}
}
