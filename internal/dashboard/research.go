package dashboard

import (
	"fmt"
	"strings"

	"loopx/internal/research"
	"loopx/kernel"
)

type researchView struct {
	research.Graph
	Roots []*twig
	// Leader is the best so far.
	Leader research.Node
	Plot   *plot
	// More is the address of a page with earlier hypotheses.
	More string
}

// twig is a hypothesis, with those that have it as their first parent.
type twig struct {
	research.Node
	Best     bool
	Children []*twig
}

// Tone is the class that colours a hypothesis.
func (t twig) Tone() string {
	return map[research.Status]string{research.Promoted: "verified", research.Measured: "observed", research.Running: "working", research.Invalid: "failed"}[t.Status]
}

// Findings lists its decisions, and last the reason for its status.
func (t twig) Findings() (lines []string) {
	for _, d := range t.Decisions {
		if !strings.HasPrefix(t.Reason, d.String()) {
			lines = append(lines, d.String())
		}
	}
	if t.Reason != "" {
		lines = append(lines, t.Reason)
	}
	return lines
}

func researchPage(v visit, _ *goalHead) (body, error) {
	shown, more := v.growing(100)
	view := researchView{More: more}
	err := v.goal.Look(func(tx *kernel.Tx) (err error) {
		view.Graph, err = research.Read(tx, shown)
		return err
	})
	twigs := map[string]*twig{}
	var dots, best []sample
	for _, n := range view.Nodes {
		t := &twig{Node: n, Best: n.ID == view.Best}
		twigs[n.ID] = t
		if len(n.Parents) > 0 && twigs[n.Parents[0]] != nil {
			twigs[n.Parents[0]].Children = append(twigs[n.Parents[0]].Children, t)
		} else {
			view.Roots = append(view.Roots, t)
		}
		if t.Best {
			view.Leader = n
		}
		// A number that cannot be trusted has no place beside those that can.
		if n.Low != nil && n.Status != research.Invalid {
			dots = append(dots, sample{n.MeasuredAt, *n.Mean, *n.Low, *n.High, t.Tone(), fmt.Sprintf("%s: %s, %s", n.ID, n.Estimate(), n.Status)})
		}
	}
	label := "The best " + view.Metric + " over time."
	for _, p := range view.Progress {
		best = append(best, sample{at: p.At, value: p.Mean, low: p.Mean, high: p.Mean})
		label += fmt.Sprintf(" %s: %s, from %s.", p.ID, amount(p.Mean), clock(p.At))
	}
	view.Plot = plotOf(label, dots, best, true)
	return body{"research", view}, err
}
