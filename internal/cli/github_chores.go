package cli

import (
	"context"
	"slices"
	"time"

	"loopx/internal/engine"
	"loopx/internal/github"
	"loopx/internal/issuefix"
	"loopx/internal/kernel"
	"loopx/internal/presets"
	"loopx/internal/runner"
)

// pullChore syncs the goal's pull requests as a run begins, and then whenever they are due.
func (a *app) pullChore() runner.Chore {
	var last issuefix.Report
	var err error
	return func(ctx context.Context, g *engine.Goal, now time.Time, did func(string)) (time.Time, error) {
		if !now.Before(last.WakeAt) {
			last, err = issuefix.Sync(ctx, g, a.env)
			for _, said := range slices.Concat(last.Changes, last.Notes) {
				did(said)
			}
		}
		return last.WakeAt, err
	}
}

// presetChore runs the steps of the goal's preset when they are due.
func (a *app) presetChore(ctx context.Context, g *engine.Goal, _ time.Time, did func(string)) (time.Time, error) {
	report, err := presets.RunIfDue(ctx, g, a.env)
	for _, said := range slices.Concat(report.Changes, report.Notes) {
		did(said)
	}
	return report.WakeAt, err
}

// wakeForGitHub makes a decision to wait say when GitHub is next to be read, which a
// rate limit puts off. Only this clone knows that, and the kernel does not.
func (a *app) wakeForGitHub(g *engine.Goal, d *engine.Decision) {
	if d.Action != kernel.Wait && d.Action != kernel.Ask {
		return
	}
	var uid string
	site, err := github.Open(g.Project().Root(), a.env)
	if err != nil {
		return
	}
	defer site.Close()
	_ = g.Look(func(tx *kernel.Tx) error { // it was read a moment ago
		uid = tx.Goal().UID
		return nil
	})
	at := site.NextRead(uid)
	if !at.IsZero() && !at.After(site.Now()) { // a time that has passed would make a timer spin
		if at = site.Now().UTC().Add(time.Minute).Truncate(time.Second); d.Action == kernel.Wait {
			d.NextCommand = g.Command("loopx run --once")
		}
	}
	if hint := d.SchedulerHint; !at.IsZero() && (hint.WakeAt == nil || at.Before(*hint.WakeAt)) {
		d.SchedulerHint = *hintAt(at)
	}
}

func hintAt(wake time.Time) *engine.SchedulerHint {
	if wake.IsZero() {
		return &engine.SchedulerHint{Action: "stop"}
	}
	return &engine.SchedulerHint{Action: "wait_until", WakeAt: &wake}
}
