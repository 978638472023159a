package presets

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"loopx/internal/engine"
	"loopx/internal/engine/view"
	"loopx/internal/testenv"
	"loopx/kernel"
)

// project gives a repository that has the preset "own", and whose clock reads now.
func project(t *testing.T, now *time.Time, preset string) *engine.Project {
	env := testenv.Env(t)
	dir := testenv.Repo(t, env)
	if err := os.MkdirAll(filepath.Join(dir, ownDir), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(dir, ownDir, "own.yaml"), []byte(preset), 0o600); err != nil {
		t.Fatal(err)
	}
	p, err := engine.Open(engine.Parts{}, engine.Options{Dir: dir, Env: env, Clock: func() time.Time { return *now }})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { p.Close() })
	return p
}

func TestATodoComesOnceAPeriodAndOnlyAfterTheLast(t *testing.T) {
	now := time.Date(2026, 3, 1, 9, 0, 0, 0, time.UTC)
	g, _, err := Start(t.Context(), project(t, &now, "summary: Chores\nevery: 1d\nsteps:\n- uses: todo\n  with: {text: Sweep}\n"), StartOptions{Name: "own"})
	if err != nil {
		t.Fatal(err)
	}
	after := func(passed, wait time.Duration, todos int) {
		t.Helper()
		now = now.Add(passed)
		next, err := RunIfDue(t.Context(), g, now, func(string) {})
		if err != nil {
			t.Fatal(err)
		}
		has, err := engine.Read(g, func(tx *kernel.Tx) (int, error) { return tx.Counts().Total() - 1, nil }) // less the preset's own
		if err != nil || next.Sub(now) != wait || has != todos {
			t.Fatalf("at %v it is due in %v with %d todos (%v), want %v and %d", now, next.Sub(now), has, err, wait, todos)
		}
	}
	after(time.Hour, 23*time.Hour, 1)
	after(23*time.Hour, 24*time.Hour, 1)
	if _, err := g.Apply(t.Context(), kernel.Complete{Todo: "todo", Report: kernel.Report{Texts: []string{"Swept"}}}); err != nil {
		t.Fatal(err)
	}
	after(time.Hour, 23*time.Hour, 1)
	after(23*time.Hour, 24*time.Hour, 2)

	if _, err := g.Apply(t.Context(), kernel.Defer{Todo: "todo-2", Reason: "Not now"}); err != nil {
		t.Fatal(err)
	}
	now = now.Add(48 * time.Hour)
	if d, err := view.Decide(t.Context(), g); err != nil || d.SchedulerHint.WakeAt == nil || d.SchedulerHint.WakeAt.Sub(now) != time.Minute || !strings.HasPrefix(d.NextCommand, "loopx run --once") {
		t.Errorf("with its steps overdue the decision is %+v, %v", d, err)
	}
}

const drafting = "summary: Notes\nevery: 1d\nparameters: {file: NOTES.md}\nsteps:\n- uses: changelog\n  with: {file: '{{file}}', github: 'off'}\n"

func TestADraftStaysInTheWorkingTree(t *testing.T) {
	now, outside := time.Now(), t.TempDir()
	p := project(t, &now, drafting)
	if err := os.Symlink(outside, filepath.Join(p.Root(), "link")); err != nil {
		t.Fatal(err)
	}
	for _, file := range []string{"../out.md", filepath.Join(outside, "out.md"), ".github/notes.md", "run.sh", "link/out.md"} {
		if _, _, err := Start(t.Context(), p, StartOptions{Name: "own", Set: map[string]string{"file": file}}); err == nil {
			t.Errorf("%s was written", file)
		}
	}
	if written, _ := os.ReadDir(outside); len(written) > 0 {
		t.Errorf("%v lie outside", written)
	}
}

func TestAStoredPlanIsCheckedAgain(t *testing.T) {
	now := time.Now()
	g, _, err := Start(t.Context(), project(t, &now, drafting), StartOptions{Name: "own"})
	if err != nil {
		t.Fatal(err)
	}
	for code, s := range map[kernel.Code]step{
		kernel.CodeInvalid:      {Uses: "changelog", With: options{"file": ".claude/notes.md"}},
		kernel.CodeSchemaTooNew: {Uses: "something-later"},
		engine.CodeUntrusted:    {Uses: "study", With: options{"metric": "loss", "evaluator": "true"}},
	} {
		if _, err := g.Apply(t.Context(), configure{plan{Preset: "own", Steps: []step{s}}}); err != nil { // as a peer might
			t.Fatal(err)
		}
		now = now.Add(48 * time.Hour)
		if _, err := RunIfDue(t.Context(), g, now, func(string) {}); err == nil || engine.Explain(err).Code != code {
			t.Errorf("%v gave %v, want %s", s, err, code)
		}
	}
}
