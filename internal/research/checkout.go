package research

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"loopx/internal/extend"
	"loopx/internal/gitdb"
	"loopx/internal/kernel"
	"loopx/internal/words"
	"loopx/internal/worktree"
)

// repository is the code that the experiments are made in. It is only read.
type repository struct {
	*gitdb.Repo
	root string
}

func (r repository) git(ctx context.Context, args ...string) (string, error) {
	out, err := r.Run(ctx, nil, args...)
	return strings.TrimSuffix(string(out), "\n"), err
}

// commit gives the id of a revision. With none named it is HEAD, which must then
// hold all the work.
func (r repository) commit(ctx context.Context, revision string) (string, error) {
	if revision == "" {
		revision = "HEAD"
		// A bare repository has no status, and nothing uncommitted.
		if dirty, _ := r.git(ctx, "--no-optional-locks", "status", "--porcelain", "--untracked-files=no"); dirty != "" {
			return "", extend.Refuse(kernel.CodeNotReady, "git status",
				"The working tree has changes that are not committed, and only a commit is measured. Commit them, or name the commit that you mean.")
		}
	}
	id, err := r.git(ctx, "rev-parse", "--quiet", "--verify", "--end-of-options", revision+"^{commit}")
	if _, ran := errors.AsType[*gitdb.GitError](err); ran {
		return "", extend.Refuse(kernel.CodeNotFound, "git log --oneline --all", "There is no commit %q in this clone. Commit it or fetch it first.", words.Line(revision, 100))
	}
	return id, err
}

func protectable(path string) bool {
	return filepath.IsLocal(path) && path != "." && filepath.Clean(path) == path && !strings.ContainsAny(path, "\n\x00")
}

// outside reports whether a hash is that of a path in the working tree, and not in git.
func outside(hash string) bool { return strings.Contains(hash, ":") }

// hashes gives git's id for each path that a commit holds.
func (r repository) hashes(ctx context.Context, commit string, paths []string) (map[string]string, error) {
	var asked strings.Builder
	for _, path := range paths {
		fmt.Fprintf(&asked, "%s:%s\n", commit, path)
	}
	out, err := r.Run(ctx, strings.NewReader(asked.String()), "cat-file", "--batch-check=%(objectname)")
	hashes := map[string]string{}
	for i, line := range strings.Split(string(out), "\n") {
		if i < len(paths) && line != "" && !strings.Contains(line, " ") { // else it ends in " missing"
			hashes[paths[i]] = line
		}
	}
	return hashes, err
}

func (r repository) hashOutside(path string) (string, error) {
	// Data is often a link to where it really lies.
	target, err := filepath.EvalSymlinks(filepath.Join(r.root, path))
	if err != nil {
		return "", err
	}
	return worktree.Tree{Root: r.root, Git: r.Git}.Hash(target)
}

// protect gives the hashes of the paths at the baseline. One that git does not hold,
// such as a large data set, is hashed where it lies.
func (r repository) protect(ctx context.Context, commit string, paths []string) (map[string]string, error) {
	hashes, err := r.hashes(ctx, commit, paths)
	if err != nil {
		return nil, err
	}
	for _, path := range paths {
		if hashes[path] != "" {
			continue
		}
		if hashes[path], err = r.hashOutside(path); errors.Is(err, fs.ErrNotExist) {
			return nil, extend.Refuse(kernel.CodeNotFound, "", "%s cannot be protected: it is neither in the baseline nor in the working tree. "+
				"Name a file or a directory, from the top of the repository.", words.Line(path, 200))
		} else if err != nil {
			return nil, err
		}
	}
	return hashes, nil
}

// protectedAt gives the hashes that go with a commit: what it holds, and otherwise
// what lies outside git.
func (r repository) protectedAt(ctx context.Context, commit string, protected map[string]string) (map[string]string, error) {
	hashes, err := r.hashes(ctx, commit, slices.Sorted(maps.Keys(protected)))
	for path, hash := range protected {
		if outside(hash) && hashes[path] == "" {
			hashes[path] = hash
		}
	}
	return hashes, err
}

// checkOutside reports a protected path outside git that is not as the study found it.
func (r repository) checkOutside(protected map[string]string) error {
	for _, path := range slices.Sorted(maps.Keys(protected)) {
		if !outside(protected[path]) {
			continue
		}
		if now, _ := r.hashOutside(path); now != protected[path] { // what cannot be read is not the same
			return fmt.Errorf("the protected %s, which git does not hold, is missing or changed in this working tree; "+
				"put it back, or have the owner run `loopx research restart`", path)
		}
	}
	return nil
}

// checkout is a commit's files in a scratch directory, with an index of their own.
// Git is told of no worktree, so a killed run leaves nothing behind in the repository.
type checkout struct {
	repository
	scratch string
}

func (c checkout) dir() string { return filepath.Join(c.scratch, "tree") }

func (c checkout) git(ctx context.Context, args ...string) (string, error) {
	cmd := c.Git(ctx, append([]string{
		"--literal-pathspecs", "-c", "core.sparseCheckout=false", "-c", "core.fsmonitor=false", "-c", "core.splitIndex=false",
		"-c", "core.ignoreStat=false", "-c", "submodule.recurse=false",
	}, args...)...)
	cmd.Dir, cmd.Env = c.dir(), append(cmd.Env, "GIT_WORK_TREE="+c.dir(), "GIT_INDEX_FILE="+filepath.Join(c.scratch, "index"))
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("git %s: %w: %s", args[0], err, words.Line(stderr.String(), 300))
	}
	return string(out), nil
}

// fill writes the commit's files, and links to the protected paths outside git.
func (c checkout) fill(ctx context.Context, commit string, protected map[string]string) error {
	if err := os.MkdirAll(c.dir(), 0o700); err != nil {
		return err
	}
	if _, err := c.git(ctx, "read-tree", "--reset", "-u", commit); err != nil {
		return err
	}
	root, err := os.OpenRoot(c.dir()) // so that no link in the commit leads a write elsewhere
	if err != nil {
		return err
	}
	defer root.Close()
	for _, path := range slices.Sorted(maps.Keys(protected)) {
		if _, err := os.Lstat(filepath.Join(c.dir(), path)); err == nil || !outside(protected[path]) {
			continue
		}
		if err := errors.Join(root.MkdirAll(filepath.Dir(path), 0o700), root.Symlink(filepath.Join(c.root, path), path)); err != nil {
			return err
		}
	}
	return nil
}

// tampered lists the protected files that a run changed or removed.
func (c checkout) tampered(ctx context.Context, protected map[string]string) ([]string, error) {
	if len(protected) == 0 {
		return nil, nil
	}
	out, err := c.git(ctx, slices.Concat([]string{"diff", "--name-only", "-z", "--no-ext-diff", "--"}, slices.Sorted(maps.Keys(protected)))...)
	changed := strings.FieldsFunc(out, func(r rune) bool { return r == 0 })
	for _, path := range slices.Sorted(maps.Keys(protected)) {
		if !outside(protected[path]) {
			continue
		}
		if target, _ := filepath.EvalSymlinks(filepath.Join(c.dir(), path)); !sameFile(target, filepath.Join(c.root, path)) {
			changed = append(changed, path)
		}
	}
	return changed, err
}

func sameFile(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(first, second)
}
