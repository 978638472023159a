// Package setupcmd has the commands that connect loopx to a harness and check the result:
// setup and doctor for people, and hook and mcp for the harness to call.
package setupcmd

import (
	"context"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"loopx/internal/cli/app"
	"loopx/internal/cli/arg"
	"loopx/internal/cli/page"
	"loopx/internal/engine"
	"loopx/internal/engine/view"
	"loopx/internal/harness/setup"
	"loopx/internal/report/projects"
	"loopx/internal/text/words"
	"loopx/kernel"
)

type setupOptions struct {
	user, remove, dryRun bool
	// allow is nil unless --allow-commands was given.
	allow *bool
}

type setupJSON struct {
	*view.Refused
	Harness         string         `json:"harness,omitempty"`
	Changed         bool           `json:"changed"`
	DryRun          bool           `json:"dry_run,omitempty"`
	Files           []setup.Change `json:"files"`
	CommandsAllowed *bool          `json:"commands_allowed,omitempty"`
}

// Setup returns the command "loopx setup".
func Setup(a *app.State) *cobra.Command {
	var o setupOptions
	var allow bool
	names := words.Each(setup.Harnesses(), func(h setup.Harness) string { return h.Name })
	cmd := &cobra.Command{
		Use: "setup HARNESS", Short: "Connect an agent harness: its skill, hooks and MCP server", Args: arg.AtMost(1), ValidArgs: names,
		Long: "Connect " + strings.Join(names, ", ") + `.
It merges into the files that exist, and a second run changes nothing. A file that it
cannot parse is left alone, and it then exits 1.`,
		Example: "  loopx setup claude\n  loopx setup codex --user --dry-run\n  loopx setup cursor --remove\n  loopx setup --allow-commands",
	}
	flags := cmd.Flags()
	flags.BoolVar(&o.user, "user", false, "for all your projects, in your home directory")
	flags.BoolVar(&o.remove, "remove", false, "take out what setup put in")
	flags.BoolVar(&o.dryRun, "dry-run", false, "show the diff, and change nothing")
	flags.BoolVar(&allow, "allow-commands", false, "in this clone, let MCP run agents' commands outside their sandbox (owner); =false undoes it")
	cmd.RunE = app.Runs(func(_ context.Context, args []string) error {
		if flags.Changed("allow-commands") {
			o.allow = &allow
			if len(args) == 0 {
				return setUp(a, nil, o)
			}
		}
		if len(args) == 0 {
			return app.Usage("say which harness: %s", strings.Join(names, ", "))
		}
		name, _, _ := strings.Cut(strings.ToLower(args[0]), "-") // as in claude-code
		i := slices.Index(names, name)
		if i < 0 {
			return app.Usage("there is no harness %q: choose one of %s", args[0], strings.Join(names, ", "))
		}
		return setUp(a, &setup.Harnesses()[i], o)
	})
	return cmd
}

// scopeOf returns the project, or the user's home.
func scopeOf(a *app.State, user bool) (setup.Scope, error) {
	if user {
		home := a.Getenv("HOME")
		if !filepath.IsAbs(home) {
			return setup.Scope{}, kernel.Invalid("HOME does not name your home directory, so there is no place for your settings.")
		}
		return setup.Scope{Root: home, User: true, Receipts: filepath.Join(projects.StateDir(a.Env), "setup"), Getenv: a.Getenv}, nil
	}
	p, err := a.Open()
	if err != nil {
		return setup.Scope{}, err
	}
	repo := p.Repo()
	if repo.WorkTree == "" {
		return setup.Scope{}, kernel.Invalid("This repository has no working tree. Run setup in one of its worktrees, or with --user.")
	}
	return setup.Scope{Root: repo.WorkTree, Receipts: repo.Path("setup"), Getenv: a.Getenv}, nil
}

