// Package projects keeps the list of the repositories that loopx was connected to
// on this machine. The list holds only paths: losing it loses no state.
package projects

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"loopx/internal/engine"
	"loopx/internal/engine/wiring"
	"loopx/internal/git/gitdb"
	"loopx/internal/proc"
)

// Entry is one repository, with all its worktrees.
type Entry struct {
	// ID follows from where the repository is.
	ID string
	// Dir is its main working tree, or else the directory in which it was found.
	Dir string

	// parents is how many of the directories above it tell it from the others of a list.
	parents int
}

// Name is what people call the project: "api", or "work/api" where the list has another "api".
func (e Entry) Name() string {
	names := strings.Split(e.Dir, string(filepath.Separator))
	return strings.Join(names[max(len(names)-1-e.parents, 0):], "/")
}

// tellApart lengthens the names that several entries share, until none do.
func tellApart(entries []Entry) {
	for again := true; again; {
		count := map[string]int{}
		for _, e := range entries {
			count[e.Name()]++
		}
		again = false
		for i, e := range entries {
			if count[e.Name()] > 1 && e.Name() != e.Dir {
				entries[i].parents++
				again = true
			}
		}
	}
}

// Options returns the options as they open this project, whichever repository the environment points git at.
func (e Entry) Options(options engine.Options) engine.Options {
	options.Dir, options.Env = e.Dir, unpinned(options.Env)
	return options
}

// Open opens the project.
func (e Entry) Open(options engine.Options) (*engine.Project, error) {
	return wiring.Open(e.Options(options))
}

// unpinned drops the variables that tie git to one repository.
func unpinned(env []string) []string {
	return proc.EnvWithout(env, "GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY")
}

// StateDir is loopx's directory under the user's state directory, or "" where the
// environment names none.
func StateDir(env []string) string {
	if dir := proc.Getenv(env, "XDG_STATE_HOME"); filepath.IsAbs(dir) {
		return filepath.Join(dir, "loopx")
	}
	if home := proc.Getenv(env, "HOME"); filepath.IsAbs(home) {
		return filepath.Join(home, ".local", "state", "loopx")
	}
	return ""
}

// Index is the list: one small file a project, so that writers need no lock. What
// it cannot store it still knows for as long as it lives.
type Index struct {
	dir   string
	env   []string
	added []Entry
}

// Open gives the index in the environment's [StateDir]. It reads nothing yet.
func Open(env []string) *Index {
	x := &Index{env: env}
	if dir := StateDir(env); dir != "" {
		x.dir = filepath.Join(dir, "projects")
	}
	return x
}

func identify(dir string, env []string) (Entry, error) {
	repo, err := gitdb.Discover(dir, env)
	if err != nil {
		return Entry{}, err
	}
	defer repo.Close()
	sum := sha256.Sum256([]byte(repo.CommonDir))
	e := Entry{ID: hex.EncodeToString(sum[:6]), Dir: cmp.Or(repo.WorkTree, repo.GitDir)}
	if repo.GitDir != repo.CommonDir { // a linked worktree may be gone tomorrow
		e.Dir = strings.TrimSuffix(repo.CommonDir, "/.git")
	}
	return e, nil
}

// Add lists the repository that dir is in. It is not for use beside other calls.
func (x *Index) Add(dir string) {
	e, err := identify(dir, x.env)
	if err != nil {
		return
	}
	x.added = append(x.added, e)
	if x.dir != "" {
		_ = x.store(e) // the list is a convenience, and fails no command
	}
}

func (x *Index) store(e Entry) error {
	if stored, _ := x.read(e.ID); stored == e {
		return nil
	}
	if err := os.MkdirAll(x.dir, 0o700); err != nil {
		return err
	}
	file, err := os.CreateTemp(x.dir, ".new-")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = file.WriteString(e.Dir + "\n")
	if err = errors.Join(err, file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), filepath.Join(x.dir, e.ID))
}

func (x *Index) read(id string) (Entry, bool) {
	data, _ := os.ReadFile(filepath.Join(x.dir, id)) // an unreadable entry is none
	e := Entry{ID: id, Dir: strings.TrimSuffix(string(data), "\n")}
	return e, filepath.IsAbs(e.Dir) && !strings.HasPrefix(id, ".")
}

// List gives the projects by name. One that is not there now, as on a disk that is
// unplugged, is passed over and stays listed.
func (x *Index) List() []Entry {
	entries := slices.Clone(x.added)
	files, _ := os.ReadDir(x.dir) // there is none before the first project
	for _, file := range files {
		if e, ok := x.read(file.Name()); ok {
			entries = append(entries, e)
		}
	}
	seen := map[string]bool{}
	entries = slices.DeleteFunc(entries, func(e Entry) bool {
		drop := seen[e.ID] || !exists(e.Dir, ".git") && !exists(e.Dir, "objects")
		seen[e.ID] = true
		return drop
	})
	slices.SortFunc(entries, func(a, b Entry) int { return cmp.Or(cmp.Compare(a.Name(), b.Name()), cmp.Compare(a.Dir, b.Dir)) })
	tellApart(entries)
	return entries
}

func exists(elem ...string) bool {
	_, err := os.Lstat(filepath.Join(elem...))
	return err == nil
}

// Scan adds every repository at or below root that has a goal. It does not look
// into hidden directories or node_modules.
func (x *Index) Scan(root string) error {
	root, err := filepath.EvalSymlinks(root)
	if err != nil {
		return err
	}
	return filepath.WalkDir(root, func(dir string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil && dir == root:
			return err
		case err != nil, !entry.IsDir():
			return nil
		case dir != root && (strings.HasPrefix(entry.Name(), ".") || entry.Name() == "node_modules"):
			return fs.SkipDir
		case exists(dir, ".git") && x.hasGoal(dir):
			x.Add(dir)
		}
		return nil
	})
}

func (x *Index) hasGoal(dir string) bool {
	p, err := Entry{Dir: dir}.Open(engine.Options{Env: x.env})
	if err != nil {
		return false
	}
	defer p.Close()
	goals, _ := p.Goals() // none that can be read is none
	return len(goals) > 0
}
