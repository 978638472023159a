// Package schedule says when things come due: a cron line next, and the first of two times.
package schedule

import (
	"errors"
	"fmt"
	"strings"
	"time"
	_ "time/tzdata" // a zone must mean the same on a machine that has no zone files

	"github.com/robfig/cron/v3"
)

// Next returns the first time after the given one at which a five-field cron line
// comes due in a zone such as Europe/Berlin. An empty zone is UTC.
func Next(line, zone string, after time.Time) (time.Time, error) {
	place, err := time.LoadLocation(zone)
	if err != nil || zone == "Local" {
		return time.Time{}, fmt.Errorf("%q is not a time zone such as Europe/Berlin or UTC", zone)
	}
	if strings.Contains(line, "TZ=") || strings.HasPrefix(line, "@every") {
		return time.Time{}, errors.New("a cron line takes neither a zone nor an interval of its own")
	}
	parsed, err := cron.ParseStandard(sundayAsZero(line))
	if err != nil {
		return time.Time{}, fmt.Errorf("%q is not a cron line such as \"0 9 * * 1-5\": %w", line, err)
	}
	next := parsed.Next(after.In(place))
	if next.IsZero() {
		return next, fmt.Errorf("%q never comes due", line)
	}
	return next.UTC(), nil
}

// sundayAsZero respells the weekday 7, which crontabs allow and the parser does not.
func sundayAsZero(line string) string {
	fields := strings.Fields(line)
	if len(fields) != 5 {
		return line
	}
	days := strings.Split(fields[4], ",")
	for i, day := range days {
		if day == "7" {
			days[i] = "0"
		} else if from, isRange := strings.CutSuffix(day, "-7"); isRange {
			days[i] = from + "-6,0"
		}
	}
	fields[4] = strings.Join(days, ",")
	return strings.Join(fields, " ")
}

// Earliest returns the earlier of two times, of which zero is none.
func Earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}
