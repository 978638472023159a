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

func (p *post) verify(ctx context.Context, s *seat, passed string) (v proof.Verified, err error) {
	back := func() error { return nil }
	if s.workspace != nil {
		back, err = s.workspace.AtTip(ctx)
	}
	if err == nil {
		v, err = proof.Verify(ctx, s.atWork(), proof.VerifyOptions{Except: passed, Timeout: p.Timeout})
	}
	return v, cmp.Or(back(), err)
}

// recheck runs finished todos' checks again on the seat's tree, if the goal is about to
// end or it is time to. passed is a command that has just passed there.
func (p *post) recheck(ctx context.Context, s *seat, goalEnds bool, passed string) {
	// The time is kept in a file, so that short runs which a scheduler starts take their turn too.
	repo := p.repo
	path := repo.Path("runs", p.goal.id, "recheck-due")
	setDue := func(rest time.Duration) {
		_ = repo.WriteLocal(path, []byte(p.now().Add(max(rest, recheckEvery)).Format(time.RFC3339)), false) // without it, the next todo sets it
	}
	text, _ := os.ReadFile(path) // absent before the first todo is done
	due, err := time.Parse(time.RFC3339, string(text))
	if err != nil || !p.now().Before(due) {
		setDue(0) // so that no peer begins the same
	}
	if !goalEnds && (err != nil || p.now().Before(due)) {
		return
	}
	began := p.now()
	v, err := p.verify(ctx, s, passed)
	setDue(recheckRest * p.now().Sub(began))
	kind := Did
	if v.Failed() {
		kind = Problem
	}
	for _, note := range v.Notes {
		p.tell(Event{Kind: kind, Goal: p.goal.id, Agent: s.id, Text: note})
	}
	for _, skip := range v.Skipped {
		if skip.Untrusted {
			p.tell(Event{Kind: Problem, Goal: p.goal.id, Agent: s.id, Text: skip.TodoID + " was not checked again: " + skip.Reason})
			break
		}
	}
	if err != nil && ctx.Err() == nil {
		p.tell(Event{Kind: Problem, Goal: p.goal.id, Agent: s.id, Text: "finished todos were not checked again: " + view.RefusedBy(err).Error})
	}
}
