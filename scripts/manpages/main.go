// Command manpages writes a man page for each of loopx's commands into a directory.
package main

import (
	"fmt"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"

	"loopx/internal/cli"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: manpages DIR")
	}
	root := cli.Commands()
	root.DisableAutoGenTag = true
	if err := write(root, os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

var (
	optionSections = regexp.MustCompile(`(?s)\.SH OPTIONS.*?\n(\.SH (?:EXAMPLE|SEE ALSO))`)
	flagLine       = regexp.MustCompile(`(?m)^ +(-.*?) {3,}(.*)$`)
	roff           = strings.NewReplacer(`\`, `\e`, "-", `\-`)
)

// write writes the pages of a command and of those below it. Their options are those
// of --help, because cobra's own leave out the names that the descriptions use.
func write(cmd *cobra.Command, dir string) error {
	var page strings.Builder
	if err := doc.GenMan(cmd, &doc.GenManHeader{Section: "1", Source: "loopx", Manual: "loopx manual"}, &page); err != nil {
		return err
	}
	text := page.String()
	at := optionSections.FindStringSubmatchIndex(text)
	if at == nil {
		return fmt.Errorf("the page of %s has no options to replace", cmd.CommandPath())
	}
	text = text[:at[0]] + options("OPTIONS", cmd.LocalFlags().FlagUsages()) + options("GLOBAL OPTIONS", cmd.InheritedFlags().FlagUsages()) + text[at[2]:]
	err := os.WriteFile(filepath.Join(dir, strings.ReplaceAll(cmd.CommandPath(), " ", "-")+".1"), []byte(text), 0o644)
	for _, below := range cmd.Commands() {
		if err == nil && below.IsAvailableCommand() {
			err = write(below, dir)
		}
	}
	return err
}

// options sets the flags of a help text as a section.
func options(title, help string) string {
	if help == "" {
		return ""
	}
	var section strings.Builder
	fmt.Fprintf(&section, ".SH %s\n", title)
	for _, flag := range flagLine.FindAllStringSubmatch(help, -1) {
		fmt.Fprintf(&section, ".TP\n\\fB%s\\fP\n\\&%s\n", roff.Replace(flag[1]), roff.Replace(flag[2]))
	}
	return section.String()
}
