package researchcmd

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"loopx/internal/cli/app"
	"loopx/internal/cli/arg"
	"loopx/internal/cli/page"
	"loopx/internal/engine"
	"loopx/internal/research"
	"loopx/internal/text/words"
	"loopx/kernel"
)

func graphCommand(a *app.State) *cobra.Command {
	var limit int
	var as string
	cmd := &cobra.Command{
		Use: "graph", Short: "Show the hypotheses, their evidence and the decisions", Args: cobra.NoArgs,
		Example: "  loopx research graph\n  loopx research graph --as mermaid > graph.mmd",
	}
	type view struct {
		research.Graph
		Mermaid string `json:"mermaid,omitempty"`
	}
	cmd.RunE = app.Reads(a, func(_ context.Context, g *engine.Goal) (v view, err error) {
		v.Graph, err = engine.Read(g, func(tx *kernel.Tx) (research.Graph, error) { return research.Read(tx, limit) })
		if as == "mermaid" {
			v.Mermaid = v.Graph.Mermaid()
		}
		return v, err
	}, func(p *page.Page, v view) {
		if v.Mermaid != "" {
			p.WriteString(v.Mermaid)
			return
		}
		p.Next(a.Chosen.Command(renderGraph(p, v.Graph)))
	})
	cmd.Flags().Var(arg.Choice(&as, "tree", "mermaid"), "as", "draw it as a `tree|mermaid`")
	arg.Limit(cmd, &limit, 100)
	return cmd
}

func statusTone(s research.Status) page.Tone {
	return map[research.Status]page.Tone{research.Promoted: page.Green, research.Running: page.Yellow, research.Invalid: page.Red, research.Refuted: page.Dim}[s]
}

// renderGraph draws the tree, and gives the command to run next.
func renderGraph(p *page.Page, g research.Graph) (next string) {
	p.Cells(page.Paint(page.Bold, string(g.Direction)+" "+g.Metric), page.Paint(page.Dim, fmt.Sprintf("(mean ± 95%% margin, of %d runs)", g.Replicates)))
	var rows [][]page.Cell
	for _, b := range g.Tree() {
		status := string(b.Status)
		if b.ID == g.Best {
			status += ", best"
		}
		about := words.Line(b.Text, 60)
		if len(b.Parents) > 1 {
			about += " (also from " + words.List(b.Parents[1:], 3) + ")"
		}
		if b.Reason != "" {
			about += " → " + words.Line(b.Reason, 140)
		}
		rows = append(rows, []page.Cell{page.Plain(b.Lines + b.ID), page.Paint(statusTone(b.Status), status), page.Plain(b.Estimate()), page.Plain(about)})
		next = cmp.Or(next, b.Next)
	}
	p.Table(rows)
	p.More(g.Omitted, "experiment")
	return cmp.Or(next, `loopx research propose "<what to change, and why it should help>"`)
}

func showCommand(a *app.State) *cobra.Command {
	var private bool
	cmd := &cobra.Command{
		Use: "show ID", Short: "Show a hypothesis, with every run and decision", Args: cobra.ExactArgs(1),
		Example: "  loopx research show scale\n  loopx research show scale --private",
	}
	cmd.Flags().BoolVar(&private, "private", false, "add what the evaluator last printed on this machine")
	cmd.RunE = app.Runs(func(_ context.Context, args []string) error {
		g, err := a.Goal(engine.Selector{})
		if err != nil {
			return err
		}
		v := struct {
			GoalID  string                `json:"goal_id"`
			Node    research.Detail       `json:"node"`
			Private []engine.PrivateEntry `json:"private,omitempty"`
		}{GoalID: g.ID()}
		if v.Node, err = hypothesisIn(g, args[0]); err == nil && private {
			v.Private, _, err = g.PrivateEntries(research.KeptAbout(v.Node.ID), 3)
		}
		if err != nil {
			return err
		}
		return a.Show(v, func(p *page.Page) {
			renderHypothesis(p, v.Node)
			p.Outputs(v.Private)
			p.Next(g.Command(cmp.Or(v.Node.Next, nextGraph)))
		})
	})
	return cmd
}

func renderHypothesis(p *page.Page, d research.Detail) {
	p.Cells(page.Paint(page.Bold, d.ID), page.Paint(statusTone(d.Status), d.Status), page.Plain(d.Reason))
	var f page.Fields
	f.Add("Hypothesis", d.Text)
	f.Add("Parents", strings.Join(d.Parents, ", "))
	f.Add("Proposer", d.ProposedBy)
	f.Add("Executor", d.Executor)
	f.Add("Commit", d.Commit)
	f.Add("Protected", words.Each(slices.Sorted(maps.Keys(d.Protected)), func(path string) string { return path + " " + words.Cut(d.Protected[path], 22) })...)
	f.Add("Mean", d.Estimate())
	f.Add("Runs", words.Each(d.Results, func(r research.Result) string {
		return fmt.Sprintf("%g  %s seed %d, at %.10s, by %s", r.Value, r.Split, r.Seed, r.Commit, r.By)
	})...)
	f.Add("Decisions", words.Each(d.Decisions, research.Decision.String)...)
	if d.Invalid != nil {
		f.Add("Invalid", fmt.Sprintf("%s: %s (%s, %s)", d.Invalid.Source, d.Invalid.Reason, d.Invalid.By, page.When(d.Invalid.At)))
	}
	p.Table(f)
}
