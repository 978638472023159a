package runcmd

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"mvdan.cc/sh/v3/shell"

	"loopx/internal/cli/app"
	"loopx/internal/cli/arg"
	"loopx/internal/harness"
	"loopx/internal/harness/headless"
	"loopx/internal/proc/permit"
	"loopx/internal/runner"
	"loopx/kernel"
)

// maxPeers keeps a slip of the hand from starting hundreds of agents.
const maxPeers = 64

// usualSilence is well above the longest pause of a harness that is at work.
const usualSilence = 20 * time.Minute

// runFlags are the flags that say what a run does. Each is also a key of the run file.
type runFlags struct {
	runner.Options
	agents []string
	// agentArgs has the words for each harness that was given some.
	agentArgs               map[string][]string
	protect                 []string
	allGoals, once, commit  bool
	timeout, silence, pause kernel.Duration

	// given has those that were set, as they were typed.
	given *settings
}

// addRunFlags gives a command the flags of a run.
func addRunFlags(a *app.State, cmd *cobra.Command) *runFlags {
	f := &runFlags{timeout: kernel.Duration(time.Hour), pause: kernel.Duration(2 * time.Second), agentArgs: map[string][]string{}}
	flags := cmd.Flags()
	flags.Var(arg.Value{Kind: "value", Parse: f.setAgents}, "agent", "drive the harness `NAME`, or with A,B the first that its provider allows: "+strings.Join(harness.Names(), ", "))
	flags.Var(arg.Value{Kind: repeatable, Parse: f.addAgentArgs}, "agent-args", "give one of several agents more words, as `'NAME=WORDS'`; repeat for another")
	flags.BoolVar(&f.allGoals, "all-goals", false, "work on every goal of the repository in turn, and take up new ones")
	flags.BoolVar(&f.Wait, "wait", false, "sleep when there is nothing to do now, until the goal has nothing left; with --all-goals, until stopped")
	flags.BoolVar(&f.once, "once", false, "take at most one turn")
	flags.Var(arg.Into(&f.MaxTurns, arg.Positive), "max-turns", "take at most `N` turns")
	flags.Var(arg.Into(&f.timeout, arg.Span), "timeout", "end a turn after `D` (default 1h)")
	flags.Var(arg.Into(&f.silence, arg.Duration), "silence", "end a turn whose agent has shown no sign of life for `D`; 0 for never (default 20m with --agent)")
	flags.Var(arg.Value{Kind: repeatable, Parse: f.addPermit}, "allow", "let a harness that would ask run the commands that start with `WORDS`; repeat for more")
	flags.Var(arg.Into(&f.pause, arg.Duration), "pause", "rest for `D` after the agent fails, and twice that after the next (default 2s)")
	flags.Var(arg.Into(&f.KeepShare, percent), "keep-share", "leave `PERCENT` of a subscription's window to you, where the harness tells how much is used")
	flags.BoolVar(&f.KeepAwake, "keep-awake", true, "keep the machine from sleeping while an agent works")
	flags.StringArrayVar(&f.protect, "protect", nil, "have each goal protect files of this `PATTERN`, or with \"tests\" its checks, before its first turn (owner)")
	flags.BoolVar(&f.commit, "commit", false, "commit the files that each turn changed (the default with --agent and --parallel)")
	flags.Var(arg.Into(&f.Parallel, arg.Positive), "parallel", "run `N` peers in worktrees of their own, and land their work on the branch loopx/GOAL")
	flags.StringVar(&f.Setup, "setup", "", "run `CMD` in each peer's worktree, to make what git does not carry")
	flags.StringVar(&f.Push, "push", "", "push that branch to `REMOTE`; on a shared goal or under CI, no todo is done before that")
	cmd.MarkFlagsMutuallyExclusive("once", "max-turns")
	arg.Complete(cmd, "agent", cobra.FixedCompletions(harness.Names(), cobra.ShellCompDirectiveNoFileComp))
	f.given = newSettings(a, flags)
	return f
}

func (f *runFlags) addPermit(text string) error {
	p, valid := permit.Parse(text)
	if !valid {
		return errors.New("give the first words of a command, with no quotes, patterns or operators, as in 'go test'")
	}
	f.Allow = append(f.Allow, p)
	return nil
}

