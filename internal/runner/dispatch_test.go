package runner

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"loopx/internal/engine"
	"loopx/internal/engine/runs"
	"loopx/internal/testenv"
	"loopx/kernel"
)

func TestGoalsTakeTurnsHoweverMuchEachHas(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	s.start("a", "a1", "a2", "a3")
	s.start("b", "b1", "b2")
	summary, err := s.run(Options{Agents: []Agent{script("x", works)}, Tell: func(e Event) {
		if e.Kind == Ended && e.Todo == "a1" {
			s.start("c", "c1")
		}
	}})
	check(t, err)
	// When a run finds a new goal is a matter of time, so that one's place is left open.
	older := slices.DeleteFunc(s.turns(), func(turn string) bool { return turn == "x c1 done" })
	equal(t, "the turns", older, []string{"x a1 done", "x b1 done", "x a2 done", "x b2 done", "x a3 done"})
	equal(t, "the summary", []any{summary.Stopped, summary.Turns, summary.Spent, len(summary.Goals), summary.Goals[0].Done}, []any{ByDecision, 6, 6, 3, 3})
}

func TestPeersSpreadOverGoalsAndLandTheirWork(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	git := func(args ...string) string { return testenv.Git(t, s.options.Env, s.options.Dir, args...) }
	git("commit", "--quiet", "--allow-empty", "--message=Begin")
	s.start("a", "a1", "a2")
	s.start("b", "b1", "b2")
	summary, err := s.run(Options{Agents: []Agent{script("x", works)}, Parallel: 2, MaxTurns: 2})
	check(t, err)
	equal(t, "the end", []any{summary.Stopped, summary.Turns, len(summary.Goals)}, []any{ByMaxTurns, 2, 2})
	for _, g := range summary.Goals {
		equal(t, "the branch of "+g.GoalID, git("ls-tree", "--name-only", g.Branch), g.GoalID+"1")
	}
	equal(t, "the owner's tree, and other worktrees", []any{git("status", "--short"), strings.Count(git("worktree", "list"), "\n")}, []any{"", 0})
}

func TestAGoalThatFailsHoldsNoOtherBack(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	s.start("a", "a1")
	s.start("b", "b1")
	_, err := s.run(Options{Agents: []Agent{script("x", works)}, Prepare: func(_ context.Context, goal string) ([]string, error) {
		if goal == "a" {
			return nil, errors.New("no compiler")
		}
		return nil, nil
	}})
	equal(t, "the run", []any{s.turns(), engine.Explain(err).Message}, []any{[]string{"x b1 done"}, "Goal a: no compiler"})
}

func TestAWaitingRunSleepsThroughAGateAndEndsWithItsGoal(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	g := s.start("g", "a")
	s.do(g, kernel.AddGate{ID: "q", Question: "Which?"})
	o := Options{GoalID: "g", Agents: []Agent{script("x", works)}}
	summary, err := s.run(o)
	equal(t, "one that does not wait", []any{summary.Stopped, summary.Decision.GateID, summary.Turns, err}, []any{ByDecision, "q", 0, nil})

	o.Wait, o.Tell = true, func(e Event) {
		if e.Kind == Sleeps {
			equal(t, "its record", runs.Current(s.owner.Repo())[0].State, runs.Waiting)
			s.do(g, kernel.AnswerGate{Gate: "q", Answer: "This"})
		}
	}
	summary, err = s.run(o)
	equal(t, "one that does", []any{s.told[0].Kind, s.turns(), summary.Decision.Action, err}, []any{Sleeps, []string{"x a done"}, kernel.Quiet, nil})
}

func TestAStopAfterTheTurnBeginsNoOther(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	s.start("g", "a", "b")
	summary, err := s.run(Options{GoalID: "g", Agents: []Agent{script("x", works)}, Tell: func(e Event) {
		if e.Kind == Began {
			equal(t, "asking", runs.AskToStop(s.owner.Repo(), runs.Current(s.owner.Repo())[0].ID, runs.StopAfterTurn), nil)
		}
	}})
	equal(t, "the run", []any{s.turns(), summary.Stopped, summary.Decision.ShouldRun, err}, []any{[]string{"x a done"}, ByStop, true, nil})
}

// stillRun returns a run that has no repository, at a time that stands still.
func stillRun(o Options) (r *run, now time.Time) {
	now = time.Date(2026, 3, 1, 9, 0, 0, 0, time.UTC)
	o.Project.Clock = func() time.Time { return now }
	return &run{Options: o}, now
}

func TestWhenAGoalIsDue(t *testing.T) {
	t.Parallel()
	_, now := stillRun(Options{})
	soon, later := now.Add(time.Minute), now.Add(time.Hour)
	resting := rest{head: "h", revisit: soon}
	for name, c := range map[string]struct {
		post post
		want time.Time
	}{
		"after a turn":              {post{goal: &goal{head: "h"}}, time.Time{}},
		"at rest":                   {post{goal: &goal{head: "h"}, rest: resting}, soon},
		"after a move":              {post{goal: &goal{head: "other"}, rest: resting}, time.Time{}},
		"woken":                     {post{goal: &goal{head: "h"}, rest: resting, woken: true}, time.Time{}},
		"set aside":                 {post{goal: &goal{head: "h", retryAt: later}, rest: resting}, later},
		"set aside, despite a move": {post{goal: &goal{head: "other", retryAt: later}, rest: resting}, later},
	} {
		equal(t, name, c.post.dueAt(), c.want)
	}
}

func TestAFailingGoalIsLeftAloneLongerEachTime(t *testing.T) {
	t.Parallel()
	r, now := stillRun(Options{})
	g := &goal{failure: errors.New("told already")}
	var minutes []float64
	for range 70 {
		g.retryAt = now
		r.setAside(g, g.failure)
		r.setAside(g, g.failure) // a peer's, which counts for nothing
		minutes = append(minutes, g.retryAt.Sub(now).Minutes())
	}
	equal(t, "the pauses", slices.Compact(minutes), []float64{1, 2, 4, 8, 16, 30})
}
