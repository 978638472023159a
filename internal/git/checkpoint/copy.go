package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"loopx/internal/git/gitdb"
	"loopx/internal/git/worktree"
)

// Copy is a scratch working tree in which a project's tests can run. It has a
// git repository of its own, with the user's history and refs to read.
type Copy struct {
	Dir string

	store    *Store
	temp     scratch
	omit     func(path string) bool
	borrowed []string           // the ignored paths that were brought along
	holds    map[string]Version // nil before the first checkout
}

// Copy checks p out in a new directory outside the working tree. Of the files
// that git ignores, it brings along dependencies (node_modules, a virtual
// environment, vendor) and small text files, but no build output and none of
// the latter for which omit, unless nil, reports true.
//
// Most dependencies are hard links, so a command that writes into one in place
// changes it at home too, as it would if run there. If the caller dies before
// Close, a later Copy removes the directory.
func (s *Store) Copy(ctx context.Context, p Point, omit func(path string) bool) (*Copy, error) {
	if s.repo.WorkTree == "" {
		return nil, errors.New("a bare repository has no working tree to copy")
	}
	temp, err := s.scratchRepo()
	if err != nil {
		return nil, err
	}
	// Tools name things after the directory that they run in.
	c := &Copy{Dir: temp.path("tree", filepath.Base(s.repo.WorkTree)), store: s, temp: temp, omit: omit}
	if err := errors.Join(c.writePythonHook(), c.fill(ctx, p)); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

func (c *Copy) fill(ctx context.Context, p Point) error {
	if err := errors.Join(c.addRepo(ctx), c.borrowIgnored(ctx)); err != nil {
		return err
	}
	return c.Reset(ctx, p)
}

// Close deletes the copy.
func (c *Copy) Close() error { return c.temp.Close() }

func (c *Copy) gitPath(elem ...string) string {
	return filepath.Join(c.Dir, ".git", filepath.Join(elem...))
}

func (c *Copy) addRepo(ctx context.Context) error {
	refs, err := run(c.store.userGit(ctx, nil, "for-each-ref", "--format=%(objectname) %(refname)", "refs/heads", "refs/remotes", "refs/tags"), "")
	err = errors.Join(err, c.store.initRepo(c.gitPath()), writeFile(c.gitPath("packed-refs"), []byte(refs)))
	for _, name := range []string{"shallow", "info/exclude", "info/attributes"} {
		if data, missing := os.ReadFile(filepath.Join(c.store.repo.CommonDir, name)); missing == nil {
			err = errors.Join(err, writeFile(c.gitPath(name), data))
		}
	}
	return err
}

// env returns the variables that point the user's git, with its filters, at the copy.
func (c *Copy) env() []string {
	return []string{"GIT_WORK_TREE=" + c.Dir, "GIT_INDEX_FILE=" + c.gitPath("index"), "GIT_OBJECT_DIRECTORY=" + c.gitPath("objects")}
}

func (c *Copy) git(ctx context.Context, input string, args ...string) error {
	cmd := c.store.userGit(ctx, c.env(), args...)
	cmd.Dir = c.Dir
	_, err := run(cmd, input)
	return err
}

// Reset makes the copy hold p, whatever was done in it. Only files that differ
// are written, with a time later than that of any build output. That output
// stays, unless a file has gone, which few builds notice.
//
// A file that was too large to keep is taken from the working tree. If it has
// changed there, Reset returns [ErrMissing].
func (c *Copy) Reset(ctx context.Context, p Point) error {
	s, t := c.store, c.store.load(p)
	if err := errors.Join(t.err, writeFile(c.gitPath("objects", "info", "alternates"), []byte(strings.Join(s.objectDirs(), "\n")+"\n"))); err != nil {
		return err
	}
	large, err := c.takeOutUnkept(ctx, t)
	if err != nil {
		return err
	}
	top, err := t.write(c.gitPath("objects"))
	if err != nil {
		return err
	}
	if c.holds != nil {
		// Python's bytecode and some makes tell time by the second. The kernel stamps files by a clock that lags a little.
		time.Sleep(time.Until(time.Now().Truncate(time.Second).Add(time.Second + 20*time.Millisecond)))
	}
	if err := errors.Join(c.setHead(p, top), c.git(ctx, "", "read-tree", "--reset", "-u", top), c.addOutsideCone(ctx, t)); err != nil {
		return err
	}
	held := c.holds
	if c.holds, err = s.indexEntries(ctx, c.env()); err != nil {
		return err
	}
	if err := c.clean(ctx, held); err != nil {
		return err
	}
	for path, v := range c.holds {
		if v.Mode == modeSubmodule && v != held[path] {
			err = errors.Join(err, c.fillSubmodule(ctx, path, v.ID))
		}
	}
	for _, path := range large {
		target := filepath.Join(c.Dir, path)
		err = errors.Join(err, os.MkdirAll(filepath.Dir(target), 0o777), os.RemoveAll(target), copyFile(s.abs(path), target))
	}
	return err
}

// takeOutUnkept removes from t the files whose content only the working tree has, and returns them.
func (c *Copy) takeOutUnkept(ctx context.Context, t *tree) ([]string, error) {
	missing, err := c.store.missingBlobs(ctx, c.gitPath(), slices.Collect(maps.Values(t.overlay)))
	if err != nil || len(missing) == 0 {
		return nil, err
	}
	listed := map[string]worktree.Listed{}
	for path, v := range t.overlay {
		if missing[v.ID] {
			listed[path] = worktree.Listed{}
		}
	}
	now, err := c.store.workingVersions(ctx, listed, nil, false)
	for path, v := range now {
		if v.ID != t.overlay[path].ID {
			return nil, fmt.Errorf("%q as it was is %w", path, ErrMissing)
		}
		t.overlay[path] = Version{}
	}
	return slices.Collect(maps.Keys(now)), err
}

// setHead detaches HEAD at p's commit, or at a child of it that holds the overlay.
func (c *Copy) setHead(p Point, top string) (err error) {
	head := p.Commit
	if p.Overlay != "" || head == "" {
		text := "tree " + top + "\n"
		if head != "" {
			text += "parent " + head + "\n"
		}
		who := fmt.Sprintf("loopx <> %d +0000", time.Now().Unix())
		head, _, err = c.store.writeObject(c.gitPath("objects"), "commit", fmt.Appendf(nil, "%sauthor %s\ncommitter %s\n\nCheckpoint\n", text, who, who))
	}
	return errors.Join(err, writeFile(c.gitPath("HEAD"), []byte(head+"\n")))
}

// addOutsideCone checks out the overlay's files that a sparse checkout's patterns leave out.
func (c *Copy) addOutsideCone(ctx context.Context, t *tree) error {
	var paths string
	for path, v := range t.overlay {
		if v.hasBlob() && !exists(filepath.Join(c.Dir, path)) {
			paths += path + "\x00"
		}
	}
	if paths == "" {
		return nil
	}
	return errors.Join(c.git(ctx, paths, "update-index", "--no-skip-worktree", "-z", "--stdin"), c.git(ctx, paths, "checkout-index", "-z", "--stdin"))
}

// clean removes what commands left in the copy while it held other files.
func (c *Copy) clean(ctx context.Context, held map[string]Version) error {
	if held == nil {
		return nil
	}
	args := []string{"clean", "--force", "--force", "-d", "--quiet"}
	for path := range held {
		if c.holds[path] == (Version{}) {
			args = append(args, "-x")
			break
		}
	}
	escape := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, " ", `\ `)
	for _, path := range c.borrowed {
		args = append(args, "--exclude=/"+escape.Replace(path))
	}
	return c.git(ctx, "", args...)
}

