package statuscmd

import (
	"cmp"
	"context"
	"slices"

	"github.com/spf13/cobra"

	"loopx/internal/cli/app"
	"loopx/internal/cli/page"
	"loopx/internal/proc"
	"loopx/internal/report/overview"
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
		}
		return one(cmd, args)
	}
	return cmd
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
	return a.Show(v, func(p *page.Page) { renderMachine(p, v.Projects, v.NeedsYou) })
}

func renderMachine(p *page.Page, all []overview.Project, needs int) {
	if len(all) == 0 {
		p.Line("No project with a goal is connected on this machine.")
		p.Next("loopx connect")
		return
	}
	var waiting, goals [][]page.Cell
	var next string
	for _, project := range all {
		for _, g := range slices.DeleteFunc(slices.Clone(project.Goals), func(g overview.Summary) bool { return g.State == kernel.GoalArchived }) {
			name := page.Paint(page.Bold, project.Name+"/"+g.GoalID)
			for _, n := range g.Needs {
				waiting = append(waiting, []page.Cell{name, page.Paint(page.Yellow, n.Kind), page.Plain(cmp.Or(n.GateID, n.TodoID)), page.Plain(page.OneLine(n.Text))})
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
