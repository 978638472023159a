// Package arg parses flags and arguments, so that a bad one is wrong usage and is
// explained in the same words by every command.
package arg

import (
	"strconv"

	"github.com/spf13/cobra"
)

// Value is a flag that parses its own text, so that a bad one is wrong usage.
type Value struct {
	Kind    string // the name of its type, in help
	Default string // its default, in help
	Parse   func(text string) error
}

// Type returns the name of the flag's type.
func (v Value) Type() string { return v.Kind }

// String returns the flag's default.
func (v Value) String() string { return v.Default }

// Set parses the flag's text.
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

// GivenList makes a flag that may be repeated, and whose target stays nil unless it is given.
// A value is never split.
func GivenList(to **[]string) Value {
	return Value{Kind: "value", Parse: func(text string) error {
		if *to == nil {
			*to = &[]string{}
		}
		**to = append(**to, text)
		return nil
	}}
}

// Choice makes a flag that takes one of a few words, in any letter case.
func Choice[T ~string](to *T, allowed ...T) Value { return Into(to, oneOf(allowed...)) }

// Limit gives a list its --limit.
func Limit(cmd *cobra.Command, limit *int, usual int) {
	*limit = usual
	flag := Into(limit, Count[int])
	flag.Default = strconv.Itoa(usual)
	cmd.Flags().Var(flag, "limit", "show at most `N`; 0 for all")
}

// Complete sets how a shell completes a flag's value.
func Complete(cmd *cobra.Command, flag string, complete cobra.CompletionFunc) {
	_ = cmd.RegisterFlagCompletionFunc(flag, complete) // it fails only for a flag that is not defined
}
