package forgecmd

import (
	"cmp"
	"context"
	"strings"

	"github.com/spf13/cobra"

	"loopx/internal/cli/app"
	"loopx/internal/cli/arg"
	"loopx/internal/cli/page"
	"loopx/internal/engine"
	"loopx/internal/engine/view"
	"loopx/internal/text/words"
	"loopx/presets"
)

// Preset returns the command "loopx preset".
func Preset(a *app.State) *cobra.Command {
	return app.Parent("preset", "Start recurring work, such as a queue of issues", presetListCommand(a), presetShowCommand(a), presetStartCommand(a))
}

// presetRoot is the working tree whose presets count. Outside one, only the built-in ones do.
func presetRoot(a *app.State) (string, error) {
	p, err := a.Open()
	if err == nil {
		return p.Root(), nil
	}
	if engine.Explain(err).Code == engine.CodeNotRepository {
		err = nil
	}
	return "", err
}

func presetNames(a *app.State) cobra.CompletionFunc {
	return func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
		root, _ := presetRoot(a)     // a shell has no place for an error
		all, _ := presets.List(root) // nor for this one
		return words.Each(all, func(p presets.Preset) string { return p.Name + "\t" + page.OneLine(p.Summary) }), cobra.ShellCompDirectiveNoFileComp
	}
}

func presetListCommand(a *app.State) *cobra.Command {
	return &cobra.Command{
		Use: "list", Short: "List the built-in presets, and those in .loopx/presets", Args: cobra.NoArgs, Example: "  loopx preset list",
		RunE: app.Runs(func(context.Context, []string) error {
			root, err := presetRoot(a)
			if err != nil {
				return err
			}
			all, err := presets.List(root)
			if err != nil {
				return err
			}
			return a.Show(struct {
				Presets []presets.Preset `json:"presets"`
			}{all}, func(p *page.Page) {
				var rows [][]page.Cell
				for _, preset := range all {
					about := page.Plain(preset.Summary)
					if preset.Problem != "" {
						about = page.Paint(page.Red, preset.Problem)
					}
					rows = append(rows, []page.Cell{page.Paint(page.Bold, preset.Name), about})
				}
				p.Table(rows)
				p.Next("loopx preset show " + all[0].Name)
			})
		}),
	}
}

func presetShowCommand(a *app.State) *cobra.Command {
	return &cobra.Command{
		Use: "show NAME", Short: "Say what a preset reads, writes and costs", Args: arg.ExactlyOne("the preset"), ValidArgsFunction: presetNames(a),
		Example: "  loopx preset show daily-triage",
		RunE: app.Runs(func(_ context.Context, args []string) error {
			root, err := presetRoot(a)
			if err != nil {
				return err
			}
			preset, err := presets.Find(root, args[0])
			if err != nil {
				return err
			}
			return a.Show(struct {
				Preset presets.Preset `json:"preset"`
			}{preset}, func(p *page.Page) { renderPreset(p, preset) })
		}),
	}
}

func renderPreset(p *page.Page, preset presets.Preset) {
	p.Cells(page.Paint(page.Bold, preset.Name), page.Paint(page.Dim, "("+preset.Source+")"), page.Plain(preset.Summary))
	var f page.Fields
	if preset.Every == "" {
		f.Add("Runs", "each time that it is started")
	} else {
		f.Add("Runs", "when started, then every "+preset.Every+" in `loopx run`")
	}
	f.Add("Reads", preset.Reads...)
	f.Add("Writes", preset.Writes...)
	f.Add("Costs", preset.Costs...)
	p.Table(f)
	var rows [][]page.Cell
	next := "loopx preset start " + preset.Name
	for _, parameter := range preset.Parameters {
		if parameter.Required {
			parameter.Default = "<required>"
			next += " --set " + parameter.Name + "=<value>"
		}
		rows = append(rows, []page.Cell{page.Plain("  --set " + parameter.Name + "=" + parameter.Default), page.Paint(page.Dim, parameter.About)})
	}
	p.Table(rows)
	p.Next(next)
}

func presetStartCommand(a *app.State) *cobra.Command {
	var o presets.StartOptions
	var settings []string
	cmd := &cobra.Command{
		Use: "start NAME", Short: "Make a goal from a preset, and run its steps now", Args: arg.ExactlyOne("the preset"), ValidArgsFunction: presetNames(a),
		Long: `Make a goal from a preset, and run its steps now. Starting it again finds the same goal
and runs them again. "loopx run" repeats a recurring preset when it is due.`,
		Example: "  loopx preset start changelog-draft\n  loopx preset start daily-triage --set stale_after=60d\n  loopx preset start issue-queue --set label=agent",
		RunE: app.Runs(func(ctx context.Context, args []string) error {
			o.Name, o.GoalID, o.Set = args[0], a.GoalID, map[string]string{}
			for _, setting := range settings {
				name, value, found := strings.Cut(setting, "=")
				o.Set[name] = value
				if !found {
					return app.Usage("--set takes KEY=VALUE, and not %q", setting)
				}
			}
			return startPreset(ctx, a, o)
		}),
	}
	cmd.Flags().StringArrayVar(&settings, "set", nil, "give a parameter its value, as `KEY=VALUE`")
	cmd.Flags().BoolVar(&o.Private, "private", false, "keep the whole goal where no push or bundle reaches")
	return cmd
}

func startPreset(ctx context.Context, a *app.State, o presets.StartOptions) error {
	project, err := a.Open()
	if err != nil {
		return err
	}
	g, report, err := presets.Start(ctx, project, o)
	a.Chosen = g
	if err != nil {
		return orAgain(err, "loopx preset start", []string{o.Name})
	}
	changes, _ := page.FirstOf(report.Changes, shownPulls)
	return a.Show(struct {
		GoalID        string              `json:"goal_id"`
		Changed       bool                `json:"changed"`
		Changes       []string            `json:"changes,omitempty"`
		Notes         []string            `json:"notes,omitempty"`
		Files         []string            `json:"files,omitempty"`
		GateID        string              `json:"gate_id,omitempty"`
		SchedulerHint *view.SchedulerHint `json:"scheduler_hint"`
	}{g.ID(), len(changes) > 0, changes, report.Notes, report.Files, report.Gate, hintAt(report.WakeAt)}, func(p *page.Page) {
		p.Changes(changes, report.Notes)
		if len(changes) == 0 {
			p.Cells(page.Paint(page.Dim, "No change."))
		}
		next := ""
		if !report.WakeAt.IsZero() {
			p.Line("It is next due at %s.", page.When(report.WakeAt))
			next = "loopx run --wait"
		}
		if report.Gate != "" {
			next = "loopx gate show " + report.Gate
		}
		p.Next(g.Command(cmp.Or(next, app.NextStatus)))
	})
}
