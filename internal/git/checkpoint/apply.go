package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"loopx/internal/git/worktree"
)

// ChangedError names the paths that stopped [Store.Apply] or [Store.Commit],
// which then changed nothing.
type ChangedError struct{ Paths []string }

func (e *ChangedError) Error() string {
	return fmt.Sprintf("cannot overwrite %q: changed meanwhile, too large to keep a copy of, or a submodule", e.Paths)
}

// Apply changes the working tree where two points differ, and leaves the index
// alone. Each such path must be as in one of the points, with nothing else in
// its way, and neither a submodule nor a file too large to have been kept. Files
// are replaced atomically, one by one; after a kill, the same call finishes the job.
func (s *Store) Apply(ctx context.Context, from, to Point) error {
	edits, err := s.Diff(from, to)
	if err == nil {
		edits, err = s.pendingEdits(ctx, edits)
	}
	if err != nil || len(edits) == 0 {
		return err
	}
	if err := s.create(); err != nil {
		return err
	}
	// All is checked out first, where it is out of sight but likely on the same file system.
	stage, err := newScratch(s.tempDir())
	if err != nil {
		return err
	}
	defer stage.Close()
	env := []string{"GIT_INDEX_FILE=" + stage.path("index"), "GIT_OBJECT_DIRECTORY=" + filepath.Join(s.dir, "objects")}
	_, after := sides(edits)
	if _, err := run(s.userGit(ctx, env, "update-index", "-z", "--index-info"), s.indexInfo(after)); err != nil {
		return err
	}
	if _, err := run(s.userGit(ctx, env, "checkout-index", "--all", "--prefix="+stage.path("new")+"/"), ""); err != nil {
		return err
	}
	for _, e := range edits {
		if e.After != (Version{}) {
			continue
		}
		if err := os.Remove(s.abs(e.Path)); err != nil {
			return err
		}
		for dir := filepath.Dir(e.Path); dir != "." && syscall.Rmdir(s.abs(dir)) == nil; {
			dir = filepath.Dir(dir)
		}
	}
	for _, e := range edits {
		if e.After == (Version{}) {
			continue
		}
		if err := install(stage.path("new", e.Path), s.abs(e.Path)); err != nil {
			return err
		}
	}
	return nil
}

// CanApply returns the error that [Store.Apply] would stop at, and changes nothing.
func (s *Store) CanApply(ctx context.Context, from, to Point) error {
	edits, err := s.Diff(from, to)
	if err == nil && len(edits) > 0 {
		_, err = s.pendingEdits(ctx, edits)
	}
	return err
}

func sides(edits []Edit) (before, after map[string]Version) {
	before, after = map[string]Version{}, map[string]Version{}
	for _, e := range edits {
		before[e.Path], after[e.Path] = e.Before, e.After
	}
	return before, after
}

// pendingEdits returns the edits that the working tree does not have yet, or a
// *ChangedError if it cannot take them.
func (s *Store) pendingEdits(ctx context.Context, edits []Edit) ([]Edit, error) {
	listed := map[string]worktree.Listed{}
	for _, e := range edits {
		if err := s.checkEntry(e.Path, e.After); err != nil {
			return nil, err
		}
		listed[e.Path] = worktree.Listed{Deleted: s.fileAbove(e.Path) != "", Mode: e.Before.Mode, ID: e.Before.ID}
	}
	now, err := s.workingVersions(ctx, listed, nil, false)
	if err != nil {
		return nil, err
	}
	_, after := sides(edits)
	stays := func(path string) bool {
		v, edited := after[path]
		return !edited || v != Version{}
	}
	var pending []Edit
	var changed []string
	for _, e := range edits {
		if now[e.Path] == e.After {
			continue
		}
		_, unkept := s.Read(e.Before) // the file would be the only copy
		blocked := now[e.Path] != e.Before || unkept != nil || e.Before.Mode == modeSubmodule || e.After.Mode == modeSubmodule
		switch above := s.fileAbove(e.Path); {
		case above != "":
			blocked = blocked || stays(above)
		case e.Before == Version{}: // a directory may be there, with ignored files in it
			_ = filepath.WalkDir(s.abs(e.Path), func(path string, entry fs.DirEntry, err error) error {
				blocked = blocked || err == nil && !entry.IsDir() && stays(path[len(s.repo.WorkTree)+1:])
				return nil
			})
		}
		if blocked {
			changed = append(changed, e.Path)
		}
		pending = append(pending, e)
	}
	if changed != nil {
		return nil, &ChangedError{changed}
	}
	return pending, nil
}

// fileAbove returns the file or link that stands where path needs a directory, or "".
func (s *Store) fileAbove(path string) (found string) {
	for dir := filepath.Dir(path); dir != "."; dir = filepath.Dir(dir) {
		if info, err := os.Lstat(s.abs(dir)); err == nil && !info.IsDir() {
			found = dir
		}
	}
	return found
}

// install moves a staged file over target, which keeps its permissions but for
// being executable. A directory there must hold no files.
func install(staged, target string) error {
	info, err := os.Lstat(staged)
	if err != nil {
		return err
	}
	switch old, missing := os.Lstat(target); {
	case missing != nil:
		err = os.MkdirAll(filepath.Dir(target), 0o777)
	case old.IsDir():
		err = os.RemoveAll(target)
	case old.Mode().IsRegular() && info.Mode().IsRegular():
		perm := old.Mode().Perm() &^ 0o111
		if info.Mode()&0o100 != 0 {
			perm |= perm & 0o444 >> 2
		}
		err = os.Chmod(staged, perm)
	}
	if err == nil {
		err = os.Rename(staged, target)
	}
	if !errors.Is(err, syscall.EXDEV) {
		return err
	}
	beside := filepath.Join(filepath.Dir(target), ".loopx-new")
	if link, notLink := os.Readlink(staged); notLink == nil {
		err = os.Symlink(link, beside)
	} else {
		err = copyFile(staged, beside)
	}
	if err != nil {
		return err
	}
	return os.Rename(beside, target)
}
