package cli

import (
	"cmp"
	"context"
	"slices"

	"github.com/spf13/cobra"

	"loopx/internal/engine"
	"loopx/internal/engine/projects"
	"loopx/internal/engine/view"
	"loopx/internal/proc"
	"loopx/internal/report/overview"
	"loopx/kernel"
)

// listProject notes the open project, if there is one, in this machine's index.
func (a *app) listProject() *projects.Index {
	index := projects.Open(a.env)
	if a.project != nil {
		index.Add(a.project.Root())
	}
	return index
}

// listAfter lists the project after the other commands that can bring a goal into it.
func (a *app) listAfter(cmd *cobra.Command) {
	if cmd.Name() == "start" || cmd.CommandPath() == "loopx import" || cmd.CommandPath() == "loopx sync" {
		a.listProject()
	}
}

// machine gives the index, with the project that the user stands in. Standing in
// none is no fault, unless one was named.
func (a *app) machine() (*projects.Index, error) {
	if _, err := a.open(); err != nil && (a.dir != "" || engine.Explain(err).Code != engine.CodeNotRepository) {
		return nil, err
	}
	return a.listProject(), nil
}

// withAll gives the status command its --all.
func (a *app) withAll(cmd *cobra.Command) *cobra.Command {
	var all bool
	var scan []string
	cmd.Flags().BoolVar(&all, "all", false, "show what needs you in every project connected on this machine")
	cmd.Flags().StringArrayVar(&scan, "scan", nil, "with --all, first connect every project below `DIR`")
	cmd.Example += "\n  loopx status --all\n  loopx status --all --scan ~/src"
	one := cmd.RunE
	every := runs(func(ctx context.Context, _ []string) error { return a.statusOfAll(ctx, scan) })
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		switch {
		case all:
			return every(cmd, args)
		case len(scan) > 0:
			return usage("the flag --scan goes with --all")
		}
		return one(cmd, args)
	}
	return cmd
}

// needsShown is how many needs of each kind status --all gives for a goal.
const needsShown = 5

func (a *app) statusOfAll(ctx context.Context, scan []string) error {
	index, err := a.machine()
	if err != nil {
		return err
	}
	for _, dir := range scan {
		if err := index.Scan(dir); err != nil {
			return &engine.Refusal{Code: kernel.CodeNotFound, Message: sentence("cannot scan: " + err.Error())}
		}
	}
	v := struct {
		NeedsYou int                `json:"needs_you"`
		Projects []overview.Project `json:"projects"`
	}{Projects: overview.Survey(ctx, index.List(), a.options(), needsShown)}
	for _, project := range v.Projects {
		for _, g := range project.Goals {
			v.NeedsYou += g.NeedCount()
		}
	}
	return a.show(v, func(p *page) { p.machine(v.Projects, v.NeedsYou) })
}

func (p *page) machine(all []overview.Project, needs int) {
	if len(all) == 0 {
		p.line("No project with a goal is connected on this machine.")
		p.next("loopx connect")
		return
	}
	var waiting, goals [][]cell
	var next string
	for _, project := range all {
		for _, g := range slices.DeleteFunc(slices.Clone(project.Goals), func(g overview.Summary) bool { return g.State == kernel.GoalArchived }) {
			name := paint(bold, project.Name+"/"+g.GoalID)
			for _, n := range g.Needs {
				waiting = append(waiting, []cell{name, paint(yellow, n.Kind), plain(cmp.Or(n.GateID, n.TodoID)), plain(oneLine(n.Text))})
				next = cmp.Or(next, n.Command+" "+proc.QuoteAll("--project", project.Dir))
			}
			if g.NeedsOmitted > 0 {
				waiting = append(waiting, []cell{name, {}, {}, paint(dim, "… and "+overview.Number(g.NeedsOmitted)+" more")})
			}
			goals = append(goals, []cell{name, plain(g.Outlook.Label), plain(view.Tally(g.Counts)), plain(oneLine(g.Objective))})
		}
		for _, fault := range project.Faults {
			goals = append(goals, []cell{paint(bold, project.Name), paint(red, "Unreadable"), {}, plain(fault)})
		}
	}
	if needs == 0 {
		p.line("Nothing needs you.")
	} else {
		p.line("Needs you: %d", needs)
	}
	p.table(waiting)
	p.blank()
	p.table(goals)
	p.next(cmp.Or(next, "loopx dashboard"))
}
