package app

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"loopx/internal/engine"
	"loopx/internal/engine/view"
	"loopx/internal/harness"
	"loopx/internal/text/words"
)

// The exit codes.
const (
	ExitRefused = 1
	ExitUsage   = 2
	ExitNo      = 3
)

// ExitCode ends a command that has said all that it has to.
type ExitCode int

func (c ExitCode) Error() string { return fmt.Sprintf("exit %d", int(c)) }

// UsageError is a mistake in how a command was typed.
type UsageError string

func (e UsageError) Error() string { return string(e) }

// Usage returns a [UsageError].
func Usage(format string, args ...any) error { return UsageError(fmt.Sprintf(format, args...)) }

// Failure is the error of a command that was typed well.
type Failure struct {
	Err error
	// Output is what a failed check printed.
	Output string
}

func (f *Failure) Error() string { return f.Err.Error() }

// PrintFailure prints why a command failed and what to run next: as JSON if that is
// wanted, and otherwise on standard error.
func (a *State) PrintFailure(cmd *cobra.Command, f *Failure) {
	r := view.RefusedBy(a.explain(f.Err))
	r.Output = f.Output
	if r.Hint == "" {
		r.Hint = cmd.CommandPath() + " --help"
	} else if a.Chosen != nil {
		r.Hint = a.Chosen.Command(r.Hint)
	}
	if a.WantsJSON() {
		_ = a.WriteJSON(false, r) // there is nowhere left to report a failure
		return
	}
	if r.Output != "" {
		fmt.Fprintf(a.Err, "%s\n\n", words.Inert(r.Output))
	}
	fmt.Fprintf(a.Err, "loopx: %s\nNext: %s\n", words.Inert(r.Error), words.Inert(r.Hint))
}

// Sentence starts a message with a capital and ends it with a stop.
func Sentence(text string) string {
	text = words.Line(text, 500)
	if text != "" && text[0] >= 'a' && text[0] <= 'z' {
		text = strings.ToUpper(text[:1]) + text[1:]
	}
	if !strings.HasSuffix(text, ".") && !strings.HasSuffix(text, "?") {
		text += "."
	}
	return text
}

// RefusedOrNil returns the view of a refusal, or nil for none.
func RefusedOrNil(no *engine.Refusal) *view.Refused {
	if no == nil {
		return nil
	}
	return new(view.RefusedBy(no))
}

// explain returns an error as a refusal. Inside a harness, a .git that cannot be
// written is as a rule its sandbox's doing.
func (a *State) explain(err error) *engine.Refusal {
	no := *engine.Explain(err)
	inside := harness.FromEnv(a.Getenv, a.Terminal)
	switch {
	case no.Code != engine.CodeReadOnly, inside == nil:
	case inside.ReadOnlyAdvice != "":
		no.Message += " " + inside.ReadOnlyAdvice
		no.Hint = "loopx setup " + inside.Name
	default:
		no.Message += " If a sandbox is the cause, make moves with loopx's MCP tools, which write from outside it."
	}
	return &no
}
