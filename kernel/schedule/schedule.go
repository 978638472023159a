// Package schedule says when things come due: a cron line next, and the first of two times.
package schedule

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/robfig/cron/v3"
)

// Next returns the first time after the given one at which a five-field cron line
// comes due in a zone such as Europe/Berlin. An empty zone is UTC.
//
// As in cron, a line that names its minute and hour ticks once on a day when the clocks
// change: at the change if they skip its time, and the first time if they repeat it.
func Next(line, zone string, after time.Time) (time.Time, error) {
	place, err := loadZone(zone)
	if err != nil {
		return time.Time{}, err
	}
	spec, fixed, err := parse(line)
	if err != nil {
		return time.Time{}, err
	}
	var next time.Time
	if fixed {
		for wall := spec.Next(onTheWall(after, place)); !wall.IsZero() && !next.After(after); wall = spec.Next(wall) {
			next = firstShowing(wall, place)
		}
	} else {
		next = spec.Next(after.In(place))
	}
	if !next.After(after) {
		return time.Time{}, fmt.Errorf("%q never comes due", line)
	}
	return next.UTC(), nil
}

// parse reads a line as cron does, and reports whether it names its times of day.
func parse(line string) (spec cron.Schedule, fixed bool, err error) {
	if strings.Contains(line, "TZ=") || strings.HasPrefix(line, "@every") {
		return nil, false, errors.New("a cron line takes neither a zone nor an interval of its own")
	}
	fields := strings.Fields(line)
	if len(fields) == 5 {
		fields[4] = sundayAsZero(fields[4])
	}
	if spec, err = cron.ParseStandard(strings.Join(fields, " ")); err != nil {
		return nil, false, fmt.Errorf("%q is not a cron line such as \"0 9 * * 1-5\": %w", line, err)
	}
	days, isSpec := spec.(*cron.SpecSchedule)
	if !isSpec || len(fields) != 5 {
		return spec, fields[0] != "@hourly", nil
	}
	// A day must fit both of its fields if either starts with a star. The parser forgets a star that has a step.
	const star = 1 << 63
	if fields[2][0] == '*' || fields[4][0] == '*' {
		days.Dom |= star
	}
	return spec, fields[0][0] != '*' && fields[1][0] != '*', nil
}

// sundayAsZero respells the weekday 7, which crontabs allow and the parser does not.
func sundayAsZero(field string) string {
	days := strings.Split(strings.ToLower(field), ",")
	for i, day := range days {
		span, by, stepped := strings.Cut(day, "/")
		from, to, isRange := strings.Cut(span, "-")
		first, err := strconv.Atoi(from)
		if err != nil {
			first = slices.Index([]string{"sun", "mon", "tue", "wed", "thu", "fri", "sat"}, from)
		}
		step, _ := strconv.Atoi(by) // the parser refuses what is none
		if !stepped {
			step = 1
		}
		switch {
		case step < 1 || first < 0:
		case first == 7 && (!isRange || to == "7"):
			days[i] = "0"
		case first < 7 && (to == "7" || to == "sun" && first > 0):
			if days[i] = fmt.Sprintf("%d-6/%d", first, step); (7-first)%step == 0 {
				days[i] += ",0"
			}
		}
	}
	return strings.Join(days, ",")
}

// Earliest returns the earlier of two times, of which zero is none.
func Earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}
