// Package goalcmd has the commands that start a goal or connect to one, and that keep its
// objective, its state, its lessons and the commands that it is trusted to run.
package goalcmd

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"loopx/internal/cli/app"
	"loopx/internal/cli/arg"
	"loopx/internal/cli/page"
	"loopx/internal/engine"
	"loopx/internal/engine/view"
	"loopx/internal/text/words"
	"loopx/kernel"
)

// Goal returns the command "loopx goal".
func Goal(a *app.State) *cobra.Command {
	return app.Parent("goal", "List, show, edit, pause and close goals",
		listCommand(a), showCommand(a), editCommand(a),
		stateCommand(a, "pause", kernel.GoalPaused, "Give out no more work until the owner resumes"),
		stateCommand(a, "resume", kernel.GoalActive, "Make a goal active again (owner)"),
		stateCommand(a, "complete", kernel.GoalComplete, "Close a goal as achieved (owner)"),
		stateCommand(a, "archive", kernel.GoalArchived, "Put a goal away; its history stays (owner)"),
	)
}

// onGoal gives a command an optional goal id as its argument.
func onGoal(a *app.State, cmd *cobra.Command, body func(ctx context.Context, s engine.Selector) error) *cobra.Command {
	cmd.Args, cmd.ValidArgsFunction = arg.AtMost(1), a.GoalIDs
	cmd.RunE = app.Runs(func(ctx context.Context, args []string) error {
		id, err := (&arg.Operand{Flag: "goal-id", Value: a.GoalID}).From(args)
		if err != nil {
			return err
		}
		return body(ctx, engine.Selector{ID: id})
	})
	return cmd
}

// listedObjective is how much of its objective a goal's row holds.
const listedObjective = 300

type goalList struct {
	Goals   []goalRow `json:"goals"`
	Total   int       `json:"total"`
	Omitted int       `json:"omitted"`
}

type goalRow struct {
	GoalID       string           `json:"goal_id"`
	Objective    string           `json:"objective"`
	State        kernel.GoalState `json:"state"`
	Private      bool             `json:"private"`
	Shared       bool             `json:"shared"`
	Counts       kernel.Counts    `json:"counts,omitempty"`
	PendingGates int              `json:"pending_gates"`
	// AllPaused and StartedWhile are as in "goal show".
	AllPaused    bool   `json:"all_goals_paused,omitempty"`
	StartedWhile string `json:"started_while,omitempty"`
	// Error says why a goal cannot be read.
	Error string `json:"error,omitempty"`
}

func listGoals(a *app.State, limit int) (goalList, error) {
	p, err := a.Open()
	if err != nil {
		return goalList{}, err
	}
	goals, err := p.Goals()
	list := goalList{Goals: []goalRow{}, Total: len(goals)}
	goals, list.Omitted = page.FirstOf(goals, limit)
	for _, g := range goals {
		v, err := view.ReadAbout(g)
		row := goalRow{
			GoalID: g.ID(), Objective: words.Cut(v.Objective, listedObjective), State: v.State,
			Private: v.Private, Shared: v.Shared, Counts: v.Counts, PendingGates: v.PendingGates,
			AllPaused: v.AllPaused, StartedWhile: v.StartedWhile,
		}
		if err != nil {
			row.State = "unreadable"
			row.Error = view.RefusedBy(err).Error
		}
		list.Goals = append(list.Goals, row)
	}
	return list, err
}

func renderGoals(p *page.Page, list goalList) {
	var rows [][]page.Cell
	for _, g := range list.Goals {
		state := string(g.State)
		if g.AllPaused {
			state = "paused with all goals"
		}
		progress := fmt.Sprintf("%d/%d", g.Counts[kernel.Done], g.Counts.Total()-g.Counts[kernel.Superseded])
		if g.Private {
			state += ", private"
		} else if g.Shared {
			state += ", shared"
		}
		var asks page.Cell
		if g.PendingGates > 0 {
			asks = page.Paint(page.Yellow, words.Count(g.PendingGates, "question"))
		}
		rows = append(rows, []page.Cell{page.Paint(page.Bold, g.GoalID), page.Plain(state), page.Plain(progress), asks, page.Plain(page.OneLine(g.Objective) + g.Error)})
	}
	p.Table(rows)
	for _, g := range list.Goals {
		if g.StartedWhile != "" {
			p.Warn(g.GoalID + ": " + g.StartedWhile)
		}
	}
	p.More(list.Omitted, "goal")
}

