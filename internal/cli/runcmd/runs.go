package runcmd

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"loopx/internal/cli/app"
	"loopx/internal/cli/arg"
	"loopx/internal/cli/page"
	"loopx/internal/engine"
	"loopx/internal/engine/runs"
	"loopx/internal/git/gitdb"
	"loopx/internal/harness"
	"loopx/internal/runner"
	"loopx/internal/text/words"
	"loopx/kernel"
)

// stopPatience is how long "loopx stop" waits for turns to be written back.
const stopPatience = time.Minute

// Runs returns the command "loopx runs".
func Runs(a *app.State) *cobra.Command {
	var limit int
	cmd := &cobra.Command{
		Use: "runs", Short: "Show this clone's runs: running, waiting, stopped or died", Args: cobra.NoArgs,
		Example: "  loopx runs\n  loopx runs --goal-id docs --json",
		RunE: app.Runs(func(context.Context, []string) error {
			all, err := chosenRuns(a, runs.List)
			if err != nil {
				return err
			}
			v := struct {
				Runs    []runs.Run `json:"runs"`
				Omitted int        `json:"omitted"`
			}{Runs: []runs.Run{}}
			for i, r := range all {
				if limit == 0 || i < limit || r.Lives() || r.NeedsYou {
					v.Runs = append(v.Runs, r)
				}
			}
			v.Omitted = len(all) - len(v.Runs)
			return a.Show(v, func(p *page.Page) {
				renderRuns(p, v.Runs)
				p.More(v.Omitted, "run")
				next := ""
				if i := slices.IndexFunc(all, func(r runs.Run) bool { return r.NeedsYou }); i >= 0 {
					next = all[i].Restart()
				}
				p.Next(cmp.Or(next, app.NextStatus))
			})
		}),
	}
	arg.Limit(cmd, &limit, 10)
	return cmd
}

// chosenRuns lists the runs of the goal that --goal-id names, or else all.
func chosenRuns(a *app.State, list func(*gitdb.Repo) []runs.Run) ([]runs.Run, error) {
	p, err := a.Open()
	if err != nil {
		return nil, err
	}
	if a.GoalID == "" {
		return list(p.Repo()), nil
	}
	g, err := a.Goal(engine.Selector{})
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(list(p.Repo()), func(r runs.Run) bool { return !r.Covers(g.ID()) }), nil
}

func renderRuns(p *page.Page, all []runs.Run) {
	tones := map[runs.State]page.Tone{runs.Running: page.Green, runs.Waiting: page.Yellow, runs.Stopped: page.Dim, runs.Died: page.Red}
	var rows [][]page.Cell
	for _, r := range all {
		goal, about := r.GoalID, r.Reason
		if r.AllGoals {
			goal = "all goals"
		}
		if len(r.Turns) > 0 {
			on := " on "
			if !r.Lives() {
				on = " was on "
			}
			about = strings.Join(words.Each(r.Turns, func(t runs.Turn) string { return t.AgentID + on + t.GoalID + "/" + t.TodoID }), ", ")
		} else if !r.Until.IsZero() {
			about = "until " + page.When(r.Until) + ". " + about
		}
		ago := kernel.Duration(max(time.Since(r.LastActivityAt), 0).Round(time.Second)).String() + " ago"
		rows = append(rows, []page.Cell{page.Paint(page.Bold, r.ID), page.Paint(tones[r.State], r.State), page.Plain(goal), page.Plain(r.AgentID), page.Paint(page.Dim, ago), page.Plain(words.Line(about, 200))})
	}
	p.TableOr(rows, "No run is known in this clone.")
	for _, r := range all {
		for _, goal := range slices.Sorted(maps.Keys(r.Problems)) {
			p.Warn(r.ID + " has set aside " + goal + ": " + r.Problems[goal])
		}
		if r.NeedsYou {
			p.Warn(r.ID + " ended unasked. " + runs.Remedy(r.ID, r.Restart()))
		}
		if r.Output != "" && (r.Lives() || r.NeedsYou) {
			p.Term("output of "+r.ID, r.Output)
		}
	}
}

