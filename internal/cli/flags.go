package cli

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"loopx/internal/text/words"
	"loopx/kernel"
)

// value is a flag that parses its own text, so that a bad one is wrong usage.
type value struct {
	kind  string
	shown string // as the default, in help
	set   func(text string) error
}

func (v value) Type() string          { return v.kind }
func (v value) String() string        { return v.shown }
func (v value) Set(text string) error { return v.set(text) }

// into makes a flag that stores what parse gives.
func into[T any](to *T, parse func(string) (T, error)) value {
	return value{kind: "value", set: func(text string) (err error) {
		*to, err = parse(text)
		return err
	}}
}

// given makes a flag whose target stays nil unless the flag is given.
func given[T any](to **T, parse func(string) (T, error)) value {
	return into(to, func(text string) (*T, error) {
		parsed, err := parse(text)
		return &parsed, err
	})
}

func choice[T ~string](to *T, allowed ...T) value { return into(to, oneOf(allowed...)) }

// oneOf parses one of a few words, in any letter case.
func oneOf[T ~string](allowed ...T) func(string) (T, error) {
	return func(text string) (T, error) {
		if i := slices.IndexFunc(allowed, func(word T) bool { return strings.EqualFold(string(word), text) }); i >= 0 {
			return allowed[i], nil
		}
		return "", fmt.Errorf("choose one of %s", strings.Join(words.Each(allowed, func(word T) string { return string(word) }), ", "))
	}
}

func asText(text string) (string, error) { return text, nil }

func asPriority(text string) (kernel.Priority, error) {
	return oneOf[kernel.Priority]("P0", "P1", "P2", "P3", "P4")(text)
}

func asRole(text string) (kernel.Role, error) { return oneOf(kernel.RoleAgent, kernel.RoleUser)(text) }

func asDuration(text string) (d kernel.Duration, err error) {
	err = d.UnmarshalText([]byte(text))
	return d, err
}

// asSpan parses a duration that is not zero.
func asSpan(text string) (kernel.Duration, error) {
	d, err := asDuration(text)
	if err == nil && d == 0 {
		err = errors.New("it must be longer than zero")
	}
	return d, err
}

func asCount[T int | int64](text string) (T, error) {
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil || n < 0 {
		return 0, errors.New("give a whole number, 0 or more")
	}
	return T(n), nil
}

func asPositive(text string) (int, error) {
	n, err := asCount[int](text)
	if err == nil && n == 0 {
		err = errors.New("give a whole number, 1 or more")
	}
	return n, err
}

func asDollars(text string) (float64, error) {
	n, err := strconv.ParseFloat(strings.TrimPrefix(text, "$"), 64)
	if err != nil || !(n >= 0) || math.IsInf(n, 0) {
		return 0, errors.New("give an amount of dollars, such as 1.50")
	}
	return n, nil
}

// asTime parses RFC 3339, or a date with or without a time of day in the local zone.
func asTime(text string) (time.Time, error) {
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04", "2006-01-02 15:04", time.DateOnly} {
		if t, err := time.ParseInLocation(layout, text, time.Local); err == nil {
			return t.UTC(), nil
		}
	}
	return time.Time{}, errors.New("give a time such as 2030-01-31, \"2030-01-31 09:00\" or 2030-01-31T09:00:00Z")
}

// limitFlag gives a list its --limit.
func limitFlag(cmd *cobra.Command, limit *int, usual int) {
	*limit = usual
	flag := into(limit, asCount[int])
	flag.shown = strconv.Itoa(usual)
	cmd.Flags().Var(flag, "limit", "show at most `N`; 0 for all")
}

// operand is something that may be typed as an argument or as a flag.
type operand struct {
	flag, value string
}

func operandFlag(cmd *cobra.Command, flag, help string) *operand {
	o := &operand{flag: flag}
	cmd.Flags().StringVar(&o.value, flag, "", help)
	return o
}

// from gives the operand: the first argument, else the flag.
func (o *operand) from(args []string) (string, error) {
	if len(args) == 0 {
		return o.value, nil
	}
	if o.value != "" && o.value != args[0] {
		return "", usage("give that either as an argument or as --%s, not both", o.flag)
	}
	return args[0], nil
}

// need is from, for an operand that cannot be left out.
func (o *operand) need(args []string, name string) (string, error) {
	text, err := o.from(args)
	if err == nil && strings.TrimSpace(text) == "" {
		err = usage("%s is missing", name)
	}
	return text, err
}

// atMost takes up to n arguments, and guesses why there are more.
func atMost(n int) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		if len(args) > n {
			return usage("did not expect %q: put quotes around a text that has spaces in it", args[n])
		}
		return nil
	}
}

// firstOf keeps the first limit items, or all for 0, and counts the others.
func firstOf[T any](items []T, limit int) (kept []T, omitted int) {
	if limit == 0 || len(items) <= limit {
		return items, 0
	}
	return items[:limit], len(items) - limit
}

// afterDash takes a command only after "--", so that its flags are never taken for ours.
func afterDash(cmd *cobra.Command, args []string) error {
	if len(args) > 0 && cmd.ArgsLenAtDash() != 0 {
		return usage("put -- before the command, which starts with %q", args[0])
	}
	return nil
}
