package engine

import (
	"cmp"
	"context"
	"time"

	"loopx/gitstate"
	"loopx/internal/git/checkpoint"
	"loopx/internal/proc"
	"loopx/internal/proc/sandbox"
	"loopx/internal/text/redact"
	"loopx/internal/text/words"
	"loopx/kernel"
)

const (
	// DefaultTimeout bounds a command whose caller names no bound.
	DefaultTimeout = 30 * time.Minute
	// ShownOutput is how much of a failed command's output comes back with a result.
	ShownOutput = 1500
)

// Admit returns how to run a stored command at the top of the working tree, or refuses
// one that may not run in this clone.
func (g *Goal) Admit(command kernel.Command) (proc.Spec, error) {
	return g.admit(command, Request{})
}

// admit is Admit for a request whose maker may be confined, although this process is not.
func (g *Goal) admit(command kernel.Command, r Request) (proc.Spec, error) {
	p := g.project
	switch pinned := p.pinned(command); {
	case pinned == "":
		hint := "loopx trust"
		if !p.Actor().IsOwner() {
			hint = `loopx gate add "Please run: loopx trust"`
		}
		return proc.Spec{}, kernel.Refuse(CodeUntrusted, hint,
			"This command was not written in this clone, so it runs only once the owner has run `loopx trust` here: %s", words.Line(command.Run, 300))
	case command.Author == kernel.Owner, pinned == pinTrusted:
	case p.refusesCommands(r), r.Confined && !g.Sandboxed(command):
		return proc.Spec{}, ConfinedRefusal("run a command that " + command.Author + " wrote")
	}
	return g.commandSpec(command, 0), nil
}

// commandSpec is the one place that says with what rights a stored command runs.
func (g *Goal) commandSpec(command kernel.Command, timeout time.Duration) proc.Spec {
	p := g.project
	env := append(p.Env(), "LOOPX_ROOT="+p.Root(), "LOOPX_GOAL_ID="+g.ID())
	// An agent's command has no more rights for being run by the owner.
	for _, id := range []string{command.Author, p.who.id} {
		if id != kernel.Owner {
			env = append(env, "LOOPX_AGENT_ID="+id)
		}
	}
	spec := proc.Spec{Line: command.Run, Dir: p.Root(), Env: env, Timeout: timeout}
	if name := g.sandboxOf(command); name != "" {
		spec.Wrap = p.sandboxPolicy(name).Wrap
	}
	return spec
}

// check runs a stored command, if it may run in this clone.
func (c *call) check(ctx context.Context, need *kernel.CheckNeeded) (kernel.CheckResult, error) {
	command := need.Command
	if _, err := c.admit(command, c.request); err != nil {
		return kernel.CheckResult{}, err
	}
	if c.project.Actor().IsOwner() { // it is said once, so not to an agent
		c.notes = append(c.notes, c.SandboxNoticeFor(command)...)
	}
	pinned := c.project.pinned(command)
	at := c.checkAt
	if need.About == "" && at == nil {
		at = c.finishedWork(ctx)
	}
	ran, err := c.runAt(ctx, command, at)
	if err != nil {
		return kernel.CheckResult{}, err
	}
	if name := c.sandboxOf(command); name != "" && !ran.Passed() && c.project.sandboxPolicy(name).Means(c.project.options.Env) != sandbox.Nothing {
		ran.Output += sandboxedNote
	}
	result, err := c.keepOutput(ctx, need, ran)
	result.Trusted = pinned == pinTrusted
	if at != nil {
		result.Commit = at.Commit
		return result, err
	}
	if c.work.now != nil {
		result.Commit, result.Tree, c.work.checked = c.work.now.Head, c.treeID(), true
	}
	if err == nil {
		err = c.weigh(ctx, need, &result, ran.Took)
	}
	return result, err
}

// runAt runs a command in a copy of a tree, or for nil in the working tree.
func (c *call) runAt(ctx context.Context, command kernel.Command, at *checkpoint.Point) (proc.Result, error) {
	if at == nil {
		return c.run(ctx, command)
	}
	scratch := c.NewScratch(command, cmp.Or(c.request.Timeout, DefaultTimeout), c.request.Timeout)
	defer scratch.Close()
	return scratch.Run(ctx, *at)
}

// run runs a command at the top of the working tree.
func (c *call) run(ctx context.Context, command kernel.Command) (proc.Result, error) {
	return proc.Run(ctx, c.commandSpec(command, cmp.Or(c.request.Timeout, DefaultTimeout)))
}

// runOwn runs one of the request's own commands, with no more rights than its maker has.
func (c *call) runOwn(ctx context.Context, command kernel.Command) (proc.Result, error) {
	spec := c.commandSpec(command, cmp.Or(c.request.Timeout, DefaultTimeout))
	name := c.request.Sandbox
	if !c.request.Confined { // then this process is in the maker's sandbox, if there is one
		if name = c.deniedBy(command); name == "" || c.request.Sandbox != "" || c.project.CommandsAllowed() {
			return proc.Run(ctx, spec)
		}
	}
	policy := c.project.sandboxPolicy(name)
	spec.Wrap = policy.Wrap
	ran, err := proc.Run(ctx, spec)
	if !ran.Passed() && policy.Means(spec.Env) != sandbox.Nothing {
		ran.Output += sandboxedRunNote
	}
	return ran, err
}

// keepOutput puts what a command printed in the private store, with any credential masked.
func (c *call) keepOutput(ctx context.Context, need *kernel.CheckNeeded, ran proc.Result) (kernel.CheckResult, error) {
	command, about := need.Command, need.About
	output := redact.Mask(ran.Output)
	result := kernel.CheckResult{Run: command.Run, Exit: ran.Exit, TimedOut: ran.TimedOut, Digest: ShortHash(output)}
	if !result.Passed() {
		c.output = words.Tail(output, ShownOutput)
	}
	entry := PrivateEntry{Kind: gitstate.OutputEntry, About: about, Title: OutputTitle(command.Run) + result.Ending() + ")", Failed: !result.Passed(), Text: output}
	if need.Recurring {
		if last := c.LastOutput(about, func(PrivateEntry) bool { return true }); last.Title == entry.Title && last.Text == entry.Text {
			return result, nil
		}
	} else if output == "" && result.Passed() {
		return result, nil
	}
	return result, c.KeepPrivate(ctx, entry)
}

// OutputTitle starts the title of what a command printed.
func OutputTitle(line string) string { return words.Line(line, 200) + " (" }

// Ending says how a command ended: "exit 1", "timed out".
func Ending(ran proc.Result) string {
	return kernel.CheckResult{Exit: ran.Exit, TimedOut: ran.TimedOut}.Ending()
}
