package connectorcmd

import (
	"cmp"
	"context"
	"math"
	"time"

	"github.com/spf13/cobra"

	"loopx/internal/cli/app"
	"loopx/internal/cli/arg"
	"loopx/internal/cli/page"
	"loopx/internal/connector"
	"loopx/internal/engine"
	"loopx/internal/text/words"
	"loopx/kernel"
)

func listCommand(a *app.State) *cobra.Command {
	var limit int
	type list struct {
		GoalID     string           `json:"goal_id"`
		Connectors []connector.View `json:"connectors"`
		Omitted    int              `json:"omitted"`
	}
	cmd := &cobra.Command{
		Use: "list", Short: "List the connectors, with their latest values and rules", Args: cobra.NoArgs, Example: "  loopx connector list",
		RunE: app.Reads(a, func(_ context.Context, g *engine.Goal) (list, error) {
			all, err := engine.Read(g, func(tx *kernel.Tx) ([]connector.View, error) { return connector.List(tx), nil })
			shown, omitted := page.FirstOf(all, limit)
			for i, c := range shown {
				shown[i] = c.Last(0)
			}
			return list{g.ID(), shown, omitted}, err
		}, func(p *page.Page, l list) {
			for _, c := range l.Connectors {
				renderConnector(p, c)
			}
			p.More(l.Omitted, "connector")
			if len(l.Connectors) == 0 {
				p.Line("There is no connector yet.")
				p.Next("loopx connector add --help")
				return
			}
			p.Next(a.Chosen.Command("loopx connector sync"))
		}),
	}
	arg.Limit(cmd, &limit, 20)
	return cmd
}

func renderConnector(p *page.Page, c connector.View) {
	how := "read on request"
	if c.Outlet {
		how = "outlet"
	} else if c.Every != "" {
		how = "every " + c.Every
	}
	p.Cells(page.Paint(page.Bold, c.Name), page.Plain(page.OneLine(c.Source)), page.Paint(page.Dim, "("+how+")"))
	if c.Failure != nil {
		p.Cells(page.Paint(page.Red, "  failing since "+page.When(c.Failure.Since)+":"), page.Plain(c.Failure.Why))
	}
	var rows [][]page.Cell
	for _, s := range c.Values {
		rows = append(rows, []page.Cell{page.Plain("  " + s.Name), page.Paint(page.Bold, page.OneLine(string(s.Value))), page.Plain(cmp.Or(page.When(s.At), "not read yet")), page.Paint(page.Dim, page.OneLine(s.Select))})
		for i := len(s.Points) - 2; i >= 0; i-- {
			rows = append(rows, []page.Cell{{}, page.Plain(page.OneLine(string(s.Points[i].Value))), page.Paint(page.Dim, page.When(s.Points[i].At)), {}})
		}
	}
	p.Table(rows)
	for _, rule := range c.Rules {
		p.Line("  %s", rule)
	}
}

func showCommand(a *app.State) *cobra.Command {
	var limit int
	var private bool
	cmd := &cobra.Command{
		Use: "show NAME", Short: "Show a connector's values over time", Args: cobra.ExactArgs(1),
		Example: "  loopx connector show sales --limit 0 --json\n  loopx connector show sales --private",
	}
	arg.Limit(cmd, &limit, 10)
	cmd.Flags().BoolVar(&private, "private", false, "add the start of the last reply that came to this machine")
	cmd.RunE = app.Runs(func(_ context.Context, args []string) error {
		g, err := a.Goal(engine.Selector{})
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
		return a.Show(v, func(p *page.Page) {
			renderConnector(p, v.Connector)
			p.Outputs(v.Private)
			p.Next(g.Command(nextConnectors))
		})
	})
	return cmd
}

func reportCommand(a *app.State) *cobra.Command {
	period := kernel.Duration(7 * 24 * time.Hour)
	type report struct {
		GoalID   string `json:"goal_id"`
		Markdown string `json:"markdown"`
	}
	cmd := &cobra.Command{
		Use: "report", Short: "Draft a report in Markdown: each value, and how it changed", Args: cobra.NoArgs,
		Example: "  loopx connector report > report.md\n  loopx connector report --period 30d",
		RunE: app.Reads(a, func(_ context.Context, g *engine.Goal) (report, error) {
			return engine.Read(g, func(tx *kernel.Tx) (report, error) {
				return report{g.ID(), connector.Report(tx, time.Duration(period))}, nil
			})
		}, func(p *page.Page, r report) { p.WriteString(r.Markdown) }),
	}
	cmd.Flags().Var(arg.Into(&period, arg.Span), "period", "compare with the reading nearest to `D` ago (default 7d)")
	return cmd
}
