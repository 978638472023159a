package cli

import (
	"cmp"
	"context"
	"strings"

	"github.com/spf13/cobra"

	"loopx/internal/engine"
	"loopx/internal/engine/view"
	"loopx/internal/text/words"
	"loopx/presets"
)

func (a *app) presetCommand() *cobra.Command {
	return parent("preset", "Start recurring work that only reads and drafts", a.presetListCommand(), a.presetShowCommand(), a.presetStartCommand())
}

// presetRoot is the working tree whose presets count. Outside one, only the built-in ones do.
func (a *app) presetRoot() (string, error) {
	p, err := a.open()
	if err == nil {
		return p.Root(), nil
	}
	if engine.Explain(err).Code == engine.CodeNotRepository {
		err = nil
	}
	return "", err
}

func (a *app) presetNames(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	root, _ := a.presetRoot()    // a shell has no place for an error
	all, _ := presets.List(root) // nor for this one
	return words.Each(all, func(p presets.Preset) string { return p.Name + "\t" + oneLine(p.Summary) }), cobra.ShellCompDirectiveNoFileComp
}

func (a *app) presetListCommand() *cobra.Command {
	return &cobra.Command{
		Use: "list", Short: "List the built-in presets, and those in .loopx/presets", Args: cobra.NoArgs, Example: "  loopx preset list",
		RunE: runs(func(context.Context, []string) error {
			root, err := a.presetRoot()
			if err != nil {
				return err
			}
			all, err := presets.List(root)
			if err != nil {
				return err
			}
			return a.show(struct {
				Presets []presets.Preset `json:"presets"`
			}{all}, func(p *page) {
				var rows [][]cell
				for _, preset := range all {
					about := plain(preset.Summary)
					if preset.Problem != "" {
						about = paint(red, preset.Problem)
					}
					rows = append(rows, []cell{paint(bold, preset.Name), about})
				}
				p.table(rows)
				p.next("loopx preset show " + all[0].Name)
			})
		}),
	}
}

func (a *app) presetShowCommand() *cobra.Command {
	return &cobra.Command{
		Use: "show NAME", Short: "Say what a preset reads, writes and costs", Args: exactlyOne("the preset"), ValidArgsFunction: a.presetNames,
		Example: "  loopx preset show daily-triage",
		RunE: runs(func(_ context.Context, args []string) error {
			root, err := a.presetRoot()
			if err != nil {
				return err
			}
			preset, err := presets.Find(root, args[0])
			if err != nil {
				return err
			}
			return a.show(struct {
				Preset presets.Preset `json:"preset"`
			}{preset}, func(p *page) { p.preset(preset) })
		}),
	}
}

func (p *page) preset(preset presets.Preset) {
	p.cells(paint(bold, preset.Name), paint(dim, "("+preset.Source+")"), plain(preset.Summary))
	var f fields
	if preset.Every == "" {
		f.add("Runs", "each time that it is started")
	} else {
		f.add("Runs", "when started, then every "+preset.Every+" in `loopx run`")
	}
	f.add("Reads", preset.Reads...)
	f.add("Writes", preset.Writes...)
	f.add("Costs", preset.Costs...)
	p.table(f)
	var rows [][]cell
	next := "loopx preset start " + preset.Name
	for _, parameter := range preset.Parameters {
		if parameter.Required {
			parameter.Default = "<required>"
			next += " --set " + parameter.Name + "=<value>"
		}
		rows = append(rows, []cell{plain("  --set " + parameter.Name + "=" + parameter.Default), paint(dim, parameter.About)})
	}
	p.table(rows)
	p.next(next)
}

func (a *app) presetStartCommand() *cobra.Command {
	var o presets.StartOptions
	var settings []string
	cmd := &cobra.Command{
		Use: "start NAME", Short: "Make a goal from a preset, and run its steps now", Args: exactlyOne("the preset"), ValidArgsFunction: a.presetNames,
		Long: `Make a goal from a preset, and run its steps now. Starting it again finds the same goal
and runs them again. "loopx run" repeats a recurring preset when it is due.`,
		Example: "  loopx preset start changelog-draft\n  loopx preset start daily-triage --set stale_after=60d",
		RunE: runs(func(ctx context.Context, args []string) error {
			o.Name, o.GoalID, o.Set = args[0], a.goalID, map[string]string{}
			for _, setting := range settings {
				name, value, found := strings.Cut(setting, "=")
				o.Set[name] = value
				if !found {
					return usage("--set takes KEY=VALUE, and not %q", setting)
				}
			}
			return a.startPreset(ctx, o)
		}),
	}
	cmd.Flags().StringArrayVar(&settings, "set", nil, "give a parameter its value, as `KEY=VALUE`")
	cmd.Flags().BoolVar(&o.Private, "private", false, "keep the whole goal where no push or bundle reaches")
	return cmd
}

func (a *app) startPreset(ctx context.Context, o presets.StartOptions) error {
	project, err := a.open()
	if err != nil {
		return err
	}
	g, report, err := presets.Start(ctx, project, o)
	a.chosen = g
	if err != nil {
		return orAgain(err, "loopx preset start", []string{o.Name})
	}
	changes, _ := firstOf(report.Changes, shownPulls)
	return a.show(struct {
		GoalID        string              `json:"goal_id"`
		Changed       bool                `json:"changed"`
		Changes       []string            `json:"changes,omitempty"`
		Notes         []string            `json:"notes,omitempty"`
		Files         []string            `json:"files,omitempty"`
		SchedulerHint *view.SchedulerHint `json:"scheduler_hint"`
	}{g.ID(), len(changes) > 0, changes, report.Notes, report.Files, hintAt(report.WakeAt)}, func(p *page) {
		p.changes(changes, report.Notes)
		if len(changes) == 0 {
			p.cells(paint(dim, "No change."))
		}
		next := ""
		if !report.WakeAt.IsZero() {
			p.line("It is next due at %s.", when(report.WakeAt))
			next = "loopx run --wait"
		}
		p.next(g.Command(cmp.Or(next, nextStatus)))
	})
}
