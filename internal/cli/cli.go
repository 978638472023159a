// Package cli is loopx's command line. A command parses its arguments, makes one
// call to package engine and renders the answer; it holds no rule.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"loopx/internal/engine"
	"loopx/internal/engine/view"
	"loopx/internal/engine/wiring"
	"loopx/internal/proc"
	"loopx/internal/text/words"
)

// The exit codes.
const (
	exitRefused = 1
	exitUsage   = 2
	exitNo      = 3
)

// app is one run of the program.
type app struct {
	in       io.Reader
	out, err io.Writer
	env      []string
	// terminal says that input comes from one; screen that output goes to one.
	terminal, screen bool

	// The flags that every command takes.
	dir, goalID, agentID, opID, format string
	json                               bool

	project *engine.Project
	// chosen is the goal that the command is about, once that is known.
	chosen *engine.Goal
	// through, if set, makes the command's move in the goal's stead (see compat.go).
	through func(context.Context, engine.Request) (engine.Result, error)
}

// Main runs the command line of this process, and gives its exit code.
func Main() int {
	ctx := context.Background()
	// Catching signals starts threads. The quickest reads have nothing to clean up, and do without.
	if first, second := commandWords(os.Args[1:]); first != "status" && first+" "+second != "quota should-run" {
		var stop context.CancelFunc
		ctx, stop = signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
		context.AfterFunc(ctx, stop) // a second signal ends the process at once
	}
	a := &app{
		in: os.Stdin, out: os.Stdout, err: os.Stderr, env: os.Environ(),
		terminal: term.IsTerminal(int(os.Stdin.Fd())), screen: term.IsTerminal(int(os.Stdout.Fd())),
	}
	return a.run(ctx, os.Args[1:])
}

func (a *app) run(ctx context.Context, args []string) int {
	word, _ := commandWords(args)
	root := a.rootCommand(word)
	a.adapt(root, args)
	root.SetArgs(args)
	root.SetIn(a.in)
	root.SetOut(a.out)
	root.SetErr(a.err)
	cmd, err := root.ExecuteContextC(ctx)
	if a.project != nil {
		defer a.project.Close()
	}
	var code exitCode
	var failed *failure
	switch {
	case err == nil:
		a.listAfter(cmd)
		return 0
	case errors.As(err, &code):
		return int(code)
	case errors.As(err, &failed):
		a.refuse(cmd, failed)
		return exitRefused
	case meantHook(cmd, args):
		a.hookFailed(err)
		return 0
	}
	// Parsing may have stopped before it came to the flag.
	line := " " + strings.Join(args, " ") + " "
	a.json = a.json || slices.ContainsFunc([]string{" --json ", " --format json ", " --format=json "}, func(flag string) bool { return strings.Contains(line, flag) })
	a.refuse(cmd, &failure{err: &engine.Refusal{Code: "usage", Message: sentence(err.Error())}})
	return exitUsage
}

// exitCode ends a command that has said all that it has to.
type exitCode int

func (c exitCode) Error() string { return fmt.Sprintf("exit %d", int(c)) }

// usageError is a mistake in how a command was typed.
type usageError string

func (e usageError) Error() string { return string(e) }

func usage(format string, args ...any) error { return usageError(fmt.Sprintf(format, args...)) }

// failure is the error of a command that was typed well.
type failure struct {
	err error
	// output is what a failed check printed.
	output string
}

func (f *failure) Error() string { return f.err.Error() }

// runs makes a command's body. Cobra's own errors are all about usage; whatever
// the body returns is a failure, unless it says otherwise.
func runs(body func(ctx context.Context, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		err := body(cmd.Context(), args)
		var mistake usageError
		var code exitCode
		var failed *failure
		if err == nil || errors.As(err, &mistake) || errors.As(err, &code) || errors.As(err, &failed) {
			return err
		}
		return &failure{err: err}
	}
}

func (a *app) refuse(cmd *cobra.Command, f *failure) {
	r := view.RefusedBy(a.explain(f.err))
	r.Output = f.output
	if r.Hint == "" {
		r.Hint = cmd.CommandPath() + " --help"
	} else if a.chosen != nil {
		r.Hint = a.chosen.Command(r.Hint)
	}
	if a.wantsJSON() {
		_ = a.writeJSON(false, r) // there is nowhere left to report a failure
		return
	}
	if r.Output != "" {
		fmt.Fprintf(a.err, "%s\n\n", words.Inert(r.Output))
	}
	fmt.Fprintf(a.err, "loopx: %s\nNext: %s\n", words.Inert(r.Error), words.Inert(r.Hint))
}

// sentence starts a message with a capital and ends it with a stop.
func sentence(text string) string {
	text = words.Line(text, 500)
	if text != "" && text[0] >= 'a' && text[0] <= 'z' {
		text = strings.ToUpper(text[:1]) + text[1:]
	}
	if !strings.HasSuffix(text, ".") && !strings.HasSuffix(text, "?") {
		text += "."
	}
	return text
}

func (a *app) getenv(name string) string { return proc.Getenv(a.env, name) }

func (a *app) options() engine.Options {
	return engine.Options{Dir: a.dir, Env: a.env, AgentID: a.agentID, Terminal: a.terminal}
}

// open opens the project on first use, so that help works anywhere.
func (a *app) open() (*engine.Project, error) {
	var err error
	if a.project == nil {
		a.project, err = wiring.Open(a.options())
	}
	return a.project, err
}

// goal chooses the goal that the command is about.
func (a *app) goal(s engine.Selector) (*engine.Goal, error) {
	p, err := a.open()
	if err != nil {
		return nil, err
	}
	if s.ID == "" {
		s.ID = a.goalID
	}
	g, err := p.Goal(s)
	if err == nil {
		a.chosen = g
	}
	return g, err
}
