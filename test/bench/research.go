package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

func init() { suites["research"] = researchSuite }

// researchSuite times what loopx adds to an experiment and to a sync, and the reads of a study in use.
func researchSuite(b *bench) {
	dir, n := b.repo(), 0
	b.run(dir, "loopx", "research", "start", "Score", "--maximize", "score", "--evaluator", "echo $LOOPX_SEED", "--protect", "file0.txt", "--patience", "100000")
	b.run(dir, "loopx", "agent", "register", "eve", "--capability", "evaluator")
	b.run(dir, "loopx", "quota", "set", "--slots", "100000")
	next := func() {
		n++
		b.run(dir, "loopx", "research", "propose", fmt.Sprint("Idea ", n))
		b.run(dir, "git", "commit", "-q", "--allow-empty", "-m", fmt.Sprint(n))
		b.run(dir, "loopx", "research", "submit")
	}
	timed := func(name, args string) *trial {
		return &trial{name: name, dir: dir, argv: strings.Fields("loopx " + args)}
	}
	next()
	evaluate := timed("research evaluate, 5 instant runs", "research evaluate --agent-id eve")
	evaluate.after = next
	b.race(evaluate)
	b.race(timed(fmt.Sprintf("research graph, %d hypotheses", n), "research graph"), timed("quota should-run, in that study", "quota should-run"))

	table := []byte("Order,Status,Amount\n")
	for i := range 10_000 {
		table = fmt.Appendf(table, "%d,paid,%d.25\n", i, i%977)
	}
	check(os.WriteFile(filepath.Join(dir, "orders.csv"), table, 0o644))
	b.run(dir, "loopx", "connector", "add", "orders", "--file", "orders.csv", "--value", "revenue=sum(Amount where Status = paid)")
	b.race(timed("connector sync, 10,000 rows", "connector sync"))
}
