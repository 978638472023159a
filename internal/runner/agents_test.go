package runner

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"loopx/internal/engine"
	"loopx/internal/harness"
	"loopx/internal/harness/headless"
	"loopx/kernel"
)

func TestTheNextAgentTakesOverUntilTheFirstMayWorkAgain(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	s.start("g", "a", "b", "c")
	first := s.played("first", "test -f .git/tried || { : >.git/tried; "+fails("429")+"; }; "+works)
	summary, err := s.run(Options{GoalID: "g", Agents: []Agent{first, script("second", works)}, Pause: 10 * time.Second, MaxTurns: 3, Tell: func(e Event) {
		if e.Kind == Ended && e.Todo == "b" {
			s.skipTo(s.now().Add(limitPauses * 10 * time.Second))
		}
	}})
	check(t, err)
	equal(t, "the turns", s.turns(), []string{"first a excused", "second a done", "second b done", "first c done"})
	equal(t, "the one passed on is free", []any{summary.Spent, summary.Stopped}, []any{3, ByMaxTurns})
}

func TestWithEveryAgentAtItsLimitTheTodoIsLeftOpenToAll(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	g := s.start("g", "a")
	resets := s.now().Add(2 * time.Hour).Truncate(time.Second).UTC()
	limited := func(until time.Time) string {
		return fmt.Sprintf(`echo '{"rate_limit_info":{"status":"rejected","resetsAt":%d}}'; `, until.Unix()) + fails("429")
	}
	summary, err := s.run(Options{GoalID: "g", Agents: []Agent{s.played("first", limited(resets.Add(time.Hour))), s.played("second", limited(resets))}})
	equal(t, "the run", []any{s.turns(), summary.Stopped, summary.WakeAt, summary.Spent, err}, []any{[]string{"first a excused", "second a excused"}, ByProvider, resets, 0, nil})
	todo, err := engine.Read(g, func(tx *kernel.Tx) (*kernel.Todo, error) { return tx.FindTodo("a") })
	check(t, err)
	equal(t, "the todo", []any{todo.Status, todo.For, todo.Attempts.Failed}, []any{kernel.Open, "", 0})
}

func TestALostLoginIsAskedAboutOnceForAllGoals(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	s.start("a", "a1")
	s.start("b", "b1")
	summary, err := s.run(Options{Agents: []Agent{s.played("x", fails("401"))}})
	equal(t, "the run", []any{len(s.turns()), summary.Spent, summary.Reason, err}, []any{1, 0, "x needs a login or credit. Then answer the question in goal a.", nil})
}

func TestFailuresArePausedForUntilTheBrakeHolds(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	s.start("g", "a")
	var pauses []time.Duration
	summary, err := s.run(Options{GoalID: "g", Agents: []Agent{script("x", "echo broke $$; exit 3")}, Pause: 5 * time.Minute, Tell: func(e Event) {
		if e.Kind == Sleeps {
			pauses = append(pauses, e.Until.Sub(s.now()).Round(5*time.Minute))
			s.skipTo(e.Until)
		}
	}})
	check(t, err)
	equal(t, "the run", []any{s.turns(), pauses, summary.Decision.GateID}, []any{slices.Repeat([]string{"x a failed"}, 3), []time.Duration{5 * time.Minute, 10 * time.Minute}, "stalled-a"})
}

func TestHowLongAProvidersTroubleHoldsAnAgent(t *testing.T) {
	t.Parallel()
	g := newScene(t).start("g", "a")
	for _, c := range []struct {
		trouble headless.Trouble
		waits   bool
		// want has each hold in seconds, and "!" if that ends a run which does not wait.
		want string
	}{
		{headless.Limit, true, "60! 120! 240! 480! 960! 960! 960! 960! 960!"},
		{headless.Outage, true, "2 4 8 16 32 64 128 256 256"},
		{headless.Outage, false, "2 4 8 16 32 64 128 1800! 1800!"},
	} {
		r, now := stillRun(Options{Pause: 2 * time.Second, Wait: c.waits})
		s := &seat{agent: &agent{}, goal: g}
		hold := func() string {
			s.hold = wait{} // it is over
			r.heed(s, headless.Reading{Trouble: c.trouble}, "a")
			r.heed(s, headless.Reading{Trouble: c.trouble}, "a") // a peer's, which counts for nothing
			h := r.agentHold(s, now)
			return fmt.Sprint(h.until.Sub(now).Seconds(), map[string]string{ByProvider: "!"}[h.stop])
		}
		var holds []string
		for range 9 {
			holds = append(holds, hold())
		}
		equal(t, "the holds", strings.Join(holds, " "), c.want)
		s.hold = wait{}
		r.heed(s, headless.Reading{}, "a")
		equal(t, "after a good turn", hold(), holds[0])
	}
}

func TestABackOffNeverOverflows(t *testing.T) {
	t.Parallel()
	r, _ := stillRun(Options{Pause: 1000 * time.Hour})
	for failures := range 100 {
		equal(t, "the pause", r.backOff(limitPauses, failures), longestPause)
	}
}

func TestTheOwnersShareIsKeptByLaterRunsToo(t *testing.T) {
	t.Parallel()
	r, now := stillRun(Options{KeepShare: 20})
	r.repo = newScene(t).owner.Repo()
	a, hour, week := &agent{Agent: Agent{Adapter: headless.Find("claude")}}, now.Add(time.Hour), now.Add(7*24*time.Hour)
	for _, step := range []struct {
		what  string
		told  harness.Window
		until time.Time
	}{
		{"just short of it", harness.Window{Name: "short", Used: 0.79, ResetsAt: hour}, time.Time{}},
		{"a window that is over", harness.Window{Name: "short", Used: 1, ResetsAt: now}, time.Time{}},
		{"at it", harness.Window{Name: "short", Used: 0.8, ResetsAt: hour}, hour},
		{"a slower peer's word", harness.Window{Name: "short", Used: 0.5, ResetsAt: hour}, hour},
		{"a longer window", harness.Window{Name: "long", Used: 0.9, ResetsAt: week}, week},
	} {
		r.noteUse(a, []harness.Window{step.told})
		later := &agent{Agent: a.Agent}
		r.recallUse(later)
		equal(t, step.what, []time.Time{r.shareHold(a).until, r.shareHold(later).until}, []time.Time{step.until, step.until})
	}
}
