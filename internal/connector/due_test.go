package connector

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"loopx/internal/engine"
	"loopx/internal/testenv"
	"loopx/kernel"
)

func TestAWeekOfSyncsAndItsReport(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	env, now := testenv.Env(t), time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC)
	dir := testenv.Repo(t, env)
	p, err := engine.Open(engine.Parts{}, engine.Options{Dir: dir, Env: env, Clock: func() time.Time { return now }})
	must(err)
	defer p.Close()
	g, _, err := p.StartGoal(t.Context(), engine.Start{Goal: kernel.StartGoal{Objective: "Sales"}})
	must(err)
	_, err = g.Apply(t.Context(), Add{ID: "s", Source: Source{File: "s.json"}, Every: kernel.Duration(time.Hour), Values: []Pick{{Name: "n", Select: "n"}, {Name: "top", Select: "top"}}})
	must(err)

	chore := Due()
	for _, step := range []struct {
		after        time.Duration
		reply, did   string
		next         time.Duration
		stillFailing bool
	}{
		{0, `{"n": 0.8, "top": "a"}`, "sync s: n 0.8, top a", time.Hour, false},
		{time.Minute, `{"n": 5}`, "", 59 * time.Minute, false},
		{time.Hour, `{"n": 5}`, "", 5 * time.Minute, true},
		{time.Minute, `{"n": 5, "top": "a"}`, "", 4 * time.Minute, true},
		{7 * 24 * time.Hour, `{"n": 1.1, "top": "<b>|[x](y)"}`, "sync s: n 1.1, top <b>|[x](y)", time.Hour, false},
	} {
		now = now.Add(step.after)
		must(os.WriteFile(filepath.Join(dir, "s.json"), []byte(step.reply), 0o644))
		did := ""
		next, err := chore(t.Context(), g, now, func(summary string) { did = summary })
		if did != step.did || next.Sub(now).Truncate(time.Minute) != step.next || (err != nil) != step.stillFailing {
			t.Fatalf("at %v it did %q, is next due in %v, and gave %v", now, did, next.Sub(now), err)
		}
	}
	must(g.Look(func(tx *kernel.Tx) error {
		for _, want := range []string{"| n | 1.1 | 0.8 | +0.3 (+37.5%) |", `| top | \<b\>\|\[x\](y) | a | changed |`} {
			if report := Report(tx, 7*24*time.Hour); !strings.Contains(report, want) {
				t.Errorf("%s is not in\n%s", want, report)
			}
		}
		return nil
	}))
}
