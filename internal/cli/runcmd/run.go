// Package runcmd has the commands for unattended work: run, runs, logs, stop, service, effect,
// heartbeat-prompt and notify.
package runcmd

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"loopx/internal/cli/app"
	"loopx/internal/cli/arg"
	"loopx/internal/engine"
	"loopx/internal/harness"
	"loopx/internal/proc"
	"loopx/internal/runner"
	"loopx/kernel"
)

// Run returns the command "loopx run".
func Run(a *app.State) *cobra.Command {
	cmd := &cobra.Command{
		Use: "run [--agent NAME] [-- CMD...]", Short: "Start your agent turn after turn, while the loop may continue", Args: arg.AfterDash,
		Long: `Start an agent, one bounded turn at a time, for as long as the decision allows. Each
turn claims a todo, gives the agent the brief on standard input, records what changed
and runs the todo's verify command, whose passing completes it.

It tries a todo's check before the first turn, and flags one that passes already. It
runs finished todos' checks again now and then, and before it calls the goal finished;
a failure adds a todo to mend it.

With --agent, words after -- are added to that harness's command line if they start
with a flag, and else replace it. With --agent A,B they are for A, and B takes over
while A has a limit, an outage or no login.

If you name no agent, the flags that you leave out come from .loopx/run.yaml, which
--save writes. With no agent there either, run does only what loopx can do itself,
such as the checks of monitors and gates.

See what the agent is doing with: loopx logs --follow`,
		Example: `  loopx run --agent claude --wait
  loopx run --max-turns 5 -- ./agent.sh
  loopx run --agent codex --parallel 3 --setup "npm ci"
  loopx run --agent claude,codex --all-goals --wait --save
  loopx run --detach`,
	}
	f := addRunFlags(a, cmd)
	// These say how the run is started, and so are no keys of the run file.
	var detach, save, noFile bool
	flags := cmd.Flags()
	flags.BoolVar(&detach, "detach", false, "go on in the background, and outlive this terminal")
	flags.BoolVar(&save, "save", false, "write the flags to .loopx/run.yaml, with --protect tests, and start nothing")
	flags.BoolVar(&noFile, "no-file", false, "take nothing from .loopx/run.yaml")
	flags.BoolVar(&f.Detached, detachedFlag, false, "")
	flags.StringVar(&f.Service, serviceFlag, "", "")
	flags.Lookup(detachedFlag).Hidden, flags.Lookup(serviceFlag).Hidden = true, true
	cmd.MarkFlagsMutuallyExclusive("detach", "save")
	cmd.RunE = app.Runs(func(ctx context.Context, args []string) error {
		if f.Detached {
			syscall.CloseOnExec(readyDescriptor)
		}
		if err := f.complete(ctx, a, args, noFile); err != nil {
			return err
		}
		switch {
		case save:
			return f.save(a)
		case detach:
			return startDetached(ctx, a, f)
		}
		return runLoop(ctx, a, f)
	})
	return cmd
}

// chooseGoal returns the run's goal, or "" for all.
func (f *runFlags) chooseGoal(a *app.State) (id string, err error) {
	if !f.allGoals {
		g, err := goalAsRunner(a)
		if no, ok := errors.AsType[*kernel.Refusal](err); ok && no.Code == engine.CodeGoalAmbiguous {
			no.Message += " Or work on all of them, with --all-goals."
		}
		if err != nil {
			return "", err
		}
		id = g.ID()
	}
	if in := a.Getenv("LOOPX_GOAL_ID"); a.Getenv(harness.RunVariable) != "" && (id == "" || id == in) && f.hasAgent() {
		return "", kernel.Refuse(kernel.CodeTurnOpen, "loopx refresh-state", "This is a turn of a run already. Do its work, and exit.")
	}
	return id, nil
}

// goalAsRunner chooses the goal under the run's agent id, whose claim may tell which is meant.
func goalAsRunner(a *app.State) (*engine.Goal, error) {
	if a.AgentID != "" {
		_ = a.Project.Close() // it has only read
		a.Project = nil
	}
	return a.Goal(engine.Selector{})
}

func runLoop(ctx context.Context, a *app.State, f *runFlags) (err error) {
	o := f.options(a)
	if len(f.protect) > 0 {
		caller, err := openAsCaller(new(*a))
		if err != nil {
			return err
		}
		defer caller.Close()
		o.Prepare = protector(caller, f.protect)
	}
	if o.GoalID, err = f.chooseGoal(a); err != nil {
		return err
	}
	o.Args = f.recordedArgs(a, o.GoalID)
	ctx, hangUp, release := withHangUp(ctx)
	defer release()
	if o.Detached {
		a.Screen = false
		o.Started = func(id string) error { return letGo(a, id) }
	}
	stop := func() {}
	if !a.WantsJSON() || o.Detached {
		o.Tell, stop = startProgress(a, o, hangUp)
	}
	defer proc.DelayExit()() // to write the turn back
	s, err := runner.Run(ctx, o)
	stop()
	if err != nil {
		return err
	}
	return showEnd(ctx, a, s)
}

// withHangUp returns a context that ends when the terminal closes, so that the turn is written back. The
// signal stays caught, since a closing terminal and its shell each send one. Under nohup it stays ignored.
func withHangUp(ctx context.Context) (_ context.Context, hangUp, release func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	hangUp = func() { cancel(runner.ErrHungUp) }
	hangUps, brokenPipes := make(chan os.Signal, 1), make(chan os.Signal, 1)
	if !signal.Ignored(syscall.SIGHUP) {
		signal.Notify(hangUps, syscall.SIGHUP)
	}
	signal.Notify(brokenPipes, syscall.SIGPIPE) // a write then fails, and does not kill
	go func() {
		select {
		case <-hangUps:
			hangUp()
		case <-ctx.Done():
		}
	}()
	return ctx, hangUp, func() { cancel(nil) }
}
