package turn

import (
	"cmp"
	"context"
	"strings"
	"sync"
	"time"

	"loopx/internal/engine"
	"loopx/kernel"
)

// childMoves knows when the runner was last at work for its child.
type childMoves struct {
	mu       sync.Mutex
	underWay int
	at       time.Time
}

func (m *childMoves) add(n int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.underWay, m.at = m.underWay+n, time.Now()
}

func (m *childMoves) last() time.Time {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.underWay > 0 {
		return time.Now()
	}
	return m.at
}

// moveForChild makes a move that the turn's child asks for.
func (t *session) moveForChild(ctx context.Context, r engine.Request, readOnly bool) (engine.Result, error) {
	t.moves.add(1)
	defer t.moves.add(-1)
	t.options.Commit = t.options.Commit || readOnly
	r.Sandbox = cmp.Or(t.options.Sandbox, r.Sandbox) // what the runner knows, no child can deny
	t.childSandboxed = t.childSandboxed || r.Sandbox != ""
	t.result.Notes = append(t.result.Notes, t.Project().SandboxNotice(cmp.Or(r.Sandbox, t.options.Asks))...)
	_, goesOn := r.Move.(kernel.Update)
	if goesOn {
		defer t.spareIfWaiting() // the runner may be killed before the child exits
	}
	switch m := r.Move.(type) {
	case kernel.Claim:
		if s, err := t.todoState(); err != nil || !s.held || !strings.HasPrefix(t.todo, m.Todo) {
			return engine.Result{}, kernel.Refuse(kernel.CodeTurnOpen, "loopx refresh-state", "This turn is for %s alone. Once you are through with that, exit: the runner starts the next.", t.todo)
		}
		r.Move = kernel.Renew{Todo: t.todo, Lease: m.Lease}
	case kernel.EndTurn:
		if !r.DryRun {
			t.noteUsage(&t.usage.reported, m.Tokens, m.Cost)
		}
		return engine.Result{Result: kernel.Result{Summary: "the runner accounts for this turn when you exit"}}, nil
	case kernel.Complete:
		if strings.HasPrefix(t.todo, m.Todo) && !r.DryRun {
			return t.complete(ctx, r, true)
		}
		return t.do(ctx, r)
	}
	gather := r.Move.Traits().Gather
	if w := t.options.Workspace; w != nil {
		// A peer may claim the todo as soon as the child lets go of it.
		if (gather == kernel.GatherWork || gather == kernel.GatherChange) && !goesOn && !r.DryRun {
			if err := w.Save(ctx); err != nil {
				return engine.Result{}, err
			}
		}
		return t.doAtTip(ctx, r)
	}
	if gather == kernel.GatherWork && !r.DryRun {
		if err := t.commitWork(ctx); err != nil {
			return engine.Result{}, err
		}
	}
	return t.do(ctx, r)
}

// doAtTip makes a move that lands nothing. A check that it needs, such as the goal's own, is
// about finished work, so it runs on the goal's branch and not on what the turn has in hand.
func (t *session) doAtTip(ctx context.Context, r engine.Request) (engine.Result, error) {
	back := func() error { return nil }
	r.BeforeCheck = func(ctx context.Context) (err error) {
		back, err = t.options.Workspace.AtTip(ctx)
		return err
	}
	result, err := t.do(ctx, r)
	return result, cmp.Or(back(), err)
}
