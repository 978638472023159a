package turn

import (
	"cmp"
	"context"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"loopx/gitstate"
	"loopx/internal/git/worktree"
	"loopx/internal/text/words"
	"loopx/kernel"
)

// codeCommitFailed says that git, or one of its hooks, refused to commit a turn's work.
const codeCommitFailed kernel.Code = "commit_failed"

// snapshot returns the working tree as it is, or nil if that cannot be seen.
func (t *session) snapshot(ctx context.Context) *worktree.Snapshot {
	now, _ := t.Project().Snapshot(ctx) // callers keep the snapshot that they have
	return now
}

// resetBaseline makes the tree as it is now the start of the todo's work, after a
// checkout or a merge that was not the agent's doing.
func (t *session) resetBaseline(ctx context.Context) error {
	now, err := t.RestartWork(ctx, t.todo)
	t.uncommitted = cmp.Or(now, t.uncommitted)
	return err
}

// unfinished names the files by which git knows that an operation has stopped half-way.
var unfinished = []struct{ file, operation string }{
	{"rebase-merge", "a rebase"}, {"rebase-apply", "a rebase or git am"}, {"MERGE_HEAD", "a merge"},
	{"CHERRY_PICK_HEAD", "a cherry-pick"}, {"REVERT_HEAD", "a revert"}, {"BISECT_LOG", "a bisection"},
}

// mayCommit refuses a working tree in which someone else is using git, where a commit
// would take in their changes, or be dropped with them. A workspace is the runner's own.
func (t *session) mayCommit(branch string) error {
	if t.options.Workspace != nil {
		return nil
	}
	for _, u := range unfinished {
		if _, err := os.Stat(filepath.Join(t.Project().Repo().GitDir, u.file)); err == nil {
			return kernel.Refuse(codeCommitFailed, "git status", "No turn's work is committed while %s is under way here. Finish or abort that first.", u.operation)
		}
	}
	if began := t.uncommitted.Branch; branch != began {
		return kernel.Refuse(codeCommitFailed, "git status", "The turn's work was not committed, since the branch changed meanwhile from %s to %s.",
			cmp.Or(began, "none"), cmp.Or(branch, "none"))
	}
	return nil
}

// commitWork commits the files that changed during the turn, if the runner is to.
// What was dirty or staged before, and has not changed, stays as it is.
func (t *session) commitWork(ctx context.Context) error {
	if !t.options.Commit || t.uncommitted == nil {
		return nil
	}
	tree := t.Project().Tree()
	now, err := tree.Snapshot(ctx)
	if err != nil {
		return err
	}
	if err := t.mayCommit(now.Branch); err != nil {
		return err
	}
	changes, err := tree.Since(ctx, *t.uncommitted, now, math.MaxInt32)
	if err != nil {
		return err
	}
	var paths strings.Builder
	for _, file := range changes.Files {
		_, dirty := now.Dirty[file.Path]
		if _, quoted := now.Dirty[strconv.Quote(file.Path)]; (dirty || quoted) && !isBeyondLink(t.Project().Root(), file.Path) {
			paths.WriteString(file.Path + "\x00")
		}
	}
	if paths.Len() == 0 {
		return nil
	}
	s, err := t.todoState()
	if err != nil {
		return err
	}
	message := words.Line(s.Text, 72) + "\n\nLoopx-Goal: " + t.ID() + "\nLoopx-Todo: " + t.todo
	if t.Stored().Private { // its words stay out of commits that may be pushed
		message = "Keep the work of an agent's turn"
	}
	commit := []string{"--literal-pathspecs", "commit", "--quiet", "--allow-empty", "--message", message, "--only", "--pathspec-from-file=-", "--pathspec-file-nul"}
	if t.options.Workspace != nil { // there a commit is how work is kept, finished or not
		commit = append(commit, "--no-verify")
	}
	if err := t.git(ctx, paths.String(), "update-index", "--add", "--remove", "--replace", "-z", "--stdin"); err != nil {
		return err
	}
	if err := t.git(ctx, paths.String(), commit...); err != nil {
		return err
	}
	t.uncommitted = cmp.Or(t.snapshot(ctx), t.uncommitted)
	return nil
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

// git runs a step of a commit whose author is the agent.
func (t *session) git(ctx context.Context, stdin string, args ...string) error {
	p := t.Project()
	cmd := p.Repo().Git(ctx, args...)
	cmd.Stdin = strings.NewReader(stdin)
	cmd.Env = append(cmd.Env, "GIT_AUTHOR_NAME="+p.Actor().ID, "GIT_AUTHOR_EMAIL="+gitstate.Email(p.Actor().ID))
	if name, email := p.Repo().Identity(); name == "" || email == "" {
		cmd.Env = append(cmd.Env, "GIT_COMMITTER_NAME="+p.Actor().ID, "GIT_COMMITTER_EMAIL="+gitstate.Email(p.Actor().ID))
	}
	if output, err := cmd.CombinedOutput(); err != nil {
		return kernel.Refuse(codeCommitFailed, "git status", "The turn's work could not be committed (%s): %s", err, publicLine(words.Tail(string(output), 300)))
	}
	return nil
}
