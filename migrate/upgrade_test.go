package migrate

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"go.yaml.in/yaml/v4"

	"loopx/internal/engine"
	"loopx/internal/engine/view"
	"loopx/internal/testenv"
	"loopx/kernel"
)

var ok = testenv.Check

func refused(t *testing.T, err error, code kernel.Code) {
	t.Helper()
	if err == nil || engine.Explain(err).Code != code {
		t.Fatalf("got %v, want %s", err, code)
	}
}

// scene is a repository with the goal g.
type scene struct {
	t   *testing.T
	dir string
	env []string
}

func begin(t *testing.T) scene {
	s := scene{t: t, env: testenv.Env(t)}
	s.dir = testenv.Repo(t, s.env)
	_, _, err := s.project("").StartGoal(t.Context(), engine.Start{Goal: kernel.StartGoal{
		ID: "g", Objective: "Ship", Todos: []kernel.NewTodo{{ID: "a", Text: "A"}, {ID: "b", Text: "B"}},
	}})
	ok(t, err)
	return s
}

func (s scene) project(agent string) *engine.Project {
	p, err := engine.Open(engine.Parts{}, engine.Options{Dir: s.dir, Env: s.env, AgentID: agent})
	ok(s.t, err)
	s.t.Cleanup(func() { p.Close() })
	return p
}

func (s scene) as(agent string) *engine.Goal {
	g, err := s.project(agent).Goal(engine.Selector{})
	ok(s.t, err)
	return g
}

func (s scene) git(args ...string) string { return testenv.Git(s.t, s.env, s.dir, args...) }

const ref = "refs/loopx/goals/g"

// mark is a step that adds a word to a new field of every todo.
func mark(to string) step {
	return onTodos(to, func() error { return nil }, func(n *yaml.Node) {
		setField(n, "marks", scalar(strings.TrimSpace(text(n, "marks")+" "+to)))
	})
}

// onTodos is a step that calls first, and then changes each todo.
func onTodos(to string, first func() error, change func(todo *yaml.Node)) step {
	return step{to: to, what: "change todos", begin: func(*engine.Goal, map[string]bool) (amend, error) {
		return func(key kernel.Key, n *yaml.Node) {
			if key.Kind == kernel.KindTodo {
				change(n)
			}
		}, first()
	}}
}

func TestStepsRunInOrderInOneCommit(t *testing.T) {
	s := begin(t)
	old, steps := s.git("rev-parse", ref), []step{mark("1.0.10"), mark("1.0.0"), mark("1.0.2")}
	_, err := upgrade(t.Context(), s.as("ann"), steps, false)
	refused(t, err, kernel.CodeOwnerOnly)
	u, err := upgrade(t.Context(), s.as(""), steps, true)
	if ok(t, err); !u.Changed || u.To != "1.0.10" || u.Documents != 3 || s.git("rev-parse", ref) != old {
		t.Fatalf("the dry run gave %+v", u)
	}
	_, err = upgrade(t.Context(), s.as(""), steps, false)
	ok(t, err)
	if s.git("rev-parse", ref+"^") != old || strings.Count(s.git("grep", "marks: 1.0.2 1.0.10", ref), "marks") != 2 {
		t.Error(s.git("log", "-p", ref))
	}
	if u, err = upgrade(t.Context(), s.as(""), steps, false); err != nil || u.Changed {
		t.Errorf("a second run gave %+v, %v", u, err)
	}
	_, err = Undo(t.Context(), s.as(""), UndoOptions{})
	refused(t, err, codeIrreversible)
}

func TestAWorkerThatReadBeforeAnUpgradeCannotWriteAfterIt(t *testing.T) {
	s := begin(t)
	worker := s.as("ann")
	_, err := worker.Apply(t.Context(), kernel.Claim{})
	ok(t, err)
	_, err = upgrade(t.Context(), s.as(""), []step{mark("1.2.0")}, false)
	ok(t, err)
	head := s.git("rev-parse", ref)
	_, err = worker.Apply(t.Context(), kernel.Complete{Report: kernel.Report{Texts: []string{"done"}}})
	refused(t, err, kernel.CodeSchemaTooNew)
	_, err = Upgrade(t.Context(), s.as(""), false)
	refused(t, err, kernel.CodeSchemaTooNew)
	if todo, err := view.ReadTodo(t.Context(), worker, "a", 1); err != nil || todo.ClaimedBy != "ann" || s.git("rev-parse", ref) != head {
		t.Errorf("the goal should be readable and untouched: %+v, %v", todo, err)
	}
}

func TestAMoveDuringAnUpgradeIsUpgradedToo(t *testing.T) {
	s := begin(t)
	late := onTodos("1.0.1", func() error {
		_, err := s.as("ann").Apply(t.Context(), kernel.AddTodos{Todos: []kernel.NewTodo{{ID: "c", Text: "C"}}})
		return err
	}, func(*yaml.Node) {})
	_, err := upgrade(t.Context(), s.as(""), []step{late, mark("1.0.2")}, false)
	if ok(t, err); strings.Count(s.git("grep", "marks", ref), "marks") != 3 {
		t.Error(s.git("log", "-p", ref))
	}
}

