package runner

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"loopx/gitstate"
	"loopx/internal/engine/view"
	"loopx/internal/git/gitdb"
	"loopx/internal/proc"
	"loopx/internal/text/redact"
	"loopx/internal/text/words"
	"loopx/kernel"
)

const (
	// landingPatience bounds the wait for peers' merges and checks, which go one at a time.
	landingPatience = 24 * time.Hour
	pushTimeout     = 2 * time.Minute
)

// peerWorktree is a peer's worktree, as a [turn.Workspace]. Its HEAD is detached: a todo's
// unfinished work has a ref of its own, and finished work is on the integration branch.
type peerWorktree struct {
	*worker
	dir  string
	env  []string
	repo *gitdb.Repo
}

func (d *peerWorktree) workRef(todo string) string {
	return "refs/loopx/work/" + d.GoalID + "/" + todoRef(todo)
}

// todoRef spells a todo's id without the marks that a ref cannot hold.
func todoRef(todo string) string { return strings.NewReplacer(":", "%3a", "@", "%40").Replace(todo) }

// currentPath names the todo whose turn is under way here, for a run after a kill.
func (d *peerWorktree) currentPath() string { return filepath.Join(d.repo.GitDir, "loopx-todo") }

func (d *peerWorktree) currentTodo() string {
	todo, _ := os.ReadFile(d.currentPath()) // absent between turns
	return string(todo)
}

// git runs steps in the worktree, in the peer's name, up to the first that fails.
func (d *peerWorktree) git(ctx context.Context, steps ...[]string) error {
	for _, step := range steps {
		identity := []string{"-c", "user.name=" + d.id, "-c", "user.email=" + gitstate.Email(d.id)}
		if _, err := git(ctx, d.repo, append(identity, step...)...); err != nil {
			return err
		}
	}
	return nil
}

// Enter implements [turn.Workspace]. Earlier work on the todo is brought up to date
// with the branch if that goes cleanly; a conflict waits for the landing.
func (d *peerWorktree) Enter(ctx context.Context, todo string) (bool, error) {
	if left := d.currentTodo(); left != "" {
		err := d.commitLeftovers(ctx, left)
		if err != nil || left == todo {
			return false, err
		}
		if err := d.Leave(ctx, left); err != nil {
			return false, err
		}
	}
	work := commitAt(ctx, d.repo, d.workRef(todo))
	if err := d.git(ctx, []string{"checkout", "--quiet", "--force", "--detach", cmp.Or(work, d.branchRef())}, d.excludingSetup("clean", "--quiet", "--force", "-d")); err != nil {
		return false, err
	}
	if work != "" && d.merge(ctx, todo) != nil {
		if err := d.git(ctx, []string{"reset", "--quiet", "--hard", work}); err != nil {
			return false, err
		}
	}
	return true, os.WriteFile(d.currentPath(), []byte(todo), 0o666)
}

// commitLeftovers commits what a turn that was killed left in the worktree.
func (d *peerWorktree) commitLeftovers(ctx context.Context, todo string) error {
	if err := d.git(ctx, d.excludingSetup("add", "--all")); err != nil || d.git(ctx, []string{"diff", "--cached", "--quiet"}) == nil {
		return err
	}
	return d.git(ctx, []string{"commit", "--quiet", "--no-verify", "--message", "Keep the unfinished work on " + todo})
}

// setUpPath lists the files that the set-up made and git does not ignore.
func (d *peerWorktree) setUpPath() string { return filepath.Join(d.repo.GitDir, "loopx-set-up") }

// excludingSetup makes a git command apply to every file but those.
func (d *peerWorktree) excludingSetup(step ...string) []string {
	listed, _ := os.ReadFile(d.setUpPath()) // absent if there is no set-up
	step = append(step, "--", ".")
	for _, path := range splitNUL(string(listed)) {
		step = append(step, ":(exclude,literal)"+path)
	}
	return step
}

// splitNUL splits a list that git printed with -z.
func splitNUL(listed string) []string {
	return strings.FieldsFunc(listed, func(r rune) bool { return r == 0 })
}

func (d *peerWorktree) merge(ctx context.Context, todo string) error {
	return d.git(ctx, []string{"merge", "--quiet", "--ff", "--no-edit", "--no-verify", "--message", "Merge " + d.summary.Branch + " into the work on " + todo, d.branchRef()})
}

// Leave implements [turn.Workspace].
func (d *peerWorktree) Leave(ctx context.Context, todo string) error {
	keep := []string{"update-ref", d.workRef(todo), "HEAD"}
	if d.git(ctx, []string{"merge-base", "--is-ancestor", "HEAD", d.branchRef()}) == nil {
		keep = []string{"update-ref", "-d", d.workRef(todo)}
	}
	if err := d.git(ctx, keep); err != nil {
		return err
	}
	return os.Remove(d.currentPath())
}

