package issuefix

import (
	"cmp"
	"context"
	"slices"
	"time"

	"loopx/internal/engine"
	"loopx/internal/forge"
	"loopx/internal/forge/hosts"
	"loopx/internal/text/words"
	"loopx/kernel"
)

// chore is the name under which the engine knows when the next read is due.
const chore = "pulls"

// pollEvery returns how long a read of the forge stays fresh: a minute, or what LOOPX_POLL says.
func pollEvery(p *engine.Project) (time.Duration, error) {
	every := kernel.Duration(time.Minute)
	if text := p.Getenv("LOOPX_POLL"); text != "" && (every.UnmarshalText([]byte(text)) != nil || time.Duration(every) < 100*time.Millisecond) {
		return time.Minute, kernel.Refuse(kernel.CodeInvalid, "export LOOPX_POLL=5m", "LOOPX_POLL is %q, which is no span of at least 100ms.", words.Line(text, 40))
	}
	return time.Duration(every), nil
}

// Report is what a call found and did.
type Report struct {
	// Changes has the subject of each commit that it made.
	Changes []string
	Notes   []string
	Pulls   []Pull
	// WakeAt is when to ask GitHub again, or zero if nothing is left to watch.
	WakeAt time.Time
	// Limited says that a rate limit cut the call short, and lasts until WakeAt.
	Limited bool
}

// round is one call's work on a goal.
type round struct {
	state
	g      *engine.Goal
	site   *hosts.Site
	reads  attempts
	report Report
	// failure is the first thing that could not be read or recorded.
	failure error
}

// during runs a round. Its report holds what was learned even if something failed.
func during(ctx context.Context, g *engine.Goal, work func(r *round) error) (Report, error) {
	s, err := readState(g)
	if err != nil {
		return Report{}, err
	}
	site := hosts.Open(g.Project())
	defer site.Close()
	r := &round{state: s, g: g, site: site, reads: recallAttempts(site.Notes, s), report: Report{WakeAt: g.Due(chore)}}
	err = work(r)
	if !r.watching() {
		r.report.WakeAt = time.Time{}
	}
	if r.issue != nil || len(r.pulls) > 0 {
		g.SetDue(chore, r.report.WakeAt)
		r.reads.save(site.Notes, r.state)
	}
	r.report.Pulls = r.show(r.reads)
	return r.report, cmp.Or(err, ctx.Err(), r.failure)
}

func (r *round) apply(ctx context.Context, move kernel.Move) error {
	result, err := r.g.Apply(ctx, move)
	if !result.Changed {
		return err
	}
	r.report.Changes = append(r.report.Changes, result.Summary)
	r.report.Notes = append(r.report.Notes, result.Notes...)
	s, readErr := readState(r.g)
	if readErr == nil {
		r.state = s
	}
	return cmp.Or(err, readErr)
}

// survive notes a failure that need not end the round. A rate limit is a wait, and no failure.
func (r *round) survive(err error) {
	if until := forge.LimitedUntil(err); until.IsZero() {
		r.failure = cmp.Or(r.failure, err)
	} else if !r.report.Limited {
		r.report.Limited, r.report.WakeAt = true, until
		r.report.Notes = append(r.report.Notes, err.Error())
	}
}

func (r *round) observe(ctx context.Context, ref forge.Ref, fixes func(forge.Pull) bool) error {
	m, err := r.read(ctx, ref, fixes)
	if err == nil {
		err = r.apply(ctx, m)
	}
	if w := r.find(func(w *watched) bool { return w.Seen.Ref.Is(ref) || w.Seen.is(m.Seen) }); w != nil && ctx.Err() == nil {
		r.reads.note(w.ID, m.ReadAt, err)
	}
	return err
}

func (r *round) schedule() {
	every, err := pollEvery(r.g.Project())
	r.report.WakeAt, r.failure = r.g.Project().Now().Add(every), cmp.Or(r.failure, err)
	if every > time.Second {
		r.report.WakeAt = r.report.WakeAt.Truncate(time.Second)
	}
}

// Sync reads the goal's issue and pull requests, and records what changed. With no
// news it makes no commit. What cannot be read whole keeps its evidence and shows as
// unknown; the rest is still recorded, and the first failure comes with the report.
func Sync(ctx context.Context, g *engine.Goal) (Report, error) {
	s, err := readState(g)
	if err != nil {
		return Report{}, err
	}
	if s.issue == nil && len(s.pulls) == 0 {
		g.SetDue(chore, time.Time{}) // a watch may have been undone
		return Report{}, nil
	}
	return during(ctx, g, func(r *round) error { return r.sync(ctx) })
}

// Due gives a chore for a run: it syncs as the run begins, and then whenever a read is due.
// It also publishes a queued goal's work, as soon as that is finished.
func Due() func(ctx context.Context, g *engine.Goal, now time.Time, did func(string)) (time.Time, error) {
	var last Report
	var failure error
	var syncedAt string // the goal's head
	return func(ctx context.Context, g *engine.Goal, now time.Time, did func(string)) (time.Time, error) {
		head, _ := g.Stored().Head() // the decision reports a goal that cannot be read
		if !now.Before(last.WakeAt) || head != syncedAt && !last.Limited && unpublished(g) != "" {
			last, failure = syncAndPublish(ctx, g)
			syncedAt, _ = g.Stored().Head()
			for _, said := range slices.Concat(last.Changes, last.Notes) {
				did(said)
			}
		}
		return last.WakeAt, failure
	}
}

func (r *round) sync(ctx context.Context) error {
	if r.closed() {
		return nil
	}
	r.schedule()
	// The issue is read first: if a merge has closed it, the reads that follow show the merge.
	var news *observeIssue
	if r.issue != nil && !r.issue.Ended {
		m, err := readIssue(ctx, r.site, r.issue.Seen.Ref, r.queued())
		r.survive(err)
		if err != nil {
			m = observeIssue{}
		}
		news = &m
	}
	for _, w := range r.pulls {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if w.live() {
			r.survive(r.observe(ctx, w.Seen.Ref, nil))
		} else if w.Seen.State == forge.PullMerged && w.Todo != stepReview { // a gate may have held its todo back
			r.survive(r.apply(ctx, observePull{Seen: w.Seen}))
		}
	}
	if news == nil {
		return nil
	}
	if r.fix() == nil && news.Seen != nil {
		r.survive(r.link(ctx, news.Seen.Ref))
	}
	news.Partial = r.failure != nil || r.report.Limited
	if news.Seen == nil && r.fix() == nil {
		return nil
	}
	return r.apply(ctx, *news)
}

// Watch adds a pull request to the goal, and reads it. It is given as a URL,
// owner/repo#12, #12 or 12. Watching it again only reads it.
func Watch(ctx context.Context, g *engine.Goal, pr string) (Report, error) {
	return during(ctx, g, func(r *round) error {
		ref, err := r.site.Resolve(ctx, pr)
		if err != nil {
			return err
		}
		if r.report.WakeAt.IsZero() {
			r.schedule()
		}
		if err := r.observe(ctx, ref, func(p forge.Pull) bool { return r.couldFix(ctx, p) }); err != nil || r.fix() == nil {
			return err
		}
		return r.apply(ctx, observeIssue{Partial: true})
	})
}
