package gitstate

import (
	"context"
	"errors"
	"time"

	"loopx/internal/git/gitdb"
	"loopx/internal/git/transport"
	"loopx/kernel"
)

// MaxViewAge is how old a view of a shared goal may be before a read fetches.
const MaxViewAge = time.Minute

// Mode says what a sync may do beyond the usual. Each is the owner's choice.
type Mode int

// The modes of a sync.
const (
	_ Mode = iota
	// Restore sends again the moves that a rewound or rewritten remote has lost, and takes back damage there.
	Restore
	// Accept takes the remote's history as it is, and sets aside the moves that only this clone has.
	Accept
	// Publish puts the goal on a remote that does not have it.
	Publish
)

// Sync is one goal's exchange with a remote.
type Sync struct {
	SyncPolicy
	// Remote is where to look for a goal that this clone has not yet found on one.
	Remote string
	// Head and Ref are the goal's there, if [Store.RemoteGoals] has just told them.
	Head  string
	Ref   string
	Mode  Mode
	Clock func() time.Time
	// Checks answer earlier [kernel.CheckNeeded] errors.
	Checks []kernel.CheckResult
}

// Synced is what a sync did.
type Synced struct {
	// Shared says whether the goal is shared, now that the sync is over.
	Shared         bool
	Received, Sent int
	// Restored says that the remote had lost moves, and has them again.
	Restored  bool
	Unapplied []Unapplied
}

// Sync takes in the remote's moves, makes the queued ones again after them, and pushes
// those. A goal that is not shared is only brought forward, and nothing of it is sent.
func (g *Goal) Sync(ctx context.Context, s Sync) (Synced, error) {
	if g.Private {
		return Synced{}, g.mismatchRefusal(s.Remote)
	}
	unlock, err := g.repo.Lock(ctx, g.Ref())
	if err != nil {
		return Synced{}, err
	}
	defer func() { _ = g.unlockAndTidy(ctx, unlock) }() // what a power cut takes, the next exchange brings again
	x := g.exchange(s.SyncPolicy, s.Clock)
	x.mode, x.checks, x.advertised = s.Mode, s.Checks, gitdb.ID(s.Head)
	x.setRemote(s.Remote, s.Ref)
	if err = x.pull(ctx); errors.Is(err, errNotShared) {
		err = nil
	}
	if err == nil {
		err = x.flush(ctx)
	}
	if _, again := errors.AsType[*kernel.CheckNeeded](err); !again {
		x.report.Unapplied, x.link.Unapplied = x.link.Unapplied, nil
	}
	x.report.Shared = x.shared()
	if failed := x.close(x.report.Shared, err); err == nil {
		err = failed
	}
	return x.report, err
}

// flush pushes the queue of a goal that was just pulled.
func (x *exchange) flush(ctx context.Context) error {
	for x.shared() {
		head, err := x.head()
		if err != nil || head == x.link.Base && !x.absent {
			return err
		}
		if !x.canPush(head) {
			return gitdb.ErrMoved
		}
		began := time.Now()
		if err := x.push(ctx, head); err != nil {
			if err := x.afterFailure(ctx, err, time.Since(began)); err != nil {
				return err
			}
		}
	}
	return nil
}

// shared reports whether the local head is that of a shared goal. One that cannot be read keeps its link.
func (x *exchange) shared() bool {
	head, err := x.repo.Ref(x.Ref())
	if err != nil || head == "" {
		return x.link.Base != ""
	}
	commit, err := x.repo.Commit(head)
	if err != nil {
		return x.link.Base != ""
	}
	doc, err := (&snapshot{goal: x.Goal, head: head, tree: commit.Tree}).goalDoc()
	return err == nil && doc.Shared != nil || err != nil && x.link.Base != ""
}

// Refresh is the sync of a read. It does nothing while the view is younger than age,
// waits only briefly, runs no check, and leaves any failure for [Goal.SyncState] to tell.
func (g *Goal) Refresh(ctx context.Context, s Sync, age time.Duration) {
	current := func(l link) bool {
		now := s.Clock()
		return now.Sub(l.SeenAt).Abs() < age || now.Before(l.RetryAt) && !now.Before(l.TriedAt)
	}
	if g.Private || current(g.link()) {
		return
	}
	s.Timeout = s.timeout() / readTimeoutDivisor
	ctx, cancel := context.WithTimeout(ctx, s.Timeout*5/4)
	defer cancel()
	unlock, err := g.repo.Lock(ctx, g.Ref())
	if err != nil {
		return // a writer is at it, or this process may only read
	}
	defer func() { _ = g.unlockAndTidy(ctx, unlock) }() // what a power cut takes, the next exchange brings again
	x := g.exchange(s.SyncPolicy, s.Clock)
	if current(x.link) {
		return
	}
	x.setRemote(s.Remote, s.Ref)
	if err = x.pull(ctx); err == nil && (x.absent || !x.link.Due.IsZero() && !s.Clock().Before(x.link.Due)) {
		err = x.flush(ctx)
	}
	if _, needed := errors.AsType[*kernel.CheckNeeded](err); needed {
		err = kernel.Refuse(kernel.CodeNotReady, "loopx sync", "A queued move waits for the goal's check, which `loopx sync` runs.")
	} else if errors.Is(err, context.Canceled) {
		err = nil // the caller's leaving says nothing of the remote
	} else if errors.Is(err, context.DeadlineExceeded) {
		err = unreachable(x.link.Remote, &transport.Failure{Cause: "timed out"})
	}
	_ = x.close(x.shared(), err) // the next read tries again
}

// IsAt reports whether this clone has found the goal at the place that a remote's name now leads to.
func (g *Goal) IsAt(ctx context.Context, remote string) bool {
	x := g.exchange(SyncPolicy{}, time.Now)
	if x.link.Base == "" || x.link.Remote != remote {
		return false
	}
	address, err := x.address(ctx)
	return err == nil && address == x.link.Address
}
