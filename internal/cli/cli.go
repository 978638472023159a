// Package cli is loopx's command line. It puts the commands together, runs the one that
// was asked for and picks the exit code.
//
// Each group of commands has a package below this one, named for the group and ending in
// "cmd". A command parses its arguments with package arg, makes one call to the engine or
// a capability, and renders the answer with package page; it holds no rule. Package app has
// what the commands share. No group imports another, and a new command is listed in root.go.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"loopx/internal/cli/app"
	"loopx/internal/cli/arg"
	"loopx/internal/cli/compat"
	"loopx/internal/cli/setupcmd"
	"loopx/internal/proc"
	"loopx/kernel"
)

// Main runs the command line of this process, and returns its exit code.
func Main() int {
	if proc.ActAsGuard(os.Args[1:]) {
		return 0
	}
	a := &app.State{
		In: os.Stdin, Out: os.Stdout, Err: os.Stderr, Env: os.Environ(),
		Terminal: term.IsTerminal(int(os.Stdin.Fd())), Screen: term.IsTerminal(int(os.Stdout.Fd())),
	}
	ctx := context.Background()
	paceCollection()
	first, second := arg.CommandWords(os.Args[1:])
	// Catching signals starts threads. The quickest reads have nothing to clean up, and do without.
	if first != "status" && first+" "+second != "quota should-run" {
		putOffCollection()
		ctx = catchInterrupts(a, os.Args[1:])
	}
	code := run(ctx, a, os.Args[1:])
	proc.DelayExit() // either the command picks the exit code, or its interrupt has done so
	return code
}

func run(ctx context.Context, a *app.State, args []string) int {
	word, _ := arg.CommandWords(args)
	root := rootCommand(a, word)
	compat.Adapt(a, root, args)
	root.SetArgs(args)
	root.SetIn(a.In)
	root.SetOut(a.Out)
	root.SetErr(a.Err)
	// The arguments may be private, so a lock's holder goes by the command's name alone.
	named, _, _ := root.Find(args)
	ctx = proc.WithLockUser(ctx, named.CommandPath(), func(line string) { fmt.Fprintln(a.Err, "loopx:", line) })
	cmd, err := root.ExecuteContextC(ctx)
	if a.Project != nil {
		defer a.Project.Close()
	}
	var code app.ExitCode
	var failed *app.Failure
	switch {
	case err == nil:
		listAfter(a, cmd)
		return 0
	case errors.As(err, &code):
		return int(code)
	case errors.As(err, &failed):
		a.PrintFailure(cmd, failed)
		return app.ExitRefused
	case setupcmd.MeantHook(cmd, args):
		setupcmd.HookFailed(a, err)
		return 0
	}
	a.JSON = a.JSON || asksForJSON(args) // parsing may have stopped before it came to the flag
	a.PrintFailure(cmd, &app.Failure{Err: kernel.Refuse("usage", "", "%s", app.Sentence(err.Error()))})
	return app.ExitUsage
}

// asksForJSON reports whether arguments that have not been parsed ask for JSON.
func asksForJSON(args []string) bool {
	line := " " + strings.Join(args, " ") + " "
	return slices.ContainsFunc([]string{" --json ", " --format json ", " --format=json "}, func(flag string) bool { return strings.Contains(line, flag) })
}

// listAfter lists the project after the other commands that can bring a goal into it.
func listAfter(a *app.State, cmd *cobra.Command) {
	if cmd.Name() == "start" || cmd.CommandPath() == "loopx import" || cmd.CommandPath() == "loopx sync" {
		a.ListProject()
	}
}
