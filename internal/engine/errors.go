package engine

import (
	"context"
	"errors"
	"os/exec"
	"syscall"

	"loopx/internal/git/gitdb"
	"loopx/kernel"
)

// Refusal is a no, with a code for programs and the command to run next.
type Refusal = kernel.Refusal

// The codes of refusals that come from outside the kernel.
const (
	CodeNotRepository kernel.Code = "not_a_repository"
	CodeUnsupported   kernel.Code = "unsupported_repository"
	CodeReadOnly      kernel.Code = "read_only"
	CodeGoalAmbiguous kernel.Code = "goal_ambiguous"
	CodeSecret        kernel.Code = "secret_detected"
	CodeUntrusted     kernel.Code = "untrusted_command"
	CodeInterrupted   kernel.Code = "interrupted"
	CodeFailed        kernel.Code = "failed"
)

const (
	// NoGoal is the message for a repository that has none.
	NoGoal = "State is missing: this repository has no goal yet. Start one, or fetch a shared one with `loopx sync`."
	// StartHint is the command that starts one.
	StartHint = `loopx start-goal --goal-text "<the objective>"`
)

// Explain gives any error of this package as a refusal, with its cause and next step.
func Explain(err error) *Refusal {
	var no *Refusal
	switch {
	case errors.As(err, &no):
		return no
	case errors.Is(err, gitdb.ErrUnsupported):
		return kernel.Refuse(CodeUnsupported, "loopx doctor", "loopx cannot work in this repository, and has left it untouched: %s.", err)
	case errors.Is(err, gitdb.ErrReadOnly):
		return kernel.Refuse(CodeReadOnly, "loopx doctor",
			"Nothing was written: %s. loopx keeps its state in .git, so this process needs the right to write there.", err)
	case errors.Is(err, gitdb.ErrDamaged), errors.Is(err, gitdb.ErrTooLarge):
		return kernel.Refuse(kernel.CodeDamaged, "loopx doctor --fix", "The state cannot be read: %s.", err)
	case errors.Is(err, gitdb.ErrLocked):
		return kernel.Refuse(CodeFailed, "pgrep -l git", "Nothing was written, as the goal is %s.", err)
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT):
		return kernel.Refuse(CodeFailed, "df -h .", "The disk is full: %s. Earlier moves are safe; free some space and repeat this one.", err)
	case errors.Is(err, exec.ErrNotFound):
		return kernel.Refuse(CodeFailed, "loopx doctor", "A program is missing: %s.", err)
	case errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded):
		return kernel.Refuse(CodeInterrupted, "loopx status", "Interrupted. Each move is either whole or absent.")
	}
	return kernel.Refuse(CodeFailed, "loopx doctor", "%s", err)
}
