package runner

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"loopx/internal/engine"
	"loopx/internal/engine/view"
	"loopx/internal/git/gitdb"
	"loopx/internal/proc"
	"loopx/internal/text/redact"
	"loopx/kernel"
)

// shortHash stands for a name in a path or a ref.
func shortHash(name string) string { return fmt.Sprintf("%.6x", sha256.Sum256([]byte(name))) }

// git runs git and gives its output as one trimmed text.
func git(ctx context.Context, repo *gitdb.Repo, args ...string) (string, error) {
	output, err := repo.Run(ctx, nil, args...)
	return strings.TrimSpace(string(output)), err
}

// commitAt returns the commit that a name stands for, or "".
func commitAt(ctx context.Context, repo *gitdb.Repo, name string) string {
	id, _ := git(ctx, repo, "rev-parse", "--verify", "--quiet", name+"^{commit}") // absent is an answer
	return id
}

// newPeers makes the integration branch, and a worker with a worktree for each peer.
func (r *run) newPeers(ctx context.Context, first *worker, argv []string) (peers []*worker, err error) {
	if err := r.makeBranch(ctx); err != nil {
		return nil, err
	}
	agents, err := view.ListAgents(first.goal)
	if err != nil {
		return nil, err
	}
	for n := 1; n <= r.Parallel; n++ {
		w, err := r.newPeer(ctx, r.Project.AgentID+"-"+strconv.Itoa(n), argv)
		if err != nil {
			return peers, err
		}
		peers = append(peers, w)
		// A peer can do what its runner can, and is known, so that others wait for its review.
		enrol := kernel.Register{ID: w.id}
		if i := slices.IndexFunc(agents, func(a view.Agent) bool { return a.AgentID == first.id }); i >= 0 {
			enrol.Capabilities = agents[i].Capabilities
		}
		if _, err := w.goal.Apply(ctx, enrol); err != nil {
			return peers, err
		}
		if err := w.worktree.setUp(ctx); err != nil {
			return peers, err
		}
	}
	return peers, nil
}

// newPeer makes a worker that has a child and a worktree of its own.
func (r *run) newPeer(ctx context.Context, agent string, argv []string) (*worker, error) {
	c, err := r.newChild(ctx, agent, argv)
	if err != nil {
		return nil, err
	}
	d, err := r.openWorktree(ctx, agent)
	if err != nil {
		c.close()
		return nil, err
	}
	options := r.Project
	options.AgentID, options.Dir, options.Env = agent, d.dir, d.env
	w, err := r.newWorker(options)
	if err != nil {
		c.close()
		return nil, errors.Join(err, d.repo.Close())
	}
	w.child, w.worktree = c, d
	d.worker = w
	return w, nil
}

func (r *run) branchRef() string { return "refs/heads/" + engine.GoalBranch(r.GoalID) }

// makeBranch starts the integration branch at HEAD, unless an earlier run has.
func (r *run) makeBranch(ctx context.Context) error {
	r.summary.Branch = strings.TrimPrefix(r.branchRef(), "refs/heads/")
	if r.Push != "" {
		if _, err := git(ctx, r.repo, "remote", "get-url", "--", r.Push); err != nil {
			return kernel.Refuse(kernel.CodeNotFound, "git remote -v", "There is no remote %q to push to.", r.Push)
		}
	}
	if commitAt(ctx, r.repo, r.branchRef()) != "" {
		return r.checkBranchFree(ctx)
	}
	head := commitAt(ctx, r.repo, "HEAD")
	if head == "" {
		return kernel.Refuse(kernel.CodeInvalid, "git commit", "Peers start from a commit, and this repository has none yet.")
	}
	_, err := git(ctx, r.repo, "update-ref", "-m", "loopx: start", r.branchRef(), head, "")
	return err
}

