package gitstate

import (
	"context"
	"errors"
	"fmt"
	"time"

	"loopx/gitstate/internal/index"
	"loopx/internal/git/gitdb"
	"loopx/kernel"
)

const (
	// maxUnsound is how far back Mend looks for a sound state.
	maxUnsound = 50
	// verifiedMoves is how many commits Verify reads. An audit reads them all.
	verifiedMoves = 1000
)

// Verify reads every document of the goal without the index, and its latest commits,
// and reports the first that is damaged.
func (g *Goal) Verify() error {
	head, err := g.head()
	if err == nil {
		err = g.verify(head)
	}
	if err != nil {
		return err
	}
	read := 0
	return g.walk(head, func(Event) bool {
		read++
		return read < verifiedMoves
	})
}

func (g *Goal) verify(head gitdb.ID) error {
	s, err := g.snapshotAt(head, index.Empty())
	if err != nil {
		return err
	}
	goal := &kernel.Goal{}
	if _, err := s.Load(goalKey, goal); err != nil {
		return err
	}
	return s.checkSchema()
}

// Mend repairs what it can without losing anything, and says what it did. It puts
// back a ref that was deleted, rewound or garbled, and takes back damaging edits by
// a new commit, which leaves them in history.
func (g *Goal) Mend(ctx context.Context, now time.Time) (done []string, err error) {
	unlock, err := g.repo.Lock(ctx, g.Ref())
	if err != nil {
		return nil, err
	}
	defer unlock()
	head, err := g.head()
	if err != nil {
		head = g.restoreRef()
		if head == "" {
			return nil, err
		}
		done = append(done, fmt.Sprintf("put %s back at %.12s", g.Ref(), head))
	}
	if !isDamage(g.verify(head)) {
		return done, nil
	}
	var sound gitdb.Commit
	tried := 0
	err = g.walk(head, func(e Event) bool {
		if tried > 0 && g.verify(e.commit.ID) == nil {
			sound = e.commit
		}
		// loopx builds on sound state only, so nothing of its own is ever taken back.
		tried++
		return sound.ID == "" && tried < maxUnsound && (e.Move == "" || tried == 1 && head != g.lastWrittenHead())
	})
	if err != nil || sound.ID == "" {
		return done, err
	}
	_, err = g.advance(head, mendDraft(head, sound, now))
	if err != nil {
		return done, err
	}
	return append(done, fmt.Sprintf("restored the documents of %.12s; the damaged ones stay in history at %.12s", sound.ID, head)), nil
}

// mendMove names the commit that takes back damaging edits.
const mendMove = "doctor.mend"

func mendDraft(head gitdb.ID, sound gitdb.Commit, now time.Time) gitdb.Draft {
	return gitdb.Draft{
		Parent: head, Tree: sound.Tree, Author: gitdb.Signature{Name: "loopx", Email: Email("loopx"), When: now.UTC()},
		Message: fmt.Sprintf("mend: back to the documents of %.12s\n\n%s: %s\n%s: loopx\n%s: all\n", sound.ID, trailerMove, mendMove, trailerActor, trailerBulk),
	}
}

// restoreRef sets the ref to the last head written, and gives that. It gives "" if
// the head is not known or is gone, or if the ref has commits of its own.
func (g *Goal) restoreRef() gitdb.ID {
	noted := g.lastWrittenHead()
	if _, err := g.repo.Commit(noted); noted == "" || err != nil {
		return ""
	}
	current, err := g.repo.Ref(g.Ref())
	switch {
	case err != nil:
		err = g.repo.ResetRef(g.Ref(), noted)
	case current == "" || g.descends(noted, current):
		err = g.repo.SwapRef(g.Ref(), current, noted)
	default:
		return ""
	}
	if err != nil {
		return ""
	}
	return noted
}

func isDamage(err error) bool {
	var no *kernel.Refusal
	return errors.As(err, &no) && no.Code == kernel.CodeDamaged
}

// Pack packs loopx's own objects now, however few there are.
func (s *Store) Pack(ctx context.Context) error {
	repos, err := s.repos()
	for _, repo := range repos {
		err = errors.Join(err, repo.PackNow(ctx))
	}
	return err
}
