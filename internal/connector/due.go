package connector

import (
	"context"
	"errors"
	"strings"
	"time"

	"loopx/internal/engine"
	"loopx/kernel"
	"loopx/kernel/schedule"
)

// retryAfter is the longest wait after a sync has failed.
const retryAfter = 5 * time.Minute

// Due gives a chore for a run: it syncs each connector that has an interval, when that
// has passed. One that fails is tried again after its interval, or five minutes at most.
func Due() func(ctx context.Context, g *engine.Goal, now time.Time, did func(string)) (time.Time, error) {
	tried := map[string]attempt{}
	return func(ctx context.Context, g *engine.Goal, now time.Time, did func(string)) (first time.Time, err error) {
		all, err := engine.Read(g, func(tx *kernel.Tx) ([]*connector, error) { return connectors(tx), nil })
		for _, c := range all {
			if c.Every == 0 {
				continue
			}
			last := tried[c.ID]
			switch due := c.latest().At.Add(time.Duration(c.Every)); {
			case due.After(now): // whoever synced it
				last = attempt{next: due}
			case last.failure == nil || !last.next.After(now):
				last = c.syncOnTime(ctx, g, now, did)
			}
			tried[c.ID] = last
			err = errors.Join(err, last.failure)
			first = schedule.Earliest(first, last.next)
		}
		return first, err
	}
}

// attempt is how a timed sync went, and when the next is due.
type attempt struct {
	failure error
	next    time.Time
}

func (c *connector) syncOnTime(ctx context.Context, g *engine.Goal, now time.Time, did func(string)) attempt {
	began, every := time.Now(), time.Duration(c.Every)
	result, err := syncOne(ctx, g, c.ID, "")
	took := time.Since(began)
	if err != nil {
		return attempt{err, now.Add(took + min(every, retryAfter))}
	}
	if result.Changed {
		did(strings.Join(append([]string{result.Summary}, result.Notes...), "; "))
	}
	// A source that is slower than its interval must not keep the agents waiting.
	return attempt{next: now.Add(max(every, took+time.Second))}
}
