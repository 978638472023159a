package dashboard

import (
	"strings"
	"testing"
	"time"
)

func TestAPlotsAxisHoldsItsValues(t *testing.T) {
	for _, c := range []struct {
		low, high float64
		want      string
	}{
		{0.31, 0.91, "0.2 0.4 0.6 0.8 1.0"},
		{-3, 4, "−4 −2 0 2 4"},
		{1200, 14468, "0 5k 10k 15k"},
		{12, 12, "11 12 13"},
		{0, 0, "−0.0005 0.0000 0.0005"},
		{-1e100, 1e100, "-1e+100 -5e+99 0 5e+99 1e+100"},
	} {
		at := time.Unix(0, 0)
		samples := []sample{{at: at, value: c.low, low: c.low, high: c.low}, {at: at.Add(time.Hour), value: c.high, low: c.high, high: c.high}}
		var labels []string
		for _, line := range plotOf("", samples, samples, false).Grid {
			labels = append(labels, line.Label)
		}
		if got := strings.Join(labels, " "); got != c.want {
			t.Errorf("from %v to %v: got %s, want %s", c.low, c.high, got, c.want)
		}
	}
}
