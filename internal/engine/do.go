package engine

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"loopx/gitstate"
	"loopx/internal/git/checkpoint"
	"loopx/internal/git/worktree"
	"loopx/internal/proc/permit"
	"loopx/internal/text/words"
	"loopx/kernel"
)

const maxOpID = 200

// Request is a move, and what loopx should look at for it.
type Request struct {
	Move kernel.Move
	// OpID makes the move safe to repeat: a second one gives the first one's result.
	OpID string
	// Files and Runs are evidence for a move that takes a report: files to hash,
	// relative to the project's directory, and commands to run.
	Files, Runs []string
	// PrivateNote is kept beside the move's todo, on this machine only.
	PrivateNote string
	// Timeout bounds each command that is run. Zero is 30 minutes.
	Timeout time.Duration
	// DryRun gives the result, and writes and runs nothing.
	DryRun bool
	// Unattended says that the actor does nothing outside its turns, as under a runner.
	Unattended bool
	// BeforeGoalEnds, if set, is called once if the move would complete the goal. The
	// move is then decided again, so a todo that it adds keeps the goal from ending.
	BeforeGoalEnds func(ctx context.Context) `yaml:"-"`
	// BeforeCheck, if set, is called once before a stored command is run.
	BeforeCheck func(ctx context.Context) error `yaml:"-"`
	// Landing is set by a parallel run, for a completion.
	Landing *Landing `yaml:"-"`
	// Confined says that the request comes from a process that is, as in [Options].
	Confined bool `yaml:",omitempty"`
	// Sandbox names the harness in whose sandbox the actor is, where this process is not.
	Sandbox string `yaml:",omitempty"`
	// Contained says that a confined process may yet take commands, by [Options.Sandbox].
	Contained bool `yaml:",omitempty"`
	// Held, if set, is all that the actor's harness lets it run. Its other commands go in a sandbox.
	Held *permit.Held `yaml:",omitempty"`
}

// Result is what a move did.
type Result struct {
	kernel.Result
	// Commit is the move's commit. It is empty if this call made none.
	Commit string
	// Repeated says that the request's OpID was used before, and that this is the first result.
	Repeated bool
	// Output is the end of what the last command that failed printed.
	Output string
	// Queued says that the goal is shared, and that its remote does not have the move yet.
	Queued bool
	// Tree is the working tree as the call last saw it, or nil if it did not look.
	Tree *worktree.Snapshot `yaml:"-"`
}

// Apply makes a move that needs nothing else.
func (g *Goal) Apply(ctx context.Context, move kernel.Move) (Result, error) {
	return g.Do(ctx, Request{Move: move})
}

// Do makes a move. It is the one road from every front end to a commit. When a
// failure is itself recorded, as a failed check is, it gives a result and a refusal.
func (g *Goal) Do(ctx context.Context, r Request) (Result, error) {
	if result, taken, err := g.relay(ctx, r); taken {
		return result, err
	}
	if after := g.project.parts.AfterMove; after != nil && !r.DryRun {
		defer after(ctx, g)
	}
	c, err := g.prepare(ctx, r)
	if err != nil {
		return Result{}, err
	}
	c.fetchUnknownTodo(ctx)
	if len(r.Runs) > 0 && !r.DryRun {
		if result, settled, err := c.rehearse(ctx); settled {
			return result, err
		}
	}
	if err := cmp.Or(c.recallShown(), c.gather(ctx)); err != nil {
		return Result{}, err
	}
	result, err := c.commit(ctx)
	if kernel.IsRefusal(err, kernel.CodeLeaseLost) && !r.DryRun {
		err = c.keepLateWriteBack(ctx, Explain(err))
	} else if err == nil && !r.DryRun {
		err = c.afterCommit(ctx, result)
	}
	err = cmp.Or(err, g.project.repo.Settle()) // for what was kept privately since the commit
	if err == nil && result.Refusal != nil {
		err = result.Refusal
	}
	return result, err
}

