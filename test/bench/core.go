package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

func init() { suites["core"] = core }

// core times the commands of every turn, on goals whose ledger and history are in use.
func core(b *bench) {
	small, large, plain := b.goal(10), b.goal(10_000), b.repo()
	for _, dir := range []string{small, large} {
		b.run(dir, "loopx", "goal", "edit", "--max-turns", "100000")
		for range 40 {
			b.run(dir, "loopx", "todo", "claim")
			b.writeBack(dir)
		}
	}
	pair := func(args string, after func(dir string)) (at10, at10k *trial) {
		at := func(size, dir string) *trial {
			t := &trial{name: args + ", " + size, dir: dir, argv: strings.Fields("loopx " + args)}
			if after != nil {
				t.after = func() { after(dir) }
			}
			return t
		}
		return at("10", small), at("10,000", large)
	}
	log := &trial{name: "git log -1", dir: plain, argv: []string{"git", "log", "-1"}}
	commit := &trial{name: "git commit", dir: plain, argv: []string{"git", "-c", "core.fsync=all", "commit", "-q", "--allow-empty", "-m", "empty"}}
	decide, decideLarge := pair("quota should-run", nil)
	status, statusLarge := pair("status", nil)
	claim, claimLarge := pair("todo claim", b.writeBack)
	b.race(log, decide, decideLarge, status, statusLarge)
	b.race(commit, claim, claimLarge)
	b.ratio(decideLarge, decide, 2)
	b.ratio(statusLarge, status, 2)
	b.ratio(decideLarge, log, 3)
	b.ratio(statusLarge, log, 4)
	b.ratio(claimLarge, commit, 4)
	b.target("peak MiB", max(decideLarge.peak, statusLarge.peak, claimLarge.peak), 30)
}

// writeBack ends the open turn with some work done.
func (b *bench) writeBack(dir string) {
	file := filepath.Join(dir, "file0.txt")
	check(os.WriteFile(file, fmt.Appendln(must(os.ReadFile(file)), "more"), 0o644))
	b.run(dir, "loopx", "todo", "update")
	b.run(dir, "loopx", "quota", "spend-slot")
}
