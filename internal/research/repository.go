package research

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"loopx/internal/engine"
	"loopx/internal/git/gitdb"
	"loopx/internal/git/worktree"
	"loopx/internal/text/words"
	"loopx/kernel"
)

// repository is the code that the experiments are made in. Its branches and its working tree are only read.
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
	if revision == "" && r.WorkTree != "" {
		changes, err := r.git(ctx, "--no-optional-locks", "status", "--porcelain", "--untracked-files=no")
		if err != nil {
			return "", err
		}
		if changes != "" {
			return "", kernel.Refuse(kernel.CodeNotReady, "git status",
				"The working tree has changes that are not committed, and only a commit is measured. Commit them, or name the commit that you mean.")
		}
	}
	revision = cmp.Or(revision, "HEAD")
	id, err := r.resolve(ctx, revision)
	if id == "" && err == nil {
		err = kernel.Refuse(kernel.CodeNotFound, "git log --oneline --all", "There is no commit %q in this clone. Commit it or fetch it first.", words.Line(revision, 100))
	}
	return id, err
}

// resolve gives the id of a revision, or "" if this clone has none such.
func (r repository) resolve(ctx context.Context, revision string) (string, error) {
	id, err := r.git(ctx, "rev-parse", "--quiet", "--verify", "--end-of-options", revision+"^{commit}")
	if _, ran := errors.AsType[*gitdb.GitError](err); ran {
		return "", nil
	}
	return id, err
}

// need refuses a hypothesis whose commit this clone lacks.
func (r repository) need(ctx context.Context, h *hypothesis) error {
	id, err := r.resolve(ctx, h.Commit)
	if id == "" && err == nil {
		err = kernel.Refuse(kernel.CodeNotFound, "git fetch --all",
			"%s is at commit %s, which this clone lacks. Have it pushed on a branch, and fetch that.", h.ID, short(h.Commit))
	}
	return err
}

// experimentRefs has a ref for each commit that a study names, by goal and commit.
const experimentRefs = "refs/loopx/experiments/"

// keep saves a commit from `git gc`, whatever becomes of its branch. A private goal
// gets no ref, since a mirror push would take that along.
func (r repository) keep(ctx context.Context, g *engine.Goal, commit string) error {
	if g.Stored().Private {
		return nil
	}
	_, err := r.git(ctx, "update-ref", experimentRefs+g.ID()+"/"+commit, commit)
	return err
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
			return nil, kernel.Refuse(kernel.CodeNotFound, "", "%s cannot be protected: it is neither in the baseline nor in the working tree. "+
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
