package landing

import (
	"cmp"
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"loopx/internal/git/checkpoint"
	"loopx/internal/git/worktree"
	"loopx/internal/text/words"
)

// status is how a worktree differs from its HEAD, the set-up's files apart.
type status struct {
	// head is "" on a branch that has no commit.
	head     string
	attached bool
	// written and removed are the tracked paths that differ, unmerged those among them that
	// conflict, and untracked the new files.
	written, removed, unmerged, untracked []string
	// links has the submodules and nested repositories that the index has, and that differ.
	links []string
	// strays are what git cannot carry.
	strays []stray
}

func (s status) changesTracked() bool { return len(s.written)+len(s.removed)+len(s.links) > 0 }

// status reads the worktree. Git takes a second walk to list empty directories, so those are
// among the strays only if asked for.
func (w *Workspace) status(ctx context.Context, withEmpty bool) (s status, err error) {
	if err := w.unhide(ctx); err != nil {
		return s, err
	}
	var others string
	var listing sync.WaitGroup
	if withEmpty {
		listing.Go(func() {
			others, _ = w.git.feed(ctx, "", nil, "ls-files", "--others", "--directory", "--exclude-standard", "-z") // git status tells of a failure
		})
	}
	out, err := w.git.feed(ctx, "", nil, worktree.StatusArgs("--ignored=matching", "--ignore-submodules=none")...)
	listing.Wait()
	listed, unread := worktree.ParseStatus(out)
	s.head, s.attached = listed.Head, listed.Branch != ""
	for _, p := range listed.Paths {
		w.classify(&s, p)
	}
	for _, path := range splitNUL(others) {
		if strings.HasSuffix(path, "/") {
			s.strays = append(s.strays, w.emptyDirs(path, s.strays)...)
		}
	}
	s.strays = append(s.strays, w.filledSubmodules(ctx)...)
	return s, cmp.Or(err, unread)
}

const linkMode = "160000"

// classify adds a path to the lists that it belongs in.
func (w *Workspace) classify(s *status, p worktree.PathStatus) {
	if p.Kind == worktree.Unmerged {
		s.unmerged = append(s.unmerged, p.Path)
	}
	switch changed := p.Kind == worktree.Changed; {
	case p.Deleted(), changed && p.Added() && w.setup.hasUntouched(w.dir, p.Path):
		s.removed = append(s.removed, p.Path)
	case changed && p.FileMode == linkMode:
		s.links = append(s.links, p.Path)
	case changed, p.Kind == worktree.Unmerged:
		s.written = append(s.written, p.Path)
	case w.setup.has(p.Path):
	case p.Kind == worktree.Ignored:
		s.strays = append(s.strays, stray{p.Path, ignored})
	case strings.HasSuffix(p.Path, "/"):
		s.strays = append(s.strays, stray{p.Path, repository})
	default:
		s.untracked = append(s.untracked, p.Path)
	}
}

// emptyDirs returns the empty directories at and below one that git does not track.
func (w *Workspace) emptyDirs(top string, known []stray) (found []stray) {
	_ = fs.WalkDir(os.DirFS(w.dir), strings.TrimSuffix(top, "/"), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() {
			return nil //nolint:nilerr // what cannot be read is not known to be empty
		}
		if w.setup.has(path+"/") || slices.ContainsFunc(known, func(s stray) bool { return s.path == path+"/" }) {
			return fs.SkipDir
		}
		if inside, err := os.ReadDir(filepath.Join(w.dir, path)); err == nil && len(inside) == 0 {
			found = append(found, stray{path + "/", emptyDir})
		}
		return nil
	})
	return found
}

// unhide makes git look at the files that it was told to take as unchanged.
func (w *Workspace) unhide(ctx context.Context) error {
	hidden, err := w.hidden(ctx)
	for _, flag := range []string{"--no-assume-unchanged", "--no-skip-worktree"} {
		if err == nil && len(hidden) > 0 {
			_, err = w.git.feed(ctx, joinNUL(hidden), nil, "update-index", flag, "-z", "--stdin")
		}
	}
	return err
}

// stage makes the index have the files as the worktree has them.
func (w *Workspace) stage(ctx context.Context, s status) (err error) {
	if len(s.removed) > 0 {
		_, err = w.git.feed(ctx, joinNUL(s.removed), nil, "update-index", "--force-remove", "-z", "--stdin")
	}
	if paths := slices.Concat(s.written, s.untracked); err == nil && len(paths) > 0 {
		_, err = w.git.feed(ctx, joinNUL(paths), nil, "update-index", "--add", "--remove", "--replace", "-z", "--stdin")
	}
	return err
}

