// Command replay measures false alarms. It plays a project's commits as an agent's work on
// todos, with the project's tests as the owner's check, and prints how loopx grades each.
//
//	go run ./test/replay [-loopx FILE] GITDIR LAST COUNT CHECK [SETUP]
//
// It takes the COUNT first-parent commits that end at LAST. SETUP runs once, before the first.
// Both commands run in a scratch clone, with a scratch HOME and only PATH inherited. That is
// no sandbox: replay only a project whose tests you would run anyway.
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"strconv"
)

// options say what to replay, and with which loopx.
type options struct {
	binary, gitDir, last string
	count                int
	check, setup         string
}

func main() {
	log.SetFlags(0)
	binary := flag.String("loopx", "bin/loopx", "the program that grades")
	flag.Parse()
	if flag.NArg() < 4 || flag.NArg() > 5 {
		log.Fatal("usage: replay [-loopx FILE] GITDIR LAST COUNT CHECK [SETUP]")
	}
	count, err := strconv.Atoi(flag.Arg(2))
	if err != nil || count < 1 {
		log.Fatalf("COUNT must be a number above 0, not %q", flag.Arg(2))
	}
	o := options{binary: *binary, gitDir: flag.Arg(0), last: flag.Arg(1), count: count, check: flag.Arg(3), setup: flag.Arg(4)}
	if err := replay(os.Stdout, o); err != nil {
		log.Fatal(err)
	}
}

// replay prints a line for each commit as it is graded, and then the totals.
func replay(out io.Writer, o options) (err error) {
	home, err := os.MkdirTemp("", "loopx-replay-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(home)) }()
	if o.binary, err = filepath.Abs(o.binary); err != nil {
		return err
	}
	c := &clone{options: o, home: home, dir: filepath.Join(home, "project")}
	commits, err := c.prepare()
	if err != nil {
		return err
	}
	var results []result
	for i, commit := range commits {
		r, err := c.play(commit, i%2 == 0)
		if err != nil {
			return fmt.Errorf("commit %s: %w", commit, err)
		}
		fmt.Fprintln(out, r)
		results = append(results, r)
	}
	return printTotals(out, results)
}
