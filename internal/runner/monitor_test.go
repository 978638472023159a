package runner

import (
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"loopx/internal/engine"
	"loopx/internal/engine/view"
	"loopx/internal/engine/wiring"
	"loopx/internal/testenv"
	"loopx/kernel"
)

func TestDaysOfAnHourlyMonitor(t *testing.T) {
	must := func(err error) {
		if t.Helper(); err != nil {
			t.Fatal(err)
		}
	}
	env, now := testenv.Env(t), time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)
	options := engine.Options{Dir: testenv.Repo(t, env), Env: env, Clock: func() time.Time { return now }}
	project, err := wiring.Open(options)
	must(err)
	defer project.Close()
	monitor := kernel.NewTodo{ID: "feed", Text: "Read the feed", Monitor: &kernel.NewMonitor{Cron: "0 * * * *", Check: "echo >>.git/checks; cat .git/feed"}}
	goal, _, err := project.StartGoal(t.Context(), engine.Start{Goal: kernel.StartGoal{ID: "g", Objective: "Keep up", Todos: []kernel.NewTodo{monitor}}})
	must(err)

	options.AgentID = "runner"
	turns, hours := 0, 24*testenv.Size(4, 30)
	steady := hours * 5 / 18 // the feed changes three times
	for hour := range hours {
		must(os.WriteFile(filepath.Join(options.Dir, ".git/feed"), []byte(strconv.Itoa(hour/steady)), 0o644))
		if now = now.Add(time.Hour); hour >= steady/2 && hour < steady/2+10 { // the machine is off
			continue
		}
		run := Options{Project: options, GoalID: "g", Chores: func() []Chore { return []Chore{Monitors} }}
		s, err := Run(t.Context(), run)
		if run.Agents = []Agent{{ID: "runner", Command: []string{"true"}}}; s.Decision.ShouldRun || hour%24 == 0 {
			must(err)
			s, err = Run(t.Context(), run)
		}
		must(err)
		if turns += s.Turns; !s.WakeAt.Equal(now.Add(time.Hour)) {
			t.Fatalf("at %s it is to wake at %s", now, s.WakeAt)
		}
	}
	spending, err := view.ReadSpending(goal)
	must(err)
	history, err := view.ReadHistory(goal, "", 0)
	must(err)
	checks, err := os.ReadFile(filepath.Join(options.Dir, ".git/checks"))
	must(err)
	// The start, the baseline, and for each change: wake, claim, handle, end of turn.
	if got, want := [4]int{turns, spending.Total.Slots, len(history.Events), len(checks)}, [4]int{3, 3, 2 + 3*4, hours - 10}; got != want {
		t.Errorf("turns, slots, moves and checks are %v, want %v", got, want)
	}
}
