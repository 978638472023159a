package checkpoint

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"loopx/internal/proc"
)

const scratchPrefix = "loopx-scratch-"

// scratch is a temporary directory, locked for as long as it is in use.
type scratch struct {
	dir *os.File
	// removed, if set, lets an interrupt end the process again.
	removed func()
}

// newScratch makes a directory in parent, and removes those that dead processes left there.
func newScratch(parent string) (scratch, error) {
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return scratch{}, err
	}
	entries, _ := os.ReadDir(parent)
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), scratchPrefix) || !entry.IsDir() {
			continue
		}
		// A young one may be about to be locked.
		path := filepath.Join(parent, entry.Name())
		if info, err := entry.Info(); err != nil || time.Since(info.ModTime()) < time.Minute {
			continue
		}
		if left, err := lockDir(path); err == nil {
			_ = scratch{dir: left}.Close() // the next call tries again
		}
	}
	path, err := os.MkdirTemp(parent, scratchPrefix)
	if err != nil {
		return scratch{}, err
	}
	dir, err := lockDir(path)
	if err != nil {
		return scratch{}, err
	}
	return scratch{dir, proc.DelayExit()}, nil
}

// scratchRepo returns a directory outside the working tree. Its "git" is a
// git directory that reads the store's objects and the repository's.
func (s *Store) scratchRepo() (scratch, error) {
	parent, err := filepath.EvalSymlinks(proc.Getenv(s.repo.Git(context.Background()).Env, "TMPDIR"))
	if err != nil || !filepath.IsAbs(parent) || s.repo.WorkTree != "" && within(parent, s.repo.WorkTree) {
		if parent, err = filepath.EvalSymlinks("/tmp"); err != nil {
			return scratch{}, err
		}
	}
	temp, err := newScratch(parent)
	if err != nil {
		return scratch{}, err
	}
	if err := s.initRepo(temp.path("git"), s.objectDirs()...); err != nil {
		return scratch{}, errors.Join(err, temp.Close())
	}
	return temp, nil
}

// objectDirs returns the directories that hold the objects of points.
func (s *Store) objectDirs() []string {
	dirs := []string{filepath.Join(s.repo.CommonDir, "objects")}
	if exists(s.dir) {
		dirs = append(dirs, s.keptDir())
	}
	return dirs
}

func (t scratch) path(elem ...string) string {
	return filepath.Join(t.dir.Name(), filepath.Join(elem...))
}

// env returns the variables that give git the index and the objects of a scratchRepo.
func (t scratch) env() []string {
	return []string{"GIT_INDEX_FILE=" + t.path("git", "index"), "GIT_OBJECT_DIRECTORY=" + t.path("git", "objects")}
}

// Close deletes the directory.
func (t scratch) Close() error {
	if t.removed != nil {
		defer t.removed()
	}
	defer t.dir.Close()
	return RemoveAll(t.path())
}

// RemoveAll is [os.RemoveAll] for a tree that may have read-only directories, as Go's module cache has.
func RemoveAll(top string) error {
	if os.RemoveAll(top) == nil {
		return nil
	}
	_ = filepath.WalkDir(top, func(path string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700) // the removal tells of one that stays shut
		}
		return nil
	})
	return os.RemoveAll(top)
}

// lockDir locks a directory until the result is closed, or fails if another holds it.
func lockDir(path string) (*os.File, error) {
	dir, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	if err := proc.Flock(dir, syscall.LOCK_EX|syscall.LOCK_NB); errors.Is(err, proc.ErrLockHeld) {
		return nil, errors.Join(err, dir.Close())
	}
	return dir, nil
}

// writeFile replaces a file atomically with one that only its owner may read,
// and makes its directory.
func writeFile(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	f, err := os.CreateTemp(filepath.Dir(path), "tmp_")
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	if err = errors.Join(err, f.Close()); err != nil {
		return errors.Join(err, os.Remove(f.Name()))
	}
	return os.Rename(f.Name(), path)
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// absent reports whether err says that nothing is at a path.
func absent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// within reports whether path is dir or lies below it.
func within(path, dir string) bool { return strings.HasPrefix(path+"/", dir+"/") }
