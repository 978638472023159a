package turn

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"loopx/internal/engine/change"
	"loopx/internal/engine/landing"
	"loopx/internal/git/checkpoint"
	"loopx/internal/git/worktree"
	"loopx/internal/text/words"
	"loopx/kernel"
)

// snapshot returns the working tree as it is, or nil if that cannot be seen.
func (t *session) snapshot(ctx context.Context) *worktree.Snapshot {
	now, _ := t.Project().Snapshot(ctx) // callers keep the snapshot that they have
	return now
}

// resetBaseline makes the tree as it is now the start of the todo's work, after a
// check that was not the agent's doing.
func (t *session) resetBaseline(ctx context.Context) error {
	if t.options.Workspace != nil { // that removes what a check leaves
		return nil
	}
	now, err := t.RestartWork(ctx, t.todo)
	t.uncommitted = cmp.Or(now, t.uncommitted)
	return err
}

// commits reports whether the runner commits the turn's work in the user's own working tree.
func (t *session) commits() bool {
	return t.options.Commit && t.options.Workspace == nil && t.uncommitted != nil
}

// noteResumed names what counts as the work of a turn that was cut short. The owner may have
// used the tree since, and nothing tells their edits from the agent's.
func (t *session) noteResumed() {
	s, err := t.todoState()
	if err != nil || t.options.Workspace != nil {
		return
	}
	if edits, _ := change.Load(t.Checkpoints(), s.Change); len(edits) > 0 {
		paths := words.Each(edits, func(e checkpoint.Edit) string { return publicLine(e.Path) })
		t.result.Notes = append(t.result.Notes, "its last turn was cut short, so all that changed here since that began counts as its work: "+words.List(slices.Compact(paths), 8))
	}
}

// mayCommit refuses a working tree in which someone else is using git, where a commit
// would take in their changes, or be dropped with them.
func (t *session) mayCommit(branch string) error {
	if operation := landing.UnderWay(t.Project().Repo()); operation != "" {
		return kernel.Refuse(landing.CodeCommitFailed, "git status", "No turn's work is committed while %s is under way here. Finish or abort that first.", operation)
	}
	if began := t.uncommitted.Branch; branch != began {
		return kernel.Refuse(landing.CodeCommitFailed, "git status", "The turn's work was not committed, since the branch changed meanwhile from %s to %s.",
			cmp.Or(began, "none"), cmp.Or(branch, "none"))
	}
	return nil
}

// commitWork commits the todo's files, if the runner is to. What else was dirty or staged stays as it is.
func (t *session) commitWork(ctx context.Context) error {
	if !t.commits() {
		return nil
	}
	now, err := t.Project().Tree().Snapshot(ctx)
	if err != nil {
		return err
	}
	if err := t.mayCommit(now.Branch); err != nil {
		return err
	}
	s, err := t.todoState()
	if err != nil {
		return err
	}
	paths, err := t.uncommittedPaths(ctx, s, now)
	if err != nil || len(paths) == 0 {
		return err
	}
	if err := t.needOwnersHooks(ctx, now); err != nil {
		return err
	}
	if err := t.commitPaths(ctx, strings.Join(paths, "\x00")+"\x00", landing.Message(t.Goal, s.Todo)); err != nil {
		return err
	}
	t.uncommitted = cmp.Or(t.snapshot(ctx), t.uncommitted)
	return nil
}

// needOwnersHooks refuses to commit for an agent with fewer rights than the runner while hooks
// that lie in the working tree have uncommitted edits: git would run those with the runner's.
func (t *session) needOwnersHooks(ctx context.Context, now worktree.Snapshot) error {
	p := t.Project()
	if t.options.Sandbox+t.options.Asks == "" && !t.childSandboxed || p.CommandsAllowed() {
		return nil
	}
	out, err := p.Repo().Run(ctx, nil, "rev-parse", "--path-format=absolute", "--git-path", "hooks")
	if err != nil {
		return err
	}
	hooks := strings.TrimSuffix(strings.TrimSuffix(string(out), "\n"), "/_") + "/" // husky's call those of the directory above
	for _, path := range slices.Sorted(maps.Keys(now.Dirty)) {
		if strings.HasPrefix(filepath.Join(p.Root(), path), hooks) {
			return kernel.Refuse(landing.CodeCommitFailed, "git status", "The turn's work was not committed, since %s is among git's hooks and has changed. Put it back, or ask the owner to commit it.", publicLine(path))
		}
	}
	return nil
}

