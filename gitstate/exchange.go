package gitstate

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"loopx/internal/git/gitdb"
	"loopx/internal/git/transport"
	"loopx/internal/proc"
	"loopx/kernel"
)

// The codes of refusals that come from a goal's remote.
const (
	// CodeUnreachable says that the remote is unknown, did not answer, or said no.
	CodeUnreachable kernel.Code = "remote_unreachable"
	// CodeRewritten says that the remote's history lacks moves that it once had.
	CodeRewritten kernel.Code = "remote_rewritten"
	// CodeOtherGoal says that the remote has another goal under the same id.
	CodeOtherGoal kernel.Code = "goal_mismatch"
	// CodeUnknownMove says that the queue holds a move which only another loopx can make again.
	CodeUnknownMove kernel.Code = "move_unknown"
)

const (
	remoteRefs = "refs/loopx/remotes/"

	// A read waits a part of the patience, and a move that keeps being outrun a multiple.
	readTimeoutDivisor = 4
	raceTimeoutFactor  = 8
	// maxLockRetries is how often a push is repeated against a ref that is locked but does not move.
	maxLockRetries = 8
)

// SyncPolicy say how to deal with a shared goal's remote.
type SyncPolicy struct {
	// Timeout is how long the remote may be silent. Zero is 15 seconds.
	Timeout time.Duration
	// NoQueue refuses any move that the remote does not take at once.
	NoQueue bool
	// MayRun reports whether the caller would answer a [kernel.CheckNeeded] for a
	// command. A queued move that needs any other is set aside.
	MayRun func(command kernel.Command) bool
}

func (t SyncPolicy) timeout() time.Duration { return cmp.Or(t.Timeout, transport.UsualPatience) }

// exchange is one dealing with a goal's remote, under the goal's lock.
type exchange struct {
	*Goal
	policy SyncPolicy
	clock  func() time.Time
	// checks are the results that the caller has for the replay.
	checks []kernel.CheckResult
	link   link
	mode   Mode
	// advertised is the remote's head, if a listing has just told it.
	advertised gitdb.ID

	// absent says that the last fetch found no ref.
	absent bool
	// arrived maps the operations that fetches brought to their commits.
	arrived map[string]gitdb.ID
	report  Synced

	began                  time.Time
	lostRaces, lockRetries int
	// slowest is the longest time that a push took to lose its race.
	slowest time.Duration
}

func (g *Goal) exchange(terms SyncPolicy, clock func() time.Time) *exchange {
	return &exchange{Goal: g, policy: terms, clock: clock, link: g.link(), arrived: map[string]gitdb.ID{}, began: time.Now()}
}

// setRemote chooses the remote of a goal that this clone has not yet found on one, and its ref there.
func (x *exchange) setRemote(remote, ref string) {
	if x.link.Base == "" {
		x.link.Remote, x.link.Ref = remote, ref
	}
}

// remoteRef returns the name of the goal's ref on the remote.
func (x *exchange) remoteRef() string {
	if x.link.Ref == "" { // the link may have been lost, or written by an earlier loopx
		head, _ := x.repo.Ref(x.Ref()) // the read that follows reports a damaged ref
		if doc := x.store.goalDocAt(head); doc != nil && doc.Shared != nil {
			x.link.Ref = doc.Shared.Ref
		}
	}
	return cmp.Or(x.link.Ref, x.Ref())
}

func (x *exchange) remote() transport.Remote {
	return transport.Remote{Repo: x.repo, Name: x.link.Remote, Patience: x.policy.timeout()}
}

func (x *exchange) tracking() string { return remoteRefs + x.link.Remote + "/" + x.ID }

// address stands for where the remote's name leads. It refuses a name that leads
// nowhere, which git would take for a path, or to several places, which cannot all decide.
func (x *exchange) address(ctx context.Context) (string, error) {
	urls, err := x.remote().URLs(ctx)
	switch {
	case err != nil:
		return "", err
	case len(urls) == 0:
		return "", kernel.Refuse(CodeUnreachable, "loopx sync <the remote that has it>", "This clone has no remote named %s, through which goal %s is shared.", x.link.Remote, x.ID)
	case len(urls) > 1:
		return "", kernel.Refuse(CodeUnreachable, "git remote add <name> <one URL>", "The remote %s pushes to %d places, and a goal is shared through one.", x.link.Remote, len(urls))
	}
	sum := sha256.Sum256([]byte(transport.Public(urls[0])))
	return fmt.Sprintf("%x", sum[:8]), nil
}

// unreachable returns a transport's failure as a refusal, and any other error as it is.
func unreachable(remote string, err error) error {
	failure, ok := errors.AsType[*transport.Failure](err)
	if !ok {
		return err
	}
	what := "cannot be reached"
	if failure.Kind == transport.Declined || failure.Kind == transport.Outrun {
		what = "refused the push"
	}
	return kernel.Refuse(CodeUnreachable, "loopx sync", "The remote %s %s: %s.", remote, what, strings.TrimSuffix(cmp.Or(failure.Cause, "git gave no reason"), "."))
}

