package research

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"loopx/internal/text/words"
)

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
	cmd.Dir = c.dir()
	cmd.Env = append(cmd.Env, "GIT_WORK_TREE="+c.dir(), "GIT_INDEX_FILE="+filepath.Join(c.scratch, "index"))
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
