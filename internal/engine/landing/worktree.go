package landing

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"loopx/internal/engine"
	"loopx/internal/git/checkpoint"
	"loopx/internal/git/gitdb"
	"loopx/internal/proc"
	"loopx/internal/text/words"
)

// Workspace is one peer's worktree. Its HEAD is detached. It is not safe for concurrent use.
type Workspace struct {
	branch *Branch
	// goal is opened in the worktree, as the peer.
	goal *engine.Goal
	git  git
	dir  string
	env  []string

	turn turnState
	// lastTodo is that of the turn before.
	lastTodo string
	// clean is what the worktree is known to have, with nothing beside it but the set-up's files.
	// It is zero once any other program has run there.
	clean work
	// checked is what it had when clean, for as long as nothing but checks have run there since.
	checked work
	// watchful says that a process of an agent's may write to the worktree, although its work is saved.
	watchful bool
	setup    setupFiles
	isSetUp  bool
	// sparse has the patterns of the sparse checkout that it was made with, if any.
	sparse string
}

// turnState is what a worktree holds. It is stored, for the engine and for a run after a kill.
type turnState struct {
	engine.Apart
	// Saved is the commit that the ref of its unfinished work had when the turn took it up or last set it.
	Saved     string   `json:"saved,omitempty"`
	Conflicts []string `json:"conflicts,omitempty"`
	// Landing is the commit on which its check last ran.
	Landing string `json:"landing,omitempty"`
	// Open says that the worktree may have the only copy of some work.
	Open bool `json:"open,omitempty"`
	// putBack has the files that the agent has made look otherwise than the branch's in a way
	// that no commit carries: by a narrower checkout, or by going back in its history.
	putBack []string
}

func (w *Workspace) writeTurn() error {
	w.turn.Goal, w.turn.Home = w.branch.goal.ID(), w.branch.goal.Project().WorkPlace()
	data, err := json.Marshal(w.turn)
	if err != nil {
		return err
	}
	path := engine.ApartPath(w.git.repo)
	if err := os.WriteFile(path+".new", data, 0o666); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}

func (w *Workspace) readTurn() error {
	// An earlier loopx noted only the todo.
	if todo, err := os.ReadFile(filepath.Join(w.git.repo.GitDir, "loopx-todo")); err == nil {
		w.turn = turnState{Apart: engine.Apart{Todo: string(todo), Name: string(todo)}, Saved: w.git.ref(w.branch.workRef(string(todo))), Open: true}
		return nil
	}
	data, err := os.ReadFile(engine.ApartPath(w.git.repo))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return cmp.Or(err, json.Unmarshal(data, &w.turn))
}

// peerEnv returns the environment of all that runs in a worktree.
func (b *Branch) peerEnv() []string {
	// These would lead git in a peer's worktree back to the user's.
	env := proc.EnvWithout(b.goal.Project().Env(), "GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")
	return append(env, "LOOPX_MAIN_ROOT="+b.goal.Project().Root())
}

// worktreesDir returns the directory of the goal's worktrees. It lies outside the project, where
// tools that walk the tree do not find it. A relative cache directory is none: it would lie inside.
func (b *Branch) worktreesDir() string {
	p := b.goal.Project()
	cache := filepath.Join(os.TempDir(), ".cache")
	if dir := p.Getenv("XDG_CACHE_HOME"); filepath.IsAbs(dir) {
		cache = dir
	} else if home := p.Getenv("HOME"); filepath.IsAbs(home) {
		cache = filepath.Join(home, ".cache")
	}
	return filepath.Join(cache, "loopx", "worktrees", engine.ShortHash(p.Repo().CommonDir, b.goal.ID()))
}

// adminDirs returns git's own directory for each agent's worktree.
func (b *Branch) adminDirs() map[string]string {
	dirs, all := map[string]string{}, filepath.Join(b.git.repo.CommonDir, "worktrees")
	entries, _ := os.ReadDir(all) // absent before the first worktree
	for _, entry := range entries {
		link, _ := os.ReadFile(filepath.Join(all, entry.Name(), "gitdir"))
		if dir := filepath.Dir(strings.TrimSpace(string(link))); filepath.Base(filepath.Dir(dir)) == filepath.Base(b.worktreesDir()) {
			dirs[filepath.Base(dir)] = filepath.Join(all, entry.Name())
		}
	}
	return dirs
}

// Agents returns those that have a worktree for the goal, or what is left of one, whether or not their run is alive.
func (b *Branch) Agents() []string {
	entries, _ := os.ReadDir(b.worktreesDir()) // absent between runs
	return union(words.Each(entries, os.DirEntry.Name), slices.Collect(maps.Keys(b.adminDirs())))
}

func (b *Branch) workspaceOf(agent string) *Workspace {
	return &Workspace{branch: b, goal: b.goal, git: git{agent: agent}, dir: filepath.Join(b.worktreesDir(), agent), env: b.peerEnv()}
}