// mayCreate refuses to put the goal on a remote that never had it, unless the owner asked for that.
func (x *exchange) mayCreate(ctx context.Context) error {
	address, err := x.address(ctx)
	if err != nil {
		return err
	}
	if x.mode != Publish && (x.link.Base == "" || address != x.link.Address) {
		return kernel.Refuse(CodeUnreachable, "loopx sync <the remote that has it>",
			"Goal %s is shared, but not through what this clone calls %s, so nothing was sent there. The owner can put it there with `loopx share %[2]s`.", x.ID, x.link.Remote)
	}
	x.link.Address = address
	return nil
}

// canPush reports whether a commit can be pushed with no fetch first.
func (x *exchange) canPush(head gitdb.ID) bool {
	if x.absent || x.link.Base == "" {
		return x.absent
	}
	_, descends := x.distance(head, x.link.Base)
	return descends
}

// push returns the remote a commit of which ready is true.
func (x *exchange) push(ctx context.Context, commit gitdb.ID) error {
	from := x.link.Base
	if x.absent {
		if err := x.mayCreate(ctx); err != nil {
			return err
		}
		from = ""
	}
	began := time.Now()
	if err := x.remote().Swap(ctx, x.remoteRef(), x.tracking(), from, commit); err != nil {
		return err
	}
	x.noteRoundTrip(began)
	x.report.Restored = x.report.Restored || x.absent && x.link.Base != "" && x.mode != Publish
	sent, _ := x.distance(commit, from)
	x.report.Sent += sent
	x.absent = false
	x.noteRemoteHead(commit)
	x.link.Due = time.Time{}
	return nil
}

// noteRemoteHead notes that the remote has just answered, with a head that is now part of the local history.
func (x *exchange) noteRemoteHead(head gitdb.ID) {
	now := x.clock()
	x.link.Base, x.link.SeenAt, x.link.TriedAt, x.link.Problem, x.link.RetryAt = head, now, now, "", time.Time{}
}

// afterFailure finds out what became of a push, and takes in what the remote has. It
// gives nil if the push is worth making again.
func (x *exchange) afterFailure(ctx context.Context, pushed error, took time.Duration) error {
	failure, ok := errors.AsType[*transport.Failure](pushed)
	if !ok {
		return pushed
	}
	switch failure.Kind {
	case transport.Silent:
		defer func(terms SyncPolicy) { x.policy = terms }(x.policy)
		x.policy.Timeout = x.policy.timeout() / readTimeoutDivisor
	case transport.Outrun:
		if err := x.backOff(ctx, took); err != nil {
			return err
		}
	}
	was, wasAbsent := x.link.Base, x.absent
	err := x.pull(ctx)
	switch {
	case kernel.IsRefusal(err, CodeUnreachable) && failure.Kind != transport.Outrun:
	case err != nil:
		return err
	case x.link.Base != was || x.absent != wasAbsent:
		if failure.Kind == transport.Outrun || x.lostRaces < maxLockRetries {
			x.lostRaces++
			return nil
		}
	case failure.Kind == transport.Outrun && x.lockRetries < maxLockRetries:
		x.lockRetries++
		return nil
	}
	return unreachable(x.link.Remote, failure)
}

// backOff waits a random time, longer after each lost race, so that rivals spread out.
//
// A crowd slows the remote down, so the wait is reckoned from the slowest push, and does not shrink
// when the others fall silent. A first loss shows only that the view was old, unless it was that slow.
func (x *exchange) backOff(ctx context.Context, took time.Duration) error {
	const crowded = 4 // times the usual round trip
	losses := x.lostRaces + x.lockRetries
	x.slowest = max(x.slowest, took)
	if losses == 0 && (x.link.RoundTrip == 0 || took < crowded*x.link.RoundTrip) {
		return nil
	}
	if waited := time.Since(x.began); waited > raceTimeoutFactor*x.policy.timeout() {
		return kernel.Refuse(CodeUnreachable, "loopx sync", "The remote %s is too busy: other machines came first %d times in %s.", x.link.Remote, losses, waited.Round(time.Second))
	}
	longest := min(x.slowest<<min(losses+2, 5), x.policy.timeout()/2)
	return proc.Sleep(ctx, longest/4+rand.N(longest*3/4+1))
}

// noteRoundTrip keeps the usual time of a fetch or a push. It falls at once, and rises slowly.
func (x *exchange) noteRoundTrip(began time.Time) {
	took := time.Since(began)
	x.link.RoundTrip = min(took, cmp.Or(x.link.RoundTrip*9/8, took))
}

// close saves what the exchange has learned. A problem is kept for reads to tell.
func (x *exchange) close(shared bool, problem error) error {
	if !shared {
		return removeIfThere(x.linkPath())
	}
	if problem != nil {
		const sparing = 20 // failed attempts take a read this small a part of the time
		x.link.Problem, x.link.TriedAt = problem.Error(), x.clock()
		x.link.RetryAt = x.link.TriedAt.Add(min(sparing*time.Since(x.began), MaxViewAge))
	}
	return x.saveLink(x.link)
}