func listCommand(a *app.State) *cobra.Command {
	var limit int
	cmd := &cobra.Command{
		Use: "list", Short: "List this repository's goals", Args: cobra.NoArgs, Example: "  loopx goal list",
		RunE: app.Runs(func(context.Context, []string) error {
			list, err := listGoals(a, limit)
			if err != nil {
				return err
			}
			return a.Show(list, func(p *page.Page) {
				renderGoals(p, list)
				if list.Total == 0 {
					p.Line("There is no goal yet.")
					p.Next(`loopx start-goal --goal-text "<the objective>"`)
				} else {
					p.Next("loopx status --goal-id " + list.Goals[0].GoalID)
				}
			})
		}),
	}
	arg.Limit(cmd, &limit, 50)
	return cmd
}

func showCommand(a *app.State) *cobra.Command {
	cmd := &cobra.Command{Use: "show [ID]", Short: "Show a goal's objective, limits and lessons", Example: "  loopx goal show"}
	return onGoal(a, cmd, func(_ context.Context, s engine.Selector) error {
		g, err := a.Goal(s)
		if err != nil {
			return err
		}
		v, err := view.ReadAbout(g)
		if err != nil {
			return err
		}
		return a.Show(struct {
			GoalID string     `json:"goal_id"`
			Goal   view.About `json:"goal"`
		}{g.ID(), v}, func(p *page.Page) {
			renderAbout(p, v)
			p.Next(g.Command(app.NextStatus))
		})
	})
}

func renderAbout(p *page.Page, v view.About) {
	p.Cells(page.Paint(page.Bold, v.GoalID), page.Paint(page.Dim, "("+v.State+")"))
	s := v.Settings
	var f page.Fields
	f.Add("Objective", v.Objective)
	f.Add("Scope", v.Scope)
	f.Add("Authority", v.Authority)
	f.Add("Done when", v.DoneWhen)
	f.Add("Keep passing", v.KeepPassing)
	f.Add("Protected", v.Protected())
	f.Add("Reason", v.Reason)
	if v.AllPaused {
		f.Add("Paused", "with all goals, until `loopx goal resume --all-goals`")
	}
	f.Add("Started", v.StartedWhile)
	f.Add("Todos", view.Tally(v.Counts))
	f.Add("Quota", v.Quota.String())
	f.Add("Turns", fmt.Sprintf("a lease lasts %s, a turn at most %s", s.Lease, s.MaxTurn))
	f.Add("Brakes", fmt.Sprintf("a todo stalls at %d idle turns, %d failed attempts or %d turns; an agent stops at %d stalls",
		s.IdleTurns, s.MaxAttempts, s.MaxTurns, s.Stalls))
	f.Add("Lessons", words.Each(v.Lessons, func(l view.Lesson) string { return l.LessonID + "  " + l.Text })...)
	f.Add("Shared through", v.Remote)
	if v.Private {
		v.Ref += " of .git/loopx/private.git"
	}
	f.Add("Stored", fmt.Sprintf("%s, schema %s, started by %s on %s", v.Ref, v.Schema, v.CreatedBy, page.When(v.CreatedAt)))
	p.Table(f)
}

func stateCommand(a *app.State, verb string, state kernel.GoalState, short string) *cobra.Command {
	m := kernel.SetGoalState{State: state}
	cmd := &cobra.Command{Use: verb + " [ID]", Short: short, Example: "  loopx goal " + verb}
	cmd.Flags().StringVar(&m.Reason, "reason", "", "say `WHY`")
	var all bool
	if help := allGoalsHelp[state]; help != "" {
		cmd.Flags().BoolVar(&all, "all-goals", false, help)
		cmd.Example += "\n" + cmd.Example + " --all-goals"
	}
	return onGoal(a, cmd, func(ctx context.Context, s engine.Selector) error {
		if !all {
			return setState(ctx, a, s, m)
		}
		if s.ID != "" {
			return app.Usage("give either a goal or --all-goals")
		}
		return a.ChangeLimits(ctx, func(l *kernel.Limits, actor kernel.Actor) (kernel.Result, error) {
			if state == kernel.GoalActive {
				return l.Resume(actor)
			}
			return l.Pause(actor, m.Reason), nil
		})
	})
}

var allGoalsHelp = map[kernel.GoalState]string{
	kernel.GoalPaused: "pause every goal of this clone, and those that are started later",
	kernel.GoalActive: "end the pause on all goals; one that was paused by itself stays so",
}

func setState(ctx context.Context, a *app.State, s engine.Selector, m kernel.SetGoalState) error {
	g, result, err := a.Do(ctx, s, engine.Request{Move: m})
	if err != nil {
		return err
	}
	if m.State == kernel.GoalComplete {
		result.Notes = append(result.Notes, view.Closing(ctx, g).Lines()...)
	}
	if l, _ := g.Project().Limits(); m.State == kernel.GoalActive && l.PausedBy != "" { // the decision reports limits that cannot be read
		result.Notes = append(result.Notes, "it gives out no work before `loopx goal resume --all-goals`, as all goals are paused")
	}
	return a.ShowMove(g, view.ShowMove(g, result), app.NextStatus)
}
