package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"loopx/internal/cli/app"
	"loopx/internal/cli/arg"
	"loopx/internal/cli/setupcmd"
	"loopx/internal/proc"
)

const (
	// patience is how long an interrupted command has to end by itself.
	patience = 500 * time.Millisecond
	// lastWords is how long the message may take, as no one may be reading it.
	lastWords = 100 * time.Millisecond
	// slowEnd is the time after which a command that still cleans up says so.
	slowEnd = 2 * time.Second
)

// catchInterrupts returns a context that Ctrl-C or TERM ends. A command that then goes on, as it
// computes or is blocked, is ended where it stands: the store survives that at any moment. Only
// [proc.DelayExit] puts that off.
func catchInterrupts(a *app.State, args []string) context.Context {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	out := &answer{to: a.Out}
	last := app.State{Out: a.Out, Err: a.Err}
	a.Out = out
	context.AfterFunc(ctx, func() {
		stop() // a second signal ends the process at once
		if a.Terminal {
			time.AfterFunc(slowEnd, func() { fmt.Fprintln(last.Err, "loopx: cleaning up; press Ctrl-C again to end at once") })
		}
		proc.AwaitExit(patience)
		word, _ := arg.CommandWords(args)
		code, say := app.ExitRefused, func() { last.PrintFailure(&cobra.Command{}, &app.Failure{Err: ctx.Err()}) }
		if word == "hook" {
			code, say = 0, func() { setupcmd.HookFailed(&last, ctx.Err()) }
		}
		time.AfterFunc(lastWords, func() { os.Exit(code) })
		last.JSON = out.takeOver() && asksForJSON(args)
		say()
		os.Exit(code)
	})
	return ctx
}

// answer is standard output, which belongs to whichever comes first: the command, or its interrupt.
type answer struct {
	to          io.Writer
	first       sync.Once
	interrupted bool
}

func (a *answer) Write(data []byte) (int, error) {
	a.first.Do(func() {})
	if a.interrupted {
		return len(data), nil
	}
	return a.to.Write(data)
}

// takeOver reports whether the command has written nothing. If so, it never will.
func (a *answer) takeOver() bool {
	a.first.Do(func() { a.interrupted = true })
	return a.interrupted
}
