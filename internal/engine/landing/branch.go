package landing

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"loopx/internal/engine"
	"loopx/internal/git/transport"
	"loopx/internal/proc"
	"loopx/kernel"
)

// landingPatience bounds the wait for peers' landings, which go one at a time.
const landingPatience = 24 * time.Hour

// Options say how a run lands its work.
type Options struct {
	// Push is the remote to which the branch is pushed, or "".
	Push string
	// Setup is run in each worktree, for at most Timeout.
	Setup   string
	Timeout time.Duration
	// Warn hears of what does not stop the run.
	Warn func(text string)
}

// Branch is a goal's branch, for the peers of one run. It is safe for concurrent use.
type Branch struct {
	// Name is the branch's, without refs/heads/.
	Name string

	options Options
	goal    *engine.Goal
	git     git
	// workName stands for the goal in refs, and base is the branch that this one follows, or "".
	workName, base string
	// upstream is the goal's, or nil.
	upstream *kernel.Upstream
	// remote is the one that is pushed to, or else the shared goal's. Its Name is "" if there is none.
	remote transport.Remote
	// shared says that unfinished work is pushed too, and mustPush that no todo is done before the remote has it.
	shared, mustPush bool
	// sharedIn is the ref of the remote's branch that has the goal, or "".
	sharedIn string

	fetching sync.Mutex

	mu sync.Mutex
	// settled has the commits that the branch has taken in, or cannot. warned has what Warn has heard.
	settled, warned map[string]bool

	// mergedAt is when the base was last taken in by a merge commit, and mergedOnto the tip at
	// that time. The landing lock guards them.
	mergedAt   time.Time
	mergedOnto string
}

func newBranch(g *engine.Goal, o Options) *Branch {
	name := g.WorkName()
	return &Branch{
		Name: g.Branch(), options: o, goal: g, git: git{g.Project().Repo(), g.Project().Actor().ID},
		workName: name, settled: map[string]bool{}, warned: map[string]bool{},
	}
}

// Open returns the goal's branch, which it starts if there is none here or on the remote. It
// refuses whatever would keep work from landing, so that no turn is spent on finding that out.
func Open(ctx context.Context, g *engine.Goal, o Options) (*Branch, error) {
	b, repo := newBranch(g, o), g.Project().Repo()
	if sharedThrough, _ := g.SharedThrough(); sharedThrough == "" && g.HasUpstream() { // chooseRemote reports a goal that cannot be read
		b.options.Push = "" // its work leaves the clone only as it is approved
	}
	if err := cmp.Or(b.chooseRemote(ctx), CheckBranchName(repo), CheckSigning(ctx, repo), b.hidePrivateName(ctx)); err != nil {
		return nil, err
	}
	doc, err := engine.Read(g, func(tx *kernel.Tx) (kernel.Goal, error) { return *tx.Goal(), nil })
	if err != nil {
		return nil, err
	}
	b.base, b.upstream = doc.Base, doc.Upstream
	lock, err := b.lock(ctx, landingPatience)
	if err != nil {
		return nil, err
	}
	defer lock.Release()
	seen, err := b.look(ctx)
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(b.claimFromWorktrees(ctx), b.start(ctx, seen)); err != nil {
		return nil, err
	}
	if b.options.Push != "" && seen.reached { // a push that changes nothing still meets the hooks and the login
		if err := b.push(ctx, cmp.Or(seen.tip, b.tip()), seen); err != nil && !errors.Is(err, errOutrun) {
			return nil, err
		}
	}
	return b, nil
}

func (b *Branch) ref() string { return "refs/heads/" + b.Name }

// tip returns the branch's commit in this clone, or "".
func (b *Branch) tip() string { return b.git.ref(b.ref()) }

func (b *Branch) lock(ctx context.Context, patience time.Duration) (proc.Lock, error) {
	return proc.TakeLock(ctx, b.git.repo.Path("runs", b.goal.ID(), "landing"), patience)
}

// warn tells of something once in a run.
func (b *Branch) warn(text string) {
	b.mu.Lock()
	told := b.warned[text]
	b.warned[text] = true
	b.mu.Unlock()
	if !told && b.options.Warn != nil {
		b.options.Warn(text)
	}
}

