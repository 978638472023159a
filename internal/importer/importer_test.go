package importer

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"loopx/kernel"
)

// nothing is the state before a goal exists.
type nothing struct{}

func (nothing) Load(kernel.Key, kernel.Document) (bool, error) { return false, nil }
func (nothing) Row(string) (string, bool, error)               { return "", false, nil }
func (nothing) Rows(string, func(string, string) bool) error   { return nil }

type importing struct{ *Goal }

func (importing) Name() string { return "import.test" }

func (importing) Traits() kernel.Traits {
	return kernel.Traits{Remote: kernel.NeedsRemote, Gather: kernel.GatherNothing, Replay: kernel.ReplayNever, Relay: kernel.ByCaller, Sets: kernel.NoFields()}
}

func (m importing) Apply(tx *kernel.Tx) error {
	_, err := tx.Import(m.Documents())
	return err
}

// apply gives a goal to the kernel, and checks what must hold of whatever that takes.
func apply(t *testing.T, g *Goal) error {
	out, err := kernel.Apply(nothing{}, importing{g}, kernel.Input{Actor: kernel.Actor{ID: kernel.Owner}, Now: time.Unix(1e9, 0), Op: "op"})
	for _, doc := range out.Documents {
		if todo, ok := doc.(*kernel.Todo); ok {
			for _, e := range todo.Evidence {
				if e.Level != kernel.Asserted || todo.Backed != "" && todo.Backed != kernel.Asserted {
					t.Errorf("%s has %s evidence", todo.ID, e.Level)
				}
			}
		}
	}
	if len(out.Commands) > 0 {
		t.Error("a command counts as written here")
	}
	return err
}

func brief(g *Goal) string {
	var parts []string
	for _, t := range g.Todos {
		parts = append(parts, strings.Join(strings.Fields(fmt.Sprint(t.ID, " ", t.Status, " ", t.Priority, " ", t.After, " ", t.Text)), " "))
	}
	for _, gate := range g.gates {
		parts = append(parts, fmt.Sprint("gate ", gate.Status, gate.Answer, gate.Blocks, gate.WholeGoal))
	}
	return strings.Join(parts, "; ")
}

var contracts = map[string]string{
	"```yaml\ngoal: x\ntodo: {id: a, action: A}\n```\n":                                  "a [] A",
	"goal: Ship\ntodo: {id: 007, action: no}":                                            "007 [] no",
	"Goal:\n  Objective: x\nTODOS:\n- {ID: a b, Action: A, Status: In Progress}\n-\n":    "a-b open [] A",
	"goal: x\nx: &d {priority: 1}\ntodo: [{<<: *d, id: a, action: A}]\nclaim: {by: ann}": "a claimed P1 [] A",
	"goal: x\ngate: [{question: q, status: rejected}, {status: none}]":                   "gate answeredreject[] true",
	"goal: x\ntodo: {id: a, action: A}\nbudget: {max_attempts: 2, attempts_used: 2}":     "a [] A; gate [a] false",
	`{"goal": {"objective": "x"}, "todo": {"id": "a", "action": "A"}}`:                   "a [] A",
	"goal: x\ntodo: a\ntodo: b":                                                          "a second time",
	"goal: x\ntodo: [a, b]\nclaim: {by: ann}":                                            "needs the todo_id",
	"goal: x\ntodo: a\nclaim: {by: ann, expires_at: 01/02/2030}":                         "give a time such as",
	"goal: x\nbudget: {max_attempts: 1.5}":                                               "a whole number",
	"todo: a":                                                                            "needs `goal:`",
}

func TestContracts(t *testing.T) {
	for text, want := range contracts {
		goals, err := parse("c.yaml", text)
		if err == nil && (brief(goals[0]) != want || apply(t, goals[0]) != nil) {
			t.Errorf("%q gives %q, %v", text, brief(goals[0]), apply(t, goals[0]))
		} else if err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %q", text, err, want)
		}
	}
}

func TestAnyLinksBetweenIssuesImport(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		var text string
		for i := range 6 {
			var links []string
			for range r.IntN(3) {
				links = append(links, fmt.Sprintf(`{"depends_on_id":"i%d","type":%q}`, r.IntN(7), []string{"blocks", "parent-child"}[r.IntN(2)]))
			}
			text += fmt.Sprintf(`{"id":"i%d","title":"t","dependencies":[%s]}`+"\n", i, strings.Join(links, ","))
		}
		g, err := parseBeads(text)
		if err == nil {
			err = apply(t, g)
		}
		if err != nil {
			t.Fatalf("%v in\n%s", err, text)
		}
	}
}

func TestTheLaterVersionOfAnIssueWinsAcrossZones(t *testing.T) {
	const (
		earlier = `{"id":"a","title":"Earlier","updated_at":"2030-01-01T17:00:00+08:00"}` + "\n"
		later   = `{"id":"a","title":"Later","updated_at":"2030-01-01T08:00:00-07:00"}` + "\n"
	)
	for _, text := range []string{earlier + later, later + earlier} {
		g, err := parseBeads(text)
		if err != nil {
			t.Fatal(err)
		}
		if got := brief(g); got != "a [] Later" {
			t.Errorf("got %s from\n%s", got, text)
		}
	}
}

