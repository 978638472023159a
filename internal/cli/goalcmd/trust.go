package goalcmd

import (
	"cmp"
	"context"
	"io"

	"github.com/spf13/cobra"

	"loopx/internal/cli/app"
	"loopx/internal/cli/page"
	"loopx/internal/engine"
	"loopx/internal/runner/runfile"
	"loopx/internal/text/words"
)

// Trust returns the command "loopx trust". checkFile finds the mistakes in a run file, which is then not offered.
func Trust(a *app.State, checkFile func(runfile.File) error) *cobra.Command {
	var dryRun bool
	cmd := &cobra.Command{
		Use: "trust", Short: "Let a goal's stored commands run in this clone (owner)", Args: cobra.NoArgs,
		Long: `Trust the goal's verify, gate, keep-passing and done-when commands that you did not
write here, with the checks of finished todos, which "loopx verify" runs again.
One that arrived by fetch or import runs only after that, and one that an agent wrote
then gives verified evidence, and leaves its sandbox. Trust is pinned to each command's
hash, in this clone.
On a terminal it asks first; elsewhere, read the commands with --dry-run.

It also trusts the present version of .loopx/run.yaml, once it has shown you that.`,
		Example: "  loopx trust --dry-run\n  loopx trust",
		RunE: app.Runs(func(ctx context.Context, _ []string) error {
			return trust(ctx, a, checkFile, dryRun)
		}),
	}
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "list the commands, and trust none")
	return cmd
}

// untrusted is what waits to be trusted, and once that is settled, whether it was.
type untrusted struct {
	GoalID   string                 `json:"goal_id"`
	Changed  bool                   `json:"changed"`
	Commands []engine.StoredCommand `json:"commands"`
	RunFile  runfile.File           `json:"run_file,omitempty"`
	// RunFileTrusted is false after a dry run, and for a version that is shown here for the first time.
	RunFileTrusted bool     `json:"run_file_trusted,omitempty"`
	Notes          []string `json:"notes,omitempty"`

	// goal is nil if none can be chosen, and only the run file is meant.
	goal *engine.Goal
}

func readUntrusted(a *app.State, checkFile func(runfile.File) error) (v untrusted, err error) {
	project, err := a.Open()
	if err != nil {
		return v, err
	}
	file, mistake := runfile.Read(project)
	if mistake = cmp.Or(mistake, checkFile(file)); mistake != nil {
		v.Notes = []string{engine.Explain(mistake).Message}
	} else if !file.Trusted(project) {
		v.RunFile = file
	}
	g, err := a.Goal(engine.Selector{})
	if err != nil && (v.RunFile != nil || mistake != nil) && a.GoalID == "" {
		v.Commands, v.Notes = []engine.StoredCommand{}, append(v.Notes, "no goal's commands are listed: "+engine.Explain(err).Message)
		return v, nil
	}
	if err != nil {
		return v, err
	}
	v.goal, v.GoalID = g, g.ID()
	v.Commands, err = g.Untrusted()
	return v, err
}

func (v untrusted) list(a *app.State) string {
	list := a.NewPage()
	var rows [][]page.Cell
	for _, c := range v.Commands {
		by := "by " + c.Author
		if c.Sandboxed {
			by += ", in a sandbox"
		}
		rows = append(rows, []page.Cell{page.Paint(page.Bold, cmp.Or(c.About, "done_when")), page.Paint(page.Dim, by), page.Plain(c.Run)})
	}
	list.Table(rows)
	if v.RunFile != nil {
		list.Cells(page.Paint(page.Bold, runfile.Name))
		list.Indented(v.RunFile.Text())
	}
	return list.String()
}

// command returns a command line for the goal, if there is one.
func (v untrusted) command(line string) string {
	if v.goal == nil {
		return line
	}
	return v.goal.Command(line)
}

func trust(ctx context.Context, a *app.State, checkFile func(runfile.File) error, dryRun bool) error {
	v, err := readUntrusted(a, checkFile)
	if err != nil {
		return err
	}
	waits := len(v.Commands) > 0 || v.RunFile != nil
	asks := a.Terminal && !a.WantsJSON() && !dryRun && waits
	if asks {
		_, _ = io.WriteString(a.Err, v.list(a)) // the question that follows would fail alike
		dryRun = !app.Yes(a.Asker(ctx)("Let these run here, with your rights? [y/N]"))
	}
	if !dryRun && v.goal != nil {
		if err := v.goal.Trust(ctx, v.Commands); err != nil {
			return err
		}
	}
	switch {
	case v.RunFile == nil:
	case !dryRun && (asks || v.RunFile.Seen(a.Project) || !a.Project.Actor().IsOwner()): // the last is refused
		if err := v.RunFile.Trust(a.Project); err != nil {
			return err
		}
		v.RunFileTrusted = true
	case !dryRun:
		v.Notes = append(v.Notes, runfile.Name+" is not trusted yet, since you had not been shown this version")
		fallthrough
	default:
		v.RunFile.NoteShown(a.Project)
	}
	v.Changed = !dryRun && len(v.Commands) > 0 || v.RunFileTrusted
	return a.Show(v, func(p *page.Page) {
		if !asks {
			p.WriteString(v.list(a))
		}
		if !waits {
			p.Line("No command waits to be trusted.")
		}
		if !dryRun && len(v.Commands) > 0 {
			p.Done("trusted " + words.Count(len(v.Commands), "command"))
		}
		if v.RunFileTrusted {
			p.Done("trusted " + runfile.Name)
		}
		p.Changes(nil, v.Notes)
		switch {
		case v.RunFileTrusted:
			p.Next("loopx run")
		case waits && (dryRun || v.RunFile != nil):
			p.Next(v.command("loopx trust"))
		default:
			p.Next(v.command(app.NextStatus))
		}
	})
}