// fillSubmodule gives a submodule or nested repository its files: as they are
// at home if that commit is checked out there, and else the commit's.
func (c *Copy) fillSubmodule(ctx context.Context, path, commit string) error {
	s, dir := c.store, filepath.Join(c.Dir, path)
	if !exists(s.abs(path + "/.git")) {
		return nil
	}
	if err := errors.Join(os.RemoveAll(dir), os.MkdirAll(dir, 0o777)); err != nil {
		return err
	}
	repo, err := gitdb.Discover(s.abs(path), s.environ())
	if err != nil {
		return err
	}
	defer repo.Close()
	// Its checkpoint goes in a store that lasts as long as the copy.
	store := &Store{repo: repo, dir: c.temp.path("modules", s.objectID("blob", []byte(dir)))}
	defer store.Close()
	err = errors.Join(store.initRepo(store.dir, "../kept", filepath.Join(repo.CommonDir, "objects")), os.MkdirAll(filepath.Join(store.keptDir(), "pack"), 0o700))
	if err != nil {
		return err
	}
	p := Point{Commit: commit}
	if s.nestedRepo(ctx, path, worktree.Listed{}).ID == commit {
		now, err := worktree.Of(repo).Snapshot(ctx)
		if err == nil {
			p, err = store.Take(ctx, now)
		}
		if err != nil {
			return err
		}
	}
	inner := &Copy{Dir: dir, store: store, temp: c.temp}
	return inner.fill(ctx, p)
}
