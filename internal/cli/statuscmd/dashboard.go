package statuscmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"loopx/internal/cli/app"
	"loopx/internal/cli/arg"
	"loopx/internal/cli/page"
	"loopx/internal/dashboard"
	"loopx/internal/engine"
	"loopx/internal/report/projects"
	"loopx/kernel"
)

type dashboardOptions struct {
	port           *int
	noOpen, window bool
}

// Dashboard returns the command "loopx dashboard".
func Dashboard(a *app.State) *cobra.Command {
	var o dashboardOptions
	cmd := &cobra.Command{
		Use: "dashboard", Short: "Open a page of what needs you, in every project", Args: cobra.NoArgs,
		Long: `Serve the dashboard on loopback until interrupted, and open it in your browser. The
first line printed is its address, which holds a token: whoever has it acts as you.
If yours is running already, that one is opened.`,
		Example: "  loopx dashboard\n  loopx dashboard --window\n  loopx dashboard --no-open --port 0",
		RunE:    app.Runs(func(ctx context.Context, _ []string) error { return serveDashboard(ctx, a, o) }),
	}
	cmd.Flags().Var(arg.Given(&o.port, asPort), "port", "listen on port `N`; 0 picks a free one (default 7847, if that is free)")
	cmd.Flags().BoolVar(&o.noOpen, "no-open", false, "print the address and open no browser")
	cmd.Flags().BoolVar(&o.window, "window", false, "open an app window, and stop when it is closed")
	cmd.MarkFlagsMutuallyExclusive("no-open", "window")
	return cmd
}

func asPort(text string) (int, error) {
	port, err := strconv.ParseUint(text, 10, 16)
	if err != nil {
		return 0, errors.New("give a port from 0 to 65535")
	}
	return int(port), nil
}

// actorIn returns the actor, who is the same in every project.
func actorIn(a *app.State, index *projects.Index) (string, error) {
	for _, e := range index.List() {
		if p, err := e.Open(a.Options()); err == nil {
			actor := p.Actor().ID
			return actor, p.Close()
		}
	}
	_, err := a.Open()
	return "", cmp.Or(err, errors.New("no project can be opened"))
}

func serveDashboard(ctx context.Context, a *app.State, o dashboardOptions) error {
	index, err := a.MachineIndex()
	if err != nil {
		return err
	}
	actor, err := actorIn(a, index)
	if err != nil {
		return err
	}
	desktop := dashboard.Desktop{Env: a.Env}
	var browser string
	if o.window {
		if browser, err = desktop.AppBrowser(); err != nil {
			return noWindow(err)
		}
	}
	d, err := dashboard.Launch(ctx, dashboard.Config{Index: index, Options: a.Options(), Actor: actor, StateDir: projects.StateDir(a.Env), Port: o.port})
	if err != nil {
		return err
	}
	defer d.Close()
	if err := announce(a, d, actor); err != nil {
		return err
	}
	if actor == kernel.Owner && !d.Reused {
		defer attendPhones(ctx, a, index)()
	}
	if o.window {
		ctx, closed := context.WithCancel(ctx)
		served := make(chan error, 1)
		go func() { served <- d.Serve(ctx) }()
		err := desktop.Window(ctx, browser, d)
		closed()
		return cmp.Or(<-served, noWindow(err))
	}
	if !o.noOpen {
		if err := desktop.Open(d); err != nil {
			fmt.Fprintf(a.Err, "loopx: open that address yourself, since no browser started: %s\n", err)
		}
	}
	if d.Reused {
		return nil
	}
	return d.Serve(ctx)
}

func noWindow(err error) error {
	if err == nil {
		return nil
	}
	return kernel.Refuse(engine.CodeFailed, "loopx dashboard", "%s", app.Sentence("there is no window: "+err.Error()))
}

func announce(a *app.State, d *dashboard.Dashboard, actor string) error {
	v := struct {
		URL     string `json:"url"`
		Reused  bool   `json:"reused"`
		AgentID string `json:"agent_id"`
	}{d.URL(), d.Reused, actor}
	return a.Show(v, func(p *page.Page) {
		p.Cells(page.Paint(page.Cyan, v.URL))
		if d.Reused {
			p.Line("Your dashboard is running already, at that address.")
		} else {
			p.Line("The dashboard runs until you press Ctrl-C. Keep its address to yourself.")
		}
		if actor != kernel.Owner {
			p.Line("It acts as the agent %s. To approve, the owner runs `loopx dashboard` in their own terminal.", actor)
		}
	})
}
