package gitstate

import (
	"context"
	"errors"
	"fmt"
	"time"

	"loopx/internal/git/gitdb"
	"loopx/internal/git/transport"
	"loopx/kernel"
	"loopx/kernel/schedule"
)

// sharedWrite is one move on a shared goal: decide, commit, push; and if the push
// loses, or the move is refused on an old view, fetch and decide again.
type sharedWrite struct {
	*exchange
	change Change
	// fetched says that the view is new in this call, and remoteErr why the remote is out of reach.
	fetched   bool
	remoteErr error
	// pushed has the outcome of each commit that was pushed with no yes for an answer.
	pushed map[gitdb.ID]kernel.Outcome

	out    kernel.Outcome
	commit gitdb.ID
}

// errOldView asks for a fetch, and another round.
var errOldView = errors.New("the view may be old")

// failedPush is a push that got no yes.
type failedPush struct {
	error
	took time.Duration
}

// writeShared is [Goal.Write] for a goal that is shared through remote, or is about to be.
func (g *Goal) writeShared(ctx context.Context, c Change, remote string) (kernel.Outcome, string, error) {
	w := &sharedWrite{exchange: g.exchange(c.Policy, c.Clock), change: c, pushed: map[gitdb.ID]kernel.Outcome{}}
	w.checks = c.Input.Checks
	share, sharing := c.Move.(kernel.Share)
	if sharing {
		w.mode = Publish
	}
	w.setRemote(remote, share.Ref)
	if claim, ok := c.Move.(kernel.Claim); ok && claim.Fence == 0 {
		claim.Fence = w.link.Unacked[w.worker()] // if that claim arrived, this is its repeat
		w.change.Move = claim
	}
	err := w.run(ctx)
	if _, ok := c.Move.(kernel.Claim); ok && err == nil {
		delete(w.link.Unacked, w.worker())
	}
	shared := w.shared()
	_ = w.close(shared, w.remoteErr) // the move stands; a link that lags costs a fetch
	if err != nil {
		return kernel.Outcome{}, "", err
	}
	w.addNotes(shared)
	return w.out, string(w.commit), nil
}

func (w *sharedWrite) worker() string { return w.change.Input.Actor.WorkerName() }

func (w *sharedWrite) run(ctx context.Context) error {
	for {
		err := w.withSnapshot(func(s *snapshot) error { return w.attempt(ctx, s) })
		if push, failed := errors.AsType[failedPush](err); failed {
			w.noteUnacked(push.error)
			err = w.afterFailure(ctx, push.error, push.took)
		} else if errors.Is(err, errOldView) || errors.Is(err, gitdb.ErrMoved) {
			err = w.pull(ctx)
		} else {
			return err
		}
		op := Event{Op: w.change.Input.Op, Move: w.change.Move.Name(), Actor: w.change.Input.Actor.ID}.Operation()
		if out, ours := w.pushed[w.arrived[op]]; ours {
			w.out, w.commit = out, w.arrived[op]
			return nil
		}
		if _, isRefusal := errors.AsType[*kernel.Refusal](err); isRefusal {
			w.remoteErr = err
		} else if err != nil {
			return err
		}
		w.fetched = true
	}
}

// noteUnacked remembers a claim that may have arrived, so that its repeat is not taken for a twin's.
func (w *sharedWrite) noteUnacked(pushed error) {
	failure, ok := errors.AsType[*transport.Failure](pushed)
	if _, claim := w.change.Move.(kernel.Claim); claim && (!ok || failure.Kind == transport.Broken || failure.Kind == transport.Silent) {
		if w.link.Unacked == nil {
			w.link.Unacked = map[string]int{}
		}
		w.link.Unacked[w.worker()] = w.out.Result.Fence
	}
}