func TestAnEventLogThatIsLeftOutIsReported(t *testing.T) {
	for log, why := range map[string]string{"events.jsonl": "it cannot be read: line 1", "diary.txt": "it is no .jsonl file"} {
		dir := t.TempDir()
		for name, text := range map[string]string{
			"registry.json": `{"common_runtime_root":"rt","goals":[{"id":"g","state_file":"s.md","event_log":"` + log + `"}]}`,
			"s.md":          stateFile,
			"events.jsonl":  "\xff\n",
			"diary.txt":     "Not for the goal\n",
		} {
			if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		goals, err := Read(dir, Options{})
		if err != nil {
			t.Fatal(err)
		}
		if notes := strings.Join(goals[0].Notes, "\n"); !strings.Contains(notes, "is left out, since "+why) || strings.Contains(notes, "kept as text") {
			t.Errorf("with %s the notes are:\n%s", log, notes)
		}
	}
}

const stateFile = `---
objective: "Say \"hi\""
---
## Notes
- [ ] not a todo
## Agent Todo
* [X] [p1-later]  Two
  lines
- [x] Ticked by hand
  <!-- loopx: todo_id=todo_hand status=open note=1+1%3D2 -->
+ [ ] not one either
### Deeper
  - [-] Nested
    <!-- loopx:todo todo_id=todo_nest resume_when=todo_done:todo_gate -->
## Owner reading queue
- [ ] May we?
  <!-- loopx:todo todo_id=todo_gate task_class=user_gate -->
`

func TestAProjectEditedByHand(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{
		".loopx/registry.json": `{"common_runtime_root":"rt","goals":[{"id":"my goal","repo":"/gone","state_file":"/gone/s.md",
			"quota":{"compute":0.25,"window_hours":0.5,"slot_minutes":3},"activation":{"state":"stopped"}}]}`,
		"s.md":                              strings.ReplaceAll(stateFile, "\n", "\r\n"),
		"events.jsonl":                      "{}",
		"rt/goals/my goal/runs/index.jsonl": `{"generated_at":"2030-01-01T08:00:00+08:00","classification":"quota_slot_spent"}` + "\n{torn",
	} {
		path := filepath.Join(dir, name)
		if os.MkdirAll(filepath.Dir(path), 0o700) != nil || os.WriteFile(path, []byte(text), 0o600) != nil {
			t.Fatal("cannot write", name)
		}
	}
	goals, err := Read(dir, Options{})
	if err != nil {
		t.Fatal(err)
	}
	g := goals[0]
	got := fmt.Sprint(g.Goal.ID, "|", g.Goal.Objective, "|", g.Goal.State, "|", g.Goal.Quota.Slots, "|", g.Todos[1].Evidence[0].Value, "|", len(g.Notes), "|", brief(g))
	want := `my-goal|Say "hi"|paused|2|1+1=2|4|todo_c505ff15819e done P1 [] [p1-later] Two lines; todo_hand open P4 [] Ticked by hand; todo_nest deferred P4 [] Nested; gate [todo_nest] true`
	if got != want || apply(t, g) != nil {
		t.Errorf("got\n%s\nwant\n%s\n%q, %v", got, want, g.Notes, apply(t, g))
	}
}

func fuzzFile(f *testing.F, name string, seeds ...string) {
	for _, seed := range seeds {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if goals, err := parse(name, text); err == nil {
			for _, g := range goals {
				_ = apply(t, g) // a refusal is as good as any answer
			}
		}
	})
}

func FuzzContract(f *testing.F) {
	var seeds []string
	for text := range contracts {
		seeds = append(seeds, text)
	}
	fuzzFile(f, "c.yaml", seeds...)
}

func FuzzBeads(f *testing.F) {
	fuzzFile(f, "i.jsonl", `[{"id":"a","title":"b"}]`,
		`{"id":"a","title":"b","status":"closed","comments":[{"text":"c"}],"dependencies":[{"depends_on_id":"a","type":"blocks"}]}`)
}

func FuzzChecklist(f *testing.F) { fuzzFile(f, "l.md", "# a\nb\n- [x] c\n  - [ ] d\n") }

func FuzzExport(f *testing.F) {
	const goals = `"goals":[{"goal":{"id":"g","objective":"o"},"todos":[{"id":"a","text":"t","evidence":[{"type":"check","level":"verified"}]}],
		"documents":[{"kind":"turns","data":{"open":[]}},{"kind":"imported","id":"x","data":{"id":"x"}}]}]`
	fuzzFile(f, "e.yaml", `{"loopx_export":1,`+goals+`}`, "loopx_export: 1\n"+goals,
		"loopx_export: 1\ngoals:\n- goal: {id: g, objective: o}\n  todos:\n  - id: a\n    text: |\n      t\n\n  - {id: b, text: u}\n")
}

func FuzzStateFile(f *testing.F) {
	f.Add(stateFile)
	f.Fuzz(func(t *testing.T, text string) {
		g := &original{Goal: newGoal(Original, "g", "")}
		if g.state(text) == nil {
			_ = apply(t, g.Goal) // a refusal is as good as any answer
		}
	})
}

func FuzzJSON(f *testing.F) {
	f.Add([]byte(`{"a":[1,2.5,"2030-01-01T00:00:00Z",null,true,"true"],"b":{}}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		if !json.Valid(data) {
			return
		}
		n, err := fromJSON(string(bytes.TrimSpace(data)))
		if err != nil {
			return
		}
		once := AppendJSON(nil, n)
		if n, err = fromJSON(string(once)); err != nil || !bytes.Equal(once, AppendJSON(nil, n)) {
			t.Errorf("%s became %s: %v", data, once, err)
		}
	})
}
