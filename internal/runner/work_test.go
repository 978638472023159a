package runner

import (
	"testing"
	"time"

	"loopx/internal/engine/turn"
	"loopx/internal/harness"
	"loopx/internal/harness/headless"
)

func TestHowLongAnAgentIsLeftAlone(t *testing.T) {
	t.Parallel()
	const minute = time.Minute
	for name, c := range map[string]struct {
		told harness.Report
		// These are how long ago it last printed, made a move, and began to wait for its provider.
		printed, moved, waited time.Duration
		left                   time.Duration
		cause                  error
	}{
		"silent":                       {printed: 25 * minute, moved: 40 * minute, left: 5 * minute, cause: errSilent},
		"silent, but making moves":     {printed: 40 * minute, moved: minute, left: 29 * minute, cause: errSilent},
		"there after its result":       {told: harness.Report{Ended: true}, left: minute, cause: errLingers},
		"retrying in a conversation":   {told: harness.Report{Waits: true, Worked: true, Delay: minute}, waited: 2 * minute, left: 3 * minute, cause: errWaits},
		"about to wait for long":       {told: harness.Report{Waits: true, Worked: true, Delay: 6 * minute}, cause: errWaits},
		"waiting with nothing to lose": {told: harness.Report{Waits: true, Delay: time.Second}, cause: errWaits},
	} {
		now := time.Now()
		l := &listener{
			Reading: &headless.Reading{Report: c.told}, silence: 30 * minute, heardAt: now.Add(-c.printed), waitsSince: now.Add(-c.waited),
			turn: turn.Turn{MovedAt: func() time.Time { return now.Add(-c.moved) }},
		}
		left, cause := l.patience()
		equal(t, name, []any{left.Round(minute), cause}, []any{c.left, c.cause})
	}
}

func TestASilentAgentIsEndedAndItsAttemptFails(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	s.start("g", "a")
	summary, err := s.run(Options{GoalID: "g", Agents: []Agent{script("x", "exec sleep 600")}, Silence: 50 * time.Millisecond, MaxTurns: 1})
	check(t, err)
	var errors []string
	for _, e := range s.told {
		if e.Action == harness.Error {
			errors = append(errors, e.Text)
		}
	}
	equal(t, "the run", []any{s.turns(), errors, summary.LastFailure.TodoID}, []any{[]string{"x a failed"}, []string{"it was silent for 50ms, and was ended"}, "a"})
}
