package runcmd

import (
	"context"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"loopx/internal/cli/app"
	"loopx/internal/cli/arg"
	"loopx/internal/cli/page"
	"loopx/internal/engine/runs"
	"loopx/internal/harness"
	"loopx/internal/runner"
	"loopx/internal/runner/service"
	"loopx/internal/text/words"
	"loopx/kernel"
)

// Service returns the command "loopx service".
func Service(a *app.State) *cobra.Command {
	return app.Parent("service", "Have systemd or launchd keep a run going", serviceInstall(a), serviceStatus(a), serviceRemove(a))
}

func serviceInstall(a *app.State) *cobra.Command {
	cmd := &cobra.Command{
		Use: "install [--agent NAME] [-- CMD...]", Short: "Start a run now, at each boot, and again if it fails (owner)", Args: arg.AfterDash,
		Long: `Write a systemd user unit or a launchd agent for this working tree, and start it. It
takes the flags of "loopx run", or else those of .loopx/run.yaml, and adds --wait.
They are fixed as they are now: install again to change them.

The service gets your PATH, language and time zone, and where your harnesses keep their
settings. It gets no other variable, and so no API key, unless --env names that.`,
		Example: "  loopx service install --agent claude --all-goals\n  loopx service install --env ANTHROPIC_API_KEY --dry-run",
	}
	f := addRunFlags(a, cmd)
	var named []string
	var dryRun bool
	cmd.Flags().StringArrayVar(&named, "env", nil, "also give it the variable `NAME` as it is now, in a file that only you can read")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "print the file, and install nothing")
	cmd.RunE = app.Runs(func(ctx context.Context, args []string) error {
		if err := f.complete(ctx, a, args, false); err != nil {
			return err
		}
		if err := a.Project.Actor().NeedOwner("install a service"); err != nil {
			return err
		}
		s, err := service.For(a.Project.Root(), a.Env)
		if err != nil {
			return err
		}
		command, err := f.serviceCommand(ctx, a, s.Name, named)
		if err != nil {
			return err
		}
		if dryRun {
			return showServiceFile(a, s, command, named)
		}
		notes, err := s.Install(ctx, command)
		if err != nil {
			return err
		}
		if left := keysLeftOut(a.Env, named); len(left) > 0 {
			notes = append(notes, "it does not get "+words.And(left)+"; install it again with --env NAME for one that it needs")
		}
		return showServiceChange(a, s, "installed and started "+s.Name, notes)
	})
	return cmd
}

// serviceCommand returns the run that these flags mean, once it is known that the run could start.
func (f *runFlags) serviceCommand(ctx context.Context, a *app.State, name string, variables []string) (c service.Command, err error) {
	if !f.given.has("wait") {
		_ = f.given.flags["wait"].Value.Set("true") // it is a bool
	}
	// A goal that is added later must not make the choice doubtful.
	if a.GoalID, err = f.chooseGoal(a); err != nil {
		return c, err
	}
	if err := runner.CheckAgents(ctx, f.options(a)); err != nil {
		return c, err
	}
	self, err := lastingPath()
	if err != nil {
		return c, err
	}
	c.Argv = append([]string{self}, f.given.args("--"+serviceFlag+"="+name)...)
	for _, name := range variables {
		if strings.Contains(name, "=") {
			return c, app.Usage("--env takes a name alone: set the variable first")
		}
		if a.Getenv(name) == "" {
			return c, kernel.Refuse(kernel.CodeNotFound, "", "The variable %s is not set here.", words.Line(name, 60))
		}
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(append(carriedVariables(), variables...)))) {
		if value := a.Getenv(name); value != "" {
			c.Env = append(c.Env, name+"="+value)
		}
	}
	return c, nil
}

// lastingPath returns this program's path by PATH if it is there, since that is often a link which an upgrade moves.
func lastingPath() (string, error) {
	self, err := os.Executable()
	onPath, _ := exec.LookPath("loopx") // what is absent is the same as nothing
	ours, _ := os.Stat(self)
	theirs, _ := os.Stat(onPath)
	if os.SameFile(ours, theirs) && strings.HasPrefix(onPath, "/") {
		return onPath, nil
	}
	return self, err
}

