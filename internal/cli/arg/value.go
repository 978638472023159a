// Package arg parses flags and arguments, so that a bad one is wrong usage and is
// explained in the same words by every command.
package arg

import (
	"strconv"

	"github.com/spf13/cobra"
)

// Value is a flag that parses its own text, so that a bad one is wrong usage.
type Value struct {
	Kind    string
	Default string // as the default, in help
	Parse   func(text string) error
}

func (v Value) Type() string { return v.Kind }

func (v Value) String() string { return v.Default }

func (v Value) Set(text string) error { return v.Parse(text) }

// Into makes a flag that stores what parse gives.
func Into[T any](to *T, parse func(string) (T, error)) Value {
	return Value{Kind: "value", Parse: func(text string) (err error) {
		*to, err = parse(text)
		return err
	}}
}

// Given makes a flag whose target stays nil unless the flag is given.
func Given[T any](to **T, parse func(string) (T, error)) Value {
	return Into(to, func(text string) (*T, error) {
		parsed, err := parse(text)
		return &parsed, err
	})
}

func Choice[T ~string](to *T, allowed ...T) Value { return Into(to, oneOf(allowed...)) }

// Limit gives a list its --limit.
func Limit(cmd *cobra.Command, limit *int, usual int) {
	*limit = usual
	flag := Into(limit, Count[int])
	flag.Default = strconv.Itoa(usual)
	cmd.Flags().Var(flag, "limit", "show at most `N`; 0 for all")
}

func Complete(cmd *cobra.Command, flag string, complete cobra.CompletionFunc) {
	_ = cmd.RegisterFlagCompletionFunc(flag, complete) // it fails only for a flag that is not defined
}
