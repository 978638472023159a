package gitstate

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"loopx/gitstate/internal/index"
	"loopx/internal/git/gitdb"
	"loopx/kernel"
)

// pull fetches the goal, and makes the local history the remote's followed by the queue.
func (x *exchange) pull(ctx context.Context) (err error) {
	if x.link.Base == "" {
		if x.link.Address, err = x.address(ctx); err != nil {
			return err
		}
	}
	for confirmed := false; ; confirmed = true {
		theirs := x.advertised
		x.advertised = ""
		if theirs == "" || theirs != x.link.Base {
			began := time.Now()
			if theirs, err = x.remote().Fetch(ctx, x.remoteRef(), x.tracking()); err != nil {
				return unreachable(x.link.Remote, err)
			}
			x.noteRoundTrip(began)
		}
		x.absent = theirs == ""
		if x.absent {
			if err := x.mayCreate(ctx); err != nil {
				return err
			}
			return x.withSnapshot(x.noteLoss)
		}
		err = x.withSnapshot(func(ours *snapshot) error { return x.merge(ctx, ours, theirs) })
		// One old answer may come from a replica that lags, so a rewind is asked for twice.
		if confirmed || !kernel.IsRefusal(err, CodeRewritten) {
			return err
		}
	}
}

// fork is how two histories differ.
type fork struct {
	// common is the last commit that both have, or "".
	common gitdb.ID
	// ours and theirs are the commits after it, the oldest first.
	ours, theirs []Event
	// rewritten says that theirs lacks moves that the remote once had.
	rewritten bool
}

// compare reads no further back than base, unless the remote has lost that.
func (g *Goal) compare(ours, theirs, base gitdb.ID) (f fork, err error) {
	if _, descends := g.distance(ours, base); !descends {
		base = ""
	}
	place := map[gitdb.ID]int{} // how many of their commits come after each
	reached := theirs == base
	if !reached {
		err = g.walk(theirs, func(e Event) bool {
			place[e.commit.ID] = len(f.theirs)
			e.commit.Message = "" // only ours are replayed, and a first fetch may bring a million
			f.theirs = append(f.theirs, e)
			reached = e.parent() == base
			return !reached && e.commit.ID != ours
		})
	}
	if _, behind := place[ours]; reached || behind {
		place[base] = len(f.theirs)
	} else {
		f.rewritten = base != ""
	}
	err = errors.Join(err, g.walk(ours, func(e Event) bool {
		after, shared := place[e.commit.ID]
		if shared {
			f.common, f.theirs = e.commit.ID, f.theirs[:after]
		} else {
			f.ours = append(f.ours, e)
		}
		return !shared
	}))
	// A note of a loss is no one's work, so one that was lost in turn is sent again unasked.
	if sent := slices.IndexFunc(f.ours, func(e Event) bool { return e.commit.ID == base }); sent >= 0 {
		f.rewritten = f.rewritten && slices.ContainsFunc(f.ours[sent:], func(e Event) bool { return e.Move != kernel.NoteLoss{}.Name() })
	}
	slices.Reverse(f.ours)
	slices.Reverse(f.theirs)
	return f, err
}

func (x *exchange) merge(ctx context.Context, ours *snapshot, head gitdb.ID) error {
	if head == x.link.Base && x.mode != Accept && x.canPush(ours.head) {
		x.noteRemoteHead(head)
		return nil
	}
	f, err := x.compare(ours.head, head, x.link.Base)
	if err != nil {
		return x.remoteDamage(err)
	}
	theirs, err := x.validateFetched(ours, head)
	var unsound []Event
	if isDamage(err) && x.mode == Restore {
		theirs, unsound, err = x.mendRemote(ours, head)
	}
	if err != nil {
		return x.remoteDamage(err)
	}
	if err := x.mayJoin(ours, theirs, f); err != nil {
		return err
	}
	r := replay{exchange: x, at: theirs, remoteTree: theirs.tree, remoteOps: map[string]gitdb.ID{}, sent: map[string][]byte{}, orphans: map[kernel.Key]bool{}}
	if len(f.ours) > 0 && f.common != "" {
		common, err := x.repo.Commit(f.common)
		if err != nil {
			return err
		}
		r.commonTree = common.Tree
	}
	for _, e := range f.theirs {
		r.remoteOps[e.Operation()] = e.commit.ID
	}
	for _, e := range unsound {
		edits, _ := x.edits(e.commit) // it is listed even if it cannot be read
		r.list(e, edits, "It damaged the goal on the remote, or came after a commit that did, and was taken back.", nil)
	}
	if len(f.theirs) == 0 && theirs.head == head && x.mode != Accept {
		r.at = ours // the queue already follows their head
	} else if err := r.replayAll(f.ours); err != nil {
		return err
	}
	// What is set aside is kept before the ref lets go of it.
	if err := r.keepSetAside(ctx); err != nil {
		return err
	}
	if err := x.rebase(ours.head, f.common, r.at); err != nil {
		return err
	}
	for op, commit := range r.remoteOps {
		x.arrived[op] = commit
	}
	x.report.Received += len(f.theirs)
	x.report.Restored = x.report.Restored || x.mode == Restore && (f.rewritten || theirs.head != head)
	x.noteRemoteHead(head)
	if r.at.head == head {
		x.link.Due = time.Time{}
	} else if x.link.Due.IsZero() {
		x.link.Due = x.clock()
	}
	return nil
}

