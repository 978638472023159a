package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"time"

	"loopx/internal/engine/turn"
	"loopx/internal/harness"
	"loopx/internal/harness/headless"
	"loopx/internal/proc"
	"loopx/internal/proc/permit"
	"loopx/internal/text/redact"
	"loopx/internal/text/words"
	"loopx/kernel"
)

// How long an agent is left alone, unless its silence is to be shorter.
const (
	// lingerPatience is for one that has reported the turn's end and not exited.
	lingerPatience = time.Minute
	// waitPatience is for one that waits for its provider by itself. Ending it loses its
	// conversation, so firstWaitPatience is for one that has none yet.
	waitPatience      = 5 * time.Minute
	firstWaitPatience = 5 * time.Second
)

// Why the runner ends an agent before its timeout.
var (
	errSilent  = errors.New("silent")
	errLingers = errors.New("lingers")
	errWaits   = errors.New("waits")
)

// work runs the agent for one turn, and passes on what it does as it goes.
func (c *child) work(ctx context.Context, t turn.Turn, tell func(harness.Action)) (turn.Report, headless.Reading, error) {
	spec, capped, err := c.spec(t)
	if err != nil {
		return turn.Report{}, headless.Reading{}, err
	}
	running, end := context.WithCancelCause(ctx)
	defer end(nil)
	l := &listener{Reading: c.adapter.Read(), turn: t, tell: tell, silence: cmp.Or(c.silence, math.MaxInt64), end: end}
	spec.Stdout = writerFunc(func(data []byte) { l.hear(func() { _, _ = l.Write(data) }) })
	spec.Stderr = writerFunc(func(data []byte) { l.hear(func() { l.Log(data) }) })
	l.hear(func() {})
	ran, err := proc.Run(running, spec)
	l.stop()

	cause := context.Cause(running)
	switch {
	case err == nil, ctx.Err() != nil:
		cause = nil
	case errors.Is(cause, errLingers):
		ran.Exit, err = 0, nil
	case cause != nil:
		ran.Exit, err = max(ran.Exit, 1), nil
	}
	if errors.Is(cause, errSilent) { // not what it last wrote to standard error
		l.Failure = cmp.Or(l.Failure, "silent")
	}
	l.End(ran.Exit, time.Now())
	switch {
	case errors.Is(cause, errSilent) && l.Trouble == headless.None:
		l.Failure = "silent for " + kernel.Duration(c.silence).String()
		l.Note(harness.Error, "it was "+l.Failure+", and was ended")
	case errors.Is(cause, errLingers):
		l.Note(harness.Error, "it did not exit after its result, and was ended")
	case c.adapter == nil && ran.Exit != 0:
		l.Failure = strings.TrimSuffix(fmt.Sprintf("exit %d: %s", ran.Exit, t.LastWords(ran.Output)), ": ")
	}
	l.passOn()
	report := c.report(t, l.Reading, capped)
	report.Output, report.Said = ran.Output, cmp.Or(l.said, l.did)
	if c.adapter != nil { // its last line is an event, and no word of its own
		report.Said = cmp.Or(report.Said, "(none)")
	}
	return report, *l.Reading, err
}

// spec returns how to start the agent, and reports whether that hands it what is left of a cost cap.
func (c *child) spec(t turn.Turn) (spec proc.Spec, capped bool, err error) {
	argv, stdin, env := c.argv, t.Prompt(), withLoopx(t.Env)
	if a := c.adapter; a != nil {
		budget := a.BudgetArgs(c.words, t.CostLeft)
		var permits []string
		if a.Asks(c.words) {
			permits, err = a.PermitArgs(t.Permits, harness.Setting{Getenv: func(name string) string { return proc.Getenv(env, name) }, Keep: c.keep})
		}
		argv, stdin = a.WithPrompt(slices.Concat(argv, permits, budget), stdin)
		env, capped = a.Env(env), budget != nil
	}
	argv = append([]string{"/bin/sh", "-c", `exec "$@"`, "sh"}, argv...) // a script need not name its interpreter
	return proc.Spec{Argv: argv, Dir: t.Dir, Env: env, Stdin: strings.NewReader(stdin)}, capped, err
}

