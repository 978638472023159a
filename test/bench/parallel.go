package main

import (
	"bufio"
	"fmt"
	"strings"
	"time"
)

func init() { suites["parallel"] = parallelSuite }

// parallelSuite takes what a turn costs in a worktree: with one peer, and with two, whose work
// has to be merged with the other's before it lands.
func parallelSuite(b *bench) {
	small, large := b.project(b.binary, 50), b.project(b.binary, 50_000)
	status := &trial{name: "git status among 50,000 files", dir: large.dir, argv: []string{"git", "status", "--porcelain"}}
	b.race(status)
	for peers := 1; peers <= 2; peers++ {
		few, many := small.parallelTurn(peers), large.parallelTurn(peers)
		fmt.Printf("--parallel %d: %.0f ms a turn among 50 files, %.0f ms among 50,000\n", peers, few.Seconds()*1000, many.Seconds()*1000)
		b.target(fmt.Sprintf("--parallel %d: ms a turn in a small repository", peers), few.Seconds()*1000, 300)
		b.target(fmt.Sprintf("--parallel %d: more among 50,000 files / git status", peers), float64(many-few)/float64(status.median), 4)
	}
}

// parallelTurn returns the median time from one todo's end to the next one's. Each turn writes a
// file and passes its check, and the agent's own time is counted too.
func (p *project) parallelTurn(peers int) time.Duration {
	// The first turn waits, so that git no longer doubts the files of a worktree that has just been made.
	const agent = `mark=$HOME/settled-$PPID-$LOOPX_AGENT_ID; [ -f "$mark" ] || { sleep 1.1; git status >"$mark"; }; echo done >"pkg0/$LOOPX_TODO_ID.txt"`
	run := p.b.command(p.dir, p.binary, "run", "--parallel", fmt.Sprint(peers), "--max-turns", fmt.Sprint(p.b.rounds), "--", "sh", "-c", agent)
	lines := bufio.NewScanner(must(run.StdoutPipe()))
	check(run.Start())
	var took []time.Duration
	for last := time.Now(); lines.Scan(); {
		if strings.Contains(lines.Text(), ": complete ") {
			took, last = append(took, time.Since(last)), time.Now()
		}
	}
	check(run.Wait())
	if len(took) < p.b.rounds {
		check(fmt.Errorf("the run finished %d of %d todos", len(took), p.b.rounds))
	}
	return median(took)
}
