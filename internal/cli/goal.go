package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"loopx/internal/engine"
	"loopx/internal/engine/view"
	"loopx/internal/text/words"
	"loopx/kernel"
)

func (a *app) goalCommand() *cobra.Command {
	return parent("goal", "List, show, edit, pause and close goals",
		a.goalListCommand(), a.goalShowCommand(), a.goalEditCommand(),
		a.goalStateCommand("pause", kernel.GoalPaused, "Give out no more work until the owner resumes"),
		a.goalStateCommand("resume", kernel.GoalActive, "Make a goal active again (owner)"),
		a.goalStateCommand("complete", kernel.GoalComplete, "Close a goal as achieved (owner)"),
		a.goalStateCommand("archive", kernel.GoalArchived, "Put a goal away; its history stays (owner)"),
	)
}

// onGoal gives a command an optional goal id as its argument.
func (a *app) onGoal(cmd *cobra.Command, body func(ctx context.Context, s engine.Selector) error) *cobra.Command {
	cmd.Args, cmd.ValidArgsFunction = atMost(1), a.goalIDs
	cmd.RunE = runs(func(ctx context.Context, args []string) error {
		id, err := (&operand{"goal-id", a.goalID}).from(args)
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
	// Error says why a goal cannot be read.
	Error string `json:"error,omitempty"`
}

func (a *app) listGoals(limit int) (goalList, error) {
	p, err := a.open()
	if err != nil {
		return goalList{}, err
	}
	goals, err := p.Goals()
	list := goalList{Goals: []goalRow{}, Total: len(goals)}
	goals, list.Omitted = firstOf(goals, limit)
	for _, g := range goals {
		v, err := view.ReadAbout(g)
		row := goalRow{
			GoalID: g.ID(), Objective: words.Cut(v.Objective, listedObjective), State: v.State,
			Private: v.Private, Shared: v.Shared, Counts: v.Counts, PendingGates: v.PendingGates,
		}
		if err != nil {
			row.State = "unreadable"
			row.Error = view.RefusedBy(err).Error
		}
		list.Goals = append(list.Goals, row)
	}
	return list, err
}

func (p *page) goals(list goalList) {
	var rows [][]cell
	for _, g := range list.Goals {
		state := string(g.State)
		progress := fmt.Sprintf("%d/%d", g.Counts[kernel.Done], g.Counts.Total()-g.Counts[kernel.Superseded])
		if g.Private {
			state += ", private"
		} else if g.Shared {
			state += ", shared"
		}
		var asks cell
		if g.PendingGates > 0 {
			asks = paint(yellow, words.Count(g.PendingGates, "question"))
		}
		rows = append(rows, []cell{paint(bold, g.GoalID), plain(state), plain(progress), asks, plain(oneLine(g.Objective) + g.Error)})
	}
	p.table(rows)
	p.more(list.Omitted, "goal")
}

func (a *app) goalListCommand() *cobra.Command {
	var limit int
	cmd := &cobra.Command{
		Use: "list", Short: "List this repository's goals", Args: cobra.NoArgs, Example: "  loopx goal list",
		RunE: runs(func(context.Context, []string) error {
			list, err := a.listGoals(limit)
			if err != nil {
				return err
			}
			return a.show(list, func(p *page) {
				p.goals(list)
				if list.Total == 0 {
					p.line("There is no goal yet.")
					p.next(`loopx start-goal --goal-text "<the objective>"`)
				} else {
					p.next("loopx status --goal-id " + list.Goals[0].GoalID)
				}
			})
		}),
	}
	limitFlag(cmd, &limit, 50)
	return cmd
}

func (a *app) goalShowCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "show [ID]", Short: "Show a goal's objective, limits and lessons", Example: "  loopx goal show"}
	return a.onGoal(cmd, func(_ context.Context, s engine.Selector) error {
		g, err := a.goal(s)
		if err != nil {
			return err
		}
		v, err := view.ReadAbout(g)
		if err != nil {
			return err
		}
		return a.show(struct {
			GoalID string     `json:"goal_id"`
			Goal   view.About `json:"goal"`
		}{g.ID(), v}, func(p *page) {
			p.about(v)
			p.next(g.Command(nextStatus))
		})
	})
}

