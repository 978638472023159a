package cli

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"loopx/internal/engine"
	"loopx/internal/research"
	"loopx/internal/text/words"
	"loopx/kernel"
)

func (a *app) researchGraphCommand() *cobra.Command {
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
	cmd.RunE = reads(a, func(_ context.Context, g *engine.Goal) (v view, err error) {
		v.Graph, err = engine.Read(g, func(tx *kernel.Tx) (research.Graph, error) { return research.Read(tx, limit) })
		if as == "mermaid" {
			v.Mermaid = v.Graph.Mermaid()
		}
		return v, err
	}, func(p *page, v view) {
		if v.Mermaid != "" {
			p.WriteString(v.Mermaid)
			return
		}
		p.next(a.chosen.Command(p.graph(v.Graph)))
	})
	cmd.Flags().Var(choice(&as, "tree", "mermaid"), "as", "draw it as a `tree|mermaid`")
	limitFlag(cmd, &limit, 100)
	return cmd
}

func statusTone(s research.Status) tone {
	return map[research.Status]tone{research.Promoted: green, research.Running: yellow, research.Invalid: red, research.Refuted: dim}[s]
}

// graph draws the tree, and gives the command to run next.
func (p *page) graph(g research.Graph) (next string) {
	p.cells(paint(bold, string(g.Direction)+" "+g.Metric), paint(dim, fmt.Sprintf("(mean ± 95%% margin, of %d runs)", g.Replicates)))
	var rows [][]cell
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
		rows = append(rows, []cell{plain(b.Lines + b.ID), paint(statusTone(b.Status), status), plain(b.Estimate()), plain(about)})
		next = cmp.Or(next, b.Next)
	}
	p.table(rows)
	p.more(g.Omitted, "experiment")
	return cmp.Or(next, `loopx research propose "<what to change, and why it should help>"`)
}

func (a *app) researchShowCommand() *cobra.Command {
	var private bool
	cmd := &cobra.Command{
		Use: "show ID", Short: "Show a hypothesis, with every run and decision", Args: cobra.ExactArgs(1),
		Example: "  loopx research show scale\n  loopx research show scale --private",
	}
	cmd.Flags().BoolVar(&private, "private", false, "add what the evaluator last printed on this machine")
	cmd.RunE = runs(func(_ context.Context, args []string) error {
		g, err := a.goal(engine.Selector{})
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
		return a.show(v, func(p *page) {
			p.hypothesis(v.Node)
			p.outputs(v.Private)
			p.next(g.Command(cmp.Or(v.Node.Next, nextGraph)))
		})
	})
	return cmd
}

func (p *page) outputs(entries []engine.PrivateEntry) {
	for _, entry := range entries {
		p.cells(paint(dim, when(entry.At)), plain(entry.Title+"\n"+strings.TrimRight(entry.Text, "\n")))
	}
}

func (p *page) hypothesis(d research.Detail) {
	p.cells(paint(bold, d.ID), paint(statusTone(d.Status), d.Status), plain(d.Reason))
	var f fields
	f.add("Hypothesis", d.Text)
	f.add("Parents", strings.Join(d.Parents, ", "))
	f.add("Proposer", d.ProposedBy)
	f.add("Executor", d.Executor)
	f.add("Commit", d.Commit)
	f.add("Protected", words.Each(slices.Sorted(maps.Keys(d.Protected)), func(path string) string { return path + " " + words.Cut(d.Protected[path], 22) })...)
	f.add("Mean", d.Estimate())
	f.add("Runs", words.Each(d.Results, func(r research.Result) string {
		return fmt.Sprintf("%g  %s seed %d, at %.10s, by %s", r.Value, r.Split, r.Seed, r.Commit, r.By)
	})...)
	f.add("Decisions", words.Each(d.Decisions, research.Decision.String)...)
	if d.Invalid != nil {
		f.add("Invalid", fmt.Sprintf("%s: %s (%s, %s)", d.Invalid.Source, d.Invalid.Reason, d.Invalid.By, when(d.Invalid.At)))
	}
	p.table(f)
}
