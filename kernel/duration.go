package kernel

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// Duration is a span of time that reads and writes as people type it: 90s, 30m,
// 1.5h, 2d, 1d12h.
type Duration time.Duration

const (
	day = 24 * time.Hour
	// maxDuration keeps every deadline far from overflow.
	maxDuration = 10 * 365 * day
)

// checkDurations refuses a span that could be written but not read back.
func checkDurations(spans ...Duration) error {
	for _, d := range spans {
		if d < 0 || d > Duration(maxDuration) {
			return Invalid("%s is not a duration between zero and ten years.", d)
		}
	}
	return nil
}

// UnmarshalText parses a duration.
func (d *Duration) UnmarshalText(text []byte) error {
	bad := fmt.Errorf("%q is not a duration of up to ten years, such as 90s, 30m, 1.5h or 2d", text)
	rest := strings.ToLower(strings.TrimSpace(string(text)))
	var total time.Duration
	if count, after, found := strings.Cut(rest, "d"); found {
		days, err := strconv.ParseFloat(count, 64)
		if err != nil || !(days >= 0 && days <= float64(maxDuration/day)) {
			return bad
		}
		total, rest = time.Duration(days*float64(day)), "0s"+after
	}
	part, err := time.ParseDuration(rest)
	if err != nil || part < 0 || part > maxDuration-total {
		return bad
	}
	*d = Duration(total + part)
	return nil
}

// MarshalText writes what [Duration.String] gives.
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

func (d Duration) String() string {
	span := time.Duration(d)
	if span > day && span%day == 0 {
		return fmt.Sprintf("%dd", span/day)
	}
	text := span.String()
	if strings.HasSuffix(text, "m0s") {
		text = strings.TrimSuffix(text, "0s")
	}
	if strings.HasSuffix(text, "h0m") {
		text = strings.TrimSuffix(text, "0m")
	}
	return text
}
