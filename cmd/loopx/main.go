// Command loopx keeps the state of long-running agent work in git.
package main

import (
	"os"

	"loopx/internal/cli"
	_ "loopx/internal/stack" // for a quicker start
)

func main() { os.Exit(cli.Main()) }
