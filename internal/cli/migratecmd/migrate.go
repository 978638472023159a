// Package migratecmd has the commands that import, export and upgrade state, and undo an import.
package migratecmd

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"loopx/internal/cli/app"
	"loopx/internal/cli/arg"
	"loopx/internal/cli/page"
	"loopx/internal/engine"
	"loopx/internal/engine/view"
	"loopx/internal/text/words"
	"loopx/migrate"
)

// How many todos a page names for each field, and how many links.
const namedTodos, namedLinks = 10, 40

// Import returns the command "loopx import".
func Import(a *app.State) *cobra.Command {
	var o migrate.ImportOptions
	cmd := &cobra.Command{
		Use: "import PATH", Short: "Bring in a plan, a tracker's tasks, the original LoopX or an export", Args: arg.AtMost(1),
		Long: `Bring in a Markdown checklist or plan, the tasks of spec-kit, Kiro, Task Master, Ralph,
Backlog.md or beads, a YAML contract, an export, or a project of the original LoopX.
It makes one commit for each goal, never writes the source, and leaves what a goal has
already as it is. Plans and tasks join the active goal, unless --goal-id names another
or a new one. The report names all that could not be mapped.`,
		Example: "  loopx import . --dry-run\n  loopx import specs/001-search/tasks.md\n  loopx import plan.md --goal-id release",
		RunE: app.Runs(func(ctx context.Context, args []string) error {
			if len(args) == 0 {
				return app.Usage("name the file or directory to import")
			}
			p, err := a.Open()
			if err != nil {
				return err
			}
			o.GoalID, o.Home = a.GoalID, a.Getenv("HOME")
			o.Progress = func(stage string) { fmt.Fprintln(a.Err, words.Inert(stage)) }
			goals, err := migrate.Import(ctx, p, args[0], o)
			if err != nil {
				return err
			}
			v := struct {
				GoalID  string             `json:"goal_id"`
				Changed bool               `json:"changed"`
				DryRun  bool               `json:"dry_run"`
				Goals   []migrate.Imported `json:"goals"`
			}{goals[0].GoalID, !o.DryRun && slices.ContainsFunc(goals, func(g migrate.Imported) bool { return g.Changed }), o.DryRun, goals}
			return a.Show(v, func(p *page.Page) {
				for _, g := range goals {
					renderImported(p, g, o.DryRun)
				}
				if o.DryRun {
					p.Cells(page.Paint(page.Dim, "Next: the same command without --dry-run"))
				} else if g, err := a.Goal(engine.Selector{ID: v.GoalID}); err == nil {
					p.Next(g.Command(app.NextStatus))
				}
			})
		}),
	}
	cmd.Flags().StringVar(&o.RuntimeRoot, "runtime-root", "", "the `DIR` where the original keeps its runs (default: as its registry says)")
	cmd.Flags().BoolVar(&o.Private, "private", false, "keep a new goal where no push or bundle reaches")
	cmd.Flags().BoolVar(&o.DryRun, "dry-run", false, "show what would come, and change nothing")
	return cmd
}

func renderImported(p *page.Page, g migrate.Imported, dryRun bool) {
	goal := "goal " + g.GoalID
	if g.Created {
		goal = "the new " + goal
	}
	kind := cmp.Or(map[string]string{
		"spec-kit": "spec-kit plan", "kiro": "Kiro plan", "task-master": "Task Master list", "ralph": "Ralph plan",
	}[g.Kind], g.Kind)
	switch {
	case !g.Changed:
		p.Cells(page.Paint(page.Dim, "No change:"), page.Plain(goal+" has all of this "+kind+" already"))
	case dryRun:
		p.Line("Would import the %s into %s", kind, goal)
	default:
		p.Cells(page.Paint(page.Green, "✓"), page.Plain("imported the "+kind+" into "+goal))
	}
	var f page.Fields
	f.Add("  Added", g.Added.String())
	if g.Skipped != (migrate.Counts{}) {
		f.Add("  Skipped", g.Skipped.String()+", already there")
	}
	if g.Changed {
		f.Add("  Kept, not mapped", words.Each(g.Unmapped, func(what string) string {
			field, _, _ := strings.Cut(what, " (")
			if ids := g.UnmappedIn[field]; len(ids) > 0 {
				return field + ": " + words.List(ids, namedTodos)
			}
			return what
		})...)
	}
	links, omitted := page.FirstOf(words.Each(g.Unlinked, view.Unlinked.String), namedLinks)
	if omitted > 0 {
		links = append(links, fmt.Sprintf("and %d more; --json has them all", omitted))
	}
	f.AddIn(page.Yellow, "  Not linked", links...)
	f.Add("  Redacted, kept privately", slices.Compact(slices.Clone(g.Redacted))...)
	if g.Commands > 0 {
		f.Add("  Commands", words.Count(g.Commands, "command")+" came, and none runs before `loopx trust`")
	}
	f.Add("  Note", g.Notes...)
	p.Table(f)
}

