// Package gitstate keeps the kernel's documents as YAML in commits under
// refs/loopx/goals, one commit a move. It owns the layout of those commits, the
// order of a write, the disposable index and the private store.
//
// docs/format.md describes what is stored.
package gitstate

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"

	"loopx/internal/git/gitdb"
	"loopx/kernel"
)

const (
	goalRefs   = "refs/loopx/goals/"
	privateDir = "private.git"
)

// Store is loopx's state in one repository, which all its worktrees share. It is
// safe for concurrent use.
type Store struct {
	repo  *gitdb.Repo
	moves []kernel.Move

	mu   sync.Mutex
	side *gitdb.Repo // the private git directory, once opened
}

// New keeps state in an open repository, and closes that with itself. It can replay
// the moves of which it is given a zero value.
func New(repo *gitdb.Repo, moves []kernel.Move) *Store { return &Store{repo: repo, moves: moves} }

// Close releases the files that reads have opened.
func (s *Store) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	err := s.repo.Close()
	if s.side != nil {
		err = errors.Join(err, s.side.Close())
	}
	return err
}

// private opens the private git directory. Unless create is set, it gives nil
// where there is none, or none that this user may read.
func (s *Store) private(create bool) (*gitdb.Repo, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.side != nil {
		return s.side, nil
	}
	side, err := s.repo.Side(privateDir, create)
	if !create && (errors.Is(err, gitdb.ErrNotRepository) || errors.Is(err, os.ErrPermission)) {
		return nil, nil
	}
	s.side = side
	return side, err
}

// repos returns the repository, and the private one if there is one.
func (s *Store) repos() ([]*gitdb.Repo, error) {
	side, err := s.private(false)
	if side == nil {
		return []*gitdb.Repo{s.repo}, err
	}
	return []*gitdb.Repo{s.repo, side}, nil
}

// Goal is the history of one goal.
type Goal struct {
	ID string
	// Private says that it is kept where no push, clone or bundle reaches.
	Private bool

	store *Store
	repo  *gitdb.Repo
	// listed is the head that [Store.Goals] saw.
	listed gitdb.ID
}

// Ref is the name of the goal's ref.
func (g *Goal) Ref() string { return goalRefs + g.ID }

func (s *Store) goalIn(repo *gitdb.Repo, id string) *Goal {
	return &Goal{ID: id, Private: repo != s.repo, store: s, repo: repo}
}

// Goals lists the goals by id, those whose ref was deleted by hand among them.
func (s *Store) Goals() ([]*Goal, error) {
	repos, err := s.repos()
	if err != nil {
		return nil, err
	}
	var goals []*Goal
	for _, repo := range repos {
		refs, err := repo.Refs(goalRefs)
		if err != nil {
			return nil, err
		}
		ids, heads := notedGoals(repo), map[string]gitdb.ID{}
		for _, ref := range refs {
			ids, heads[ref.Name] = append(ids, strings.TrimPrefix(ref.Name, goalRefs)), ref.ID
		}
		slices.Sort(ids)
		for _, id := range slices.Compact(ids) {
			g := s.goalIn(repo, id)
			g.listed = heads[g.Ref()]
			goals = append(goals, g)
		}
	}
	slices.SortStableFunc(goals, func(a, b *Goal) int { return strings.Compare(a.ID, b.ID) })
	return goals, nil
}

// Goal returns the goal with exactly this id, or nil.
func (s *Store) Goal(id string) (*Goal, error) {
	repos, err := s.repos()
	if err != nil || !validID(id) {
		return nil, err
	}
	for _, repo := range repos {
		g := s.goalIn(repo, id)
		if head, err := repo.Ref(g.Ref()); head != "" || err != nil || g.lastWrittenHead() != "" {
			return g, nil // a read reports a damaged ref, and what to do about it
		}
	}
	return nil, nil
}

// NewGoal returns the place for a goal that its first write will make.
func (s *Store) NewGoal(id string, private bool) (*Goal, error) {
	if err := kernel.CheckGoalID(id); err != nil {
		return nil, err
	}
	if !private {
		return s.goalIn(s.repo, id), nil
	}
	side, err := s.private(true)
	return s.goalIn(side, id), err
}

func validID(id string) bool { return kernel.CheckGoalID(id) == nil }

// damaged refuses to go on with a goal whose stored state is not sound.
func (g *Goal) damaged(format string, args ...any) error {
	return kernel.Refuse(kernel.CodeDamaged, "loopx doctor --fix", "Goal %s is damaged: %s", g.ID, fmt.Sprintf(format, args...))
}