// call is one request on its way.
type call struct {
	*Goal
	request Request
	change  gitstate.Change
	// work is what the call knows of the working tree.
	work     work
	tracking tracking
	// apart is set in a worktree of a parallel run, and landed once the branch has the request's landing.
	apart  *Apart
	landed bool
	// checkAt, if set, is the tree in a copy of which checks are run.
	checkAt *checkpoint.Point
	// wroteCommands says that the move stores a command.
	wroteCommands bool
	// output is that of the last command that failed.
	output string
	// notes are for the result, beside the kernel's.
	notes []string
}

func (g *Goal) prepare(ctx context.Context, r Request) (*call, error) {
	p := g.project
	if r.Move == nil {
		return nil, kernel.Refuse(kernel.CodeInvalid, "", "The request has no move.")
	}
	move, err := scrub(r.Move, p.Paths())
	if err != nil {
		return nil, err
	}
	if len(r.OpID) > maxOpID || r.OpID != words.Line(r.OpID, maxOpID) {
		return nil, kernel.Refuse(kernel.CodeInvalid, "", "An operation id is one line of at most %d bytes, with no space at its ends.", maxOpID)
	}
	if len(r.PrivateNote) > kernel.MaxText {
		return nil, checkText(r.PrivateNote, "The private note")
	}
	for _, text := range append([]string{r.OpID}, r.Runs...) {
		if err := checkText(text, "The command or operation id"); err != nil {
			return nil, err
		}
	}
	r.Confined, r.Sandbox = r.Confined || p.options.Confined, p.callerSandbox(r)
	r.Held = cmp.Or(r.Held, permit.FromEnv(p.Getenv))
	r.Contained = r.Contained || p.options.Sandbox != ""
	if len(r.Runs) > 0 && p.refusesCommands(r) {
		return nil, ConfinedRefusal("run a command for an agent")
	}
	if !r.DryRun {
		if err := p.ensureCloneID(ctx); err != nil {
			return nil, err
		}
	}
	c := &call{Goal: g, request: r, apart: g.apart()}
	c.change = gitstate.Change{
		Move: move, Clock: p.Now, DryRun: r.DryRun, Before: c.beforeCommit, Policy: p.syncPolicy(r.Confined),
		Input: kernel.Input{Op: cmp.Or(p.Paths().Text(r.OpID), randomID()), Keyed: r.OpID != ""},
	}
	g.sign(&c.change)
	return c, nil
}

// rehearse asks the kernel before any command is run, so that none runs for a move
// that is a repeat or will be refused whatever the command shows.
func (c *call) rehearse(ctx context.Context) (result Result, settled bool, err error) {
	trial := c.change
	trial.DryRun, trial.Rehearsal = true, true
	out, _, err := c.write(ctx, trial)
	var need *kernel.CheckNeeded
	switch {
	case errors.As(err, &need), kernel.IsRefusal(err, kernel.CodeEvidenceRequired), kernel.IsRefusal(err, kernel.CodeLeaseLost):
		return result, false, nil
	case err != nil:
		return result, true, err
	case out.Result.Refusal != nil:
		err = out.Result.Refusal
	}
	return Result{Result: out.Result, Repeated: out.Repeated}, out.Repeated, err
}