// attempt decides the move on the local head, and sees it as far as it can go.
func (w *sharedWrite) attempt(ctx context.Context, s *snapshot) (err error) {
	c := &w.change
	c.Input.Now = c.Clock()
	doc, err := s.goalDoc()
	if err != nil {
		return err
	}
	// A fetch may have told that the sharing has ended.
	local := doc.Shared == nil && w.mode != Publish
	if w.remoteErr != nil && !local && (c.Move.Traits().Remote == kernel.NeedsRemote || w.policy.NoQueue) && !c.DryRun {
		return w.queueRefusal()
	}
	w.out, err = kernel.Apply(s, c.Move, c.Input)
	if err != nil || len(w.out.Documents) == 0 || c.DryRun {
		if !w.fetched && w.mayDiffer(err) {
			return errOldView
		}
		return err
	}
	due, deferred := w.canDeferPush()
	_, unsharing := c.Move.(kernel.Unshare)
	// A goal that was deleted from the remote is not put back just to be withdrawn.
	queues := local || deferred || w.remoteErr != nil || unsharing && w.absent
	if !queues && !w.canPush(s.head) {
		return errOldView
	}
	next, err := s.commitChecked(ctx, *c, w.out)
	if err != nil {
		return err
	}
	if queues {
		w.link.Due = schedule.Earliest(w.link.Due, due)
	} else {
		w.pushed[next.head] = w.out
		began := time.Now()
		if err := w.push(ctx, next.head); err != nil {
			return failedPush{err, time.Since(began)}
		}
	}
	if err := w.publish(s.head, next); err != nil {
		return err
	}
	w.commit = next.head
	return nil
}

// mayDiffer reports whether a refusal, or a move with no effect, could be otherwise on a newer view.
func (w *sharedWrite) mayDiffer(err error) bool {
	if err == nil {
		_, deferred := w.canDeferPush()
		return len(w.out.Documents) == 0 && !deferred
	}
	_, refusal := errors.AsType[*kernel.Refusal](err)
	return refusal && !kernel.IsRefusal(err, kernel.CodeInvalid, kernel.CodeOwnerOnly, kernel.CodeTooLarge, kernel.CodeDamaged,
		kernel.CodeSchemaTooNew, kernel.CodeEvidenceRequired)
}

// canDeferPush reports whether the move is a write-back that can wait for the next push,
// and until when: half of the lease that the remote knows of.
func (w *sharedWrite) canDeferPush() (due time.Time, ok bool) {
	now, actor, result := w.change.Input.Now, w.change.Input.Actor, w.out.Result
	if w.change.Move.Traits().Remote != kernel.MayDeferPush || w.policy.NoQueue || w.remoteErr != nil || result.Status != kernel.Claimed {
		return now, false
	}
	base, err := w.repo.Commit(w.link.Base)
	if err != nil {
		return now, false
	}
	known, t, ledger := &snapshot{goal: w.Goal, head: base.ID, tree: base.Tree}, &kernel.Todo{ID: result.TodoID}, &kernel.Ledger{}
	_, err = known.Load(t.Key(), t)
	if _, other := known.Load(ledger.Key(), ledger); err != nil || other != nil || t.Claim == nil || t.Fence != result.Fence {
		return now, false
	}
	for _, turn := range ledger.Open {
		due = t.Claim.ExpiresAt.Add(-time.Duration(t.Claim.Length / 2))
		if turn.By == actor.ID && turn.Worker == actor.Worker && turn.Todo == t.ID && now.Before(due) && now.Before(turn.EndsAt) {
			return due, true
		}
	}
	return now, false
}

// queueRefusal refuses a move that may not wait in the queue.
func (w *sharedWrite) queueRefusal() error {
	no, _ := errors.AsType[*kernel.Refusal](w.remoteErr)
	why := "It counts only once the remote has it"
	if w.change.Move.Traits().Remote != kernel.NeedsRemote {
		why = "Nothing is queued under CI"
	}
	return kernel.Refuse(no.Code, no.Hint, "%s %s, so %s was not made here.", no.Message, why, w.change.Move.Name())
}

// addNotes adds what happened on the way to the move's notes.
func (w *sharedWrite) addNotes(shared bool) {
	note := func(format string, args ...any) {
		w.out.Result.Notes = append(w.out.Result.Notes, fmt.Sprintf(format, args...))
	}
	if n := len(w.report.Unapplied); n > 0 {
		first := w.report.Unapplied[0]
		note("%d of the moves queued here no longer applied; `loopx sync` lists them. The first: %s. %s", n, first.Summary, first.Reason)
	}
	_, unsharing := w.change.Move.(kernel.Unshare)
	switch {
	case !shared && !unsharing:
		note("the owner has unshared goal %s, so moves made here now stay here", w.ID)
	case w.remoteErr != nil && w.commit != "":
		note("queued here until `loopx sync`. %s", w.remoteErr)
	case w.remoteErr != nil:
		note("this view may be old. %s", w.remoteErr)
	case w.report.Restored:
		note("the goal had been deleted from %s, and was pushed again; effects wait for the owner", w.link.Remote)
	}
}
