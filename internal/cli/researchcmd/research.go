// Package researchcmd has the commands that propose hypotheses, measure them and promote the best.
package researchcmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"loopx/internal/cli/app"
	"loopx/internal/cli/arg"
	"loopx/internal/cli/page"
	"loopx/internal/engine"
	"loopx/internal/engine/view"
	"loopx/internal/research"
	"loopx/internal/text/words"
	"loopx/kernel"
	"loopx/kernel/extend"
)

const nextGraph = "loopx research graph"

// Research returns the command "loopx research".
func Research(a *app.State) *cobra.Command {
	return app.Parent("research", "Run experiments, and see which results can be trusted",
		startCommand(a), proposeCommand(a), submitCommand(a), evaluateCommand(a), promoteCommand(a),
		invalidateCommand(a), restartCommand(a), graphCommand(a), showCommand(a))
}

func openLab(a *app.State) (research.Lab, error) {
	p, err := a.Open()
	lab := research.Lab{Project: p, OpID: a.OpID}
	if a.Screen && !a.WantsJSON() {
		lab.Progress = func(fact string) { fmt.Fprintln(a.Err, "  "+words.Inert(fact)) }
	}
	return lab, err
}

// inLab makes the body of a command that works on a hypothesis, which may be left unnamed.
func inLab(a *app.State, work func(ctx context.Context, lab research.Lab, g *engine.Goal, id string) (engine.Result, error)) func(*cobra.Command, []string) error {
	return app.Runs(func(ctx context.Context, args []string) error {
		g, err := a.Goal(engine.Selector{})
		if err != nil {
			return err
		}
		lab, err := openLab(a)
		if err != nil {
			return err
		}
		result, err := work(ctx, lab, g, cmp.Or(args...))
		return researched(a, g, result, err)
	})
}

// researched tells what a move did, and how its hypothesis now stands.
func researched(a *app.State, g *engine.Goal, result engine.Result, err error) error {
	if err != nil {
		return &app.Failure{Err: err, Output: result.Output}
	}
	d, err := hypothesisIn(g, result.ID)
	if err != nil {
		return err
	}
	v := struct {
		view.Moved
		Node research.Node `json:"node"`
	}{view.ShowMove(g, result), d.Node}
	return a.Show(v, func(p *page.Page) {
		p.Moved(v.Moved)
		next := cmp.Or(d.Next, nextGraph)
		if actor := g.Project().Actor(); !actor.IsOwner() {
			next = app.NextDecide
		} else if d.Executor == actor.ID {
			next = nextGraph
		}
		p.Next(g.Command(next))
	})
}

func hypothesisIn(g *engine.Goal, id string) (research.Detail, error) {
	return engine.Read(g, func(tx *kernel.Tx) (research.Detail, error) { return research.Show(tx, id) })
}

func asNumber(text string) (float64, error) {
	n, err := strconv.ParseFloat(text, 64)
	if err != nil || !extend.Finite(n) {
		return 0, errors.New("give a number, such as 0.5")
	}
	return n, nil
}

func designFlags(cmd *cobra.Command) *research.Design {
	d, flags := &research.Design{}, cmd.Flags()
	for direction, better := range map[research.Direction]string{research.Maximize: "higher", research.Minimize: "lower"} {
		flags.Var(arg.Into(&d.Metric, func(metric string) (string, error) {
			d.Direction = direction
			return metric, nil
		}), string(direction), "the `METRIC`, where "+better+" is better")
	}
	flags.StringVar(&d.Evaluator, "evaluator", "", "`CMD` prints METRIC=NUMBER, given LOOPX_SEED and LOOPX_SPLIT")
	flags.Var(arg.Given(&d.HeldOut, arg.Text), "held-out", "run `CMD` for the held-out check, in place of the evaluator")
	flags.StringArrayVar(&d.Protect, "protect", nil, "no experiment may change the file or directory at `PATH`, from the repository's top")
	flags.StringVar(&d.Baseline, "baseline", "", "start from the commit `REV` (default HEAD)")
	flags.Var(arg.Given(&d.Replicates, arg.Count[int]), "replicates", "measure each commit on `N` seeds (default 5)")
	flags.Var(arg.Given(&d.MinGain, asNumber), "min-gain", "a gain counts only if it is clearly above `X` (default 0)")
	flags.Var(arg.Given(&d.Patience, arg.Count[int]), "patience", "ask the owner after `N` failures to improve in a row (default 10)")
	flags.Var(arg.Into(&d.Timeout, arg.Span), "timeout", "stop one run of the evaluator after `D` (default 30m)")
	cmd.MarkFlagsMutuallyExclusive("maximize", "minimize")
	return d
}

func startCommand(a *app.State) *cobra.Command {
	var s engine.Start
	cmd := &cobra.Command{
		Use: "start [OBJECTIVE] --maximize METRIC --evaluator CMD", Short: "Start a study: a metric, a baseline, an evaluator and protected files", Args: arg.AtMost(1),
		Long: `Start a study. With an objective it starts a goal too; without one it joins the goal
that is there. The evaluator runs in a clean checkout of each commit, once for each seed.
Protect the evaluator's own files and its data.`,
		Example: `  loopx research start "Classify better" --maximize accuracy --evaluator "python3 eval.py" --protect eval.py --protect data`,
	}
	text, d := arg.NewOperand(cmd, "goal-text", "the objective, as `TEXT`"), designFlags(cmd)
	cmd.Flags().BoolVar(&s.Private, "private", false, "keep the new goal where no push or bundle reaches")
	join := inLab(a, func(ctx context.Context, lab research.Lab, g *engine.Goal, _ string) (engine.Result, error) {
		return lab.Start(ctx, g, *d)
	})
	cmd.RunE = app.Runs(func(ctx context.Context, args []string) (err error) {
		if s.Goal.Objective, err = text.From(args); err != nil {
			return err
		}
		if s.Private && s.Goal.Objective == "" {
			return app.Usage("--private is for a new goal, so give its objective")
		}
		if s.Goal.Objective == "" {
			return join(cmd, nil)
		}
		lab, err := openLab(a)
		if err != nil {
			return err
		}
		s.Goal.ID = a.GoalID
		g, result, err := lab.StartGoal(ctx, s, *d)
		a.Chosen = g
		return researched(a, g, result, err)
	})
	return cmd
}