// report says what came of a turn, in the engine's terms.
func (c *child) report(t turn.Turn, r *headless.Reading, capped bool) turn.Report {
	report := turn.Report{Tokens: r.Tokens, Cost: r.Cost}
	cause := words.Line(redact.Mask(r.Failure), 160)
	switch {
	case r.OverBudget && capped && r.Cost >= t.CostLeft: // so the quota now holds the next turn
		report.Excuse = "the cost cap is reached"
	case r.Trouble == headless.Limit:
		report.Excuse = "the provider's limit: " + cause
	case r.Trouble == headless.Outage:
		report.Excuse = "the provider's error: " + cause
	case r.Trouble == headless.Account:
		report.Stop = "needs a login or credit (" + cause + ")"
	default:
		report.Failed = cause
	}
	if c.adapter.Asks(c.words) {
		report.Denied = headless.Lacked(r.Denied, slices.Concat(permit.Loopx(), t.Permits))
	}
	return report
}

// listener reads an agent's output as it comes, and ends an agent that is getting nowhere.
type listener struct {
	*headless.Reading
	turn    turn.Turn
	tell    func(harness.Action)
	silence time.Duration
	end     context.CancelCauseFunc

	mu    sync.Mutex
	timer *time.Timer
	// heardAt is when the agent last printed, and waitsSince when it began to wait for its provider.
	heardAt, waitsSince time.Time
	stopped             bool
	// said and did are its last words and its last use of a tool.
	said, did string
}

// hear reads some output.
func (l *listener) hear(read func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	read()
	l.passOn()
	l.turn.Used(l.Tokens, l.Cost)
	l.heardAt = time.Now()
	if !l.Waits {
		l.waitsSince = time.Time{}
	} else if l.waitsSince.IsZero() { // its retries do not renew that
		l.waitsSince = l.heardAt
	}
	l.judge()
}

// judge ends the agent if it has had its time, and else looks again when it would have.
func (l *listener) judge() {
	if l.timer != nil {
		l.timer.Stop()
	}
	left, cause := l.patience()
	if left <= 0 {
		l.end(cause)
		return
	}
	l.timer = time.AfterFunc(left, func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		if !l.stopped {
			l.judge()
		}
	})
}

// patience returns how much longer the agent may go on as it is, and what would then be wrong with it.
func (l *listener) patience() (time.Duration, error) {
	quiet := min(time.Since(l.heardAt), time.Since(l.turn.MovedAt()))
	switch {
	case l.Waits && l.Delay > min(waitPatience, l.silence), l.Waits && l.Delay > 0 && !l.Worked:
		return 0, errWaits
	case l.Waits && !l.Worked:
		return min(firstWaitPatience, l.silence) - time.Since(l.waitsSince), errWaits
	case l.Waits:
		return min(waitPatience, l.silence) - time.Since(l.waitsSince), errWaits
	case l.Ended:
		return min(lingerPatience, l.silence) - quiet, errLingers
	}
	return l.silence - quiet, errSilent
}

func (l *listener) stop() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.stopped = true; l.timer != nil {
		l.timer.Stop()
	}
}

// passOn tells of the actions that were read, with paths as seen from the turn's directory.
func (l *listener) passOn() {
	for _, action := range l.TakeActions() {
		if action.Kind == harness.Edits || action.Kind == harness.Reads {
			action.Text = strings.TrimPrefix(action.Text, l.turn.Dir+"/")
		}
		switch action.Kind {
		case harness.Says:
			l.said = action.Text
		case harness.Runs, harness.Edits, harness.Reads, harness.Calls:
			l.did = string(action.Kind) + " " + action.Text
		}
		l.tell(action)
	}
}
