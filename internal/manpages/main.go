// Command manpages writes a man page for each of loopx's commands into a directory.
package main

import (
	"log"
	"os"

	"github.com/spf13/cobra/doc"

	"loopx/internal/cli"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: manpages DIR")
	}
	root := cli.Commands()
	root.DisableAutoGenTag = true
	if err := doc.GenManTree(root, &doc.GenManHeader{Section: "1", Source: "loopx", Manual: "loopx manual"}, os.Args[1]); err != nil {
		log.Fatal(err)
	}
}
