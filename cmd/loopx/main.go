// Command loopx keeps the state of long-running agent work in git.
package main

import (
	"os"

	"loopx/internal/cli"
)

func main() { os.Exit(cli.Main()) }
