package schedule

import (
	"archive/zip"
	"go/build"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestNext(t *testing.T) {
	for _, c := range []struct{ line, zone, after, want string }{
		{"0 9 * * 1-5", "Europe/Berlin", "2026-03-27T08:00:00Z", "2026-03-30T07:00:00Z"}, // over a weekend and into summer time
		{"30 2 * * *", "Europe/Berlin", "2026-03-28T12:00:00Z", "2026-03-29T01:00:00Z"},  // a time that is skipped
		{"30 2 * * *", "Europe/Berlin", "2026-10-25T00:30:00Z", "2026-10-26T01:30:00Z"},  // and one that is repeated
		{"30 2 * * *", "Europe/Berlin", "2026-03-29T01:00:00Z", "2026-03-30T00:30:00Z"},
		{"30 2 * * *", "Europe/Berlin", "2026-10-24T12:00:00Z", "2026-10-25T00:30:00Z"},
		{"30 2 * * *", "Europe/Berlin", "2026-10-25T01:10:00Z", "2026-10-26T01:30:00Z"},
		{"30 * * * *", "Europe/Berlin", "2026-10-25T00:30:00Z", "2026-10-25T01:30:00Z"}, // every hour is one
		{"@daily", "America/Santiago", "2026-09-05T12:00:00Z", "2026-09-06T04:00:00Z"},  // a day without a midnight
		{"0 0 * * 1-7/2", "", "2026-03-06T00:00:00Z", "2026-03-08T00:00:00Z"},
		{"0 0 * * 2-7/2", "", "2026-03-07T00:00:00Z", "2026-03-10T00:00:00Z"},
		{"0 0 * * 7-7", "", "2026-03-02T00:00:00Z", "2026-03-08T00:00:00Z"},
		{"0 0 * * SAT-sun", "", "2026-03-07T00:00:00Z", "2026-03-08T00:00:00Z"},
		{"0 0 */2 * 1", "", "2026-03-01T00:00:00Z", "2026-03-09T00:00:00Z"}, // odd days that are Mondays
		{"0 0 2 * */2", "", "2026-03-01T00:00:00Z", "2026-04-02T00:00:00Z"},
		{"0 0 1-31/2 * 1", "", "2026-03-01T00:00:00Z", "2026-03-02T00:00:00Z"}, // odd days, and Mondays
		{"0 0 * * 1-7/0", "", "2026-03-01T00:00:00Z", ""},
		{"0 0 * * 8", "", "2026-03-01T00:00:00Z", ""},
		{"", "", "2026-03-01T00:00:00Z", ""},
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

func TestADailyLineTicksOnceEveryDay(t *testing.T) {
	for _, zone := range []string{"Europe/Berlin", "America/Santiago", "America/Havana", "Australia/Lord_Howe", "Pacific/Chatham", "America/Nuuk"} {
		place, _ := time.LoadLocation(zone)
		for _, line := range []string{"0 0 * * *", "45 1 * * *", "15 2 * * *", "0 3 * * *", "0 12 * * *"} {
			at := time.Date(2025, 12, 31, 23, 59, 0, 0, place)
			for day := 1; day <= 365; day++ {
				var err error
				if at, err = Next(line, zone, at); err != nil || at.In(place).YearDay() != day {
					t.Fatalf("tick %d of %q in %s is at %s, %v", day, line, zone, at.In(place), err)
				}
			}
		}
	}
}

func TestEveryZoneIsSpelledAsTheDatabaseDoes(t *testing.T) {
	for typed, want := range map[string]string{"": "", " posix/Europe//berlin ": "Europe/Berlin", "america/new york": "America/New_York", "utc": "UTC"} {
		if got := ZoneName(typed); got != want {
			t.Errorf("%q is spelled %q, want %q", typed, got, want)
		}
	}
	database, err := zip.OpenReader(filepath.Join(build.Default.GOROOT, "lib", "time", "zoneinfo.zip"))
	if err != nil {
		t.Skip("this Go has no zone database: ", err)
	}
	defer database.Close()
	for _, zone := range database.File {
		if got := ZoneName(strings.ToUpper(zone.Name)); got != zone.Name {
			t.Errorf("%s is spelled %s", zone.Name, got)
		}
	}
}
