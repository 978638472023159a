package checkpoint

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"loopx/internal/git/gitdb"
)

// Commit records the difference between two points as a new commit on a
// branch, and returns its id. The branch must have each such path as from has
// it, so no other uncommitted change can slip in. It runs no hook. The identity
// is as for [Store.WriteCommit].
//
// If the branch is checked out, those paths are updated in that index, where
// nothing else may be staged for them. The files of this working tree are left
// to [Store.Apply]; those of another are updated too.
func (s *Store) Commit(ctx context.Context, branch string, from, to Point, message string, identity ...string) (string, error) {
	ref := "refs/heads/" + strings.TrimPrefix(branch, "refs/heads/")
	tip, err := s.Head(ctx, ref)
	if err != nil {
		return "", err
	}
	edits, err := s.Diff(from, to)
	if err != nil || len(edits) == 0 {
		return "", cmp.Or(err, errors.New("there is no change to commit"))
	}
	before, after := sides(edits)
	next, err := s.With(tip, after)
	if err != nil {
		return "", err
	}
	actual, err := s.Diff(tip, next)
	if err != nil {
		return "", err
	}
	if !slices.Equal(actual, edits) {
		return "", &ChangedError{unsharedPaths(actual, edits)}
	}
	holder, err := s.holder(ctx, ref)
	if err != nil {
		return "", err
	}
	elsewhere := holder != nil && holder != s
	if elsewhere {
		defer holder.repo.Close()
		defer holder.Close()
		if _, err := holder.pendingEdits(ctx, edits); err != nil {
			return "", err
		}
	}
	stage := func(versions map[string]Version) error {
		if holder == nil {
			return nil
		}
		_, err := run(holder.repo.Git(context.WithoutCancel(ctx), "update-index", "-z", "--index-info"), s.indexInfo(versions))
		return err
	}
	if holder != nil {
		if before, err = holder.stagedVersions(ctx, edits); err != nil {
			return "", err
		}
	}
	commit, err := s.WriteCommit(ctx, next, message, identity...)
	if err != nil {
		return "", err
	}
	if err := stage(after); err != nil {
		return "", err
	}
	subject, _, _ := strings.Cut(message, "\n")
	if _, err := run(s.userGit(ctx, nil, "update-ref", "-m", "commit: "+subject, ref, commit, tip.Commit), ""); err != nil {
		return "", errors.Join(err, stage(before))
	}
	if elsewhere {
		return commit, holder.Apply(ctx, tip, next)
	}
	return commit, nil
}

// unsharedPaths returns the paths of the edits that only one list has.
func unsharedPaths(a, b []Edit) []string {
	count := map[Edit]int{}
	for _, e := range slices.Concat(a, b) {
		count[e]++
	}
	var paths []string
	for e, n := range count {
		if n == 1 {
			paths = append(paths, e.Path)
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// holder returns the store as opened for the working tree that has ref checked
// out: s itself, another that the caller must close, or nil.
func (s *Store) holder(ctx context.Context, ref string) (*Store, error) {
	if head, _ := run(s.userGit(ctx, nil, "symbolic-ref", "--quiet", "HEAD"), ""); head == ref+"\n" && s.repo.WorkTree != "" {
		return s, nil
	}
	out, err := run(s.userGit(ctx, nil, "worktree", "list", "--porcelain"), "")
	for block := range strings.SplitSeq(out, "\n\n") {
		dir, rest, _ := strings.Cut(strings.TrimPrefix(block, "worktree "), "\nHEAD ")
		if strings.Contains(rest+"\n", "\nbranch "+ref+"\n") && exists(filepath.Join(dir, ".git")) {
			repo, err := gitdb.Discover(dir, s.environ())
			return &Store{repo: repo, dir: s.dir}, err
		}
	}
	return nil, err
}

// stagedVersions returns what the index has at the edits' paths, or a
// *ChangedError if that is neither side of an edit.
func (s *Store) stagedVersions(ctx context.Context, edits []Edit) (map[string]Version, error) {
	index, err := s.indexEntries(ctx, nil)
	if err != nil {
		return nil, err
	}
	_, after := sides(edits)
	staged := map[string]Version{}
	var changed []string
	for _, e := range edits {
		staged[e.Path] = index[e.Path]
		if v := index[e.Path]; v != e.Before && v != e.After {
			changed = append(changed, e.Path)
		}
		index[e.Path] = e.After
	}
	t := s.load(Point{})
	t.overlay = index
	if changed = append(changed, t.collisions(after)...); changed != nil {
		return nil, &ChangedError{changed}
	}
	return staged, nil
}

// WriteCommit puts p in the user's repository as a child of its commit, and moves no ref.
// The identity is git's variables for an author other than the user.
func (s *Store) WriteCommit(ctx context.Context, p Point, message string, identity ...string) (string, error) {
	temp, err := s.scratchRepo()
	if err != nil {
		return "", err
	}
	defer temp.Close()
	t := s.load(p)
	top, err := t.write(temp.path("git", "objects"))
	if err != nil {
		return "", err
	}
	ids, err := run(s.plainGit(ctx, temp.path("git"), "diff-tree", "-r", "-t", "--raw", "--no-abbrev", "--diff-filter=d", t.root, top), "")
	if err != nil {
		return "", err
	}
	objects := top + "\n"
	for line := range strings.Lines(ids) { // :MODE MODE ID ID STATUS\tPATH
		if fields := strings.Fields(line); fields[1] != modeSubmodule {
			objects += fields[3] + "\n"
		}
	}
	pack, err := run(s.plainGit(ctx, temp.path("git"), "pack-objects", "--quiet", "--stdout"), objects)
	if err != nil {
		return "", err
	}
	if _, err := run(s.userGit(ctx, nil, "unpack-objects", "-q"), pack); err != nil {
		return "", err
	}
	args := []string{"commit-tree", "-p", p.Commit}
	if s.repo.Enabled("commit.gpgsign", false) {
		args = append(args, "--gpg-sign")
	}
	if name, email := s.repo.Identity(); len(identity) == 0 && (name == "" || email == "") { // as under CI
		identity = []string{"GIT_AUTHOR_NAME=loopx", "GIT_AUTHOR_EMAIL=loopx@loopx.invalid", "GIT_COMMITTER_NAME=loopx", "GIT_COMMITTER_EMAIL=loopx@loopx.invalid"}
	}
	commit, err := run(s.userGit(ctx, identity, append(args, top)...), strings.TrimRight(message, "\n")+"\n")
	return strings.TrimSpace(commit), err
}