func (f *runFlags) setAgents(text string) error {
	f.agents = nil
	for given := range strings.SplitSeq(text, ",") {
		var name string
		if err := arg.Choice(&name, harness.Names()...).Set(strings.TrimSpace(given)); err != nil {
			return err
		}
		if slices.Contains(f.agents, name) {
			return fmt.Errorf("%s is named twice", name)
		}
		f.agents = append(f.agents, name)
	}
	return nil
}

func (f *runFlags) addAgentArgs(text string) error {
	given, line, found := strings.Cut(text, "=")
	var name string
	if !found || arg.Choice(&name, harness.Names()...).Set(strings.TrimSpace(given)) != nil {
		return errors.New("start with an agent's name, as in 'NAME=-m MODEL'")
	}
	more, err := shell.Fields(line, func(string) string { return "" })
	if err != nil || strings.Contains(line, "$") {
		return errors.New("give words as for a shell, with their quotes closed and no variables")
	}
	f.agentArgs[name] = append(f.agentArgs[name], more...)
	return nil
}

func percent(text string) (int, error) {
	n, err := strconv.Atoi(strings.TrimSpace(strings.TrimSuffix(text, "%")))
	if err != nil || n < 0 || n > 99 {
		return 0, errors.New("give a whole percentage from 0 to 99, such as 20%")
	}
	return n, nil
}

// hasAgent reports whether the run is to start one.
func (f *runFlags) hasAgent() bool { return len(f.agents)+len(f.given.command) > 0 }

// check refuses flags that do not go together. It names the one that is to be mended.
func (f *runFlags) check(a *app.State) (flag string, err error) {
	for name := range f.agentArgs {
		if !slices.Contains(f.agents, name) {
			return "agent-args", app.Usage("--agent-args has words for %s, which --agent does not name", name)
		}
	}
	switch {
	case f.Parallel == 0 && f.Setup != "" && !f.allGoals: // some goals are always worked in worktrees
		return "setup", app.Usage("--setup and --push go with --parallel")
	case f.Parallel == 0 && f.Push != "":
		return "push", app.Usage("--setup and --push go with --parallel")
	case f.Parallel > 0 && !f.hasAgent():
		return "parallel", app.Usage("--parallel needs an agent: give --agent, or a command after --")
	case f.Parallel > maxPeers:
		return "parallel", app.Usage("--parallel takes at most %d peers", maxPeers)
	case f.allGoals && a.GoalID != "":
		return "all-goals", app.Usage("give either a goal or --all-goals")
	case f.KeepShare > 0 && len(f.agents) == 0:
		return "keep-share", app.Usage("--keep-share goes with --agent, which says how to read what is used")
	case f.once && f.MaxTurns > 0:
		return "once", app.Usage("give either --once or --max-turns")
	}
	return "", nil
}

// options returns the runner's, but for the goal.
func (f *runFlags) options(a *app.State) runner.Options {
	o := f.Options
	o.Project, o.Chores = a.Options(), chores
	o.Timeout, o.Pause = time.Duration(f.timeout), time.Duration(f.pause)
	o.Silence = time.Duration(f.silence)
	if len(f.agents) > 0 && !f.given.has("silence") { // a plain command need not print as it works
		o.Silence = usualSilence
	}
	if f.once {
		o.MaxTurns = 1
	}
	named := cmp.Or(a.AgentID, a.Getenv("LOOPX_AGENT_ID"))
	o.Project.AgentID = cmp.Or(named, cmp.Or(f.agents...), "runner")
	if len(f.agents) == 0 && f.hasAgent() {
		o.Agents = []runner.Agent{{ID: o.Project.AgentID, Command: f.given.command, Commit: f.commit}}
	}
	for i, name := range f.agents {
		// Each works under a name of its own, so that history, brakes and reviews tell them apart.
		agent := runner.Agent{ID: name, Command: f.agentArgs[name], Adapter: headless.Find(name), Commit: f.commit || !f.given.has("commit")}
		if i == 0 {
			agent.ID, agent.Command = o.Project.AgentID, slices.Concat(f.given.command, agent.Command)
		} else if named != "" {
			agent.ID = named + "-" + name
		}
		o.Agents = append(o.Agents, agent)
	}
	return o
}
