package turn

import (
	"context"
	"errors"
	"strconv"
	"time"

	"loopx/internal/engine"
	"loopx/internal/engine/landing"
	"loopx/internal/engine/view"
	"loopx/internal/harness"
	"loopx/internal/proc"
	"loopx/internal/proc/permit"
	"loopx/kernel"
)

// The causes for which the work of a turn is ended.
var (
	errLeaseLost = errors.New("the lease was lost")
	errTimedOut  = errors.New("timed out")
)

// leasePoll is how soon a lost lease is noticed.
const leasePoll = 250 * time.Millisecond

// keepLease renews the lease when a third of it is gone, and ends ctx once it is lost.
func (t *session) keepLease(ctx context.Context, end context.CancelCauseFunc) {
	ticker := time.NewTicker(leasePoll)
	defer ticker.Stop()
	var s todoState
	var seen string
	var retryAt time.Time
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		if head, err := t.Head(); err == nil && head != seen {
			if now, err := t.todoState(); err == nil {
				s, seen = now, head
			}
		}
		now := t.Project().Now()
		if s.held && s.Claim.ExpiresAt.Sub(now) < time.Duration(s.Claim.Length)/3*2 && !now.Before(retryAt) {
			_, err := t.Apply(ctx, kernel.Renew{Todo: t.todo})
			// A lease that has run out and cannot be renewed may be another's by now.
			s.lost = kernel.IsRefusal(err, kernel.CodeLeaseLost) || err != nil && !kernel.IsRefusal(err, kernel.CodeNotReady) && now.After(s.Claim.ExpiresAt)
			retryAt = now.Add(time.Duration(s.Claim.Length) / 20)
		}
		if s.lost {
			end(errLeaseLost)
		}
	}
}

// work prepares the turn and lets the agent take it. An error excuses the turn.
func (t *session) work(ctx context.Context) (report Report, err error) {
	brief, err := t.prepareWork(ctx)
	if kernel.IsRefusal(err, landing.CodeTreeMissing) { // no one accepts what they cannot see
		_, err = t.do(ctx, engine.Request{Move: kernel.Update{Todo: t.todo, Blocked: err.Error()}})
		return Report{Excuse: "the work under review is not in this clone"}, err
	}
	if t.copy != nil {
		defer t.copy.Close()
	}
	if err == nil {
		report, err = t.runAgent(ctx, brief)
	}
	if err != nil && ctx.Err() == nil {
		return Report{Output: report.Output, Excuse: "the agent could not start"}, err
	}
	return report, nil
}

func (t *session) prepareWork(ctx context.Context) (view.Brief, error) {
	s, err := t.todoState()
	if err != nil {
		return view.Brief{}, err
	}
	if t.options.Claimed != nil {
		t.options.Claimed(s.Todo)
	}
	if err := t.admitChecks(s); err != nil {
		return view.Brief{}, err
	}
	t.uncommitted, t.reviewing = t.Baseline(t.todo), s.InReview()
	if t.commits() {
		if err := t.mayCommit(t.uncommitted.Branch); err != nil {
			return view.Brief{}, err
		}
	}
	switch try := t.firstTry(ctx, s); {
	case t.options.Workspace != nil:
		err = t.options.Workspace.Enter(ctx, t.todo, try)
	case t.reviewing:
		t.copy, err = landing.ReviewCopy(ctx, t.Goal, s.Todo)
	case try != nil:
		err = try()
	}
	if err != nil {
		return view.Brief{}, err
	}
	tree := t.atClaim
	if t.copy != nil {
		tree = nil
	} else if t.options.Workspace != nil && s.Change != nil { // else the worktree is clean
		tree = t.snapshot(ctx)
	}
	return view.ReadBriefOn(ctx, t.Goal, tree)
}

func (t *session) runAgent(ctx context.Context, brief view.Brief) (Report, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, t.options.Timeout, errTimedOut)
	defer cancel()
	p := t.Project()
	turn := Turn{TodoID: t.todo, Brief: brief, MovedAt: t.moves.last}
	if err := t.readRights(&turn); err != nil {
		return Report{}, err
	}
	relay, stopRelay, err := t.ServeChild(ctx, t.moveForChild)
	if err != nil {
		return Report{}, err
	}
	dir, env := p.Dir(), harness.Unmarked(p.Env())
	if t.options.Workspace != nil {
		dir = t.options.Workspace.Dir()
	} else if t.copy != nil {
		dir, env = landing.SameDir(p, t.copy.Dir), t.copy.Env(env)
	}
	env = append(env, harness.RunVariable+"=1", harness.RunAgent+"="+p.Actor().ID, relay, "PWD="+dir,
		"LOOPX_GOAL_ID="+t.ID(), "LOOPX_TODO_ID="+t.todo, "LOOPX_AGENT_ID="+p.Actor().ID, "LOOPX_FENCE="+strconv.Itoa(t.fence))
	if p.Conversation() != "" {
		env = append(env, harness.RunConversation+"="+p.Conversation())
	}
	if t.options.Asks != "" {
		env = append(env, permit.Held{Harness: t.options.Asks, Permits: turn.Permits}.Setting())
	}
	t.leash.End() // what the check's first try has left
	turn.Dir, turn.Env = dir, t.leash.Mark(proc.WithoutPrompts(env))
	turn.Used = func(tokens int64, cost float64) { t.noteUsage(&t.usage.measured, tokens, cost) }
	report, err := t.options.Work(ctx, turn)
	turn.Used(report.Tokens, report.Cost)
	if report.Said == "" {
		report.Said = turn.LastWords(report.Output)
	}
	if errors.Is(context.Cause(ctx), errTimedOut) {
		t.result.Outcome, err = TimedOut, nil
		report.Failed, report.Excuse, report.Stop = "timed out after "+kernel.Duration(t.options.Timeout).String(), "", ""
	}
	cancel()
	stopRelay()
	t.endLeftovers()
	return report, err
}
