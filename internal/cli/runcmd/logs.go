package runcmd

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"loopx/internal/cli/app"
	"loopx/internal/cli/arg"
	"loopx/internal/cli/page"
	"loopx/internal/engine"
	"loopx/internal/engine/activity"
	"loopx/internal/harness"
	"loopx/kernel"
)

// Logs returns the command "loopx logs".
func Logs(a *app.State) *cobra.Command {
	var limit int
	var follow bool
	cmd := &cobra.Command{
		Use: "logs [TODO]", Short: "Show what the agents of this clone's runs say, run and edit", Args: arg.AtMost(1),
		Long: `Show the latest of what runs and their agents did, in one form for every harness: on
one todo, in the goal that --goal-id names, or else in all. Credentials are masked.
The log is written as things happen, and never leaves this machine.

With --follow --json, each entry is an object on a line of its own.`,
		Example:           "  loopx logs --follow\n  loopx logs parser --limit 0",
		ValidArgsFunction: a.TodoIDs(),
		RunE: app.Runs(func(ctx context.Context, args []string) error {
			filter, err := chooseEntries(a, args)
			if err != nil {
				return err
			}
			log := activity.NewReader(a.Project.Repo(), filter)
			defer log.Close()
			var v struct {
				Entries []activity.Entry `json:"entries"`
				// More says that there are earlier ones.
				More bool `json:"more"`
			}
			if v.Entries, v.More, err = log.Latest(limit); err != nil {
				return err
			}
			lines := logLines{namesGoals: filter.GoalID == ""}
			if !follow {
				return a.Show(v, func(p *page.Page) { lines.renderAll(p, v.Entries, v.More) })
			}
			show := func(e activity.Entry) error { return a.Show(e, func(p *page.Page) { lines.render(p, e) }) }
			for _, e := range v.Entries {
				if err := show(e); err != nil {
					return err
				}
			}
			return log.Follow(ctx, show)
		}),
	}
	arg.Limit(cmd, &limit, 100)
	cmd.Flags().BoolVarP(&follow, "follow", "f", false, "go on showing entries as they come, until Ctrl-C")
	return cmd
}

// chooseEntries returns the filter for the todo and the goal that are named, if any are.
func chooseEntries(a *app.State, args []string) (f activity.Filter, err error) {
	if _, err := a.Open(); err != nil || len(args) == 0 && a.GoalID == "" {
		return f, err
	}
	var chosen engine.Selector
	if len(args) > 0 {
		chosen.Todo = args[0]
	}
	g, err := a.Goal(chosen)
	if err != nil {
		return f, err
	}
	f.GoalID = g.ID()
	if len(args) > 0 {
		f.TodoID, err = engine.Read(g, func(tx *kernel.Tx) (string, error) { return tx.Resolve(kernel.KindTodo, "todo", args[0]) })
	}
	return f, err
}

// logLines writes entries for people. A heading says whose they are, whenever that or the day changes.
type logLines struct {
	namesGoals bool
	heading    string
}

func (l *logLines) renderAll(p *page.Page, entries []activity.Entry, more bool) {
	if len(entries) == 0 {
		p.Line("Nothing is logged. Only `loopx run` writes the log, in the clone where it runs.")
	}
	if more {
		p.Cells(page.Paint(page.Dim, "… earlier entries: --limit 0"))
	}
	for _, e := range entries {
		l.render(p, e)
	}
}

func (l *logLines) render(p *page.Page, e activity.Entry) {
	at := e.At.Local()
	heading := at.Format(time.DateOnly)
	if l.namesGoals && e.GoalID != "" {
		heading += "  " + e.GoalID
	}
	if e.TodoID != "" {
		heading += "  " + e.AgentID + " on " + e.TodoID
	}
	if heading != l.heading {
		p.Cells(page.Paint(page.Bold, heading))
		l.heading = heading
	}
	tone := page.Cyan
	switch e.Kind {
	case string(harness.Denied), string(harness.Error):
		tone = page.Red
	case activity.Begins, activity.Ends, activity.Waits, activity.Notes:
		tone = page.Yellow
	}
	p.Cells(page.Paint(page.Dim, at.Format(time.TimeOnly)), page.Paint(tone, fmt.Sprintf("%-6s", e.Kind)), page.Plain(e.Text))
}