// NewWorkspace makes a worktree for an agent who has none, and runs the set-up in it. open opens
// the goal there, as that agent.
func (b *Branch) NewWorkspace(ctx context.Context, agent string, open func(dir string, env []string) (*engine.Goal, error)) (*Workspace, error) {
	w := b.workspaceOf(agent)
	err := w.create(ctx, "")
	if err == nil {
		w.goal, err = open(w.dir, w.env)
	}
	if err == nil {
		err = w.startFromTip(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, w.discard())
	}
	return w, nil
}

// create makes the worktree. admin, if given, is where git's own directory for it must be.
func (w *Workspace) create(ctx context.Context, admin string) (err error) {
	tip := w.branch.tip()
	if err := w.branch.git.do(ctx, "worktree", "add", "--quiet", "--force", "--force", "--detach", w.dir, cmp.Or(tip, "HEAD")); err != nil {
		return err
	}
	if made := w.branch.adminDirs()[w.git.agent]; admin != "" && made != admin {
		if err := cmp.Or(os.Rename(made, admin), w.linkTo(admin)); err != nil {
			return err
		}
	}
	if w.git.repo == nil {
		if w.git.repo, err = gitdb.Discover(w.dir, w.env); err != nil {
			return err
		}
	}
	w.turn, w.clean, w.checked, w.setup, w.isSetUp = turnState{}, w.git.noWork(tip), work{}, nil, false
	w.sparse = w.sparsePatterns()
	return w.writeTurn()
}

// linkTo makes the worktree's .git lead to git's own directory for it.
func (w *Workspace) linkTo(admin string) error {
	path, link := filepath.Join(w.dir, ".git"), "gitdir: "+admin+"\n"
	if text, _ := os.ReadFile(path); string(text) == link {
		return nil
	}
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
		if err := w.moveAside(cmp.Or(w.turn.Todo, w.git.agent), []stray{{path: ".git"}}); err != nil {
			return err
		}
	}
	return os.WriteFile(path, []byte(link), 0o666)
}

// repair undoes what would keep git from working in the worktree: a lock that a killed git has
// left, a lost link to the repository, a narrower checkout, or a merge that was not committed.
func (w *Workspace) repair(ctx context.Context) error {
	admin := w.git.repo.GitDir
	entries, err := os.ReadDir(admin)
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), ".lock") {
			err = errors.Join(err, os.Remove(filepath.Join(admin, entry.Name())))
		}
	}
	if err := cmp.Or(err, w.linkTo(admin)); err != nil {
		return err
	}
	if err := w.restoreSparse(ctx); err != nil {
		return err
	}
	if op := stoppedOperation(w.git.repo); op.name != "" && op.abort == nil || exists(filepath.Join(admin, "sequencer")) {
		return cmp.Or(w.git.do(ctx, "merge", "--quit"), w.git.do(ctx, "cherry-pick", "--quit"))
	}
	return nil
}

func (w *Workspace) sparsePath() string {
	return filepath.Join(w.git.repo.GitDir, "info", "sparse-checkout")
}

func (w *Workspace) sparsePatterns() string {
	patterns, _ := os.ReadFile(w.sparsePath()) // absent in a full checkout
	return string(patterns)
}

func (w *Workspace) restoreSparse(ctx context.Context) error {
	if w.sparse == w.sparsePatterns() {
		return nil
	}
	store := checkpoint.Open(w.git.repo, w.branch.goal.ID())
	defer store.Close()
	leftOut, _ := store.LeftOut(ctx, time.Time{}) // they are only named
	defer func() {
		back := slices.DeleteFunc(leftOut, func(path string) bool { return !exists(filepath.Join(w.dir, path)) })
		w.turn.putBack = union(w.turn.putBack, back)
	}()
	if w.sparse == "" {
		return cmp.Or(w.git.do(ctx, "sparse-checkout", "disable"), os.Remove(w.sparsePath()))
	}
	return cmp.Or(os.WriteFile(w.sparsePath(), []byte(w.sparse), 0o666), w.git.do(ctx, "sparse-checkout", "reapply"))
}

func (w *Workspace) hidden(ctx context.Context) ([]string, error) {
	store := checkpoint.Open(w.git.repo, w.branch.goal.ID())
	defer store.Close()
	return store.Hidden(ctx)
}

// Close saves what is left, takes off the branch what has become unwanted, and removes the
// worktree. One that a [Job] needs is left for a later run.
func (w *Workspace) Close(ctx context.Context) error {
	always := context.WithoutCancel(ctx)
	if todo, _ := Job(w.branch.goal, w.git.agent); todo != "" {
		return w.Save(always)
	}
	if err := w.leaveWaiting(always); err != nil {
		return err
	}
	if ctx.Err() == nil && len(w.branch.unwanted(w.goal)) > 0 {
		if _, err := w.lockAndCatchUp(ctx); err != nil {
			w.branch.warn("rejected or dropped work is still on " + w.branch.Name + ": " + err.Error())
		}
	}
	return w.discard()
}