func setUp(a *app.State, h *setup.Harness, o setupOptions) error {
	v := setupJSON{DryRun: o.dryRun, Files: []setup.Change{}, CommandsAllowed: o.allow}
	if o.allow != nil {
		if o.dryRun || o.remove {
			return app.Usage("--allow-commands takes neither --dry-run nor --remove: undo it with --allow-commands=false")
		}
		p, err := a.Open()
		if err != nil {
			return err
		}
		v.Changed = p.CommandsAllowed() != *o.allow
		if err := p.AllowCommands(*o.allow); err != nil {
			return err
		}
	}
	if h != nil {
		scope, err := scopeOf(a, o.user)
		if err != nil && engine.Explain(err).Code == engine.CodeNotRepository {
			err = kernel.Refuse(engine.CodeNotRepository, "git init && loopx setup "+h.Name,
				"This is not a git repository. Make it one, or set up all your projects at once with --user.")
		}
		if err != nil {
			return err
		}
		v.Harness, v.Files = h.Name, scope.Run(*h, o.remove, o.dryRun)
		v.Changed = v.Changed || !o.dryRun && slices.ContainsFunc(v.Files, setup.Change.Changed)
	}
	if i := slices.IndexFunc(v.Files, func(c setup.Change) bool { return c.Action == setup.Fail }); i >= 0 {
		v.Refused = &view.Refused{
			Code: kernel.CodeInvalid, Hint: o.command(h.Name),
			Error: fmt.Sprintf("%s is left as it is: %s. Mend it, and run this again.", v.Files[i].Path, v.Files[i].Reason),
		}
	}
	return showSetup(a, h, o, v)
}

// command returns the command line that makes the change.
func (o setupOptions) command(harness string) string {
	line := "loopx setup " + harness
	if o.user {
		line += " --user"
	}
	if o.remove {
		line += " --remove"
	}
	return line
}

func showSetup(a *app.State, h *setup.Harness, o setupOptions, v setupJSON) error {
	if a.WantsJSON() {
		if err := a.WriteJSON(v.Refused == nil, v); err != nil || v.Refused == nil {
			return err
		}
		return app.ExitCode(app.ExitRefused)
	}
	p := a.NewPage()
	renderSetupFiles(p, v.Files)
	if o.allow != nil {
		p.Line("%s", commandsAllowed(*o.allow))
	}
	switch {
	case v.Refused != nil:
	case o.dryRun:
		p.Line("Nothing was changed.")
		p.Next(o.command(h.Name))
	case h == nil || o.remove:
		p.Next("loopx doctor")
	default:
		if _, err := exec.LookPath("loopx"); err != nil {
			p.Warn("loopx is not on PATH, where the harness will look for it. loopx doctor says how to add it.")
		}
		p.Line("%s", h.ManualSteps)
		p.Next(h.Start)
	}
	if _, err := io.WriteString(a.Out, p.String()); err != nil || v.Refused == nil {
		return err
	}
	return kernel.Refuse(v.Code, v.Hint, "%s", v.Error)
}

func commandsAllowed(allowed bool) string {
	if allowed {
		return "MCP takes and runs agents' commands in this clone, outside any sandbox."
	}
	return "MCP neither takes nor runs agents' commands in this clone."
}

func renderSetupFiles(p *page.Page, changes []setup.Change) {
	var rows [][]page.Cell
	for _, c := range changes {
		for line := range strings.Lines(c.Diff) {
			p.Cells(page.Paint(map[byte]page.Tone{'+': page.Green, '-': page.Red, '@': page.Cyan}[line[0]], strings.TrimSuffix(line, "\n")))
		}
		action, about := page.Paint(page.Dim, c.Action), c.Gives
		switch {
		case c.Changed():
			action.Tone = page.Green
		case c.Action == setup.Fail:
			action.Tone = page.Red
		}
		if c.Reason != "" {
			about += ": " + c.Reason
		}
		rows = append(rows, []page.Cell{action, page.Plain(c.Path), page.Paint(page.Dim, about)})
	}
	p.Table(rows)
}
