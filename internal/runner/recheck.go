package runner

import (
	"cmp"
	"context"
	"os"
	"time"

	"loopx/internal/engine/proof"
	"loopx/internal/engine/view"
)

const (
	// Finished todos' checks are run again after a todo is done, but no sooner than
	// recheckEvery after the last time, nor than recheckRest times as long as that took.
	recheckEvery = 5 * time.Minute
	recheckRest  = 9
)

func (w *worker) verify(ctx context.Context, passed string) (v proof.Verified, err error) {
	back := func() error { return nil }
	if w.workspace != nil {
		back, err = w.workspace.AtTip(ctx)
	}
	if err == nil {
		v, err = proof.Verify(ctx, w.goal, proof.VerifyOptions{Except: passed, Timeout: w.Timeout})
	}
	return v, cmp.Or(back(), err)
}

// recheck runs finished todos' checks again on the worker's tree, if the goal is about to
// end or it is time to. passed is a command that has just passed there.
func (w *worker) recheck(ctx context.Context, goalEnds bool, passed string) {
	// The time is kept in a file, so that short runs which a scheduler starts take their turn too.
	repo := w.goal.Project().Repo()
	path := repo.Path("runs", w.GoalID, "recheck-due")
	setDue := func(rest time.Duration) {
		_ = repo.WriteLocal(path, []byte(w.now().Add(max(rest, recheckEvery)).Format(time.RFC3339)), false) // without it, the next todo sets it
	}
	text, _ := os.ReadFile(path) // absent before the first todo is done
	due, err := time.Parse(time.RFC3339, string(text))
	if err != nil || !w.now().Before(due) {
		setDue(0) // so that no peer begins the same
	}
	if !goalEnds && (err != nil || w.now().Before(due)) {
		return
	}
	began := w.now()
	v, err := w.verify(ctx, passed)
	setDue(recheckRest * w.now().Sub(began))
	kind := Did
	if v.Failed() {
		kind = Problem
	}
	for _, note := range v.Notes {
		w.tell(Event{Kind: kind, Agent: w.id, Text: note})
	}
	for _, skip := range v.Skipped {
		if skip.Untrusted {
			w.tell(Event{Kind: Problem, Agent: w.id, Text: skip.TodoID + " was not checked again: " + skip.Reason})
			break
		}
	}
	if err != nil && ctx.Err() == nil {
		w.tell(Event{Kind: Problem, Agent: w.id, Text: "finished todos were not checked again: " + view.RefusedBy(err).Error})
	}
}
