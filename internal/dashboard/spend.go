package dashboard

import (
	"fmt"
	"slices"
	"time"

	"loopx/internal/engine"
	"loopx/internal/engine/view"
	"loopx/internal/report/overview"
	"loopx/kernel"
)

const day = 24 * time.Hour

// spendView is the quota as meters, and the ledger as charts.
type spendView struct {
	Quota  kernel.Quota
	Meters []meter
	Charts []chart
	// Month says that a bar is a day, and not an hour.
	Month bool
	// Ticks label the time axis.
	Ticks []tick
	Total string
}

type meter struct {
	Name, Text, Width string
	Full              bool
}

type chart struct {
	Name, Class string
	// Peak is the value of the highest bar, and Sum that of all.
	Peak, Sum string
	Bars      []bar
}

// bar is placed in percentages, so that a chart fits any width and its text keeps its size.
type bar struct{ X, Y, Width, Height, Title string }

type tick struct{ X, Label string }

// spending charts the last day by the hour, or the last month by the day. Unless span
// says which, it is the month where the day has nothing to show.
func spending(g *engine.Goal, tx *kernel.Tx, span string) (spendView, error) {
	b := tx.Budget()
	used := tx.Ledger().Used
	now := tx.Now().Local()
	v := spendView{Quota: b.Quota, Month: span == "month" || span != "day" && len(used) > 0 && now.Sub(used[len(used)-1].At) > day}
	turns := func(n float64) string { return overview.Count(int(n), "turn") }
	tokens := func(n float64) string { return overview.Count(int(n), "token") }
	v.meter("Turns", float64(b.Used.Slots), float64(b.Quota.Slots), func(n float64) string { return overview.Number(int(n)) })
	v.meter("Cost", b.Used.Cost, b.Quota.Cost, overview.Dollars)
	v.meter("Tokens", float64(b.Used.Tokens), float64(b.Quota.Tokens), func(n float64) string { return overview.Number(int(n)) })
	v.meter("Time", float64(b.Used.Time), float64(b.Quota.Time), func(n float64) string { return overview.Span(time.Duration(n)) })
	v.Total = overview.Spend(view.TotalOf(b.Total))

	starts, layout := periods(now, v.Month)
	for i := 3; i < len(starts); i += 6 {
		v.Ticks = append(v.Ticks, tick{share(float64(i)+0.5, float64(len(starts))), starts[i].Format(layout)})
	}
	spent, err := view.SpentIn(g, tx, starts...)
	draw := func(name, class string, amount func(t view.Total) float64, write func(float64) string) bool {
		values := make([]float64, len(starts))
		for i, t := range spent {
			values[i] = amount(t)
		}
		c := bars(values, func(i int) string { return starts[i].Format(layout) }, write)
		c.Name, c.Class = name, class
		if slices.ContainsFunc(spent, func(t view.Total) bool { return t.Estimated }) {
			c.Name += ", estimated"
		}
		if len(c.Bars) > 0 {
			v.Charts = append(v.Charts, c)
		}
		return len(c.Bars) > 0
	}
	if !draw("Cost", "cost", func(t view.Total) float64 { return t.Cost }, overview.Dollars) {
		draw("Tokens", "cost", func(t view.Total) float64 { return float64(t.Tokens) }, tokens)
	}
	draw("Turns", "turns", func(t view.Total) float64 { return float64(t.Slots) }, turns)
	return v, err
}

func (v *spendView) meter(name string, spent, allowed float64, write func(float64) string) {
	if allowed > 0 || len(v.Meters) == 0 { // no turns at all is a limit too
		v.Meters = append(v.Meters, meter{name, write(spent) + " of " + write(allowed), share(spent, allowed), spent >= allowed})
	}
}

// periods gives the start of each bar, up to the one that holds now, and how to write one.
func periods(now time.Time, month bool) (starts []time.Time, layout string) {
	midnight := time.Date(now.Year(), now.Month(), now.Day(), 0, 0, 0, 0, now.Location())
	if month {
		for back := 29; back >= 0; back-- {
			starts = append(starts, midnight.AddDate(0, 0, -back))
		}
		return starts, "2 Jan"
	}
	hour := midnight.Add(now.Sub(midnight).Truncate(time.Hour))
	for back := 24; back >= 0; back-- {
		starts = append(starts, hour.Add(-time.Duration(back)*time.Hour))
	}
	return starts, "15:04"
}

func bars(values []float64, label func(i int) string, write func(float64) string) (c chart) {
	peak, sum, n := slices.Max(values), 0.0, float64(len(values))
	for i, value := range values {
		sum += value
		if value > 0 {
			height := max(value, peak/40) // the least is still seen
			c.Bars = append(c.Bars, bar{
				X: share(float64(i)+0.14, n), Width: share(0.72, n), Y: share(peak-height, peak), Height: share(height, peak),
				Title: fmt.Sprintf("%s: %s", label(i), write(value)),
			})
		}
	}
	c.Peak, c.Sum = write(peak), write(sum)
	return c
}
