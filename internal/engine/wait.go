package engine

import (
	"cmp"
	"context"
	"time"

	"loopx/gitstate"
	"loopx/internal/proc"
	"loopx/kernel"
	"loopx/kernel/schedule"
)

// RevisitEvery is how often a goal at rest is decided again, for what no file shows.
const RevisitEvery = time.Minute

// EndsWait reports whether a decision leaves nothing to wait for. A paused goal may be resumed.
func EndsWait(d kernel.Decision) bool {
	return d.Action == kernel.Quiet && d.State != string(kernel.GoalPaused)
}

// WaitsOnOthers reports whether a move on another goal may change a decision, by
// giving back a slot of the quota for all goals.
func WaitsOnOthers(d kernel.Decision) bool {
	return d.Budget.AllGoals != nil && d.Budget.Exhausted != ""
}

// NextFetch returns when a decision will next ask a shared goal's remote, which is the only
// way to learn of other machines. It is zero for a goal that is not shared.
func (g *Goal) NextFetch(now time.Time) time.Time {
	s := g.stored.SyncState()
	if s.Remote == "" {
		return time.Time{}
	}
	if at := s.TriedAt.Add(gitstate.MaxViewAge); at.After(now) {
		return at
	}
	return now.Add(gitstate.MaxViewAge)
}

// Wait returns once the actor may run, or there is nothing left to wait for. With ctx's
// error it returns the last decision. It is the rest of a waiting run, for one goal and without chores.
func (g *Goal) Wait(ctx context.Context) (kernel.Decision, error) {
	var watch Watch
	watch.Look(g.project) // before the first decision, so that no change falls between the two
	for {
		d, err := g.decideToRest(ctx)
		if err != nil || d.ShouldRun() || EndsWait(d.Decision) {
			return d.Decision, err
		}
		if err := g.rest(ctx, &watch, d); err != nil {
			return d.Decision, err
		}
	}
}

// standing is a decision that stays as it is while the goal has that head, until a time.
type standing struct {
	kernel.Decision
	head  string
	until time.Time
}

func (g *Goal) decideToRest(ctx context.Context) (standing, error) {
	head, _ := g.stored.Head() // the decision reports one that cannot be read
	now := g.project.Now()
	d, err := g.Decide(ctx, nil)
	until := schedule.Earliest(schedule.Earliest(d.WakeAt, g.NextFetch(now)), now.Add(RevisitEvery))
	return standing{d, head, until}, cmp.Or(err, ctx.Err())
}

// rest sleeps for as long as a decision stands.
func (g *Goal) rest(ctx context.Context, watch *Watch, d standing) error {
	p := g.project
	for {
		// Short naps keep to the wall's time, which goes on while a laptop sleeps.
		if err := proc.Sleep(ctx, max(min(watch.UntilLook(), d.until.Sub(p.Now())), time.Millisecond)); err != nil {
			return err
		}
		changed := watch.Look(p)
		if changed.Limits || !d.until.After(p.Now()) {
			return nil
		}
		if !changed.Heads {
			continue
		}
		if head, _ := g.stored.Head(); head != d.head || WaitsOnOthers(d.Decision) {
			return nil
		}
	}
}
