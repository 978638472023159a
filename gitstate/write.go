package gitstate

import (
	"context"
	"errors"
	"fmt"
	"time"

	"loopx/internal/git/gitdb"
	"loopx/internal/proc"
	"loopx/internal/text/yamldoc"
	"loopx/kernel"
)

// Change is one move to be made on a goal.
type Change struct {
	Move kernel.Move
	// Input is given to the kernel, with the time that Clock tells once the lock is held.
	Input kernel.Input
	Clock func() time.Time
	// Name and Email sign the commit.
	Name, Email string
	// Before, if set, sees the state and the outcome just before that is committed,
	// and may refuse it.
	Before func(state kernel.State, out kernel.Outcome) error
	// DryRun asks the kernel and writes nothing.
	DryRun bool
	// Rehearsal says that a dry run comes before the move itself, and so may fetch.
	Rehearsal bool
	// Policy apply if the goal is shared.
	Policy SyncPolicy
}

// Write makes a move: it reads the head, asks the kernel, stores the objects
// and swaps the ref, and starts again if git moved the ref meanwhile. On a shared goal
// the remote's ref is swapped first. It gives the new commit's id, or "" for a move
// that changed nothing. The outcome of a commit no longer has its documents.
func (g *Goal) Write(ctx context.Context, c Change) (out kernel.Outcome, commit string, err error) {
	unlock := func() {}
	locked := !c.DryRun || c.Rehearsal
	if locked {
		if unlock, err = g.repo.Lock(proc.WithLockPurpose(ctx, c.Move.Name()+" by "+c.Input.Actor.ID), g.Ref()); err != nil {
			return out, "", err
		}
		defer unlock()
	}
	var remote string
	for err = gitdb.ErrMoved; errors.Is(err, gitdb.ErrMoved); {
		err = g.withSnapshot(func(s *snapshot) (err error) {
			if remote, err = s.remoteFor(c.Move); err != nil || remote != "" && locked {
				return err
			}
			out, commit, err = s.write(ctx, c)
			return err
		})
	}
	if err == nil && remote != "" && locked {
		out, commit, err = g.writeShared(ctx, c, remote)
	}
	if commit != "" || remote != "" && locked {
		if unsettled := g.unlockAndTidy(ctx, unlock); unsettled != nil {
			return out, "", unsettled
		}
	}
	return out, commit, err
}

// unlockAndTidy ends a turn at the lock that may have left packs, by a write or a fetch.
// It makes what was written durable.
func (g *Goal) unlockAndTidy(ctx context.Context, unlock func()) error {
	unlock()
	err := g.repo.Settle()
	_ = g.repo.Tidy(ctx) // the moves are safe; doctor reports packing that keeps failing
	return err
}

// goalDoc returns the goal's own document, or nil before its first commit.
func (s *snapshot) goalDoc() (*kernel.Goal, error) {
	doc := &kernel.Goal{}
	if found, err := s.Load(goalKey, doc); !found {
		return nil, err
	}
	return doc, nil
}

// remoteFor names the remote that must hear of a move, or gives "".
func (s *snapshot) remoteFor(move kernel.Move) (string, error) {
	doc, err := s.goalDoc()
	share, sharing := move.(kernel.Share)
	switch {
	case doc == nil:
		return "", err
	case s.goal.Private && sharing:
		return "", kernel.Refuse(kernel.CodeInvalid, "loopx goal list", "Goal %s is private, so it never leaves this machine.", doc.ID)
	case sharing:
		return share.Remote, nil
	case doc.Shared == nil, s.goal.Private, isLocalUnshare(move):
		return "", nil
	}
	return doc.Shared.Remote, nil
}

func isLocalUnshare(move kernel.Move) bool {
	m, unsharing := move.(kernel.Unshare)
	return unsharing && m.Alone
}

// write makes a move that no remote has a say in.
func (s *snapshot) write(ctx context.Context, c Change) (kernel.Outcome, string, error) {
	c.Input.Now = c.Clock()
	out, err := kernel.Apply(s, c.Move, c.Input)
	if err != nil || len(out.Documents) == 0 || c.DryRun {
		return out, "", err
	}
	next, err := s.commitChecked(ctx, c, out)
	if err == nil && isLocalUnshare(c.Move) {
		err = removeIfThere(s.goal.linkPath())
	}
	if err == nil {
		err = s.goal.publish(s.head, next)
	}
	if err != nil {
		return out, "", err
	}
	return out, string(next.head), nil
}

// commitChecked is writeCommit for a move that its caller may still refuse or give up.
func (s *snapshot) commitChecked(ctx context.Context, c Change, out kernel.Outcome) (*snapshot, error) {
	if c.Before != nil {
		if err := c.Before(s, out); err != nil {
			return nil, err
		}
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	next, err := s.writeCommit(c, out)
	if err != nil {
		return nil, err
	}
	return next, s.goal.repo.Flush(s.goal.Ref())
}

// writeCommit stages a move's commit, and gives the goal as it leaves it. It moves no ref,
// and git cannot read the commit before that is flushed or published. It empties out.Documents.
func (s *snapshot) writeCommit(c Change, out kernel.Outcome) (*snapshot, error) {
	text, move, err := message(c.Move, c.Input, out)
	if err != nil {
		return nil, err
	}
	files := make(map[string][]byte, len(out.Documents)+1)
	files[moveFile] = move
	for key, doc := range out.Documents {
		if files[pathOf(key)], err = encode(doc); err != nil {
			return nil, err
		}
		delete(out.Documents, key) // those of a bulk move are a third of its memory
	}
	written, err := s.goal.repo.Stage(s.goal.Ref(), gitdb.Draft{
		Parent: s.head, Tree: s.tree, Files: files, Message: text,
		Author: gitdb.Signature{Name: c.Name, Email: c.Email, When: c.Input.Now.UTC()},
	})
	if err != nil {
		return nil, err
	}
	return &snapshot{goal: s.goal, head: written.ID, tree: written.Tree, rows: s.rows.With(label(written.ID, written.Tree), out.Rows)}, nil
}

// publish moves the ref from head to a state that is written. The caller holds the lock.
func (g *Goal) publish(head gitdb.ID, to *snapshot) error {
	if err := g.repo.SwapRef(g.Ref(), head, to.head); err != nil {
		// A refspec of the user's can have git move the ref as it pushes.
		if now, _ := g.repo.Ref(g.Ref()); now != to.head || !errors.Is(err, gitdb.ErrMoved) {
			return err
		}
	}
	g.noteHead(to.head)
	g.saveIndex(to.rows)
	return nil
}

// advance writes a commit and moves the ref to it from head. The caller holds the lock.
func (g *Goal) advance(head gitdb.ID, draft gitdb.Draft) (gitdb.Commit, error) {
	written, err := g.repo.Write(g.Ref(), draft)
	if err == nil {
		err = g.repo.SwapRef(g.Ref(), head, written.ID)
	}
	if err == nil {
		g.noteHead(written.ID)
	}
	return written, err
}

// encode returns a document as it is stored, and nil for none.
func encode(doc kernel.Document) ([]byte, error) {
	if doc == nil {
		return nil, nil
	}
	data, err := yamldoc.Encode(doc)
	if err != nil {
		return nil, fmt.Errorf("encoding %s: %w", pathOf(doc.Key()), err)
	}
	if len(data) > kernel.MaxDocument {
		return nil, kernel.Refuse(kernel.CodeTooLarge, "",
			"That would make %s %d KiB, and one document holds at most 1 MiB. Put long text in a file and name that.", pathOf(doc.Key()), len(data)>>10)
	}
	return data, nil
}