// commit applies the move, running each check that the kernel asks for.
func (c *call) commit(ctx context.Context) (Result, error) {
	for {
		writing := ctx
		if c.landed { // the state must follow the branch
			writing = context.WithoutCancel(ctx)
		}
		out, commit, err := c.write(writing, c.change)
		if errors.Is(err, errGoalWouldEnd) {
			c.request.BeforeGoalEnds(ctx)
			c.request.BeforeGoalEnds, c.work.checked = nil, true
			continue
		}
		if errors.Is(err, errWouldLand) {
			if err := c.land(ctx); err != nil {
				return Result{}, err
			}
			continue
		}
		var need *kernel.CheckNeeded
		if !errors.As(err, &need) {
			if commit != "" {
				c.NoteShown(out.Shown...)
			}
			out.Result.Notes = append(out.Result.Notes, c.notes...)
			queued := commit != "" && c.stored.SyncState().Queued > 0
			return Result{Result: out.Result, Commit: commit, Repeated: out.Repeated, Output: c.output, Queued: queued, Tree: c.work.now}, err
		}
		if c.request.DryRun {
			return Result{}, kernel.Refuse(kernel.CodeInvalid, "", "A dry run cannot tell the result, which depends on a check: %s", words.Line(need.Command.Run, 200))
		}
		if before := c.request.BeforeCheck; before != nil && len(c.change.Input.Checks) == 0 {
			if err := before(ctx); err != nil {
				return Result{}, err
			}
		}
		checked, err := c.check(ctx, need)
		if err != nil {
			return Result{}, err
		}
		c.change.Input.Checks = append(c.change.Input.Checks, checked)
	}
}

// errGoalWouldEnd stops a move so that [Request.BeforeGoalEnds] can be called outside the lock.
var errGoalWouldEnd = errors.New("the move would complete the goal")

// beforeCommit does what must be on disk by the time that the move is.
func (c *call) beforeCommit(state kernel.State, out kernel.Outcome) error {
	if len(out.Commands) > 0 && !c.change.Input.Actor.IsOwner() && c.project.refusesCommands(c.request) {
		return ConfinedRefusal("store an agent's command")
	}
	if c.request.Landing.hasWork() && !c.landed && out.Result.Refusal == nil {
		return errWouldLand
	}
	if goal, ok := out.Documents[kernel.Key{Kind: kernel.KindGoal}].(*kernel.Goal); ok && goal.State == kernel.GoalComplete && c.request.BeforeGoalEnds != nil {
		return errGoalWouldEnd
	}
	for _, command := range out.Commands {
		if err := c.project.pin(command, c.writtenAs(command)); err != nil {
			return err
		}
	}
	c.wroteCommands = len(out.Commands) > 0
	return errors.Join(c.setBaselineAtClaim(state, out.Result.TodoID), c.openStretchAtClaim(out.Result.TodoID))
}

// advanceTree makes the working tree as the move leaves it the start of what is done next.
func (c *call) advanceTree(ctx context.Context, result Result) {
	if c.work.checked && c.work.now != nil && result.Commit != "" { // what a check leaves behind is no one's work
		after, err := c.project.Snapshot(ctx)
		c.work.checked = err == nil
		if err == nil {
			c.work.now = after
		}
	}
	c.advanceStretches(ctx, result)
	// A check is about the tree that its author saw, so work that no one claims is counted from here.
	ownersCheck := c.wroteCommands && c.change.Input.Actor.IsOwner()
	if c.tracking.now == nil && (ownersCheck || len(result.Added) > 0 && c.lastSeen() == nil) {
		c.noteTree(ctx)
	}
}

// afterCommit does the local bookkeeping of a move that went through.
func (c *call) afterCommit(ctx context.Context, result Result) error {
	if result.Repeated {
		return nil
	}
	if c.apart == nil {
		c.advanceTree(ctx, result)
	}
	c.advanceBaseline(result)
	if strings.TrimSpace(c.request.PrivateNote) == "" {
		return nil
	}
	err := c.KeepPrivate(ctx, PrivateEntry{Kind: gitstate.NoteEntry, About: cmp.Or(result.TodoID, result.GateID), Text: c.request.PrivateNote})
	if err != nil && result.Commit != "" {
		return kernel.Refuse(Explain(err).Code, "loopx todo update "+result.TodoID+` --private-note "<the note>"`,
			"The move was made (%s), so do not repeat it. Only its private note was not kept: %s.", result.Summary, err)
	}
	return err
}