// carriedVariables returns those that say where things are and how to speak, and hold no secret.
func carriedVariables() []string {
	names := []string{"PATH", "LANG", "LC_ALL", "TZ", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME"}
	for _, h := range harness.All() {
		h.Setup.Files(harness.Scope{User: true, Getenv: func(name string) string {
			names = append(names, name)
			return ""
		}})
	}
	return names
}

// keysLeftOut returns the variables that look like credentials, and were not named.
func keysLeftOut(env, named []string) (names []string) {
	for _, pair := range env {
		name, value, _ := strings.Cut(pair, "=")
		if value != "" && !slices.Contains(named, name) && (strings.HasSuffix(name, "_API_KEY") || strings.HasSuffix(name, "_TOKEN") || name == "SSH_AUTH_SOCK") {
			names = append(names, name)
		}
	}
	return names
}

func showServiceFile(a *app.State, s *service.Service, c service.Command, hidden []string) error {
	for i, pair := range c.Env {
		if name, _, _ := strings.Cut(pair, "="); slices.Contains(hidden, name) {
			c.Env[i] = name + "=[hidden]"
		}
	}
	text, err := s.Text(c)
	if err != nil {
		return err
	}
	v := struct {
		Changed bool             `json:"changed"`
		Service *service.Service `json:"service"`
		Text    string           `json:"text"`
	}{false, s, text}
	return a.Show(v, func(p *page.Page) { p.WriteString(words.Inert(text)) })
}

func showServiceChange(a *app.State, s *service.Service, change string, notes []string) error {
	v := struct {
		Changed bool             `json:"changed"`
		Service *service.Service `json:"service"`
		Notes   []string         `json:"notes,omitempty"`
	}{change != "", s, notes}
	return a.Show(v, func(p *page.Page) {
		if v.Changed {
			p.Done(change)
		}
		p.Changes(nil, notes)
		p.Next("loopx service status")
	})
}

func openService(a *app.State) (*service.Service, error) {
	p, err := a.Open()
	if err != nil {
		return nil, err
	}
	return service.For(p.Root(), a.Env)
}

func serviceStatus(a *app.State) *cobra.Command {
	return &cobra.Command{
		Use: "status", Short: "Show this working tree's service, and its latest run", Args: cobra.NoArgs,
		Example: "  loopx service status",
		RunE: app.Runs(func(ctx context.Context, _ []string) error {
			s, err := openService(a)
			if err != nil {
				return err
			}
			v := struct {
				Installed bool             `json:"installed"`
				Service   *service.Service `json:"service"`
				State     string           `json:"state,omitempty"`
				Run       *runs.Run        `json:"run,omitempty"`
			}{Installed: s.Installed(), Service: s}
			if !v.Installed {
				return a.Show(v, func(p *page.Page) {
					p.Line("This working tree has no service.")
					p.Next("loopx service install")
				})
			}
			if v.State, err = s.State(ctx); err != nil {
				return err
			}
			its := slices.DeleteFunc(runs.List(a.Project.Repo()), func(r runs.Run) bool { return r.Service != s.Name })
			if len(its) > 0 {
				v.Run = &its[0]
			}
			return a.Show(v, func(p *page.Page) {
				var f page.Fields
				f.Add("Service", s.Name)
				f.Add("In "+s.Manager, v.State)
				f.Add("File", s.Path)
				f.Add("Output", s.Output)
				p.Table(f)
				renderRuns(p, its[:min(len(its), 1)])
				p.Next(app.NextStatus)
			})
		}),
	}
}

func serviceRemove(a *app.State) *cobra.Command {
	return &cobra.Command{
		Use: "remove", Short: "Stop this working tree's service, and delete its file (owner)", Args: cobra.NoArgs,
		Example: "  loopx service remove",
		RunE: app.Runs(func(ctx context.Context, _ []string) error {
			s, err := openService(a)
			if err != nil {
				return err
			}
			if err := a.Project.Actor().NeedOwner("remove a service"); err != nil {
				return err
			}
			if !s.Installed() {
				return showServiceChange(a, s, "", []string{"this working tree has no service"})
			}
			if err := s.Remove(ctx); err != nil {
				return err
			}
			return showServiceChange(a, s, "stopped and removed "+s.Name, nil)
		}),
	}
}