// validateFetched validates a fetched head: every document in which it differs from ours.
func (x *exchange) validateFetched(ours *snapshot, head gitdb.ID) (*snapshot, error) {
	commit, err := x.repo.Commit(head)
	if err != nil {
		return nil, err
	}
	theirs, err := (&snapshot{goal: x.Goal, head: head, tree: commit.Tree}).goalDoc()
	if err != nil {
		return nil, err
	}
	if theirs.ID != x.ID {
		return nil, x.damaged("goal.yaml is that of the goal %s.", theirs.ID)
	}
	mine, err := ours.goalDoc()
	if err != nil {
		return nil, err
	}
	if mine != nil && mine.UID != theirs.UID {
		return nil, x.mismatchRefusal(x.link.Remote)
	}
	return x.snapshotAt(head, ours.rows)
}

func (g *Goal) mismatchRefusal(remote string) error {
	return kernel.Refuse(CodeOtherGoal, "loopx goal show",
		"The remote %s has another goal with the id %s. The two are kept apart: work on the remote's in a clone of its own.", remote, g.ID)
}

// remoteDamage tells damage in what was fetched from damage here.
func (x *exchange) remoteDamage(err error) error {
	if errors.Is(err, index.ErrDamaged) || !isDamage(err) && !errors.Is(err, gitdb.ErrDamaged) {
		return err
	}
	return kernel.Refuse(kernel.CodeDamaged, "loopx sync --restore", "What %s has was not taken in, and this clone's copy is as it was. %s", x.link.Remote, err)
}

// errNotShared says that a goal which is not shared is to be left as it is.
var errNotShared = errors.New("the goal is not shared")

// mayJoin refuses to join histories that only the owner can choose between.
func (x *exchange) mayJoin(ours, theirs *snapshot, f fork) error {
	if f.rewritten && x.mode != Restore && x.mode != Accept {
		what := "rewritten"
		if len(f.theirs) == 0 {
			what = "rewound"
		}
		// Neither choice is the hint: after a leak, sending the moves again would publish it anew.
		return kernel.Refuse(CodeRewritten, "loopx sync --help",
			"Goal %s was %s on %s: it no longer has commit %.12s. Nothing here is dropped. If that was meant, as after a leak, "+
				"the owner takes the remote's history with `loopx sync --accept`. If not, `loopx sync --restore` sends the lost moves again.",
			x.ID, what, x.link.Remote, x.link.Base)
	}
	mine, err := ours.goalDoc()
	if err != nil || mine != nil && mine.Shared != nil || x.mode == Accept {
		return err
	}
	named := func(name string) func(Event) bool { return func(e Event) bool { return e.Move == name } }
	other, err := theirs.goalDoc()
	switch {
	case err != nil:
		return err
	case mine == nil && other.Shared == nil && slices.ContainsFunc(f.theirs, named(kernel.Unshare{}.Name())):
		return errNotShared // its owner has withdrawn it
	case len(f.ours) == 0, other.Shared != nil && slices.ContainsFunc(f.theirs, named(kernel.Share{}.Name())):
		return nil
	case x.mode != Publish:
		return errNotShared
	}
	return nil
}

// mendRemote puts a commit on a damaged head that brings back the last sound documents.
// It also returns the commits that this takes back, the oldest first.
func (x *exchange) mendRemote(ours *snapshot, head gitdb.ID) (mended *snapshot, unsound []Event, err error) {
	var sound gitdb.Commit
	var first error
	err = x.walk(head, func(e Event) bool {
		_, err := x.validateFetched(ours, e.commit.ID)
		if err == nil {
			sound = e.commit
		} else {
			first, unsound = cmp.Or(first, err), slices.Insert(unsound, 0, e)
		}
		return err != nil && len(unsound) < maxUnsound
	})
	if err != nil || sound.ID == "" {
		return nil, nil, errors.Join(err, first)
	}
	written, err := x.repo.Write(x.Ref(), mendDraft(head, sound, x.clock()))
	if err != nil {
		return nil, nil, err
	}
	mended, err = x.snapshotAt(written.ID, ours.rows)
	return mended, unsound, err
}

// rebase moves the ref from head to a state that shares its history up to common.
func (g *Goal) rebase(head, common gitdb.ID, to *snapshot) (err error) {
	// The note steps back first, so that a kill in between does not look like a rewind by hand.
	switch {
	case to.head == head:
		return nil
	case common == "":
		err = removeIfThere(g.notePath())
	case common != head:
		err = g.repo.WriteOrdered(g.notePath(), []byte(common+"\n"))
	}
	if err != nil {
		return err
	}
	return g.publish(head, to)
}