// collect stages all that git can carry of the worktree, and returns that work and the rest.
func (w *Workspace) collect(ctx context.Context) (k work, strays []stray, err error) {
	if err := w.repair(ctx); err != nil {
		return k, nil, err
	}
	s, err := w.status(ctx, true)
	if err != nil {
		return k, nil, err
	}
	k = work{head: cmp.Or(s.head, w.turn.Base), conflicts: union(w.turn.Conflicts, s.unmerged)}
	if s.attached {
		if err := w.detach(ctx, k.head); err != nil {
			return k, nil, err
		}
	}
	k.base = w.findBase(ctx, k.head, w.turn.Base, w.branch.tip())
	if k.base != w.turn.Base && w.git.contains(ctx, w.turn.Base, k.base) {
		undone, _ := w.goal.Checkpoints().Diff(checkpoint.Point{Commit: k.base}, checkpoint.Point{Commit: w.turn.Base}) // they are only named
		w.turn.putBack = union(w.turn.putBack, words.Each(undone, func(e checkpoint.Edit) string { return e.Path }))
	}
	links, relinked, err := w.sortLinks(ctx, k, s.links)
	if err == nil && relinked {
		s, err = w.status(ctx, true)
	}
	if err == nil {
		err = w.stage(ctx, s)
	}
	if k.tree = w.git.treeOf(k.head); err == nil && (s.head == "" || relinked || s.changesTracked() || len(s.untracked) > 0) {
		k.tree, err = w.git.run(ctx, "write-tree")
	}
	s.strays = slices.DeleteFunc(s.strays, func(found stray) bool {
		return slices.ContainsFunc(links, func(link stray) bool { return link.path == found.path })
	})
	w.turn.Conflicts, k.undecided = k.conflicts, w.stillUndecided(ctx, k.tree)
	return k, slices.Concat(s.strays, links, w.setup.touched(w.dir)), err
}

// detach leaves the branch that the agent has switched to. If that is the goal's, what it committed there is its work.
func (w *Workspace) detach(ctx context.Context, head string) error {
	if current, _ := w.git.run(ctx, "symbolic-ref", "--quiet", "HEAD"); current == w.branch.ref() {
		return w.branch.claimFromWorktrees(ctx)
	}
	return w.git.do(ctx, "update-ref", "--no-deref", "HEAD", head)
}

// checkOut makes the worktree have just the work, with all that is uncommitted staged. Whatever
// else it finds, the set-up's files apart, is taken for what a check has left and is removed.
func (w *Workspace) checkOut(ctx context.Context, k work) error {
	now, force := w.clean, false
	if now.tree == "" {
		s, err := w.sweep(ctx)
		if err != nil {
			return err
		}
		now, force = work{head: s.head, tree: w.git.treeOf(s.head)}, s.changesTracked()
		if s.attached {
			now.head = ""
		}
	}
	w.clean, w.checked = work{}, work{}
	// Without --reset git looks only at the files that differ, but stops at one that is in its way.
	if force || now.tree != k.tree && w.git.do(ctx, "read-tree", "-m", "-u", k.tree) != nil {
		if err := w.git.do(ctx, "read-tree", "--reset", "-u", k.tree); err != nil {
			return err
		}
	}
	if now.head != k.head {
		if err := w.git.do(ctx, "update-ref", "--no-deref", "HEAD", k.head); err != nil {
			return err
		}
	}
	if err := w.provideSubmodules(ctx); err != nil {
		return err
	}
	w.clean = k
	return nil
}

// sweep removes what git does not track, and returns the status from before. While an agent's
// process may be writing, it sets every file that differs aside instead.
func (w *Workspace) sweep(ctx context.Context) (status, error) {
	if err := w.repair(ctx); err != nil {
		return status{}, err
	}
	s, err := w.status(ctx, false)
	if err != nil {
		return s, err
	}
	found := s.strays
	for _, path := range s.untracked {
		found = append(found, stray{path, ignored})
	}
	for _, path := range s.links {
		found = append(found, stray{path + "/", submodule})
	}
	if !w.watchful {
		return s, w.remove(found)
	}
	for _, path := range s.written {
		found = append(found, stray{path, ignored})
	}
	_, err = w.keepForGood(found)
	return s, err
}
