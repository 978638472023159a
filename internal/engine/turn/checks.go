package turn

import (
	"cmp"
	"context"
	"errors"
	"time"

	"loopx/internal/engine"
	"loopx/kernel"
)

// firstTryTimeout bounds the run of a check before any work, when it may well hang.
const firstTryTimeout = 5 * time.Minute

// admitChecks refuses, before any money is spent, a todo whose checks may not run in this clone.
func (t *session) admitChecks(s todoState) error {
	keep, err := engine.Read(t.Goal, func(tx *kernel.Tx) (*kernel.Command, error) { return tx.Goal().KeepPassing, nil })
	for _, command := range []*kernel.Command{s.Verify, keep} {
		if err == nil && command != nil && !s.InReview() {
			_, err = t.Admit(*command)
			t.result.Notes = append(t.result.Notes, t.SandboxNoticeFor(*command)...)
		}
	}
	if refusal, is := errors.AsType[*kernel.Refusal](err); is && refusal.Code == engine.CodeUntrusted {
		refusal.Hint = "loopx trust --goal-id " + t.ID() // it is read by whoever started the run, and by no agent
	}
	return err
}

// firstTry returns the function that tries a todo's check before its first turn, or nil if there is nothing to try.
func (t *session) firstTry(ctx context.Context, s todoState) func() error {
	if !t.options.TryCheckFirst || s.Verify == nil || s.Fence > 1 || s.Change != nil || s.Monitor != nil || s.Mends != "" {
		return nil
	}
	return func() error { return t.tryCheck(ctx, s) }
}

// tryCheck runs a todo's check, and notes it if that passes.
func (t *session) tryCheck(ctx context.Context, s todoState) error {
	passed, err := t.TryCheck(ctx, *s.Verify, min(t.options.Timeout, firstTryTimeout))
	// What the check leaves behind is no one's work, even if it was cut short.
	if err := cmp.Or(t.resetBaseline(context.WithoutCancel(ctx)), err); err != nil || !passed {
		return err
	}
	_, err = t.Apply(ctx, kernel.PassedBefore{Todo: t.todo, Run: s.Verify.Run})
	return err
}

// recheckBeforeGoalEnds is [engine.Request.BeforeGoalEnds].
func (t *session) recheckBeforeGoalEnds(ctx context.Context) {
	if s, err := t.todoState(); err == nil && t.options.Recheck != nil {
		t.rechecked = true
		t.options.Recheck(ctx, true, passedCheck(s))
	}
}

// recheckAfterTodo lets the runner check other todos again, once this one has ended and
// the tree has all finished work.
func (t *session) recheckAfterTodo(ctx context.Context, s todoState) {
	if t.options.Recheck == nil || t.rechecked || !s.Finished() || ctx.Err() != nil {
		return
	}
	last, err := engine.Read(t.Goal, func(tx *kernel.Tx) (bool, error) { return tx.Counts().Unfinished() == 0, nil })
	if err == nil && (last || s.Status == kernel.Done) {
		t.options.Recheck(ctx, last, passedCheck(s))
	}
}

// passedCheck returns the command that has just passed for a todo that is being completed, or "".
func passedCheck(s todoState) string {
	if s.Verify == nil || s.Status == kernel.Superseded || s.Review != nil {
		return ""
	}
	return s.Verify.Run
}