func TestAStepThatFailsOrDamagesChangesNothing(t *testing.T) {
	s := begin(t)
	old := s.git("rev-parse", ref)
	for _, bad := range []step{
		onTodos("1.0.2", func() error { return errors.New("no") }, func(*yaml.Node) {}),
		onTodos("1.0.2", func() error { return nil }, func(n *yaml.Node) { setField(n, "parent", scalar("ghost")) }),
	} {
		if _, err := upgrade(t.Context(), s.as(""), []step{mark("1.0.1"), bad}, false); err == nil || s.git("rev-parse", ref) != old {
			t.Errorf("got %v", err)
		}
	}
}

// TestAKilledUpgradeIsWholeOrAbsent runs itself as a child, which upgrades over and over.
func TestAKilledUpgradeIsWholeOrAbsent(t *testing.T) {
	if dir := os.Getenv("UPGRADE_DIR"); dir != "" {
		g := scene{t, dir, testenv.Env(t)}.as("")
		for patch := 1; ; patch++ {
			u, err := upgrade(t.Context(), g, []step{mark("1.0." + strconv.Itoa(patch))}, false)
			if ok(t, err); u.Changed {
				os.Stdout.WriteString(".")
			}
		}
	}
	s := begin(t)
	for round := range 8 {
		child := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
		child.Env = append(os.Environ(), "UPGRADE_DIR="+s.dir, "TMPDIR="+t.TempDir())
		out, err := child.StdoutPipe()
		ok(t, errors.Join(err, child.Start()))
		_, err = out.Read(make([]byte, 1))
		time.Sleep(time.Duration(round) * 700 * time.Microsecond) // any moment will do
		ok(t, errors.Join(err, child.Process.Kill()))
		_ = child.Wait()
		about, err := view.ReadAbout(s.as(""))
		ok(t, errors.Join(err, s.as("").Stored().Verify()))
		if n := strings.Count(s.git("grep", "marks:.*"+about.Schema+"$", ref), "marks"); n != 2 {
			t.Fatalf("%d todos are at schema %s", n, about.Schema)
		}
	}
}

func TestUnknownFieldsAndDocumentsAreCarried(t *testing.T) {
	s := begin(t)
	_, err := planned(t.Context(), s.as(""), engine.Request{}, migrateName, func(string) (rewrite, error) {
		future := rewrite{summary: "add what a later loopx might"}
		for _, key := range []kernel.Key{{Kind: "widgets", ID: "w1"}, {Kind: "dials"}} {
			doc, err := parse(key, []byte("zeta: [1, \"2\", {on: true}]\nalpha: |+\n  kept\n\n"))
			ok(t, errors.Join(err, future.put(key, doc)))
		}
		return future, nil
	})
	ok(t, err)
	_, err = upgrade(t.Context(), s.as(""), []step{mark("1.0.2")}, false)
	ok(t, err)
	tree := s.git("rev-parse", ref+"^{tree}")
	_, err = s.as("").Apply(t.Context(), kernel.Defer{Todo: "a"})
	ok(t, err)
	_, err = Undo(t.Context(), s.as(""), UndoOptions{})
	if ok(t, err); s.git("rev-parse", ref+"^{tree}") != tree {
		t.Errorf("undo left\n%s", s.git("diff", tree, ref))
	}
	export := func(s scene, format Format) []byte {
		var b bytes.Buffer
		ok(t, Export(&b, []*engine.Goal{s.as("")}, ExportOptions{Format: format}))
		return b.Bytes()
	}
	for _, format := range []Format{YAML, JSON} {
		other, file := scene{t, testenv.Repo(t, s.env), s.env}, t.TempDir()+"/export"
		ok(t, os.WriteFile(file, export(s, format), 0o600))
		_, err := Import(t.Context(), other.project(""), file, ImportOptions{})
		ok(t, err)
		want, _, _ := bytes.Cut(export(s, JSON), []byte(`"history"`))
		if got := export(other, JSON); !bytes.HasPrefix(got, want) || !bytes.Contains(got, []byte(`{"zeta":[1,"2",{"on":true}],"alpha":"kept\n\n"}`)) {
			t.Errorf("by %s,\n%s\nbecame\n%s", format, want, got)
		}
	}
}

func TestAnEffectNeverGoesBack(t *testing.T) {
	s := begin(t)
	_, err := s.as("").Apply(t.Context(), kernel.IntendEffect{Key: "publish", Action: "publish it"})
	ok(t, err)
	_, err = Undo(t.Context(), s.as(""), UndoOptions{})
	refused(t, err, codeIrreversible)
}

func TestReleasedStepsEndAtTheSchema(t *testing.T) {
	last := "1.0.0"
	for _, s := range after(last, released) {
		last = s.to
	}
	if last != kernel.Schema {
		t.Errorf("the steps end at %s, and the kernel writes %s", last, kernel.Schema)
	}
}