func restartCommand(a *app.State) *cobra.Command {
	var reason string
	cmd := &cobra.Command{
		Use: "restart --reason WHY", Short: "Change how results are measured, and start from a new baseline (owner)", Args: cobra.NoArgs,
		Long: `Start the study again, after a change to its evaluator, its protected files or its
settings. Every earlier result stays in the graph, as invalid. Settings that are not
given stay as they are.`,
		Example: `  loopx research restart --reason "The test set held training rows"`,
	}
	d := designFlags(cmd)
	cmd.Flags().StringVar(&reason, "reason", "", "say `WHY`")
	cmd.RunE = inLab(a, func(ctx context.Context, lab research.Lab, g *engine.Goal, _ string) (engine.Result, error) {
		return lab.Restart(ctx, g, *d, reason)
	})
	return cmd
}

func proposeCommand(a *app.State) *cobra.Command {
	var m research.Propose
	cmd := &cobra.Command{
		Use: "propose TEXT", Short: "Add a hypothesis, and a todo to try it", Args: arg.AtMost(1),
		Example: `  loopx research propose "Scale each feature" --id scale
  loopx research propose "Scale, and weight by distance" --parent scale --parent weights`,
	}
	text := arg.NewOperand(cmd, "text", "the hypothesis, as `TEXT`")
	cmd.Flags().StringVar(&m.ID, "id", "", "choose its `ID`, in place of a random one")
	cmd.Flags().StringSliceVar(&m.Parents, "parent", nil, "it builds on the hypothesis `ID` (default the best so far)")
	cmd.RunE = app.Runs(func(ctx context.Context, args []string) (err error) {
		if m.Text, err = text.Need(args, "the hypothesis"); err != nil {
			return err
		}
		g, result, err := a.Do(ctx, engine.Selector{}, engine.Request{Move: m})
		if err != nil {
			return err
		}
		return researched(a, g, result, nil)
	})
	return cmd
}

func submitCommand(a *app.State) *cobra.Command {
	var revision string
	cmd := &cobra.Command{
		Use: "submit [ID]", Short: "Hand in the commit that tries a hypothesis", Args: arg.AtMost(1),
		Long:    "Hand in a commit. If it changes a protected file, the hypothesis and all that descend\nfrom it are invalid.",
		Example: "  loopx research submit scale\n  loopx research submit scale --commit try/scale",
		RunE: inLab(a, func(ctx context.Context, lab research.Lab, g *engine.Goal, id string) (engine.Result, error) {
			return lab.Submit(ctx, g, id, revision)
		}),
	}
	cmd.Flags().StringVar(&revision, "commit", "", "the commit `REV` (default HEAD)")
	return cmd
}

func measures(a *app.State, split research.Split) func(*cobra.Command, []string) error {
	return inLab(a, func(ctx context.Context, lab research.Lab, g *engine.Goal, id string) (engine.Result, error) {
		return lab.Measure(ctx, g, id, split)
	})
}

func evaluateCommand(a *app.State) *cobra.Command {
	return &cobra.Command{
		Use: "evaluate [ID]", Short: "Run the evaluator on a hypothesis, and compare it with the best", Args: arg.AtMost(1),
		Long: `Measure a hypothesis, and the best so far, on the same seeds. With no id it is the one
in hand, or the oldest that waits. No one evaluates a commit that they handed in.`,
		Example: "  loopx research evaluate scale\n  loopx research evaluate baseline",
		RunE:    measures(a, research.Dev),
	}
}

func promoteCommand(a *app.State) *cobra.Command {
	return &cobra.Command{
		Use: "promote [ID]", Short: "Run the held-out check, and ask the owner to promote", Args: arg.AtMost(1),
		Long: `Measure a hypothesis that beat the best once more, beside the best, on seeds that nothing
else has used. If it wins again, a gate asks the owner; their approval makes it the best.
If it does not, it is refuted. No branch is merged.`,
		Example: "  loopx research promote scale",
		RunE:    measures(a, research.HeldOut),
	}
}

func invalidateCommand(a *app.State) *cobra.Command {
	var reason string
	cmd := &cobra.Command{
		Use: "invalidate ID --reason WHY", Short: "Mark a result and its whole lineage as not to be trusted", Args: cobra.ExactArgs(1),
		Example: `  loopx research invalidate cache --reason "The cache holds the test labels"`,
		RunE: inLab(a, func(ctx context.Context, lab research.Lab, g *engine.Goal, id string) (engine.Result, error) {
			return g.Do(ctx, engine.Request{Move: research.Invalidate{Hypothesis: id, Reason: reason}, OpID: lab.OpID})
		}),
	}
	cmd.Flags().StringVar(&reason, "reason", "", "say `WHY`")
	return cmd
}
