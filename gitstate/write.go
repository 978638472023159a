package gitstate

import (
	"context"
	"errors"
	"fmt"
	"time"

	"loopx/internal/gitdb"
	"loopx/internal/yamldoc"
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
}

// Write makes a move: it reads the head, asks the kernel, makes the objects durable
// and swaps the ref, and starts again if git moved the ref meanwhile. It gives the
// new commit's id, or "" for a move that changed nothing.
func (g *Goal) Write(ctx context.Context, c Change) (out kernel.Outcome, commit string, err error) {
	unlock := func() {}
	if !c.DryRun {
		if unlock, err = g.repo.Lock(ctx, g.Ref()); err != nil {
			return out, "", err
		}
		defer unlock()
	}
	for err = gitdb.ErrMoved; errors.Is(err, gitdb.ErrMoved); {
		err = g.withSnapshot(func(s *snapshot) (err error) {
			c.Input.Now = c.Clock()
			if out, err = kernel.Apply(s, c.Move, c.Input); err != nil || len(out.Documents) == 0 || c.DryRun {
				return err
			}
			commit, err = g.commit(ctx, s, c, out)
			return err
		})
		if commit != "" {
			unlock()
			_ = g.repo.Tidy(ctx) // the move is safe; doctor reports packing that keeps failing
			return out, commit, nil
		}
	}
	return out, "", err
}

func (g *Goal) commit(ctx context.Context, s *snapshot, c Change, out kernel.Outcome) (string, error) {
	files, err := encode(out.Documents)
	if err != nil {
		return "", err
	}
	text, err := message(c.Move, c.Input, out)
	if err != nil {
		return "", err
	}
	if c.Before != nil {
		if err := c.Before(s, out); err != nil {
			return "", err
		}
	}
	if err := ctx.Err(); err != nil {
		return "", err
	}
	written, err := g.advance(s.head, gitdb.Draft{
		Parent: s.head, Tree: s.tree, Files: files, Message: text,
		Author: gitdb.Signature{Name: c.Name, Email: c.Email, When: c.Input.Now.UTC()},
	})
	if err != nil {
		return "", err
	}
	g.saveIndex(s.rows.With(label(written.ID, written.Tree), out.Rows))
	return string(written.ID), nil
}

// advance writes a commit and moves the ref to it from head. The caller holds the lock.
func (g *Goal) advance(head gitdb.ID, draft gitdb.Draft) (gitdb.Commit, error) {
	written, err := g.repo.Write(draft)
	if err == nil {
		err = g.repo.SwapRef(g.Ref(), head, written.ID)
	}
	if err == nil {
		g.note(written.ID)
	}
	return written, err
}

func encode(docs map[kernel.Key]kernel.Document) (map[string][]byte, error) {
	files := make(map[string][]byte, len(docs))
	for key, doc := range docs {
		file := pathOf(key)
		if files[file] = nil; doc == nil {
			continue
		}
		data, err := yamldoc.Encode(doc)
		if err != nil {
			return nil, fmt.Errorf("encoding %s: %w", file, err)
		}
		if len(data) > kernel.MaxDocument {
			return nil, &kernel.Refusal{Code: kernel.CodeTooLarge, Message: fmt.Sprintf(
				"That would make %s %d KiB, and one document holds at most 1 MiB. Put long text in a file and name that.", file, len(data)>>10)}
		}
		files[file] = data
	}
	return files, nil
}