// start makes the branch, at the remote's or else at HEAD, unless it is there. It notes the
// branch that is checked out as the base, for a new branch or one that has none.
func (b *Branch) start(ctx context.Context, seen remoteView) error {
	if b.upstream != nil {
		return b.startAtUpstream(ctx, seen)
	}
	isNew := b.tip() == "" && seen.tip == ""
	if b.tip() == "" {
		head, _ := b.git.run(ctx, "rev-parse", "--verify", "--quiet", "HEAD^{commit}") // absent before the first commit
		if cmp.Or(seen.tip, head) == "" {
			return kernel.Refuse(kernel.CodeInvalid, "git commit", "Peers start from a commit, and this repository has none yet.")
		}
		if err := b.move(ctx, "", cmp.Or(seen.tip, head)); err != nil {
			return err
		}
	}
	if !isNew && b.base != "" {
		return nil
	}
	current, _ := b.git.run(ctx, "symbolic-ref", "--quiet", "HEAD") // absent while HEAD is detached
	if current = strings.TrimPrefix(current, "refs/heads/"); current == b.base {
		return nil
	}
	b.base = current
	_, err := b.goal.Apply(ctx, kernel.SetBase{Branch: current})
	return err
}

// movedByLoopx starts the reflog's entry for each move of the branch that a run makes.
const movedByLoopx = "loopx: "

// move moves the branch in this clone, if it is still at from.
func (b *Branch) move(ctx context.Context, from, to string) error {
	if from == to {
		return nil
	}
	err := b.git.do(context.WithoutCancel(ctx), "update-ref", "--create-reflog", "-m", movedByLoopx+"land", b.ref(), to, from)
	if err != nil && b.tip() != from {
		return errOutrun
	}
	return err
}

// advance moves the branch from one commit to another, on the remote first.
func (b *Branch) advance(ctx context.Context, from, to string, seen remoteView) error {
	if from != to {
		if err := cmp.Or(b.claimFromWorktrees(ctx), b.needTip(from)); err != nil {
			return err
		}
	}
	if b.options.Push != "" && seen.reached && seen.tip != to {
		if err := b.push(ctx, to, seen); err != nil {
			return err
		}
	}
	return b.move(ctx, from, to)
}

func (b *Branch) needTip(commit string) error {
	if b.tip() != commit {
		return errOutrun
	}
	return nil
}

// claimFromWorktrees refuses to move the branch from under someone's working tree. If that is
// an agent's, it is detached instead, and the commits that it has made go back to being its work.
func (b *Branch) claimFromWorktrees(ctx context.Context) error {
	trees, err := b.git.run(ctx, "worktree", "list", "--porcelain")
	for block := range strings.SplitSeq(trees, "\n\n") {
		dir, rest, _ := strings.Cut(strings.TrimPrefix(block, "worktree "), "\nHEAD ")
		if !strings.Contains(rest+"\n", "\nbranch "+b.ref()+"\n") {
			continue
		}
		if filepath.Base(filepath.Dir(dir)) != filepath.Base(b.worktreesDir()) {
			return kernel.Refuse(kernel.CodeInvalid, "git switch --detach", "The branch %s is checked out, so the run cannot add to it. Look at it detached, or switch away.", b.Name)
		}
		tip, theirs := b.tip(), []string{"GIT_DIR=" + b.adminDirs()[filepath.Base(dir)]}
		if _, err := b.git.feed(ctx, "", theirs, "update-ref", "--no-deref", "HEAD", tip); err != nil {
			return err
		}
		ours, _ := b.git.run(ctx, "rev-list", "-1", "--walk-reflogs", "--grep-reflog=^"+movedByLoopx, b.ref(), "--") // without a reflog it stays
		if err := b.move(ctx, tip, cmp.Or(ours, tip)); err != nil {
			return err
		}
	}
	return err
}

// hidePrivateName renames the refs that an earlier loopx named after a private goal.
func (b *Branch) hidePrivateName(ctx context.Context) error {
	if !b.goal.Stored().Private {
		return nil
	}
	if old := "loopx/" + b.goal.ID(); b.tip() == "" && b.git.ref("refs/heads/"+old) != "" {
		if err := b.git.do(ctx, "branch", "--move", old, b.Name); err != nil {
			return err
		}
		b.warn("the branch " + old + " is now " + b.Name + ", since the goal is private")
	}
	prefix := workRefs + b.goal.ID() + "/"
	refs, err := b.git.repo.Refs(prefix)
	for _, ref := range refs {
		if err := b.git.setRef(ctx, b.workRef(unescape.Replace(strings.TrimPrefix(ref.Name, prefix))), string(ref.ID)); err != nil {
			return err
		}
		err = errors.Join(err, b.git.setRef(ctx, ref.Name, ""))
	}
	return err
}

func readTodo(g *engine.Goal, id string) (*kernel.Todo, error) {
	return engine.Read(g, func(tx *kernel.Tx) (*kernel.Todo, error) { return tx.FindTodo(id) })
}
