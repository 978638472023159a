package gitdb

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// Discover opens the repository that git would use if run in dir with env. It
// starts a process only where git might refuse: to let it apply safe.directory
// to a repository that another user owns, or safe.bareRepository.
func Discover(dir string, env []string) (*Repo, error) {
	dir, err := filepath.Abs(dir)
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrNotRepository, err)
	}
	e := variables(env)
	at, err := locate(dir, e)
	if err != nil {
		return nil, err
	}
	if tree := e.get("GIT_WORK_TREE"); tree != "" {
		at.forcedTree = resolve(dir, tree)
	}
	r, err := open(at, e)
	if err != nil {
		return nil, err
	}
	foreign := slices.ContainsFunc(at.mustOwn, ownedByAnother)
	if foreign || at.foundBare && r.mayRefuseBare() {
		ctx := context.Background()
		if _, err := output(ctx, gitCommand(ctx, e, dir, "rev-parse", "--git-dir")); err != nil {
			return nil, fmt.Errorf("%w: %w", ErrUnsupported, err)
		}
	}
	return r, nil
}

// location is where a repository was found, and how.
type location struct {
	gitDir, commonDir string
	defaultTree       string   // the working tree, unless the config says otherwise
	forcedTree        string   // the working tree, whatever the config says
	foundBare         bool     // the search met the git directory itself
	mustOwn           []string // the paths that safe.directory is about
}

func locate(dir string, env variables) (location, error) {
	if named := env.get("GIT_DIR"); named != "" {
		at, ok, err := probe(resolve(dir, named))
		if err == nil && !ok {
			err = fmt.Errorf("%w: GIT_DIR is %s", ErrNotRepository, named)
		}
		if env.get("GIT_IMPLICIT_WORK_TREE") != "0" {
			at.defaultTree = dir
		}
		return at, err
	}
	for here := dir; ; here = filepath.Dir(here) {
		dotGit := filepath.Join(here, ".git")
		if at, ok, err := probe(dotGit); ok || err != nil {
			at.defaultTree, at.mustOwn = here, []string{here, dotGit, at.gitDir}
			return at, err
		}
		if at, ok := asGitDir(here); ok {
			at.foundBare, at.mustOwn = true, []string{here}
			return at, nil
		}
		if !mayAscend(here, env) {
			return location{}, fmt.Errorf("%w: %s, nor any directory above it", ErrNotRepository, dir)
		}
	}
}

// probe looks at path for a git directory, or for a file that points to one.
func probe(path string) (at location, ok bool, err error) {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		at, ok = asGitDir(path)
		return at, ok, nil
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return at, false, err
	}
	if target, found := strings.CutPrefix(strings.TrimRight(string(data), "\r\n"), "gitdir: "); found {
		at, ok = asGitDir(resolve(filepath.Dir(path), target))
	}
	if !ok {
		return at, false, fmt.Errorf("%w: the file %s does not point to one", ErrNotRepository, path)
	}
	return at, true, nil
}

// asGitDir applies git's test: a plausible HEAD, objects and refs.
func asGitDir(dir string) (location, bool) {
	if !plausibleHead(filepath.Join(dir, "HEAD")) {
		return location{}, false
	}
	dir = resolve("", dir)
	at := location{gitDir: dir, commonDir: dir}
	if data, err := os.ReadFile(filepath.Join(dir, "commondir")); err == nil {
		at.commonDir = resolve(dir, strings.TrimRight(string(data), "\r\n"))
	}
	return at, hasStore(at.commonDir)
}

func hasStore(dir string) bool {
	return exists(filepath.Join(dir, "objects")) && exists(filepath.Join(dir, "refs"))
}

func plausibleHead(path string) bool {
	data, err := os.ReadFile(path)
	if err != nil {
		target, _ := os.Readlink(path)
		return strings.HasPrefix(target, "refs/")
	}
	id := ID(bytes.TrimSpace(data))
	return bytes.HasPrefix(data, []byte("ref:")) || sha1Names.valid(id) || sha256Names.valid(id)
}

// mayAscend reports whether the search goes on from dir to its parent.
func mayAscend(dir string, env variables) bool {
	parent := filepath.Dir(dir)
	if parent == dir {
		return false
	}
	for _, ceiling := range filepath.SplitList(env.get("GIT_CEILING_DIRECTORIES")) {
		if filepath.IsAbs(ceiling) && resolve("", ceiling) == parent {
			return false
		}
	}
	var here, above syscall.Stat_t
	return isTrue(env.get("GIT_DISCOVERY_ACROSS_FILESYSTEM")) ||
		syscall.Stat(dir, &here) == nil && syscall.Stat(parent, &above) == nil && here.Dev == above.Dev
}

// workTree decides the working tree, given the repository's own config.
func (at location) workTree(c config, f format) (string, error) {
	if f.worktreeConfig {
		own, err := readConfig(filepath.Join(at.gitDir, "config.worktree"))
		if err != nil {
			return "", err
		}
		c = slices.Concat(c, own)
	} else if at.gitDir != at.commonDir {
		c = nil // core.bare and core.worktree are about the main worktree
	}
	switch {
	case at.forcedTree != "":
		return at.forcedTree, nil
	case isTrue(c.get("core.bare")):
		return "", nil
	case c.get("core.worktree") != "":
		return resolve(at.gitDir, c.get("core.worktree")), nil
	}
	return at.defaultTree, nil
}

func ownedByAnother(path string) bool {
	var info syscall.Stat_t
	return syscall.Lstat(path, &info) != nil || int(info.Uid) != os.Geteuid()
}

// resolve makes path absolute against base and, if it exists, free of links.
func resolve(base, path string) string {
	if !filepath.IsAbs(path) {
		path = base + "/" + path // Join would fold ".." before links are followed
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return filepath.Clean(path)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
