package arg

import (
	"errors"
	"time"
)

// ErrNoTime is what [Past] gives for a text that names no time at all.
var ErrNoTime = errors.New("give a span such as 12h, a date such as 2026-03-01, or an RFC 3339 time")

// Past reads a time that has come: as such, or as how long ago it was.
func Past(text string) (time.Time, error) {
	if ago, err := Span(text); err == nil {
		return time.Now().Add(-time.Duration(ago)), nil
	}
	at, err := Time(text)
	switch {
	case err != nil:
		return at, ErrNoTime
	case at.After(time.Now()):
		return at, errors.New("that time has not come yet")
	}
	return at, nil
}
