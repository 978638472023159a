package engine

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"strings"
	"time"

	"loopx/gitstate"
	"loopx/internal/engine/change"
	"loopx/internal/git/checkpoint"
	"loopx/internal/git/gitdb"
	"loopx/internal/proc"
	"loopx/internal/text/redact"
	"loopx/internal/text/words"
	"loopx/kernel"
)

const (
	// A run in a copy may take scratchSlowness times as long as one in the working tree, and at
	// least scratchPatience, since it starts with nothing built.
	scratchSlowness, scratchPatience = 10, 5 * time.Minute
	// maxIgnored is the size past which an ignored file is taken for output, and not for a test.
	maxIgnored = 1 << 20
	passedFile = ".passed"
)

// NewScratch returns a place to run a stored command on checkpoints. took is how long the
// command takes in the working tree, and timeout the caller's bound on it.
func (g *Goal) NewScratch(command kernel.Command, took, timeout time.Duration) *change.Scratch {
	timeout = min(cmp.Or(timeout, DefaultTimeout), max(scratchSlowness*took, scratchPatience))
	return &change.Scratch{Store: g.Checkpoints(), Spec: g.commandSpec(command, timeout)}
}

// weigh adds to a check's result what the kernel asked to know besides: what a pass is
// worth, or whether a failure is the todo's doing.
func (c *call) weigh(ctx context.Context, need *kernel.CheckNeeded, result *kernel.CheckResult, took time.Duration) error {
	t := c.tracking.proving
	if t == nil || need.Grade != t.todo.ID {
		return nil
	}
	if !result.Passed() {
		result.FailedBefore = need.TryWithout && c.failsWithout(ctx, t.graded, need.Command, took)
		return ctx.Err()
	}
	began := cmp.Or(t.todo.StartedAt, t.todo.CreatedAt)
	grade, output, err := t.graded.Grade(ctx, change.Trial{
		Command: need.Command.Run, Exempt: t.todo.MayChange.For(need.Command.Author), Began: began, Ignored: c.ignoredSince(ctx, began),
		ReadFile: func(file string) ([]byte, error) { return os.ReadFile(filepath.Join(c.project.Root(), file)) },
		Open: func(omit []string) *change.Scratch {
			scratch := c.NewScratch(need.Command, took, c.request.Timeout)
			scratch.Omit = omit
			return scratch
		},
	})
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if err != nil {
		grade = &kernel.Grade{Flag: kernel.FlagUnconfirmed, Why: err.Error()}
	}
	if keep := t.keepPassing; keep != nil && keep.Run == need.Command.Run {
		_ = writeLocal(c.Goal, passedFile, need.Command.Run+" "+result.Tree) // without it, a copy tells the same
	}
	// What other todos did bears on this one only where that alone makes its check pass.
	if grade == nil || t.borrowed && grade.Flag != kernel.FlagCheckWeakened {
		return nil
	}
	grade.Why = cmp.Or(grade.Why, t.whence)
	grade.Why = c.publicReason(grade.Why)
	result.Grade, output = grade, redact.Mask(output)
	if grade.Flag == kernel.FlagCheckWeakened {
		c.output = words.Tail(output, ShownOutput)
	}
	return c.KeepPrivate(ctx, PrivateEntry{Kind: gitstate.OutputEntry, About: t.todo.ID, Title: OutputTitle(need.Command.Run) + "in a copy: " + string(grade.Flag) + ")", Text: output})
}

// failsWithout reports whether a command that fails is shown to fail without the change too.
func (c *call) failsWithout(ctx context.Context, made change.Change, command kernel.Command, took time.Duration) bool {
	before, err := made.Without(ctx)
	if err != nil {
		return false
	}
	tree, err := made.Store.Tree(before)
	if passed := gitdb.ReadJSON[*string](c.worktreeFile(passedFile)); err != nil || passed != nil && *passed == command.Run+" "+tree {
		return false
	}
	scratch := c.NewScratch(command, took, c.request.Timeout)
	defer scratch.Close()
	ran, err := scratch.Run(ctx, before)
	return err == nil && !ran.Passed()
}

// ignoredSince returns the files that git ignores, outside directories that it ignores
// whole, and that were last written between a time and this call's look at the tree.
func (c *call) ignoredSince(ctx context.Context, since time.Time) (files []string) {
	if c.request.Landing != nil { // the run has set them aside
		return nil
	}
	listed, _ := c.project.repo.Run(ctx, nil, "-C", c.project.Root(), "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory") // git status has just worked
	for file := range strings.SplitSeq(string(listed), "\x00") {
		info, err := os.Lstat(filepath.Join(c.project.Root(), file))
		if err == nil && info.Mode().IsRegular() && info.Size() <= maxIgnored && !info.ModTime().Before(since) && info.ModTime().Before(c.tracking.now.Taken) {
			files = append(files, file)
		}
	}
	return files
}

// RunCheck runs a stored command in a copy of a tree, or for nil in the working tree, if it may
// run in this clone. It keeps privately what a failure printed, and returns the end of that too.
func (g *Goal) RunCheck(ctx context.Context, command kernel.Command, about string, at *checkpoint.Point, timeout time.Duration) (result kernel.CheckResult, output string, err error) {
	c := &call{Goal: g, request: Request{Timeout: timeout}, checkAt: at}
	result, err = c.check(ctx, &kernel.CheckNeeded{Command: command, About: about, Recurring: true})
	return result, c.output, err
}

// TryCheck reports whether a stored command passes in the working tree. It keeps nothing.
func (g *Goal) TryCheck(ctx context.Context, command kernel.Command, timeout time.Duration) (bool, error) {
	spec, err := g.Admit(command)
	if err != nil {
		return false, err
	}
	spec.Timeout = timeout
	ran, err := proc.Run(ctx, spec)
	return ran.Passed(), err
}

// Place returns what stands for this worktree of this clone in public state.
func (p *Project) Place() string { return ShortHash(p.cloneID(), p.worktreeID()) }
