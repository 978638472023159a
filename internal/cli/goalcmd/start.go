package goalcmd

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"loopx/internal/cli/app"
	"loopx/internal/cli/arg"
	"loopx/internal/engine"
	"loopx/internal/engine/view"
	"loopx/kernel"
)

type startOptions struct {
	engine.Start
	todos        []string
	guided, init bool
}

// Start returns the command "loopx start-goal".
func Start(a *app.State) *cobra.Command {
	var o startOptions
	cmd := &cobra.Command{
		Use: "start-goal --goal-text TEXT", Short: "Start a goal in this repository", Args: arg.AtMost(1),
		Long: `Start a goal. Without --todo it gets one todo: to plan the objective into steps.
Unless you choose its id with --goal-id, that is the objective's first words and a
random end, or for a private goal all random. Any unique start of an id names it.

` + rulesHelp,
		Example: `  loopx start-goal --goal-text "Make the parser tests pass"
  loopx start-goal --guided
  loopx start-goal --goal-text "Port the lexer" --protect tests --keep-passing "make test"
  loopx start-goal --goal-id docs --goal-text "Document the API" --todo "List the endpoints" --done-when "make docs"`,
	}
	text := arg.NewOperand(cmd, "goal-text", "the objective, as `TEXT`")
	flags := cmd.Flags()
	flags.StringVar(&o.Goal.Scope, "scope", "", "what the work may touch, as `TEXT`")
	flags.StringVar(&o.Goal.Authority, "authority", "", "what agents may do without asking, as `TEXT`")
	flags.StringArrayVar(&o.todos, "todo", nil, "add a first todo with this `TEXT`")
	flags.StringVar(&o.Goal.DoneWhen, "done-when", "", "complete the goal when the last todo ends and `CMD` passes")
	flags.StringVar(&o.Goal.KeepPassing, "keep-passing", "", keepPassingHelp)
	flags.StringArrayVar(&o.Goal.Protect, "protect", nil, protectHelp)
	flags.BoolVar(&o.Private, "private", false, "keep the whole goal where no push or bundle reaches")
	flags.BoolVar(&o.guided, "guided", false, "on a terminal, ask for what is not given, and protect tests unless --protect is given")
	flags.BoolVar(&o.init, "init", false, "run git init if this is not a repository yet")
	cmd.RunE = app.Runs(func(ctx context.Context, args []string) (err error) {
		if o.Goal.Objective, err = text.From(args); err != nil {
			return err
		}
		return start(ctx, a, o)
	})
	return cmd
}

func start(ctx context.Context, a *app.State, o startOptions) error {
	ask := a.Asker(ctx)
	if o.guided {
		o.guide(ask)
	}
	if o.guided && a.Terminal && o.Goal.Protect == nil {
		o.Goal.Protect = []string{kernel.ProtectTests}
	}
	if strings.TrimSpace(o.Goal.Objective) == "" {
		return app.Usage("the objective is missing: give it with --goal-text")
	}
	p, err := a.Open()
	if err != nil && engine.Explain(err).Code == engine.CodeNotRepository && (o.init || app.Yes(ask("This is not a git repository. Run git init here? [y/N]"))) {
		if err = engine.Init(ctx, a.Options()); err == nil {
			p, err = a.Open()
		}
	}
	if err != nil {
		return err
	}
	o.Goal.ID, o.OpID = a.GoalID, a.OpID
	for _, text := range o.todos {
		o.Goal.Todos = append(o.Goal.Todos, kernel.NewTodo{Text: text})
	}
	g, result, err := p.StartGoal(ctx, o.Start)
	a.Chosen = g
	if err != nil {
		return err
	}
	a.ListProject()
	if o.Goal.Protect != nil || o.Goal.KeepPassing != "" {
		return showRules(a, g, ruled{Moved: view.ShowMove(g, result)}, app.Hub(g))
	}
	return a.ShowMove(g, view.ShowMove(g, result), app.NextDecide)
}

// guide asks for what the flags left out.
func (o *startOptions) guide(ask func(question string) string) {
	fill := func(field *string, question string) {
		if *field == "" {
			*field = ask(question)
		}
	}
	fill(&o.Goal.Objective, "What is the objective?")
	if o.Goal.Objective == "" {
		return
	}
	fill(&o.Goal.Scope, "What may the work touch? (Enter to skip)")
	fill(&o.Goal.Authority, "What may agents do without asking you? (Enter to skip)")
	fill(&o.Goal.DoneWhen, "Which command passes once the goal is met? (Enter to skip)")
	if len(o.todos) > 0 {
		return
	}
	for {
		step := ask(fmt.Sprintf("Todo %d? (Enter to leave the rest to the agent)", len(o.todos)+1))
		if step == "" {
			return
		}
		o.todos = append(o.todos, step)
	}
}
