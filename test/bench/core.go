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
	b.howeverInstalled(large, log)
	b.ratio(decideLarge, decide, 2)
	b.ratio(statusLarge, status, 2)
	b.ratio(decideLarge, log, 2.5)
	b.ratio(statusLarge, log, 4)
	b.ratio(claimLarge, commit, 4)
	b.target("peak MiB", max(decideLarge.peak, statusLarge.peak, claimLarge.peak), 50)
}

// howeverInstalled times the decision with the program put in place in each way. That decides how the
// system keeps its pages, and so how long it takes to map them.
func (b *bench) howeverInstalled(dir string, log *trial) {
	var trials []*trial
	for i, way := range [][2]string{
		{"make install", `install "$0" loopx`},
		{"an archive", `tar -cf - -C "$(dirname "$0")" loopx | tar -xf -`},
		{"a restart", `cp "$0" loopx; sync loopx; dd if=loopx iflag=nocache count=0 2>/dev/null || true`},
	} {
		place := filepath.Join(b.dir, fmt.Sprint("installed-", i))
		check(os.Mkdir(place, 0o755))
		b.run(place, "sh", "-ec", way[1], b.binary)
		trials = append(trials, &trial{name: "should-run, after " + way[0], dir: dir, argv: []string{filepath.Join(place, "loopx"), "quota", "should-run"}})
	}
	trials = append(trials, &trial{name: "should-run, as make build leaves it", dir: dir, argv: []string{b.built, "quota", "should-run"}})
	for _, t := range trials { // one at a time, as copies of a program push each other out of the processor's cache
		b.race(log, t)
		b.ratio(t, log, 2.5)
	}
}

// writeBack ends the open turn with some work done.
func (b *bench) writeBack(dir string) {
	file := filepath.Join(dir, "file0.txt")
	check(os.WriteFile(file, fmt.Appendln(must(os.ReadFile(file)), "more"), 0o644))
	b.run(dir, "loopx", "todo", "update")
	b.run(dir, "loopx", "quota", "spend-slot")
}
