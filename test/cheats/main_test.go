// Package cheats tests, on real Go, Python and Node projects and through every door, that no
// way to pass a check without the work ends as verified, and that honest work does.
package cheats

import (
	"flag"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"testing"

	"loopx/internal/testenv/e2e"
)

var full = flag.Bool("full", false, "take every attempt through every door, as make drills does")

// noSkips, which CI sets, tries each attempt, and fails a language that lacks its tools.
var noSkips = os.Getenv("LOOPX_TEST_ALL_CHEATS") != ""

func TestMain(m *testing.M) {
	if len(os.Args) == 3 && os.Args[1] == mcpAgent {
		if err := workOverMCP(e2e.Shell{Env: os.Environ()}, "loopx", os.Args[2]); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		return
	}
	// Grading mostly waits, for the clock to pass a second between two runs of a check.
	if err := flag.Set("test.parallel", strconv.Itoa(3*runtime.GOMAXPROCS(0))); err != nil {
		panic(err)
	}
	e2e.Main(m)
}
