package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"loopx/internal/dashboard"
	"loopx/internal/engine"
	"loopx/internal/engine/projects"
	"loopx/kernel"
)

type dashboardOptions struct {
	port           *int
	noOpen, window bool
}

func (a *app) dashboardCommand() *cobra.Command {
	var o dashboardOptions
	cmd := &cobra.Command{
		Use: "dashboard", Short: "Open a page of what needs you, in every project", Args: cobra.NoArgs,
		Long: `Serve the dashboard on loopback until interrupted, and open it in your browser. The
first line printed is its address, which holds a token: whoever has it acts as you.
If yours is running already, that one is opened.`,
		Example: "  loopx dashboard\n  loopx dashboard --window\n  loopx dashboard --no-open --port 0",
		RunE:    runs(func(ctx context.Context, _ []string) error { return a.dashboard(ctx, o) }),
	}
	cmd.Flags().Var(given(&o.port, asPort), "port", "listen on port `N`; 0 picks a free one (default 7847, if that is free)")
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

// actorIn gives the actor, who is the same in every project.
func (a *app) actorIn(index *projects.Index) (string, error) {
	for _, e := range index.List() {
		if p, err := e.Open(a.options()); err == nil {
			actor := p.Actor().ID
			return actor, p.Close()
		}
	}
	_, err := a.open()
	return "", cmp.Or(err, errors.New("no project can be opened"))
}

func (a *app) dashboard(ctx context.Context, o dashboardOptions) error {
	index, err := a.machine()
	if err != nil {
		return err
	}
	actor, err := a.actorIn(index)
	if err != nil {
		return err
	}
	desktop := dashboard.Desktop{Env: a.env}
	var browser string
	if o.window {
		if browser, err = desktop.AppBrowser(); err != nil {
			return noWindow(err)
		}
	}
	d, err := dashboard.Launch(ctx, dashboard.Config{Index: index, Options: a.options(), Actor: actor, StateDir: projects.StateDir(a.env), Port: o.port})
	if err != nil {
		return err
	}
	defer d.Close()
	if err := a.announce(d, actor); err != nil {
		return err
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
			fmt.Fprintf(a.err, "loopx: open that address yourself, since no browser started: %s\n", err)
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
	return &engine.Refusal{Code: engine.CodeFailed, Message: sentence("there is no window: " + err.Error()), Hint: "loopx dashboard"}
}

func (a *app) announce(d *dashboard.Dashboard, actor string) error {
	v := struct {
		URL     string `json:"url"`
		Reused  bool   `json:"reused"`
		AgentID string `json:"agent_id"`
	}{d.URL(), d.Reused, actor}
	return a.show(v, func(p *page) {
		p.cells(paint(cyan, v.URL))
		if d.Reused {
			p.line("Your dashboard is running already, at that address.")
		} else {
			p.line("The dashboard runs until you press Ctrl-C. Keep its address to yourself.")
		}
		if actor != kernel.Owner {
			p.line("It acts as the agent %s. To approve, the owner runs `loopx dashboard` in their own terminal.", actor)
		}
	})
}
