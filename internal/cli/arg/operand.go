package arg

import (
	"strings"

	"github.com/spf13/cobra"

	"loopx/internal/cli/app"
)

// CommandWords returns the first two words that are neither a flag nor its value.
func CommandWords(args []string) (first, second string) {
	var found []string
	for i := 0; i < len(args) && len(found) < 2 && args[i] != "--"; i++ {
		if !strings.HasPrefix(args[i], "-") {
			found = append(found, args[i])
		} else if args[i] != "--json" && !strings.Contains(args[i], "=") {
			i++
		}
	}
	found = append(found, "", "")
	return found[0], found[1]
}

// Operand is something that may be typed as an argument or as a flag.
type Operand struct {
	Flag, Value string
}

// NewOperand gives a command the flag that may stand for its argument.
func NewOperand(cmd *cobra.Command, flag, help string) *Operand {
	o := &Operand{Flag: flag}
	cmd.Flags().StringVar(&o.Value, flag, "", help)
	return o
}

// From returns the operand: the first argument, else the flag.
func (o *Operand) From(args []string) (string, error) {
	if len(args) == 0 {
		return o.Value, nil
	}
	if o.Value != "" && o.Value != args[0] {
		return "", app.Usage("give that either as an argument or as --%s, not both", o.Flag)
	}
	return args[0], nil
}

// Need is like [Operand.From], for an operand that cannot be left out.
func (o *Operand) Need(args []string, name string) (string, error) {
	text, err := o.From(args)
	if err == nil && strings.TrimSpace(text) == "" {
		err = app.Usage("%s is missing", name)
	}
	return text, err
}

// AtMost takes up to n arguments, and guesses why there are more.
func AtMost(n int) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		if len(args) > n {
			return app.Usage("did not expect %q: put quotes around a text that has spaces in it", args[n])
		}
		return nil
	}
}

// AfterDash takes a command only after "--", so that its flags are never taken for ours.
func AfterDash(cmd *cobra.Command, args []string) error {
	if len(args) > 0 && cmd.ArgsLenAtDash() != 0 {
		return app.Usage("put -- before the command, which starts with %q", args[0])
	}
	return nil
}

// ExactlyOne takes one argument, and says what is missing.
func ExactlyOne(what string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			return app.Usage("name %s", what)
		}
		return AtMost(1)(cmd, args)
	}
}
