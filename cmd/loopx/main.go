// Command loopx keeps the state of long-running agent work in git.
package main

import (
	"os"

	_ "loopx/cmd/loopx/internal/stack" // for a quicker start
	"loopx/internal/cli"
)

func main() { os.Exit(cli.Main()) }
