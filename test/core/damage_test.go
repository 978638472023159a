package core

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"loopx/internal/testenv/e2e"
)

const goalRef = "refs/loopx/goals/g"

// editByHand changes a document as a person would, through a checkout of the goal's ref.
func editByHand(sh e2e.Shell, name string, edit func(text string) string) (path string) {
	sh.T.Helper()
	hand := sh.In(filepath.Join(sh.T.TempDir(), "state"))
	sh.Git("worktree", "add", "--quiet", "--detach", hand.Dir, goalRef)
	path = hand.Git("ls-files", name, "*/"+name)
	old, err := os.ReadFile(filepath.Join(hand.Dir, path))
	if err != nil {
		sh.T.Fatal(err)
	}
	hand.Write(path, edit(string(old)))
	hand.Git("commit", "--quiet", "--all", "--message", "Edit by hand")
	hand.Git("update-ref", goalRef, "HEAD")
	return path
}

func replace(old, with string) func(string) string {
	return func(text string) string { return strings.Replace(text, old, with, 1) }
}

func TestANewerSchemaIsLeftAlone(t *testing.T) {
	t.Parallel()
	for schema, readable := range map[string]bool{"1.2.0": true, "2.0.0": false} {
		sh := e2e.New(t)
		start(sh, "work")
		editByHand(sh, "goal.yaml", replace("schema: 1.0.0", "schema: "+schema))
		head := sh.Git("rev-parse", goalRef)
		for _, args := range [][]string{{"todo", "claim"}, {"todo", "add", "More"}, {"goal", "pause"}, {"doctor", "--fix"}} {
			if r := sh.Refused("schema_too_new", args...); !strings.Contains(r.Get("error"), "Upgrade loopx") {
				t.Errorf("%q does not say what to do: %s", args, r.Stdout)
			}
		}
		if readable {
			expect(t, sh.OK("todo", "list"), "todos.0.todo_id", "work")
		} else {
			sh.Refused("schema_too_new", "status")
		}
		if sh.Git("rev-parse", goalRef) != head {
			t.Errorf("a goal of schema %s was written to", schema)
		}
	}
}

func TestASoundEditIsTakenUpAndUnknownFieldsAreKept(t *testing.T) {
	t.Parallel()
	sh := e2e.New(t)
	start(sh, "work")
	path := editByHand(sh, "work.yaml", func(text string) string {
		return "\uFEFF" + strings.ReplaceAll(replace("Do work", "Do it better")(text)+"estimate: {days: 2}\n", "\n", "\r\n")
	})
	expect(t, sh.OK("todo", "claim"), "text", "Do it better")
	expect(t, sh.OK("history", "--todo-id", "work"), "events.*.move", "todo.claim,by-hand,todo.add")
	if doc := sh.Git("show", goalRef+":"+path); !strings.Contains(doc, "estimate: {days: 2}") {
		t.Errorf("the unknown field is gone:\n%s", doc)
	}
}

func TestADamagedDocumentIsNamedAndMended(t *testing.T) {
	t.Parallel()
	for name, damage := range map[string]struct {
		file string
		edit func(string) string
	}{
		"not YAML":              {"other.yaml", func(string) string { return "<<<<<<< ours\n{[" }},
		"empty":                 {"other.yaml", func(string) string { return "" }},
		"a list":                {"goal.yaml", func(string) string { return "- 1\n" }},
		"a wrong type":          {"goal.yaml", replace("slots: 100", "slots: many")},
		"no such status":        {"other.yaml", replace("status: open", "status: finished")},
		"done with no evidence": {"other.yaml", replace("status: open", "status: done")},
		"another id":            {"other.yaml", replace("id: other", "id: work")},
		"a null turn":           {"turns.yaml", replace("open:\n", "open:\n  -\n")},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			sh := e2e.New(t)
			start(sh, "work", "other")
			sh.OK("todo", "claim")
			path := editByHand(sh, damage.file, damage.edit)
			for _, args := range [][]string{{"status"}, {"quota", "should-run"}, {"todo", "update"}, {"connect"}, {"doctor"}} {
				if r := sh.Refused("state_damaged", args...); !strings.Contains(r.Get("error"), path) {
					t.Errorf("%q does not name %s: %s", args, path, r.Stdout)
				}
			}
			sh.OK("doctor", "--fix")
			expect(t, sh.OK("todo", "list"), "todos.*.status", "claimed,open,superseded")
			expect(t, sh.OK("history", "--limit", "2"), "events.*.move", "doctor.mend,by-hand")
		})
	}
}

func TestDoctorPutsBackALostRef(t *testing.T) {
	t.Parallel()
	for name, lose := range map[string]func(sh e2e.Shell){
		"deleted": func(sh e2e.Shell) { sh.Git("update-ref", "-d", goalRef) },
		"rewound": func(sh e2e.Shell) { sh.Git("update-ref", goalRef, goalRef+"~2") },
		"deleted before git gc": func(sh e2e.Shell) {
			sh.Git("update-ref", "-d", goalRef)
			sh.Git("gc", "--quiet")
		},
		"emptied": func(sh e2e.Shell) { sh.Write(".git/"+goalRef, "") },
	} {
		t.Run(name, func(t *testing.T) {
			sh := e2e.New(t)
			start(sh, "work")
			head := sh.Git("rev-parse", goalRef)
			lose(sh)
			sh.Refused("state_damaged", "status")
			sh.Refused("state_damaged", "todo", "add", "More")
			sh.OK("doctor", "--fix")
			if sh.Git("rev-parse", goalRef) != head {
				t.Error("the ref is not where it was")
			}
		})
	}
}

func TestTheIndexChangesNoAnswer(t *testing.T) {
	t.Parallel()
	sh := e2e.New(t)
	start(sh, "a", "b", "c")
	dir, stale := filepath.Join(sh.Dir, ".git/loopx/index/g"), filepath.Join(t.TempDir(), "stale")
	must := func(err error) {
		if t.Helper(); err != nil {
			t.Fatal(err)
		}
	}
	must(os.CopyFS(stale, os.DirFS(dir)))
	sh.OK("todo", "complete", "a", "--evidence", "done")
	sh.OK("gate", "add", "May b go?", "--blocks", "b")
	want := sh.OK("status").Stdout
	for name, spoil := range map[string]func(){
		"missing":    func() {},
		"stale":      func() { must(os.CopyFS(dir, os.DirFS(stale))) },
		"unwritable": func() { must(os.WriteFile(dir, nil, 0o644)) },
		"damaged": func() {
			sh.OK("status")
			files, _ := filepath.Glob(dir + "/*")
			for _, file := range files {
				must(os.Truncate(file, 40))
			}
		},
	} {
		must(os.RemoveAll(dir))
		spoil()
		if got := sh.OK("status").Stdout; got != want {
			t.Errorf("with the index %s:\n%s\nwant\n%s", name, got, want)
		}
	}
}
