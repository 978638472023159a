package turn

import (
	"context"
	"strings"

	"loopx/internal/engine"
	"loopx/kernel"
)

// moveForChild makes a move that the turn's child asks for.
func (t *session) moveForChild(ctx context.Context, r engine.Request, readOnly bool) (engine.Result, error) {
	t.options.Commit = t.options.Commit || readOnly
	switch m := r.Move.(type) {
	case kernel.Claim:
		if s, err := t.todoState(); err != nil || !s.held || !strings.HasPrefix(t.todo, m.Todo) {
			return engine.Result{}, kernel.Refuse(kernel.CodeTurnOpen, "loopx refresh-state", "This turn is for %s alone. Once you are through with that, exit: the runner starts the next.", t.todo)
		}
		r.Move = kernel.Renew{Todo: t.todo, Lease: m.Lease}
	case kernel.EndTurn:
		if !r.DryRun {
			t.reported = m
		}
		return engine.Result{Result: kernel.Result{Summary: "the runner accounts for this turn when you exit"}}, nil
	case kernel.Complete:
		if strings.HasPrefix(t.todo, m.Todo) && !r.DryRun {
			return t.complete(ctx, r)
		}
		return t.do(ctx, r)
	}
	if r.Move.Traits().Gather == kernel.GatherWork {
		if err := t.commitWork(ctx); err != nil {
			return engine.Result{}, err
		}
	}
	return t.do(ctx, r)
}
