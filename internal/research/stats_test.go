package research

import (
	"math"
	"math/rand/v2"
	"testing"
)

func TestCriticalValuesAreThoseOfTheTable(t *testing.T) {
	for df, want := range map[int]float64{1: 12.7062, 2: 4.3027, 3: 3.1824, 4: 2.7764, 9: 2.2622, 30: 2.0423, 99: 1.9842} {
		if got := critical(df); math.Abs(got-want) > 1e-4 {
			t.Errorf("df %d: got %.5f, want %v", df, got, want)
		}
	}
}

func TestCompare(t *testing.T) {
	best := []float64{10, 20, 30}
	for name, c := range map[string]struct {
		study     study
		candidate []float64
		want      string
	}{
		"pairing sees through the spread between seeds": {study{Direction: Maximize}, []float64{11, 21.1, 30.9}, "better than b (gain 1.00 ± 0.25)"},
		"lower is better":               {study{Direction: Minimize}, []float64{9, 18.9, 29.1}, "better than b (gain 1.00 ± 0.25)"},
		"worse":                         {study{Direction: Minimize}, []float64{11, 21.1, 30.9}, "no better than b (gain -1.00 ± 0.25)"},
		"a gain within the noise":       {study{Direction: Maximize}, []float64{14, 19, 30}, "not clearly better than b (gain 1.0 ± 6.6)"},
		"a gain too small to matter":    {study{Direction: Maximize, MinGain: 2}, []float64{11, 21.1, 30.9}, "no better than b (gain 1.00 ± 0.25)"},
		"the same":                      {study{Direction: Maximize}, best, "no better than b (gain 0)"},
		"an evaluator with no noise":    {study{Direction: Maximize}, []float64{12, 22, 32}, "better than b (gain 2)"},
		"a difference that is rounding": {study{Direction: Maximize}, []float64{10 + 0x1p-48, 20 + 0x1p-48, 30 + 0x1p-48}, "no better than b (gain 3.55271e-15)"},
	} {
		d := c.study.compare(c.candidate, best)
		if d.Against = "b"; d.String() != c.want {
			t.Errorf("%s: got %q, want %q", name, d, c.want)
		}
	}
}

// TestErrorRates repeats the two comparisons in many studies, with noise of several shapes.
func TestErrorRates(t *testing.T) {
	const studies, candidates = 300, 100
	r, s := rand.New(rand.NewPCG(1, 2)), study{Direction: Maximize}
	for name, noise := range map[string]func() float64{
		"normal": r.NormFloat64,
		"skewed": r.ExpFloat64,
		"coarse": func() float64 { return math.Round(r.NormFloat64()) },
	} {
		runs := func(gain float64) []float64 {
			values := make([]float64, 5)
			for i := range values {
				values[i] = gain + noise()
			}
			return values
		}
		passes := func(gain float64, best []float64) bool {
			return s.compare(runs(gain), best).Verdict == Better && s.compare(runs(gain), runs(0)).Verdict == Better
		}
		var gates, worst, found int
		for range studies {
			best, n := runs(0), 0 // all of a study's candidates share the luck of these runs
			for range candidates {
				if passes(0, best) {
					n++
				}
			}
			if gates, worst = gates+n, max(worst, n); passes(4, best) {
				found++
			}
		}
		t.Logf("%s noise: %d false gates in %d, at most %d in one study; a gain of 4 sd found in %d of %d", name, gates, studies*candidates, worst, found, studies)
		if gates > studies*candidates/500 || worst > 5 || found < studies*9/10 {
			t.Errorf("%s noise: the error rates are too high", name)
		}
	}
}

func TestReadMetric(t *testing.T) {
	for output, want := range map[string]float64{
		"loss=0.5\n":                           0.5,
		"\uFEFFLoss: 1e-3\r\n":                 0.001,
		"loss=9\rloss=2\nval_loss=7\ndone\n":   2,
		`{"epoch": 3, "loss": -4}` + "\n":      -4,
		"training\n 12 \n\n":                   12,
		"loss = 0.25\n42\n":                    0.25,
		"{'loss': 3}\n{\"other\":1}\nloss=1\n": 1,
	} {
		if got, err := readMetric(output, "loss"); err != nil || got != want {
			t.Errorf("%q: got %v, %v; want %v", output, got, err, want)
		}
	}
	for _, output := range []string{
		"", "done", "3\ndone", "val_loss=1", "loss=1\nloss=NaN", "loss=inf", "loss=0,5", "loss=93%", "loss=",
		`{"loss": null}`, "loss=1\n" + `{"loss": NaN}`, "loss=1e999",
	} {
		if got, err := readMetric(output, "loss"); err == nil {
			t.Errorf("%q was read as %v", output, got)
		}
	}
}