// checkBranchFree refuses to move the branch from under someone's working tree.
func (r *run) checkBranchFree(ctx context.Context) error {
	trees, err := git(ctx, r.repo, "worktree", "list", "--porcelain")
	if slices.Contains(strings.Split(trees, "\n"), "branch "+r.branchRef()) {
		return kernel.Refuse(kernel.CodeInvalid, "git switch --detach", "The branch %s is checked out, so the run cannot add to it. Look at it detached, or switch away.", r.summary.Branch)
	}
	return err
}

// openWorktree returns a peer's worktree: the one that a killed run left, or a new one. It
// lies outside the project, where tools that walk the tree do not find it.
func (r *run) openWorktree(ctx context.Context, agent string) (*peerWorktree, error) {
	// These would lead git in a peer's worktree back to the user's.
	env := proc.EnvWithout(r.Project.Env, "GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")
	env = append(env, "LOOPX_MAIN_ROOT="+cmp.Or(r.repo.WorkTree, r.repo.GitDir))
	dir := filepath.Join(cacheDir(env), "loopx", "worktrees", shortHash(r.repo.CommonDir+"\x00"+r.GoalID), agent)
	if repo, err := gitdb.Discover(dir, env); err == nil {
		linked := repo.CommonDir == r.repo.CommonDir && repo.GitDir != r.repo.GitDir
		if linked {
			return &peerWorktree{dir: dir, env: env, repo: repo}, nil
		}
		_ = repo.Close() // it is another repository, around the directory
	}
	if err := os.RemoveAll(dir); err != nil {
		return nil, err
	}
	if _, err := git(ctx, r.repo, "worktree", "add", "--quiet", "--force", "--force", "--detach", dir, r.branchRef()); err != nil {
		return nil, err
	}
	repo, err := gitdb.Discover(dir, env)
	return &peerWorktree{dir: dir, env: env, repo: repo}, err
}

// cacheDir is the user's directory for caches. A relative one is none: it would lie in the project.
func cacheDir(env []string) string {
	if dir := proc.Getenv(env, "XDG_CACHE_HOME"); filepath.IsAbs(dir) {
		return dir
	}
	if home := proc.Getenv(env, "HOME"); filepath.IsAbs(home) {
		return filepath.Join(home, ".cache")
	}
	return filepath.Join(os.TempDir(), ".cache")
}

// setUp deals with what a killed run left in the worktree, and then runs the user's
// set-up command.
func (d *peerWorktree) setUp(ctx context.Context) error {
	if err := d.recoverTurn(ctx); err != nil || d.Setup == "" {
		return err
	}
	ran, err := proc.Run(ctx, proc.Spec{Line: d.Setup, Dir: d.dir, Env: d.env, Timeout: d.Timeout})
	if err != nil {
		return err
	}
	if end := (kernel.CheckResult{Exit: ran.Exit, TimedOut: ran.TimedOut}); !end.Passed() {
		return kernel.Refuse(engine.CodeFailed, "", "The set-up command failed (%s): %s", end.Ending(), redact.Mask(lastLine(ran.Output)))
	}
	made, err := d.repo.Run(ctx, nil, "ls-files", "--others", "--exclude-standard", "--directory", "-z")
	return cmp.Or(err, os.WriteFile(d.setUpPath(), made, 0o666))
}

// recoverTurn lands a todo that was finished when its run was killed, and keeps the work on any other.
func (d *peerWorktree) recoverTurn(ctx context.Context) error {
	todo := d.currentTodo()
	if todo == "" {
		return nil
	}
	t, err := view.ReadTodo(ctx, d.goal, todo, 1)
	if err != nil || t.Status != kernel.Done && t.ReviewOf == "" {
		return cmp.Or(err, d.commitLeftovers(ctx, todo), d.git(ctx, []string{"update-ref", d.workRef(todo), "HEAD"}))
	}
	return cmp.Or(d.Land(ctx, todo, func() error { return nil }), d.Leave(ctx, todo))
}
