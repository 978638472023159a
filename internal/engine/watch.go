package engine

import (
	"os"
	"path/filepath"
	"slices"
	"time"
)

const (
	// LookEvery is how often one who waits looks for changes that others have made.
	LookEvery = 500 * time.Millisecond
	// coarsestTime is the longest for which a file system gives two changes the same time.
	coarsestTime = 2 * time.Second
)

// Watch tells from the times of a few files whether any goal may have changed, so
// that a look costs the same with one goal as with hundreds. The zero value has seen nothing.
type Watch struct {
	refs, limits, trust stamp
	lookedAt            time.Time
}

// Changes says what may differ since the last look: some goal's head, the limits for all goals, the trusted commands.
type Changes struct{ Heads, Limits, Trust bool }

// UntilLook returns how long it is until the next look is due.
func (w *Watch) UntilLook() time.Duration { return LookEvery - time.Since(w.lookedAt) }

// Look looks at a project's files.
func (w *Watch) Look(p *Project) (c Changes) {
	w.lookedAt = time.Now()
	c.Limits, _ = w.limits.renew(p.repo.Path(limitsFile)) // it is replaced, and so is another file each time
	c.Trust, _ = w.trust.renew(p.repo.Path("trusted"))
	var files []string
	for _, dir := range []string{p.repo.CommonDir, p.repo.Path("private.git")} {
		// A ref is moved by a rename, which changes the time of its directory.
		files = append(files, filepath.Join(dir, "refs/loopx/goals"), filepath.Join(dir, "packed-refs"), filepath.Join(dir, "reftable"))
	}
	_, c.Heads = w.refs.renew(files...)
	return c
}

// ForgetHeads has the next look report the heads again, for a caller who could not read them.
func (w *Watch) ForgetHeads() { w.refs = stamp{} }

// stamp is what some files were like at the last look.
type stamp struct {
	seen []os.FileInfo
	// since is when they were first seen like that.
	since time.Time
}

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
	lately = differs || time.Since(s.since) < coarsestTime+LookEvery
	if differs {
		s.seen, s.since = now, time.Now()
	}
	return differs, lately
}
