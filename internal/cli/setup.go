package cli

import (
	"context"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"loopx/internal/engine"
	"loopx/internal/engine/projects"
	"loopx/internal/engine/view"
	"loopx/internal/harness/setup"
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

func (a *app) setupCommand() *cobra.Command {
	var o setupOptions
	var allow bool
	names := words.Each(setup.Harnesses(), func(h setup.Harness) string { return h.Name })
	cmd := &cobra.Command{
		Use: "setup HARNESS", Short: "Connect an agent harness: its skill, hooks and MCP server", Args: atMost(1), ValidArgs: names,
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
	cmd.RunE = runs(func(_ context.Context, args []string) error {
		if flags.Changed("allow-commands") {
			o.allow = &allow
			if len(args) == 0 {
				return a.setup(nil, o)
			}
		}
		if len(args) == 0 {
			return usage("say which harness: %s", strings.Join(names, ", "))
		}
		name, _, _ := strings.Cut(strings.ToLower(args[0]), "-") // as in claude-code
		i := slices.Index(names, name)
		if i < 0 {
			return usage("there is no harness %q: choose one of %s", args[0], strings.Join(names, ", "))
		}
		return a.setup(&setup.Harnesses()[i], o)
	})
	return cmd
}

// scope is the project, or the user's home.
func (a *app) scope(user bool) (setup.Scope, error) {
	if user {
		home := a.getenv("HOME")
		if !filepath.IsAbs(home) {
			return setup.Scope{}, &engine.Refusal{Code: kernel.CodeInvalid, Message: "HOME does not name your home directory, so there is no place for your settings."}
		}
		return setup.Scope{Root: home, User: true, Receipts: filepath.Join(projects.StateDir(a.env), "setup"), Getenv: a.getenv}, nil
	}
	p, err := a.open()
	if err != nil {
		return setup.Scope{}, err
	}
	repo := p.Repo()
	if repo.WorkTree == "" {
		return setup.Scope{}, &engine.Refusal{Code: kernel.CodeInvalid, Message: "This repository has no working tree. Run setup in one of its worktrees, or with --user."}
	}
	return setup.Scope{Root: repo.WorkTree, Receipts: repo.Path("setup"), Getenv: a.getenv}, nil
}

func (a *app) setup(h *setup.Harness, o setupOptions) error {
	v := setupJSON{DryRun: o.dryRun, Files: []setup.Change{}, CommandsAllowed: o.allow}
	if o.allow != nil {
		if o.dryRun || o.remove {
			return usage("--allow-commands takes neither --dry-run nor --remove: undo it with --allow-commands=false")
		}
		p, err := a.open()
		if err != nil {
			return err
		}
		v.Changed = p.CommandsAllowed() != *o.allow
		if err := p.AllowCommands(*o.allow); err != nil {
			return err
		}
	}
	if h != nil {
		scope, err := a.scope(o.user)
		if err != nil && engine.Explain(err).Code == engine.CodeNotRepository {
			err = &engine.Refusal{Code: engine.CodeNotRepository, Hint: "git init && loopx setup " + h.Name,
				Message: "This is not a git repository. Make it one, or set up all your projects at once with --user."}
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
	return a.showSetup(h, o, v)
}

// command gives the command line that makes the change.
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

func (a *app) showSetup(h *setup.Harness, o setupOptions, v setupJSON) error {
	if a.wantsJSON() {
		if err := a.writeJSON(v.Refused == nil, v); err != nil || v.Refused == nil {
			return err
		}
		return exitCode(exitRefused)
	}
	p := a.page()
	p.setupFiles(v.Files)
	if o.allow != nil {
		p.line("%s", commandsAllowed(*o.allow))
	}
	switch {
	case v.Refused != nil:
	case o.dryRun:
		p.line("Nothing was changed.")
		p.next(o.command(h.Name))
	case h == nil || o.remove:
		p.next("loopx doctor")
	default:
		if _, err := exec.LookPath("loopx"); err != nil {
			p.warn("loopx is not on PATH, where the harness will look for it. loopx doctor says how to add it.")
		}
		p.line("%s", h.Left)
		p.next(h.Start)
	}
	if _, err := io.WriteString(a.out, p.String()); err != nil || v.Refused == nil {
		return err
	}
	return &engine.Refusal{Code: v.Code, Message: v.Error, Hint: v.Hint}
}

func commandsAllowed(allowed bool) string {
	if allowed {
		return "MCP takes and runs agents' commands in this clone, outside any sandbox."
	}
	return "MCP neither takes nor runs agents' commands in this clone."
}

func (p *page) setupFiles(changes []setup.Change) {
	var rows [][]cell
	for _, c := range changes {
		for line := range strings.Lines(c.Diff) {
			p.cells(paint(map[byte]tone{'+': green, '-': red, '@': cyan}[line[0]], strings.TrimSuffix(line, "\n")))
		}
		action, about := paint(dim, c.Action), c.Gives
		switch {
		case c.Changed():
			action.tone = green
		case c.Action == setup.Fail:
			action.tone = red
		}
		if c.Reason != "" {
			about += ": " + c.Reason
		}
		rows = append(rows, []cell{action, plain(c.Path), paint(dim, about)})
	}
	p.table(rows)
}