// uncommittedPaths returns the files that differ from HEAD, and that this turn has changed or an
// earlier one on the todo, whose commit may have failed. A new nested repository is not among
// them: git would record a link to it, and none of its files.
func (t *session) uncommittedPaths(ctx context.Context, s todoState, now worktree.Snapshot) ([]string, error) {
	changes, err := t.Project().Tree().Since(ctx, *t.uncommitted, now, math.MaxInt32)
	ours := map[string]bool{}
	for _, file := range changes.Files {
		ours[file.Path] = true
	}
	if !t.reviewing && !s.Finished() {
		edits, _ := change.Load(t.Checkpoints(), s.SettledChange())
		for _, e := range edits {
			ours[e.Path] = true
		}
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(ours)), func(path string) bool {
		_, err := os.Lstat(filepath.Join(t.Project().Root(), path, ".git"))
		return !now.IsDirty(path) || err == nil && now.Listed[path].ID == "" || isBeyondLink(t.Project().Root(), path)
	}), err
}

// isBeyondLink reports whether a symbolic link has replaced one of the file's directories.
// Git refuses such a path, and removes the file when it adds the link.
func isBeyondLink(root, file string) bool {
	for dir := filepath.Dir(file); dir != "."; dir = filepath.Dir(dir) {
		if _, err := os.Readlink(filepath.Join(root, dir)); err == nil {
			return true
		}
	}
	return false
}

// commitPaths commits some files from a copy of git's index, so that the user's own has nothing
// new staged if that fails.
func (t *session) commitPaths(ctx context.Context, paths, message string) error {
	repo := t.Project().Repo()
	index, spare := cmp.Or(t.Project().Getenv("GIT_INDEX_FILE"), filepath.Join(repo.GitDir, "index")), filepath.Join(repo.GitDir, "loopx-index-"+t.Project().Actor().Worker)
	if _, err := os.Lstat(index + ".lock"); err == nil {
		return kernel.Refuse(landing.CodeCommitFailed, "git status", "The turn's work could not be committed, since git's index is locked. If no git is running, remove .git/index.lock.")
	}
	removeSpare := func() error { return errors.Join(os.RemoveAll(spare), os.RemoveAll(spare+".lock")) }
	defer removeSpare() //nolint:errcheck // the next commit removes one that stays
	if err := removeSpare(); err != nil {
		return err
	}
	if err := copyIndex(index, spare); err != nil {
		return err
	}
	apart := []string{"GIT_INDEX_FILE=" + spare}
	if err := t.git(ctx, apart, paths, "update-index", "--add", "--remove", "--replace", "-z", "--stdin"); err != nil {
		return err
	}
	listed := []string{"--pathspec-from-file=-", "--pathspec-file-nul"}
	if err := t.git(ctx, apart, paths, append([]string{"commit", "--quiet", "--allow-empty", "--message", message, "--only"}, listed...)...); err != nil {
		return err
	}
	return t.git(context.WithoutCancel(ctx), nil, paths, append([]string{"reset", "--quiet"}, listed...)...)
}

// copyIndex copies an index with its time, by which git knows which of its entries to doubt.
func copyIndex(from, to string) error {
	info, err := os.Stat(from)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	data, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	return cmp.Or(os.WriteFile(to, data, 0o666), os.Chtimes(to, info.ModTime(), info.ModTime()))
}

// git runs a step of a commit whose author is the agent.
func (t *session) git(ctx context.Context, env []string, stdin string, args ...string) error {
	p := t.Project()
	cmd := p.Repo().Git(ctx, append([]string{"--literal-pathspecs"}, args...)...)
	cmd.Stdin = strings.NewReader(stdin)
	cmd.Env = slices.Concat(cmd.Env, landing.Identity(p.Repo(), p.Actor().ID), env)
	if output, err := cmd.CombinedOutput(); err != nil {
		return kernel.Refuse(landing.CodeCommitFailed, "git status", "The turn's work could not be committed (%s): %s", err, publicLine(words.Tail(string(output), 300)))
	}
	return nil
}
