package dashboard

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

// plot is a chart of numbers over time. Like a bar, all in it is placed in percentages.
type plot struct {
	// Label tells in words what it shows.
	Label      string
	Grid       []gridLine
	Line       []segment
	Dots       []dot
	From, Till string
}

type gridLine struct{ Y, Label string }

type segment struct{ X1, Y1, X2, Y2 string }

type dot struct {
	X, Y, Class, Title string
	// Low and High are the ends of its interval, if it has one.
	Low, High string
}

// sample is a number at a time, within an interval that may have no width.
type sample struct {
	at               time.Time
	value, low, high float64
	class, title     string
}

// plotOf draws samples as dots, and a line through others. A stepped line keeps each
// value until the next, and the last one to the end.
func plotOf(label string, dots, line []sample, stepped bool) *plot {
	if len(dots) == 0 {
		return nil
	}
	from, till := dots[0].at, dots[0].at
	low, high := math.Inf(1), math.Inf(-1)
	for _, s := range slices.Concat(line, dots) {
		low, high = min(low, s.low), max(high, s.high)
		if s.at.Before(from) {
			from = s.at
		}
		if s.at.After(till) {
			till = s.at
		}
	}
	p := &plot{Label: label, From: clock(from), Till: clock(till)}
	step, digits := gridStep(low, high)
	bottom := math.Floor(low / step)
	top := math.Ceil(high / step)
	if bottom == top {
		bottom--
		top++
	}
	y := func(value float64) string { return share(max(top-value/step, 0), top-bottom) }
	x := func(t time.Time) string {
		if till.Equal(from) {
			return "50%"
		}
		return share(float64(t.Sub(from)), float64(till.Sub(from)))
	}
	for i := range int(top-bottom) + 1 {
		value := (bottom + float64(i)) * step
		p.Grid = append(p.Grid, gridLine{y(value), axisLabel(value, step, digits)})
	}
	for i, s := range line {
		next := sample{at: till, value: s.value}
		if i+1 < len(line) {
			next = line[i+1]
		}
		if stepped {
			p.Line = append(p.Line, segment{x(s.at), y(s.value), x(next.at), y(s.value)})
			s.at = next.at
		}
		p.Line = append(p.Line, segment{x(s.at), y(s.value), x(next.at), y(next.value)})
	}
	for _, s := range dots {
		d := dot{X: x(s.at), Y: y(s.value), Class: s.class, Title: s.title}
		if s.low < s.high {
			d.Low, d.High = y(s.low), y(s.high)
		}
		p.Dots = append(p.Dots, d)
	}
	return p
}

// gridStep gives a round distance that parts a range into at most five, and its decimals.
func gridStep(low, high float64) (step float64, digits int) {
	size := max(math.Abs(low), math.Abs(high))
	span := high - low
	if span <= 1e-12*size || span < 1e-100 {
		span = max(size/5, 1e-3)
	}
	power := math.Floor(math.Log10(span / 4))
	for _, times := range []float64{1, 2, 5} {
		step = times * math.Pow(10, power)
		if span/step <= 4 {
			return step, max(int(-power), 0)
		}
	}
	return math.Pow(10, power+1), max(int(-power-1), 0)
}

func axisLabel(value, step float64, digits int) string {
	for i, unit := range []string{"bn", "M", "k"} {
		if size := math.Pow(1000, float64(3-i)); step >= size && step < 1e12 && value != 0 {
			return strconv.FormatFloat(value/size, 'f', 0, 64) + unit
		}
	}
	if step >= 1e12 || digits > 6 {
		return strconv.FormatFloat(value, 'g', 4, 64)
	}
	return strings.Replace(strconv.FormatFloat(value, 'f', digits, 64), "-", "−", 1)
}
