package research

import (
	"fmt"
	"math"
	"slices"

	"loopx/internal/text/words"
)

// confidence is that of every interval. A gain counts when its whole interval is
// above the bar, which noise alone brings about once in 40 comparisons.
const confidence = 0.95

// estimate is a mean, and half the width of its Student's t interval.
type estimate struct{ mean, margin float64 }

// estimateOf takes one value or more. The margin of a single one is zero, and means nothing.
func estimateOf(values []float64) estimate {
	n := float64(len(values))
	var shift, squares float64
	for _, v := range values { // from the first, so that equal values have exactly their own mean
		shift += (v - values[0]) / n
	}
	mean := values[0] + shift
	if len(values) < 2 {
		return estimate{mean: mean}
	}
	for _, v := range values {
		squares += (v - mean) * (v - mean)
	}
	return estimate{mean, critical(len(values)-1) * math.Sqrt(squares/(n-1)/n)}
}

// critical gives the t for which P(|T| ≤ t) is the confidence, by bisection on its angle.
func critical(df int) float64 {
	low, high := 0.0, math.Pi/2
	for range 52 {
		if mid := (low + high) / 2; within(mid, df) < confidence {
			low = mid
		} else {
			high = mid
		}
	}
	return math.Sqrt(float64(df)) * math.Tan(low)
}

// within gives P(|T| ≤ t) for the angle atan(t/√df). With whole degrees of freedom
// that is a finite series in the angle's cosine.
func within(angle float64, df int) float64 {
	sin, cos := math.Sincos(angle)
	odd := df % 2
	sum, term := 0.0, math.Pow(cos, float64(odd))
	for power := odd; power <= df-2; power += 2 {
		sum += term
		term *= cos * cos * float64(power+1) / float64(power+2)
	}
	if odd == 1 {
		return (angle + sin*sum) * 2 / math.Pi
	}
	return sin * sum
}

// compare judges a candidate's values by those of the best, taken on the same seeds.
func (s *study) compare(candidate, best []float64) Decision {
	gains := make([]float64, len(candidate))
	for i := range gains {
		gains[i] = candidate[i] - best[i]
		if s.Direction == Minimize {
			gains[i] = best[i] - candidate[i]
		}
	}
	e := estimateOf(gains)
	d := Decision{Verdict: Unclear, Gain: e.mean, Low: e.mean - e.margin, High: e.mean + e.margin, Pairs: len(gains)}
	// The rounding of floating point is no gain, however steady.
	bar := s.MinGain + 1e-12*max(math.Abs(slices.Min(best)), math.Abs(slices.Max(best)))
	switch {
	case d.Low > bar:
		d.Verdict = Better
	case d.High <= bar:
		d.Verdict = NoBetter
	}
	return d
}

// String writes a mean with as many digits as its margin gives meaning to.
func (e estimate) String() string {
	if e.margin == 0 || e.margin < 1e-9*math.Abs(e.mean) {
		return words.Amount(e.mean)
	}
	digits := 1 - int(math.Floor(math.Log10(e.margin)))
	if digits < -9 || digits > 9 {
		return fmt.Sprintf("%.5g ± %.2g", e.mean, e.margin)
	}
	return fmt.Sprintf("%.*f ± %.[1]*[3]f", max(digits, 0), e.mean, e.margin)
}

// String tells the comparison: "better than baseline (gain 0.052 ± 0.011)".
func (d Decision) String() string {
	relation := map[Verdict]string{Better: "better than", Unclear: "not clearly better than", NoBetter: "no better than"}[d.Verdict]
	if d.Split == HeldOut {
		relation = "held out, " + relation
	}
	return fmt.Sprintf("%s %s (gain %s)", relation, d.Against, estimate{d.Gain, (d.High - d.Low) / 2})
}
