package statuscmd

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"loopx/internal/cli/app"
	"loopx/internal/cli/page"
	"loopx/internal/engine"
	"loopx/internal/proc"
	"loopx/internal/report/overview"
	"loopx/internal/text/words"
	"loopx/kernel"
)

// withAll gives the status command its --all.
func withAll(a *app.State, cmd *cobra.Command) *cobra.Command {
	var all bool
	var scan []string
	cmd.Flags().BoolVar(&all, "all", false, "show what needs you in every project connected on this machine")
	cmd.Flags().StringArrayVar(&scan, "scan", nil, "with --all, first connect every project below `DIR`")
	cmd.Example += "\n  loopx status --all\n  loopx status --all --scan ~/src"
	one := cmd.RunE
	every := app.Runs(func(ctx context.Context, _ []string) error { return statusOfAll(ctx, a, scan) })
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		switch {
		case all:
			return every(cmd, args)
		case len(scan) > 0:
			return app.Usage("the flag --scan goes with --all")
		case isGlance(a):
			return app.Runs(func(ctx context.Context, _ []string) error { return statusOfProject(ctx, a) })(cmd, args)
		}
		return one(cmd, args)
	}
	return cmd
}

// isGlance reports whether the owner, at a screen, has named no goal.
func isGlance(a *app.State) bool {
	if !a.Screen || a.WantsJSON() || a.GoalID != "" || a.Getenv("LOOPX_GOAL_ID") != "" {
		return false
	}
	p, err := a.Open()
	return err == nil && p.Actor().IsOwner()
}

// statusOfProject shows every goal: the one that is meant in full, or else a line for each.
func statusOfProject(ctx context.Context, a *app.State) error {
	p := a.NewPage()
	g, err := a.Goal(engine.Selector{})
	switch {
	case err == nil:
		s, err := readStatus(ctx, g)
		if err != nil {
			return err
		}
		renderOthers(p, a.Project, g.ID())
		renderStatus(p, s)
	case engine.Explain(err).Code == engine.CodeGoalAmbiguous:
		all := overview.ReadProject(ctx, a.Project, needsShown)
		renderGoals(p, []overview.Project{all}, stepAmong(a.Project, all.Goals))
	default:
		return err
	}
	_, err = io.WriteString(a.Out, p.String())
	return err
}

// renderOthers names the goals besides the one that is shown.
func renderOthers(p *page.Page, project *engine.Project, shown string) {
	goals, _ := project.Goals() // they have just been listed
	var others []string
	for _, g := range goals {
		if g.ID() == shown {
			continue
		}
		state, err := engine.Read(g, func(tx *kernel.Tx) (kernel.GoalState, error) { return tx.Goal().State, nil })
		if err != nil {
			state = "unreadable"
		}
		if state != kernel.GoalArchived {
			others = append(others, fmt.Sprintf("%s (%s)", g.ID(), state))
		}
	}
	if len(others) > 0 {
		p.Cells(page.Paint(page.Dim, "Other goals: "+words.List(others, 8)))
	}
}

// stepAmong returns the command that shows the goal which needs the owner first, or else an active one.
func stepAmong(project *engine.Project, goals []overview.Summary) string {
	i := slices.IndexFunc(goals, func(g overview.Summary) bool { return g.NeedCount() > 0 })
	if i < 0 {
		i = slices.IndexFunc(goals, func(g overview.Summary) bool { return !g.Closed() })
	}
	if i >= 0 {
		if g, err := project.Goal(engine.Selector{ID: goals[i].GoalID}); err == nil {
			return g.Command(app.NextStatus)
		}
	}
	return "loopx goal list"
}

// needsShown is how many needs of each kind status --all gives for a goal.
const needsShown = 5

func statusOfAll(ctx context.Context, a *app.State, scan []string) error {
	index, err := a.MachineIndex()
	if err != nil {
		return err
	}
	for _, dir := range scan {
		if err := index.Scan(dir); err != nil {
			return kernel.Refuse(kernel.CodeNotFound, "", "%s", app.Sentence("cannot scan: "+err.Error()))
		}
	}
	v := struct {
		NeedsYou int                `json:"needs_you"`
		Projects []overview.Project `json:"projects"`
	}{Projects: overview.Survey(ctx, index.List(), a.Options(), needsShown)}
	for _, project := range v.Projects {
		for _, g := range project.Goals {
			v.NeedsYou += g.NeedCount()
		}
	}
	return a.Show(v, func(p *page.Page) { renderMachine(p, v.Projects) })
}

func renderMachine(p *page.Page, all []overview.Project) {
	if len(all) == 0 {
		p.Line("No project with a goal is connected on this machine.")
		p.Next("loopx connect")
		return
	}
	renderGoals(p, all, "")
}

// renderGoals lists what needs the owner, and then the goals. Without next, it leads to the first need.
func renderGoals(p *page.Page, all []overview.Project, next string) {
	var waiting, goals [][]page.Cell
	needs := 0
	for _, project := range all {
		for _, g := range slices.DeleteFunc(slices.Clone(project.Goals), func(g overview.Summary) bool { return g.State == kernel.GoalArchived }) {
			name := page.Paint(page.Bold, strings.TrimPrefix(project.Name+"/"+g.GoalID, "/"))
			needs += g.NeedCount()
			for _, n := range g.Needs {
				waiting = append(waiting, []page.Cell{name, page.Paint(page.Yellow, n.Kind), page.Plain(cmp.Or(n.GateID, n.TodoID)), page.Plain(page.OneLine(n.Text))})
				if n.GateID != "" { // its question is cut short here, and is to be read before it is answered
					n.Command = proc.QuoteAll("loopx", "gate", "show", n.GateID, "--goal-id", g.GoalID)
				}
				next = cmp.Or(next, n.Command+" "+proc.QuoteAll("--project", project.Dir))
			}
			if g.NeedsOmitted > 0 {
				waiting = append(waiting, []page.Cell{name, {}, {}, page.Paint(page.Dim, "… and "+overview.Number(g.NeedsOmitted)+" more")})
			}
			goals = append(goals, []page.Cell{name, page.Plain(g.Outlook.Label), page.Plain(tally(g.Counts, g.Doubted)), page.Plain(page.OneLine(g.Objective))})
		}
		for _, fault := range project.Faults {
			goals = append(goals, []page.Cell{page.Paint(page.Bold, project.Name), page.Paint(page.Red, "Unreadable"), {}, page.Plain(fault)})
		}
	}
	if needs == 0 {
		p.Line("Nothing needs you.")
	} else {
		p.Line("Needs you: %d", needs)
	}
	p.Table(waiting)
	p.Blank()
	p.Table(goals)
	p.Next(cmp.Or(next, "loopx dashboard"))
}
