package kernel

import (
	"cmp"
	"fmt"
)

// Command is a stored shell command. It is code, so it records who wrote it.
type Command struct {
	Run    string `yaml:"run" scrub:"command"`
	Author string `yaml:"author"`
	// Session is its author's, or stands for the agent that imported it.
	Session string  `yaml:"session,omitempty"`
	Rest    unknown `yaml:",inline"`
}

// line returns the command's text, or "" where there is no command.
func (c *Command) line() string {
	if c == nil {
		return ""
	}
	return c.Run
}

func (c *Command) validate() error {
	if c == nil {
		return nil
	}
	return cmp.Or(unless(!blank(c.Run), "a command has no run line"), checkID("agent", c.Author))
}

// NewCommand records a command as the actor's own. It gives nil for a blank line.
func (tx *Tx) NewCommand(run string) *Command {
	if blank(run) {
		return nil
	}
	c := Command{Run: run, Author: tx.in.Actor.ID, Session: tx.in.Actor.Session}
	tx.commands = append(tx.commands, c)
	return &c
}

// CheckResult is how a stored command ended.
type CheckResult struct {
	Run  string `yaml:"run" scrub:"command"`
	Exit int    `yaml:"exit"`
	// TimedOut says that it was stopped before it ended.
	TimedOut bool `yaml:"timed_out,omitempty"`
	// Trusted says that the owner vouched for the command in the clone where it ran.
	Trusted bool `yaml:"trusted,omitempty"`
	// Digest is a hash of what it printed. The output itself is private.
	Digest string `yaml:"digest,omitempty"`
	// Commit is what the working tree had checked out, and Tree git's id for all that it held.
	Commit string `yaml:"commit,omitempty"`
	Tree   string `yaml:"tree,omitempty"`
	// Grade is set for a pass that stands on guarded files which the todo changed.
	Grade *Grade `yaml:"grade,omitempty"`
	// FailedBefore says that it fails without the todo's change too.
	FailedBefore bool `yaml:"failed_before,omitempty"`
}

// Passed reports whether the command succeeded.
func (r CheckResult) Passed() bool { return r.Exit == 0 && !r.TimedOut }

// Ending says how it ended: "exit 1", "timed out".
func (r CheckResult) Ending() string {
	if r.TimedOut {
		return "timed out"
	}
	return fmt.Sprintf("exit %d", r.Exit)
}

// CheckNeeded is how a move asks its caller to run a command, add the result to
// [Input.Checks] and apply the move again. No lock is held while a check runs.
type CheckNeeded struct {
	Command Command
	// About is the id of the todo or gate that the check is for; empty for the goal.
	About string
	// Recurring says that the command is run again and again, so that only a new result is worth keeping.
	Recurring bool
	// Grade names the todo against whose change a pass is to be graded. TryWithout asks,
	// of a failure, whether the command fails without that change too.
	Grade      string
	TryWithout bool
}

func (c *CheckNeeded) Error() string { return "a check must run first: " + c.Command.Run }

// resultOf returns the result of a stored command. Where there is none yet, it ends
// the move with a [*CheckNeeded].
func (tx *Tx) resultOf(c *Command, about string) CheckResult {
	return tx.check(CheckNeeded{Command: *c, About: about})
}

// poll is [Tx.resultOf] for a command that is run until its result changes.
func (tx *Tx) poll(c *Command, about string) CheckResult {
	return tx.check(CheckNeeded{Command: *c, About: about, Recurring: true})
}

func (tx *Tx) check(need CheckNeeded) CheckResult {
	for _, result := range tx.in.Checks {
		if result.Run == need.Command.Run {
			return result
		}
	}
	panic(aborted{&need})
}