// Stop returns the command "loopx stop".
func Stop(a *app.State) *cobra.Command {
	var afterTurn bool
	cmd := &cobra.Command{
		Use: "stop [RUN]", Short: "End this clone's runs, and clear those that died", Args: arg.AtMost(1),
		Long: `End the run that is named, or those of the goal that --goal-id names, or else all.
A turn under way is written back and counts as nothing, and its todo is free again.
A service does not start a run again that was stopped, until the next boot or login.

For the owner it also clears a run that died, and frees the todos which that held.
Starting the run again does so too.`,
		Example: "  loopx stop\n  loopx stop --after-turn",
		RunE: app.Runs(func(ctx context.Context, args []string) error {
			if a.Getenv(harness.RunVariable) != "" {
				return kernel.Refuse(kernel.CodeTurnOpen, `loopx gate add "QUESTION"`, "This is a turn of a run, and cannot stop one. If work should not go on, ask the owner.")
			}
			chosen, err := runsToStop(a, cmp.Or(args...))
			if err != nil {
				return err
			}
			return stop(ctx, a, chosen, afterTurn)
		}),
	}
	cmd.Flags().BoolVar(&afterTurn, "after-turn", false, "let the turns under way finish, and do not wait for that")
	return cmd
}

func runsToStop(a *app.State, id string) ([]runs.Run, error) {
	current, err := chosenRuns(a, runs.Current)
	switch {
	case err != nil:
		return nil, err
	case id != "" && !slices.ContainsFunc(runs.List(a.Project.Repo()), func(r runs.Run) bool { return r.ID == id }):
		return nil, kernel.Refuse(kernel.CodeNotFound, "loopx runs", "There is no run %q in this clone.", words.Line(id, 60))
	case id != "":
		return slices.DeleteFunc(current, func(r runs.Run) bool { return r.ID != id }), nil
	}
	if i := slices.IndexFunc(current, func(r runs.Run) bool { return r.AllGoals && r.Lives() }); i >= 0 && a.GoalID != "" {
		return nil, kernel.Refuse(kernel.CodeInvalid, "loopx goal pause", "%s works on all goals. Pause this one, or stop that run by its name.", current[i].ID)
	}
	return current, nil
}

func stop(ctx context.Context, a *app.State, chosen []runs.Run, afterTurn bool) error {
	repo, how := a.Project.Repo(), runs.StopNow
	if afterTurn {
		how = runs.StopAfterTurn
	}
	for _, r := range chosen {
		if r.Lives() {
			if err := runs.AskToStop(repo, r.ID, how); err != nil {
				return err
			}
		}
	}
	v := struct {
		Changed bool       `json:"changed"`
		Runs    []runs.Run `json:"runs"`
		Changes []string   `json:"changes"`
		Notes   []string   `json:"notes,omitempty"`
	}{Runs: []runs.Run{}, Changes: []string{}}
	patience, cancel := context.WithTimeout(ctx, stopPatience)
	defer cancel()
	for _, r := range chosen {
		lived := r.Lives()
		if lived && !afterTurn {
			r = runs.Await(patience, repo, r)
		}
		switch {
		case r.Lives() && afterTurn:
			v.Changes = append(v.Changes, r.ID+" stops once its turns under way have ended")
		case r.Lives():
			return kernel.Refuse(engine.CodeFailed, "loopx runs", "%s was asked to stop, and has not yet. It is process %d.", r.ID, r.PID)
		case lived && !r.NeedsYou:
			v.Changes = append(v.Changes, "stopped "+r.ID)
		case !a.Project.Actor().IsOwner():
			v.Notes = append(v.Notes, r.ID+" ended unasked, and only the owner can clear that")
		default:
			freed, err := runner.Clear(ctx, a.Options(), r)
			if err != nil {
				return err
			}
			r.NeedsYou, v.Changes = false, append(append(v.Changes, "cleared "+r.ID+", which had "+string(r.State)), freed...)
		}
		v.Runs = append(v.Runs, r)
	}
	v.Changed = len(v.Changes) > 0
	return a.Show(v, func(p *page.Page) {
		if len(chosen) == 0 {
			p.Line("Nothing is running.")
		}
		p.Changes(v.Changes, v.Notes)
		p.Next("loopx runs")
	})
}
