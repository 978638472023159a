package dashboard

import (
	"fmt"
	"slices"

	"loopx/internal/connector"
	"loopx/kernel"
)

type sourceView struct {
	connector.View
	Series []seriesView
}

// seriesView is a number's chart or, for a text, its last changes.
type seriesView struct {
	connector.Series
	Plot    *plot
	Changes []connector.Point
}

const shownChanges = 5

func valuesPage(v visit, _ *goalHead) (body, error) {
	var all []connector.View
	err := v.goal.Look(func(tx *kernel.Tx) error {
		all = connector.List(tx)
		return nil
	})
	sources := make([]sourceView, len(all))
	for i, c := range all {
		sources[i].View = c
		for _, s := range c.Values {
			sources[i].Series = append(sources[i].Series, seriesOf(s))
		}
	}
	return body{"values", sources}, err
}

func seriesOf(s connector.Series) seriesView {
	view := seriesView{Series: s}
	if _, isNumber := s.Value.Number(); !isNumber {
		view.Changes = slices.CompactFunc(slices.Clone(s.Points), func(a, b connector.Point) bool { return a.Value == b.Value })
		slices.Reverse(view.Changes)
		view.Changes = view.Changes[:min(len(view.Changes), shownChanges)]
		return view
	}
	var samples []sample
	for _, p := range s.Points {
		if x, ok := p.Value.Number(); ok {
			samples = append(samples, sample{p.At, x, x, x, "observed", fmt.Sprintf("%s: %s", clock(p.At), reading(p.Value))})
		}
	}
	view.Plot = plotOf(fmt.Sprintf("%s over time, from %s to %s.", s.Name, samples[0].title, samples[len(samples)-1].title), samples, samples, false)
	return view
}
