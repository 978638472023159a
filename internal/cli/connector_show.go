package cli

import (
	"cmp"
	"context"
	"math"
	"time"

	"github.com/spf13/cobra"

	"loopx/internal/connector"
	"loopx/internal/engine"
	"loopx/internal/text/words"
	"loopx/kernel"
)

func (a *app) connectorListCommand() *cobra.Command {
	var limit int
	type list struct {
		GoalID     string           `json:"goal_id"`
		Connectors []connector.View `json:"connectors"`
		Omitted    int              `json:"omitted"`
	}
	cmd := &cobra.Command{
		Use: "list", Short: "List the connectors, with their latest values and rules", Args: cobra.NoArgs, Example: "  loopx connector list",
		RunE: reads(a, func(_ context.Context, g *engine.Goal) (list, error) {
			all, err := engine.Read(g, func(tx *kernel.Tx) ([]connector.View, error) { return connector.List(tx), nil })
			shown, omitted := firstOf(all, limit)
			for i, c := range shown {
				shown[i] = c.Last(0)
			}
			return list{g.ID(), shown, omitted}, err
		}, func(p *page, l list) {
			for _, c := range l.Connectors {
				p.connector(c)
			}
			p.more(l.Omitted, "connector")
			if len(l.Connectors) == 0 {
				p.line("There is no connector yet.")
				p.next("loopx connector add --help")
				return
			}
			p.next(a.chosen.Command("loopx connector sync"))
		}),
	}
	limitFlag(cmd, &limit, 20)
	return cmd
}

func (p *page) connector(c connector.View) {
	how := "read on request"
	if c.Outlet {
		how = "outlet"
	} else if c.Every != "" {
		how = "every " + c.Every
	}
	p.cells(paint(bold, c.Name), plain(oneLine(c.Source)), paint(dim, "("+how+")"))
	if c.Failure != nil {
		p.cells(paint(red, "  failing since "+when(c.Failure.Since)+":"), plain(c.Failure.Why))
	}
	var rows [][]cell
	for _, s := range c.Values {
		rows = append(rows, []cell{plain("  " + s.Name), paint(bold, oneLine(string(s.Value))), plain(cmp.Or(when(s.At), "not read yet")), paint(dim, oneLine(s.Select))})
		for i := len(s.Points) - 2; i >= 0; i-- {
			rows = append(rows, []cell{{}, plain(oneLine(string(s.Points[i].Value))), paint(dim, when(s.Points[i].At)), {}})
		}
	}
	p.table(rows)
	for _, rule := range c.Rules {
		p.line("  %s", rule)
	}
}

func (a *app) connectorShowCommand() *cobra.Command {
	var limit int
	var private bool
	cmd := &cobra.Command{
		Use: "show NAME", Short: "Show a connector's values over time", Args: cobra.ExactArgs(1),
		Example: "  loopx connector show sales --limit 0 --json\n  loopx connector show sales --private",
	}
	limitFlag(cmd, &limit, 10)
	cmd.Flags().BoolVar(&private, "private", false, "add the start of the last reply that came to this machine")
	cmd.RunE = runs(func(_ context.Context, args []string) error {
		g, err := a.goal(engine.Selector{})
		if err != nil {
			return err
		}
		v := struct {
			GoalID    string                `json:"goal_id"`
			Connector connector.View        `json:"connector"`
			Private   []engine.PrivateEntry `json:"private,omitempty"`
		}{GoalID: g.ID()}
		v.Connector, err = engine.Read(g, func(tx *kernel.Tx) (connector.View, error) { return connector.Show(tx, args[0]) })
		if err == nil && private {
			v.Private, _, err = g.PrivateEntries(connector.KeptAbout(v.Connector.Name), 1)
		}
		if err != nil {
			return err
		}
		v.Connector = v.Connector.Last(cmp.Or(limit, math.MaxInt))
		if limit != 0 && len(v.Private) > 0 {
			v.Private[0].Text = words.Cut(v.Private[0].Text, 2000)
		}
		return a.show(v, func(p *page) {
			p.connector(v.Connector)
			p.outputs(v.Private)
			p.next(g.Command(nextConnectors))
		})
	})
	return cmd
}

func (a *app) connectorReportCommand() *cobra.Command {
	period := kernel.Duration(7 * 24 * time.Hour)
	type report struct {
		GoalID   string `json:"goal_id"`
		Markdown string `json:"markdown"`
	}
	cmd := &cobra.Command{
		Use: "report", Short: "Draft a report in Markdown: each value, and how it changed", Args: cobra.NoArgs,
		Example: "  loopx connector report > report.md\n  loopx connector report --period 30d",
		RunE: reads(a, func(_ context.Context, g *engine.Goal) (report, error) {
			return engine.Read(g, func(tx *kernel.Tx) (report, error) {
				return report{g.ID(), connector.Report(tx, time.Duration(period))}, nil
			})
		}, func(p *page, r report) { p.WriteString(r.Markdown) }),
	}
	cmd.Flags().Var(into(&period, asSpan), "period", "compare with the reading nearest to `D` ago (default 7d)")
	return cmd
}