// Land implements [turn.Workspace]. Peers land one at a time, so the branch only
// ever moves to a commit on which a check has just passed.
func (d *peerWorktree) Land(ctx context.Context, todo string, check func() error) error {
	lock, err := proc.TakeLock(ctx, d.repo.Path("runs", d.GoalID, "landing"), landingPatience)
	if err != nil {
		return err
	}
	defer lock.Release()
	if err := d.checkBranchFree(ctx); err != nil {
		return err
	}
	tip := commitAt(ctx, d.repo, d.branchRef())
	// The work is committed, so what differs now was left by a check or the set-up.
	if d.merge(ctx, todo) != nil {
		if err := d.git(ctx, []string{"reset", "--quiet", "--hard"}); err != nil {
			return err
		}
		if failure := d.merge(ctx, todo); failure != nil {
			return d.addConflictTodo(context.WithoutCancel(ctx), todo, failure)
		}
	}
	merged := commitAt(ctx, d.repo, "HEAD")
	if err := check(); err != nil {
		return err
	}
	if err := d.git(context.WithoutCancel(ctx), []string{"update-ref", "-m", "loopx: " + todo, d.branchRef(), merged, tip}); err != nil {
		return err
	}
	d.push(ctx)
	return nil
}

// push sends the branch, never by force. One that fails goes with the next.
func (d *peerWorktree) push(ctx context.Context) {
	if d.Push == "" {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, pushTimeout)
	defer cancel()
	if _, err := git(ctx, d.run.repo, "push", "--quiet", "--", d.Push, d.branchRef()+":"+d.branchRef()); err != nil {
		d.tell(Event{Kind: Problem, Agent: d.id, Text: fmt.Sprintf("%s was not pushed to %s: %s", d.summary.Branch, d.Push, redact.Mask(words.Line(err.Error(), 300)))})
	}
}

// addConflictTodo turns a merge that failed into a todo, which starts from the merge with its
// conflict markers, and for which the first todo then waits.
func (d *peerWorktree) addConflictTodo(ctx context.Context, todo string, failure error) error {
	listed, _ := git(ctx, d.repo, "diff", "--name-only", "--diff-filter=U", "-z") // none means another failure
	files := splitNUL(listed)
	t, err := view.ReadTodo(ctx, d.goal, todo, 1)
	if len(files) == 0 || err != nil {
		_ = d.git(ctx, []string{"merge", "--abort"}) // it may not have begun
		return cmp.Or(err, failure)
	}
	work := commitAt(ctx, d.repo, "HEAD")
	spec := kernel.NewTodo{
		ID: "merge_" + shortHash(todo + work)[:8], Priority: "P0", Capability: t.Capability,
		Text: fmt.Sprintf("Resolve the conflicts in %s between the work on %s (%s) and what peers have merged. Keep what both sides meant, and remove the conflict markers.",
			words.List(files, 20), todo, words.Line(t.Text, 200)),
		Verify: "! git --literal-pathspecs grep -nE '^(<{7}|>{7}) ' -- " + proc.QuoteAll(files[:min(len(files), 100)]...),
	}
	if t.Verify != "" {
		spec.Verify += " && sh -c " + proc.Quote(t.Verify)
	}
	err = d.git(ctx,
		[]string{"add", "--update"},
		[]string{"commit", "--quiet", "--no-verify", "--message", "Merge " + d.summary.Branch + " into the work on " + todo + ", with conflicts"},
		[]string{"update-ref", d.workRef(spec.ID), "HEAD"},
		[]string{"checkout", "--quiet", "--force", "--detach", work})
	if err == nil {
		_, err = d.goal.Apply(ctx, kernel.AddTodos{Todos: []kernel.NewTodo{spec}})
	}
	if err != nil || t.Status == kernel.Done {
		return err
	}
	if _, err := d.goal.Apply(ctx, kernel.EditTodo{Todo: todo, After: []string{spec.ID}}); err != nil {
		return err
	}
	return kernel.Refuse(kernel.CodeNotReady, "loopx todo show "+spec.ID, "%s conflicts with %s, and now waits for the todo %s.", todo, d.summary.Branch, spec.ID)
}

// close removes the worktree, unless a turn's work is only there.
func (d *peerWorktree) close(ctx context.Context) {
	_ = d.repo.Close()
	if d.currentTodo() == "" {
		_, _ = git(ctx, d.run.repo, "worktree", "remove", "--force", "--force", d.dir) // the next run takes over one that stays
		_ = os.Remove(filepath.Dir(d.dir))
	}
}
