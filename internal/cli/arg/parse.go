package arg

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"loopx/internal/text/words"
	"loopx/kernel"
)

// oneOf parses one of a few words, in any letter case.
func oneOf[T ~string](allowed ...T) func(string) (T, error) {
	return func(text string) (T, error) {
		if i := slices.IndexFunc(allowed, func(word T) bool { return strings.EqualFold(string(word), text) }); i >= 0 {
			return allowed[i], nil
		}
		return "", fmt.Errorf("choose one of %s", strings.Join(words.Each(allowed, func(word T) string { return string(word) }), ", "))
	}
}

// Text accepts any text.
func Text(text string) (string, error) { return text, nil }

// Priority parses P0 to P4.
func Priority(text string) (kernel.Priority, error) {
	return oneOf[kernel.Priority]("P0", "P1", "P2", "P3", "P4")(text)
}

// Role parses "agent" or "user".
func Role(text string) (kernel.Role, error) { return oneOf(kernel.RoleAgent, kernel.RoleUser)(text) }

// Duration parses a duration, which may be zero.
func Duration(text string) (d kernel.Duration, err error) {
	err = d.UnmarshalText([]byte(text))
	return d, err
}

// Span parses a duration that is not zero.
func Span(text string) (kernel.Duration, error) {
	d, err := Duration(text)
	if err == nil && d == 0 {
		err = errors.New("it must be longer than zero")
	}
	return d, err
}

// Count parses a whole number, 0 or more.
func Count[T int | int64](text string) (T, error) {
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil || n < 0 {
		return 0, errors.New("give a whole number, 0 or more")
	}
	return T(n), nil
}

// Positive parses a whole number, 1 or more.
func Positive(text string) (int, error) {
	n, err := Count[int](text)
	if err == nil && n == 0 {
		err = errors.New("give a whole number, 1 or more")
	}
	return n, err
}

// Dollars parses an amount of money, with or without its "$".
func Dollars(text string) (float64, error) {
	n, err := strconv.ParseFloat(strings.TrimPrefix(text, "$"), 64)
	if err != nil || !(n >= 0) || math.IsInf(n, 0) {
		return 0, errors.New("give an amount of dollars, such as 1.50")
	}
	return n, nil
}

// Time parses RFC 3339, or a date with or without a time of day in the local zone.
func Time(text string) (time.Time, error) {
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04", "2006-01-02 15:04", time.DateOnly} {
		if t, err := time.ParseInLocation(layout, text, time.Local); err == nil {
			return t.UTC(), nil
		}
	}
	return time.Time{}, errors.New("give a time such as 2030-01-31, \"2030-01-31 09:00\" or 2030-01-31T09:00:00Z")
}
