// Package runcmd has the commands for unattended work: run, effect, heartbeat-prompt and notify.
package runcmd

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"loopx/internal/cli/app"
	"loopx/internal/cli/arg"
	"loopx/internal/cli/page"
	"loopx/internal/engine"
	"loopx/internal/engine/turn"
	"loopx/internal/engine/view"
	"loopx/internal/harness"
	"loopx/internal/harness/headless"
	"loopx/internal/runner"
	"loopx/internal/text/words"
	"loopx/kernel"
)

// maxPeers keeps a slip of the hand from starting hundreds of agents.
const maxPeers = 64

// runFlags are the flags of run that are not the runner's options as they stand.
type runFlags struct {
	runner.Options
	agent          string
	once           bool
	timeout, pause kernel.Duration
}

// Run returns the command "loopx run".
func Run(a *app.State) *cobra.Command {
	f := runFlags{timeout: kernel.Duration(time.Hour), pause: kernel.Duration(2 * time.Second)}
	cmd := &cobra.Command{
		Use: "run [--agent NAME] [-- CMD...]", Short: "Start your agent turn after turn, while the loop may continue", Args: arg.AfterDash,
		Long: `Start an agent, one bounded turn at a time, for as long as the decision allows. Each
turn claims a todo, gives the agent the brief on standard input, records what changed
and runs the todo's verify command, whose passing completes it.

It tries a todo's check before the first turn, and flags one that passes already. It
runs finished todos' checks again now and then, and before it calls the goal finished;
a failure adds a todo to mend it.

With --agent, words after -- are added to that harness's command line if they start
with a flag, and else replace it. With no agent, run does only what loopx can do
itself, such as the checks of monitors and gates.

Read what an agent printed with: loopx todo show ID --private`,
		Example: `  loopx run --agent claude --wait
  loopx run --max-turns 5 -- ./agent.sh
  loopx run --agent codex --parallel 3 --setup "npm ci"`,
		RunE: app.Runs(func(ctx context.Context, args []string) error {
			if err := f.complete(args); err != nil {
				return err
			}
			return runLoop(ctx, a, f)
		}),
	}
	flags := cmd.Flags()
	flags.Var(arg.Choice(&f.agent, harness.Names()...), "agent", "drive the harness `NAME`: "+strings.Join(harness.Names(), ", "))
	flags.BoolVar(&f.Wait, "wait", false, "sleep when there is nothing to do now, until the goal has nothing left")
	flags.BoolVar(&f.once, "once", false, "take at most one turn")
	flags.Var(arg.Into(&f.MaxTurns, arg.Positive), "max-turns", "take at most `N` turns")
	flags.Var(arg.Into(&f.timeout, arg.Span), "timeout", "end a turn after `D` (default 1h)")
	flags.Var(arg.Into(&f.pause, arg.Duration), "pause", "rest for `D` after the agent fails, and twice that after the next (default 2s)")
	flags.BoolVar(&f.Commit, "commit", false, "commit the files that each turn changed (the default with "+words.And(append(committedByRunner(), "--parallel"))+")")
	flags.Var(arg.Into(&f.Parallel, arg.Positive), "parallel", "run `N` peers in worktrees of their own, and land their work on the branch loopx/GOAL")
	flags.StringVar(&f.Setup, "setup", "", "run `CMD` in each peer's worktree, to make what git does not carry")
	flags.StringVar(&f.Push, "push", "", "push that branch to `REMOTE`; on a shared goal or under CI, no todo is done before that")
	cmd.MarkFlagsMutuallyExclusive("once", "max-turns")
	arg.Complete(cmd, "agent", cobra.FixedCompletions(harness.Names(), cobra.ShellCompDirectiveNoFileComp))
	cmd.PreRun = func(*cobra.Command, []string) {
		if !flags.Changed("commit") {
			f.Commit = slices.Contains(committedByRunner(), f.agent)
		}
	}
	return cmd
}

// committedByRunner returns the harnesses whose work a run commits by default.
func committedByRunner() (names []string) {
	for _, h := range harness.All() {
		if h.Headless.RunnerCommits {
			names = append(names, h.Name)
		}
	}
	return names
}

// complete fills in the runner's options from the other flags and the command after "--".
func (f *runFlags) complete(args []string) error {
	f.Command = args
	f.Adapter = headless.Find(f.agent)
	f.Timeout = time.Duration(f.timeout)
	f.Pause = time.Duration(f.pause)
	if f.once {
		f.MaxTurns = 1
	}
	switch {
	case f.Parallel == 0 && f.Setup+f.Push != "":
		return app.Usage("--setup and --push go with --parallel")
	case f.Parallel > 0 && f.Adapter == nil && len(args) == 0:
		return app.Usage("--parallel needs an agent: give --agent, or a command after --")
	case f.Parallel > maxPeers:
		return app.Usage("--parallel takes at most %d peers", maxPeers)
	}
	return nil
}

func runLoop(ctx context.Context, a *app.State, f runFlags) error {
	g, err := a.Goal(engine.Selector{})
	if err != nil {
		return err
	}
	if a.Getenv(harness.RunVariable) != "" && a.Getenv("LOOPX_GOAL_ID") == g.ID() && (f.Adapter != nil || len(f.Command) > 0) {
		return kernel.Refuse(kernel.CodeTurnOpen, "loopx refresh-state", "This is a turn of a run already. Do its work, and exit.")
	}
	o := f.Options
	o.GoalID = g.ID()
	o.Project = a.Options()
	o.Chores = chores()
	o.Project.AgentID = cmp.Or(a.AgentID, a.Getenv("LOOPX_AGENT_ID"), f.agent, "runner")
	stop := func() {}
	if !a.WantsJSON() {
		o.Tell, stop = startProgress(a, g, f.Parallel > 0)
	}
	s, err := runner.Run(ctx, o)
	stop()
	if err != nil {
		return err
	}
	end := closing{s, view.Closing(ctx, g)}
	return a.Show(end, func(p *page.Page) {
		end.renderDoubts(p)
		renderSummary(p, s)
		switch {
		case s.Decision.GateID != "":
			p.Next(g.Command("loopx gate show " + s.Decision.GateID))
		case s.Branch != "":
			p.Next("git log --stat HEAD.." + s.Branch)
		default:
			p.Next(g.Command(app.NextStatus))
		}
	})
}

// amounts tells tokens and cost, where there are any.
func amounts(tokens int64, cost float64) (text string) {
	if tokens > 0 {
		text += fmt.Sprintf(", %d tokens", tokens)
	}
	if cost > 0 {
		text += fmt.Sprintf(", $%.2f", cost)
	}
	return text
}

func renderSummary(p *page.Page, s runner.Summary) {
	var f page.Fields
	f.Add("Stopped", s.Reason)
	f.Add("Turns", fmt.Sprintf("%d, with %s done and %s spent%s", s.Turns, words.Count(s.Outcomes[turn.Done], "todo"), words.Count(s.Spent, "slot"), amounts(s.Tokens, s.Cost)))
	if t := s.LastFailure; t != nil {
		f.Add("Last failure", t.Summary, "loopx todo show "+t.TodoID+" --private")
	}
	f.Add("Run again", page.When(s.WakeAt))
	f.Add("Branch", s.Branch)
	p.Table(f)
}
