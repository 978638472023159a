package manual

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"loopx/internal/cli"
	"loopx/internal/testenv/e2e"
)

// original is the page that may name the commands and flags which help hides.
const original = "docs/original.md"

var (
	quoted = regexp.MustCompile(`'[^'\n]*'|"[^"\n]*"`)
	// invocation takes the words of a loopx command, up to a comment, an operator or "--".
	invocation  = regexp.MustCompile(`(?m)(?:^|[ (])loopx +(.*?)(?: -- |[#;&|<>)]|$)`)
	commandName = regexp.MustCompile(`^[a-z][a-z-]*$`)
	flagName    = regexp.MustCompile(`^\[?\(?--([a-z][a-z-]*)`)
	makeTarget  = regexp.MustCompile(`^make ([a-z-]+)`)
)

// code gives what a page sets as code. A span such as `todo claim --resume`, which
// starts with a command's name, gets the "loopx" that the page leaves out.
func code(p page, root *cobra.Command) (lines []passage) {
	for _, span := range find(codeSpan, p.prose) {
		words := strings.Fields(span.text)
		if cmd, _, _ := root.Find(words); len(words) > 1 && cmd != root && commandName.MatchString(words[0]) {
			words = append([]string{"loopx"}, words...)
		}
		lines = append(lines, passage{span.line, strings.Join(words, " ")})
	}
	for _, b := range p.blocks {
		for _, c := range b.commands() {
			lines = append(lines, passage{c.line, strings.ReplaceAll(c.text, "\\\n", "")})
		}
	}
	return lines
}

// understood says what in the words after "loopx" names no command or no flag of it.
func understood(root *cobra.Command, words []string) error {
	cmd, rest, _ := root.Find(words) // a word that names no command is left in rest
	if cmd.HasSubCommands() && len(rest) > 0 && commandName.MatchString(rest[0]) {
		return fmt.Errorf("%s has no command %s", cmd.CommandPath(), rest[0])
	}
	cmd.InitDefaultHelpFlag()
	cmd.InitDefaultVersionFlag()
	for _, word := range rest {
		if m := flagName.FindStringSubmatch(word); m != nil && cmd.Flag(m[1]) == nil {
			return fmt.Errorf("%s has no flag --%s", cmd.CommandPath(), m[1])
		}
	}
	return nil
}

// hidden asks the binary, since it adds the original's commands and flags only to a
// call that names them.
func hidden(t *testing.T, words []string) bool {
	r := e2e.New(t).Run(words...)
	return !strings.Contains(r.Stderr, "nknown flag") && !strings.Contains(r.Stderr, "here is no command")
}

func checkCommands(t *testing.T, p page) (faults error) {
	root, makefile := cli.Commands(), read(t, "Makefile")
	root.InitDefaultCompletionCmd()
	root.InitDefaultHelpCmd()
	for _, c := range code(p, root) {
		if m := makeTarget.FindStringSubmatch(c.text); m != nil && !strings.Contains(makefile, "\n"+m[1]+":") {
			faults = errors.Join(faults, p.fault(c.line, "the Makefile has no target %s", m[1]))
		}
		for _, call := range find(invocation, quoted.ReplaceAllString(c.text, "TEXT")) {
			words := strings.Fields(call.text)
			if err := understood(root, words); err != nil && (p.name != original || !hidden(t, words)) {
				faults = errors.Join(faults, p.fault(c.line+call.line-1, "%v", err))
			}
		}
	}
	return faults
}

func TestEveryCommandAndFlagThatIsNamedExists(t *testing.T) {
	for _, p := range pages(t) {
		if p.name == reference { // its blocks also list the flags, in words that may hold "loopx"
			for i, b := range p.blocks {
				p.blocks[i].text, _, _ = strings.Cut(b.text, "\n\n")
			}
		}
		if err := checkCommands(t, p); err != nil {
			t.Error(err)
		}
	}
}

func TestWrongCommandsAreCaught(t *testing.T) {
	for text, want := range map[string]string{
		"Run `loopx stats`.":                  "loopx has no command stats",
		"Run `loopx todo\nfinish`.":           "loopx todo has no command finish",
		"Run `todo claim --force`.":           "loopx todo claim has no flag --force",
		"Run `make release`.":                 "no target release",
		"```sh\na && loopx run --fast\n```\n": ":2: loopx run has no flag --fast",
	} {
		for _, name := range []string{"README.md", original} {
			caught(t, checkCommands(t, parse(name, text)), want)
		}
	}
}
