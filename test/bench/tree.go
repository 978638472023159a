package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
)

func init() { suites["tree"] = tree }

// tree times a claim and a write-back in a working tree of 50,000 files, where each may
// take one git status longer than in a small one.
func tree(b *bench) {
	small, large := b.goal(10), b.goal(10)
	for i := range 50_000 {
		dir := filepath.Join(large, fmt.Sprint("dir", i/100))
		check(os.MkdirAll(dir, 0o755))
		check(os.WriteFile(filepath.Join(dir, fmt.Sprint(i)), fmt.Append(nil, i), 0o644))
	}
	time.Sleep(2 * time.Second) // git reads again any file that is as new as its index
	b.run(large, "git", "add", ".")
	b.run(large, "git", "-c", "gc.auto=0", "commit", "-q", "-m", "many files")

	status := &trial{name: "git status, 50,000 files", dir: large, argv: []string{"git", "status", "--porcelain"}}
	trials := []*trial{status}
	for _, p := range []place{{"20 files", small}, {"50,000 files", large}} {
		b.run(p.dir, "loopx", "goal", "edit", "--max-turns", "100000", "--idle-turns", "100000")
		for _, command := range []string{"todo claim", "todo update --note more"} {
			trials = append(trials, &trial{name: command + ", " + p.name, dir: p.dir, argv: strings.Fields("loopx " + command)})
		}
	}
	b.race(trials...)
	for i, inSmall := range trials[1:3] {
		inLarge := trials[3+i]
		b.target("("+inLarge.name+" - git status) / 20 files", float64(inLarge.median-status.median)/float64(inSmall.median), 3)
	}
}
