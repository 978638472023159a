package main

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
)

func init() { suites["import"] = imports }

// imports times whole imports into new repositories. Each is long, so it runs three times.
func imports(b *bench) {
	few := *b
	few.rounds = min(b.rounds, 3)
	issues := func(n int) *trial {
		path := filepath.Join(b.dir, fmt.Sprint(n, ".jsonl"))
		file := must(os.Create(path))
		out := bufio.NewWriter(file)
		for i := range n {
			after := ""
			if i%4 == 3 {
				after = fmt.Sprintf(`{"depends_on_id":"bd-%d","type":"blocks"}`, i-1)
			}
			fmt.Fprintf(out, `{"id":"bd-%d","title":"Measure case %[1]d of the suite","description":"Write the result to the report.","status":%q,`+
				`"priority":%d,"issue_type":"task","created_at":"2025-01-01T00:00:00Z","dependencies":[%s]}`+"\n", i, []string{"open", "open", "closed"}[i%3], i%5, after)
		}
		check(errors.Join(out.Flush(), file.Close()))
		t := &trial{name: fmt.Sprintf("import %d issues", n), argv: []string{"loopx", "import", path}}
		t.before = func() { t.dir = b.repo() }
		return t
	}
	small, large := issues(10_000), issues(100_000)
	few.race(small, large)
	b.ratio(large, small, 12)
	b.target("peak MiB", large.peak, 400)

	bomb := "goal: {objective: x}\na0: &a0 [x, x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 12; i++ {
		bomb += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 10))
	}
	check(os.WriteFile(filepath.Join(small.dir, "aliases.yaml"), []byte(bomb), 0o644))
	check(os.WriteFile(filepath.Join(small.dir, "65MiB.md"), nil, 0o644))
	check(os.Truncate(filepath.Join(small.dir, "65MiB.md"), 65<<20))
	for _, name := range []string{"aliases.yaml", "65MiB.md"} {
		start := time.Now()
		output, _ := b.command(small.dir, "loopx", "import", name, "--json").Output() // it exits 1
		if !strings.Contains(string(output), `"too_large"`) {
			check(fmt.Errorf("%s was not refused: %s", name, output))
		}
		b.target("seconds to refuse "+name, time.Since(start).Seconds(), 1)
	}
}
