package runner

import (
	"os"
	"path/filepath"
	"slices"
	"time"

	"loopx/internal/engine"
	"loopx/kernel"
)

const (
	// lookEvery is how often a run looks for changes that others have made.
	lookEvery = 500 * time.Millisecond
	// coarsestTime is the longest for which a file system gives two changes the same time.
	coarsestTime = 2 * time.Second
)

// watch tells from the times of a few files whether any goal may have changed, so
// that a look costs the same with one goal as with hundreds.
type watch struct {
	refs, limits, trust stamp
	lookedAt            time.Time
}

// stamp is what some files were like at the last look.
type stamp struct {
	seen []os.FileInfo
	// since is when they were first seen like that.
	since time.Time
}

func (w *watch) untilLook() time.Duration { return lookEvery - time.Since(w.lookedAt) }

// renew looks at the files. It reports whether they differ from before, and whether they did
// so lately that a further change might not show.
func (s *stamp) renew(paths ...string) (differs, lately bool) {
	now := make([]os.FileInfo, len(paths))
	for i, path := range paths {
		now[i], _ = os.Stat(path) // most are absent
	}
	differs = !slices.EqualFunc(s.seen, now, func(a, b os.FileInfo) bool {
		return a == nil && b == nil || a != nil && b != nil && os.SameFile(a, b) && a.ModTime().Equal(b.ModTime())
	})
	lately = differs || time.Since(s.since) < coarsestTime+lookEvery
	if differs {
		s.seen, s.since = now, time.Now()
	}
	return differs, lately
}

// look takes in what has changed, and reports whether a goal may have come due.
func (r *run) look() bool {
	w := &r.watch
	w.lookedAt = time.Now()
	limits, _ := w.limits.renew(r.repo.Path("limits.yaml")) // it is replaced, and so is another file each time
	trust, _ := w.trust.renew(r.repo.Path("trusted"))
	for p := range r.posts {
		if !limits && !trust {
			break
		}
		p.woken = p.woken || limits
		if trust && kernel.IsRefusal(p.goal.failure, engine.CodeUntrusted) {
			p.goal.retryAt = time.Time{}
		}
	}
	var files []string
	for _, dir := range []string{r.repo.CommonDir, r.repo.Path("private.git")} {
		// A ref is moved by a rename, which changes the time of its directory.
		files = append(files, filepath.Join(dir, "refs/loopx/goals"), filepath.Join(dir, "packed-refs"), filepath.Join(dir, "reftable"))
	}
	_, refs := w.refs.renew(files...)
	if refs && r.scan() != nil {
		w.refs = stamp{} // the next look tries again
	}
	return limits || trust || refs
}

// scan reads the head of each goal, and takes up the new ones.
func (r *run) scan() error {
	listed, err := r.list()
	if err != nil {
		return err
	}
	known := map[string]*goal{}
	for _, g := range r.goals {
		known[g.id] = g
	}
	for _, opened := range listed {
		g := known[opened.ID()]
		if g == nil {
			g = &goal{id: opened.ID(), private: opened.Stored().Private}
			for _, w := range r.workers {
				g.posts = append(g.posts, &post{worker: w, goal: g})
			}
			r.goals = append(r.goals, g)
		}
		delete(known, g.id)
		g.gone = false
		r.noteHead(g, opened)
	}
	for _, g := range known {
		if g.gone = true; g.failure != nil {
			g.failure = nil
			r.noteProblem(g, nil)
		}
	}
	return nil
}

func (r *run) list() ([]*engine.Goal, error) {
	if r.GoalID == "" {
		return r.project.Goals()
	}
	g, err := r.project.Goal(engine.Selector{ID: r.GoalID})
	return []*engine.Goal{g}, err
}

// noteHead reads a goal's head, and wakes those that wait on any change.
func (r *run) noteHead(g *goal, opened *engine.Goal) {
	head, _ := opened.Stored().Head() // a visit reports one that cannot be read
	if head == g.head {
		return
	}
	g.head = head
	for p := range r.posts {
		// A visit under way may have looked at the other goals already.
		p.woken = p.woken || p.goal != g && (p.rest.onOthers || p.worker.at == p)
	}
}
