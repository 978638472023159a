package landing

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"loopx/internal/git/checkpoint"
	"loopx/internal/harness"
	"loopx/internal/text/words"
)

// stray is something in a worktree that git cannot carry. A directory's path ends in a slash.
type stray struct {
	path string
	kind strayKind
}

type strayKind int

const (
	ignored    strayKind = iota // or made by the set-up, and changed since
	emptyDir                    // which git does not record
	repository                  // nested, and no submodule
	submodule                   // with changes that its own remote lacks
)

func paths(strays []stray) []string {
	return words.Each(strays, func(s stray) string { return s.path })
}

// cacheNames are those of files and directories that a tool makes again whenever it lacks them.
var cacheNames = []string{"node_modules", "__pycache__", ".mypy_cache", ".gradle", ".tox", ".eslintcache", ".DS_Store"}

// isCache reports whether a path is a cache or installed packages, and so no one's work.
func isCache(path string) bool {
	return slices.Contains(cacheNames, filepath.Base(path)) || filepath.Ext(path) == ".pyc" || harness.Leaves(path) ||
		exists(filepath.Join(path, "CACHEDIR.TAG")) || exists(filepath.Join(path, "pyvenv.cfg"))
}

// mayBeWork returns the strays that are neither caches nor empty.
func (w *Workspace) mayBeWork(strays []stray) []stray {
	return slices.DeleteFunc(slices.Clone(strays), func(s stray) bool {
		path := filepath.Join(w.dir, s.path)
		if s.kind != repository {
			return s.kind == emptyDir || s.kind == ignored && isCache(path)
		}
		inside, _ := os.ReadDir(path)
		packed, _ := os.ReadDir(filepath.Join(path, ".git", "objects"))
		return len(inside) == 1 && len(packed) <= 2 && !exists(filepath.Join(path, ".git", "packed-refs")) // as git init leaves it
	})
}

// asideDir returns the directory that keeps strays under a name.
func (b *Branch) asideDir(name string) string {
	return b.git.repo.Path("aside", b.goal.ID(), escape.Replace(name))
}

// shownAside returns that directory as a message names it.
func (b *Branch) shownAside(name string) string {
	return ".git/loopx/aside/" + b.goal.ID() + "/" + escape.Replace(name)
}

// listPath returns the path of the list of strays that the next turn on some work gets back.
func (b *Branch) listPath(name string) string {
	return b.git.repo.Path("runs", b.goal.ID(), "strays", escape.Replace(name))
}

// stow moves strays out of the worktree, until the turn or the next one takes its work up again.
func (w *Workspace) stow(strays []stray) error {
	if len(strays) == 0 {
		return nil
	}
	listed, _ := os.ReadFile(w.branch.listPath(w.turn.Name)) // a stowing that was cut short has left one
	if err := w.git.repo.WriteLocal(w.branch.listPath(w.turn.Name), append(listed, joinNUL(paths(strays))...), false); err != nil {
		return err
	}
	return w.moveAside(w.turn.Name, strays)
}

// unstow brings back what was stowed. What the set-up has made again, or a submodule, makes way for it.
func (w *Workspace) unstow() error {
	list, dir := w.branch.listPath(w.turn.Name), w.branch.asideDir(w.turn.Name)
	listed, err := os.ReadFile(list)
	if err != nil {
		return nil //nolint:nilerr // nothing was stowed
	}
	for _, path := range splitNUL(string(listed)) {
		from, to := filepath.Join(dir, path), filepath.Join(w.dir, path)
		if !exists(from) {
			continue
		}
		if w.setup.has(path) || exists(filepath.Join(to, ".git")) {
			err = errors.Join(err, os.RemoveAll(to))
		} else if strings.HasSuffix(path, "/") {
			_ = syscall.Rmdir(to) // a submodule that is not checked out is an empty directory
		}
		if exists(to) || os.MkdirAll(filepath.Dir(to), 0o777) != nil { // the branch has a file there by now, so this one stays aside
			continue
		}
		err = errors.Join(err, move(from, to))
		removeEmptyParents(from, filepath.Dir(filepath.Dir(dir)))
	}
	return cmp.Or(err, os.Remove(list))
}

// keepForGood moves the strays that may be work out of the worktree, and deletes the others. It
// returns a sentence that says where they are, or "".
func (w *Workspace) keepForGood(strays []stray) (string, error) {
	name, kept := cmp.Or(w.turn.Todo, w.lastTodo, w.git.agent), w.mayBeWork(strays)
	if err := w.moveAside(name, kept); err != nil {
		return "", err
	}
	if err := w.remove(strays); err != nil || len(kept) == 0 {
		return "", err
	}
	return fmt.Sprintf("not on the branch, and kept in %s: %s", w.branch.shownAside(name), listPaths(paths(kept))), nil
}

// moveAside moves strays to the directory of that name. What is there already stays, under a number.
func (w *Workspace) moveAside(name string, strays []stray) error {
	dir := w.branch.asideDir(name)
	for _, s := range strays {
		w.clean, w.isSetUp = work{}, w.isSetUp && !w.setup.has(s.path)
		from, to := filepath.Join(w.dir, s.path), filepath.Join(dir, s.path)
		if !exists(from) { // it lay in another
			continue
		}
		for old := to; old != dir; old = filepath.Dir(old) {
			if info, err := os.Lstat(old); err == nil && (old == to || !info.IsDir()) {
				if err := os.Rename(old, freeName(old)); err != nil {
					return err
				}
			}
		}
		if err := cmp.Or(os.MkdirAll(dir, 0o700), os.MkdirAll(filepath.Dir(to), 0o777), move(from, to)); err != nil {
			return err
		}
		removeEmptyParents(from, w.dir)
	}
	return nil
}

func (w *Workspace) remove(strays []stray) (err error) {
	for _, s := range strays {
		w.clean = work{}
		path := filepath.Join(w.dir, s.path)
		err = errors.Join(err, checkpoint.RemoveAll(path))
		removeEmptyParents(path, w.dir)
	}
	return err
}

// removeEmptyParents removes the directories above path that are empty, below top.
func removeEmptyParents(path, top string) {
	for dir := filepath.Dir(path); len(dir) > len(top); dir = filepath.Dir(dir) {
		if syscall.Rmdir(dir) != nil {
			return
		}
	}
}

// freeName returns path with the first number that makes it the name of nothing.
func freeName(path string) string {
	n := 1
	for exists(path + "~" + strconv.Itoa(n)) {
		n++
	}
	return path + "~" + strconv.Itoa(n)
}

// move renames a file or a directory, also to another file system.
func move(from, to string) error {
	if err := os.Rename(from, to); !errors.Is(err, syscall.EXDEV) {
		return err
	}
	if out, err := exec.Command("mv", "--", from, to).CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, bytes.TrimSpace(out))
	}
	return nil
}
