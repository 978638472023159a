package research

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"loopx/internal/engine"
	"loopx/internal/proc"
	"loopx/internal/text/redact"
	"loopx/internal/text/words"
	"loopx/kernel"
)

// Measure runs what a hypothesis lacks on a split, and decides it. Each result is
// recorded as it comes, so a run that is cut short goes on where it stopped.
func (l Lab) Measure(ctx context.Context, g *engine.Goal, given string, split Split) (engine.Result, error) {
	g.CatchUp(ctx)
	id, err := choose(g, given, verbOf(split))
	if err != nil {
		return engine.Result{}, err
	}
	b := &bench{Lab: l, goal: g, subject: subject{id, split}, repo: l.repository()}
	t, err := engine.Read(g, b.subject.trial)
	if err != nil {
		return engine.Result{}, err
	}
	b.subject.Hypothesis = t.h.ID
	if err := b.ready(ctx, t); err != nil {
		return engine.Result{}, err
	}
	defer proc.DelayExit()() // to let go of the trial, and remove its checkouts
	if result, err := g.Apply(ctx, begin{b.subject}); err != nil || !result.Changed {
		return result, err
	}
	if err := b.runAll(ctx); err != nil {
		return b.abandon(ctx, err)
	}
	result, err := g.Do(ctx, engine.Request{Move: conclude{b.subject}, OpID: l.OpID})
	if err != nil && !result.Changed {
		return b.abandon(ctx, err)
	}
	return result, err
}

// bench is where one trial's runs are made.
type bench struct {
	Lab
	goal    *engine.Goal
	subject subject
	repo    repository
	scratch string
}

// ready refuses a trial that this clone cannot run, before it costs a turn.
func (b *bench) ready(ctx context.Context, t *trial) error {
	if t.settled() {
		return nil
	}
	if _, err := b.goal.Admit(t.command(t.split)); err != nil {
		return err
	}
	for _, side := range []*hypothesis{t.best, t.h} {
		if len(t.values(side)) == t.Replicates {
			continue
		}
		if err := b.repo.need(ctx, side); err != nil {
			return err
		}
	}
	return nil
}

// failure is a run that gave no result.
type failure struct {
	why, output string
	tampered    bool
}

func (f *failure) Error() string { return f.why }

// abandon lets go of the trial, and gives the error that stopped it.
func (b *bench) abandon(ctx context.Context, cause error) (engine.Result, error) {
	failed, ran := errors.AsType[*failure](cause)
	if !ran || ctx.Err() != nil {
		_, _ = b.goal.Apply(context.WithoutCancel(ctx), abandon{Subject: b.subject}) // otherwise the hold lapses
		return engine.Result{}, errors.Join(ctx.Err(), cause)
	}
	result, err := b.goal.Apply(ctx, abandon{Subject: b.subject, Failure: failed.why, Tampered: failed.tampered})
	result.Output = failed.output
	return result, err
}

func (b *bench) runAll(ctx context.Context) (err error) {
	if b.scratch, err = os.MkdirTemp("", "loopx-research-"); err != nil {
		return err
	}
	defer os.RemoveAll(b.scratch)
	for {
		t, err := engine.Read(b.goal, b.subject.trial) // afresh, as the best may have changed
		if err != nil {
			return err
		}
		jobs := t.missing()
		if len(jobs) == 0 {
			return nil
		}
		value, err := b.run(ctx, t, jobs[0])
		if err != nil {
			return err
		}
		result, err := b.goal.Apply(ctx, record{Subject: b.subject, Commit: jobs[0].side.Commit, Seed: jobs[0].seed, Conditions: t.conditions, Value: value})
		if err != nil {
			return err
		}
		if b.Progress != nil && result.Changed {
			b.Progress(strings.TrimPrefix(result.Summary, "result "))
		}
	}
}

// checkout gives a hypothesis's files. They are written once for all its seeds.
func (b *bench) checkout(ctx context.Context, t *trial, h *hypothesis) (checkout, error) {
	c := checkout{b.repo, filepath.Join(b.scratch, h.Commit)}
	if _, err := os.Stat(c.dir()); err == nil {
		return c, nil
	}
	if err := b.repo.need(ctx, h); err != nil {
		return c, err
	}
	_ = b.repo.keep(ctx, b.goal, h.Commit) // a second copy, or a second try, which the run can do without
	if err := b.repo.checkOutside(t.Protected); err != nil {
		return c, &failure{why: err.Error()}
	}
	return c, c.fill(ctx, h.Commit, t.Protected)
}

// run runs the evaluator once, and keeps what it printed in the private store.
func (b *bench) run(ctx context.Context, t *trial, j job) (float64, error) {
	spec, err := b.goal.Admit(t.command(t.split))
	if err != nil {
		return 0, err
	}
	c, err := b.checkout(ctx, t, j.side)
	if err != nil {
		return 0, err
	}
	var stdout lastBytes
	spec.Dir, spec.Timeout, spec.Stdout = c.dir(), time.Duration(t.Timeout), &stdout
	spec.Env = append(spec.Env, "PWD="+c.dir(), "LOOPX_SEED="+strconv.Itoa(j.seed), "LOOPX_SPLIT="+string(t.split))
	ran, err := proc.Run(ctx, spec)
	if err != nil {
		return 0, err
	}
	where, output := fmt.Sprintf("%s, %s seed %d", j.side.ID, t.split, j.seed), redact.Mask(ran.Output)
	end := kernel.CheckResult{Exit: ran.Exit, TimedOut: ran.TimedOut}
	value, unread := readMetric(string(stdout.data), t.Metric)
	if err := b.goal.KeepPrivate(ctx, engine.PrivateEntry{
		Kind: engine.OutputEntry, About: KeptAbout(t.h.ID), Title: where + " (" + end.Ending() + ")", Failed: !end.Passed() || unread != nil, Text: output,
	}); err != nil {
		return 0, err
	}
	tampered, err := c.tampered(ctx, t.Protected)
	if err != nil {
		return 0, err
	}
	failed := &failure{output: lastLines(output, 12)}
	switch changed := b.repo.checkOutside(t.Protected); {
	case changed != nil:
		failed.why = changed.Error()
	case len(tampered) > 0:
		// Where the best's run does so too, the evaluator is to blame, and no hypothesis.
		failed.why = fmt.Sprintf("a run (%s) changed the protected %s", where, words.List(tampered, 5))
		failed.tampered = j.side != t.best
	case !end.Passed():
		failed.why = fmt.Sprintf("the evaluator failed in a clean checkout of %s (%s)", where, end.Ending())
	case unread != nil:
		failed.why = fmt.Sprintf("the evaluator (%s) %s", where, unread)
	default:
		return value, nil
	}
	return 0, failed
}

// KeptAbout names a hypothesis in the private store, where no todo or gate has such a name.
func KeptAbout(id string) string { return "hypothesis=" + id }

func lastLines(text string, n int) string {
	lines := strings.Split(strings.TrimRight(text, "\n"), "\n")
	lines = lines[max(len(lines)-n, 0):]
	for i, line := range lines {
		lines[i] = words.Cut(line, 200)
	}
	return strings.Join(lines, "\n")
}
