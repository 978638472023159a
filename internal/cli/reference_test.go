package cli

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

var update = flag.Bool("update", false, "write docs/commands.md afresh")

const referencePath = "../../docs/commands.md"

// visible lists the commands that help shows and that do something themselves.
func visible(cmd *cobra.Command) (leaves []*cobra.Command) {
	for _, sub := range cmd.Commands() {
		switch {
		case !sub.IsAvailableCommand():
		case sub.HasAvailableSubCommands():
			leaves = append(leaves, visible(sub)...)
		default:
			leaves = append(leaves, sub)
		}
	}
	return leaves
}

func TestEveryCommandHasAnExample(t *testing.T) {
	for _, cmd := range visible(Commands()) {
		if cmd.Short == "" || !strings.Contains(cmd.Example, cmd.CommandPath()) {
			t.Errorf("%s lacks a summary or an example of itself", cmd.CommandPath())
		}
	}
}

func TestCommandReference(t *testing.T) {
	root := Commands()
	var b strings.Builder
	b.WriteString("# Commands\n\n`make docs` writes this page from the commands' own help. [Scripting](scripting.md) has what all of them\n" +
		"share: exit codes, JSON and error codes. Every command takes these flags:\n\n```\n" + root.PersistentFlags().FlagUsages() + "```\n")
	for _, cmd := range visible(root) {
		fmt.Fprintf(&b, "\n## %s %s\n\n%s.\n", cmd.Parent().CommandPath(), cmd.Use, cmd.Short)
		if cmd.Long != "" {
			fmt.Fprintf(&b, "\n%s\n", strings.NewReplacer("<", "\\<", "*", "\\*").Replace(cmd.Long))
		}
		fmt.Fprintf(&b, "\n```\n%s\n", cmd.Example)
		if flags := cmd.LocalFlags().FlagUsages(); flags != "" {
			b.WriteString("\n" + flags)
		}
		b.WriteString("```\n")
	}
	if *update {
		if err := os.WriteFile(referencePath, []byte(b.String()), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if stored, err := os.ReadFile(referencePath); err != nil || string(stored) != b.String() {
		t.Errorf("docs/commands.md is not what the help says (%v): run make docs", err)
	}
}
