package kernel

import (
	"fmt"
	"testing"
)

func TestDurationsReadAndWriteAsPeopleTypeThem(t *testing.T) {
	for typed, written := range map[string]string{
		"90s": "1m30s", "30m": "30m", "1.5h": "1h30m", "1d": "24h", "2D": "2d", "1d12h": "36h", "0.5d": "12h",
		"0": "0s", "250ms": "250ms", "1h0m30s": "1h0m30s", "3650d": "3650d",
	} {
		var d, back Duration
		equal(t, typed, d.UnmarshalText([]byte(typed)), nil)
		equal(t, typed, d.String(), written)
		equal(t, written, back.UnmarshalText([]byte(written)), nil)
		equal(t, written, back, d)
	}
}

func TestWhatIsNoDuration(t *testing.T) {
	for _, typed := range []string{"", "5", "d", "soon", "-1h", "-1d", "1d-1h", "1d12", "NaNd", "infd", "3651d", "3650d1s", "999999h"} {
		var d Duration
		mentions(t, fmt.Sprint(d.UnmarshalText([]byte(typed))), "is not a duration")
	}
}