func (p *page) about(v view.About) {
	p.cells(paint(bold, v.GoalID), paint(dim, "("+v.State+")"))
	s := v.Settings
	var f fields
	f.add("Objective", v.Objective)
	f.add("Scope", v.Scope)
	f.add("Authority", v.Authority)
	f.add("Done when", v.DoneWhen)
	f.add("Reason", v.Reason)
	f.add("Todos", view.Tally(v.Counts))
	f.add("Quota", v.Quota.String())
	f.add("Turns", fmt.Sprintf("a lease lasts %s, a turn at most %s", s.Lease, s.MaxTurn))
	f.add("Brakes", fmt.Sprintf("a todo stalls at %d idle turns, %d failed attempts or %d turns; an agent stops at %d stalls",
		s.IdleTurns, s.MaxAttempts, s.MaxTurns, s.Stalls))
	f.add("Lessons", words.Each(v.Lessons, func(l view.Lesson) string { return l.LessonID + "  " + l.Text })...)
	f.add("Shared through", v.Remote)
	if v.Private {
		v.Ref += " of .git/loopx/private.git"
	}
	f.add("Stored", fmt.Sprintf("%s, schema %s, started by %s on %s", v.Ref, v.Schema, v.CreatedBy, when(v.CreatedAt)))
	p.table(f)
}

func (a *app) goalEditCommand() *cobra.Command {
	var m kernel.EditGoal
	cmd := &cobra.Command{
		Use: "edit [ID]", Short: "Change a goal's objective, authority, check or brakes (owner)",
		Example: `  loopx goal edit --authority "May commit; may not push"
  loopx goal edit --done-when "make test" --max-turns 20`,
	}
	flags := cmd.Flags()
	flags.Var(given(&m.Objective, asText), "goal-text", "the objective, as `TEXT`")
	flags.Var(given(&m.Scope, asText), "scope", "what the work may touch, as `TEXT`")
	flags.Var(given(&m.Authority, asText), "authority", "what agents may do without asking, as `TEXT`")
	flags.Var(given(&m.DoneWhen, asText), "done-when", "the `CMD` that passes once the goal is met; empty for none")
	flags.Var(given(&m.Lease, asSpan), "lease", "a claim lasts `D` unless told")
	flags.Var(given(&m.MaxTurn, asSpan), "max-turn", "a turn ends after `D`, whatever is renewed")
	flags.Var(given(&m.IdleTurns, asCount[int]), "idle-turns", "a todo stalls after `N` idle turns in a row")
	flags.Var(given(&m.MaxAttempts, asCount[int]), "max-attempts", "a todo stalls after `N` failed attempts")
	flags.Var(given(&m.MaxTurns, asCount[int]), "max-turns", "a todo stalls after `N` turns")
	flags.Var(given(&m.Stalls, asCount[int]), "stalls", "an agent is stopped after it stalls `N` todos in a row")
	return a.onGoal(cmd, func(ctx context.Context, s engine.Selector) error {
		if m == (kernel.EditGoal{}) {
			return usage("say what to change")
		}
		return a.move(ctx, s, engine.Request{Move: m}, "loopx goal show")
	})
}

func (a *app) goalStateCommand(verb string, state kernel.GoalState, short string) *cobra.Command {
	m := kernel.SetGoalState{State: state}
	cmd := &cobra.Command{Use: verb + " [ID]", Short: short, Example: "  loopx goal " + verb}
	cmd.Flags().StringVar(&m.Reason, "reason", "", "say `WHY`")
	return a.onGoal(cmd, func(ctx context.Context, s engine.Selector) error {
		return a.move(ctx, s, engine.Request{Move: m}, nextStatus)
	})
}