// Export returns the command "loopx export".
func Export(a *app.State) *cobra.Command {
	var o migrate.ExportOptions
	var all bool
	cmd := &cobra.Command{
		Use: "export", Short: "Print a goal whole: to read, or to import elsewhere", Args: cobra.NoArgs,
		Long: `Print a goal with all its evidence and its history. Markdown is for people; YAML and
JSON import again. Private state is left out unless you ask for it.`,
		Example: "  loopx export > goal.md\n  loopx export --all --as yaml > loopx.yaml",
		RunE: app.Runs(func(context.Context, []string) error {
			goals, err := a.ChosenOrAll(all)
			if err != nil {
				return err
			}
			if a.WantsJSON() {
				o.Format = cmp.Or(o.Format, migrate.JSON)
			}
			o.Format = cmp.Or(o.Format, migrate.Markdown)
			taken := o.Exportable(goals)
			if left := len(goals) - len(taken); left > 0 {
				fmt.Fprintf(a.Err, "Left out, as --private was not given: %s.\n", words.Count(left, "private goal"))
			}
			return migrate.Export(a.Out, taken, o)
		}),
	}
	cmd.Flags().Var(arg.Choice(&o.Format, migrate.Markdown, migrate.YAML, migrate.JSON), "as", "write `markdown|yaml|json` (default markdown)")
	cmd.Flags().BoolVar(&o.Private, "private", false, "add private notes, command output and private goals")
	cmd.Flags().BoolVar(&all, "all", false, "every goal of the repository")
	return cmd
}

// Undo returns the command "loopx undo".
func Undo(a *app.State) *cobra.Command {
	var dryRun bool
	cmd := &cobra.Command{
		Use: "undo [COMMIT]", Short: "Take a move back, by a new commit; only the owner may", Args: arg.AtMost(1),
		Long: `Take back the move that history lists under COMMIT, or the last one that still stands.
It is refused where a later move has built on it. Effects, fences and spent quota never go back.`,
		Example: "  loopx undo\n  loopx undo 3f9a2c1e --dry-run",
		RunE: app.Runs(func(ctx context.Context, args []string) error {
			g, err := a.Goal(engine.Selector{})
			if err != nil {
				return err
			}
			result, err := migrate.Undo(ctx, g, migrate.UndoOptions{Commit: strings.Join(args, ""), OpID: a.OpID, DryRun: dryRun})
			if err != nil {
				return err
			}
			v := view.ShowMove(g, result)
			if dryRun && v.Changed {
				v.Changed, v.Summary = false, "would "+v.Summary
			}
			return a.Show(v, func(p *page.Page) {
				p.Moved(v)
				p.Next(g.Command(app.NextStatus))
			})
		}),
	}
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "say what it would take back, and change nothing")
	return cmd
}

// Migrate returns the command "loopx migrate".
func Migrate(a *app.State) *cobra.Command {
	var dryRun bool
	cmd := &cobra.Command{
		Use: "migrate", Short: "Raise goals to the schema of this loopx; only the owner may", Args: cobra.NoArgs,
		Long: `Raise every goal, or the one named, to the schema of this loopx. Each takes one commit,
whose parent is the old state. An older loopx can still read the goal afterwards, and
cannot write to it.

A goal needs schema 1.1.0 only for --protect and --keep-passing, and "loopx goal edit"
migrates it when you set one. The step also flags finished todos whose last command
failed, and the owner's todos that an agent dropped.`,
		Example: "  loopx migrate --dry-run",
		RunE: app.Runs(func(ctx context.Context, _ []string) error {
			goals, err := a.ChosenOrAll(true)
			if err != nil {
				return err
			}
			var v struct {
				Changed bool               `json:"changed"`
				DryRun  bool               `json:"dry_run"`
				Goals   []migrate.Upgraded `json:"goals"`
			}
			for _, g := range goals {
				u, err := migrate.Upgrade(ctx, g, dryRun)
				if err != nil {
					return err
				}
				v.Changed = v.Changed || u.Commit != ""
				v.DryRun = dryRun
				v.Goals = append(v.Goals, u)
			}
			return a.Show(v, func(p *page.Page) {
				for _, u := range v.Goals {
					renderUpgraded(p, u)
				}
				p.Next("loopx goal list")
			})
		}),
	}
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "take every step, and store nothing")
	return cmd
}

func renderUpgraded(p *page.Page, u migrate.Upgraded) {
	what := fmt.Sprintf("%s from schema %s to %s, in %s", u.GoalID, u.From, u.To, words.Count(u.Documents, "document"))
	switch {
	case !u.Changed:
		p.Cells(page.Paint(page.Dim, "No change:"), page.Plain(u.GoalID+" is at schema "+u.From+", and there is no later one"))
	case u.Commit == "":
		p.Line("Would migrate %s", what)
	default:
		p.Cells(page.Paint(page.Green, "✓"), page.Plain("migrated "+what))
	}
	for _, s := range u.Steps {
		p.Line("  %s", s)
	}
}
