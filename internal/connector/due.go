package connector

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"loopx/internal/engine"
	"loopx/internal/kernel"
)

// Due gives a chore for a run: it syncs each connector that has an interval, when that
// has passed. One that fails is tried again after its interval, or five minutes at most.
func Due() func(ctx context.Context, g *engine.Goal, now time.Time, did func(string)) (time.Time, error) {
	type failure struct {
		retry time.Time
		err   error
	}
	failures := map[string]failure{}
	return func(ctx context.Context, g *engine.Goal, now time.Time, did func(string)) (next time.Time, err error) {
		var all []*connector
		err = g.Look(func(tx *kernel.Tx) error {
			all = slices.DeleteFunc(connectors(tx), func(c *connector) bool { return c.Every == 0 })
			return nil
		})
		for _, c := range all {
			every, last := time.Duration(c.Every), failures[c.ID]
			due := c.latest().At.Add(every)
			switch {
			case due.After(now):
				last = failure{}
			case last.retry.After(now):
				due = last.retry
			default:
				began := time.Now()
				result, failed := syncOne(ctx, g, c.ID, "")
				if last, due = (failure{}), now.Add(every); failed != nil {
					due = now.Add(time.Since(began) + min(every, 5*time.Minute))
					last = failure{due, failed}
				} else if result.Changed {
					did(strings.Join(append([]string{result.Summary}, result.Notes...), "; "))
				}
				// A source that is slower than its interval must not keep the agents waiting.
				if soonest := now.Add(time.Since(began) + time.Second); due.Before(soonest) {
					due = soonest
				}
			}
			if failures[c.ID], err = last, errors.Join(err, last.err); next.IsZero() || due.Before(next) {
				next = due
			}
		}
		return next, err
	}
}
