package schedule

import (
	"testing"
	"time"
)

func TestNext(t *testing.T) {
	for _, c := range []struct{ line, zone, after, want string }{
		{"0 9 * * 1-5", "Europe/Berlin", "2026-03-27T08:00:00Z", "2026-03-30T07:00:00Z"}, // over a weekend and into summer time
		{"30 2 * * *", "Europe/Berlin", "2026-03-28T12:00:00Z", "2026-03-30T00:30:00Z"},  // a time that is skipped
		{"30 2 * * *", "Europe/Berlin", "2026-10-25T00:30:00Z", "2026-10-25T01:30:00Z"},  // and one that is repeated
		{"0 0 * * 7", "", "2026-03-02T00:00:00Z", "2026-03-08T00:00:00Z"},
		{"0 0 * * 6-7", "", "2026-03-07T00:00:00Z", "2026-03-08T00:00:00Z"},
		{"@daily", "Asia/Kathmandu", "2026-03-01T00:00:00Z", "2026-03-01T18:15:00Z"},
		{"0 0 30 2 *", "", "2026-03-01T00:00:00Z", ""},
		{"TZ=UTC", "", "2026-03-01T00:00:00Z", ""},
		{"* * * * *", "Local", "2026-03-01T00:00:00Z", ""},
	} {
		after, _ := time.Parse(time.RFC3339, c.after)
		next, err := Next(c.line, c.zone, after)
		if got := next.Format(time.RFC3339); (err != nil) != (c.want == "") || err == nil && got != c.want {
			t.Errorf("%q in %q after %s is %s, %v; want %q", c.line, c.zone, c.after, got, err, c.want)
		}
	}
}
