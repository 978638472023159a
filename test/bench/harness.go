package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

func init() { suites["harness"] = harness }

// harness times the hooks on a goal of 10,000 todos. A stop that continues the agent
// is a claim, so it is held to a claim's time; every other call to should-run's.
func harness(b *bench) {
	dir, gated, empty := b.goal(10_000), b.goal(10), b.repo()
	inClaude := func(dir string, args ...string) {
		b.run(dir, append([]string{"env", "CLAUDECODE=1", "CLAUDE_CODE_SESSION_ID=working", "loopx"}, args...)...)
	}
	b.run(dir, "loopx", "goal", "edit", "--max-turns", "100000")
	inClaude(dir, "todo", "claim")
	inClaude(gated, "todo", "claim")
	inClaude(gated, "gate", "add", "Go on?")
	hook := func(name, dir, event, session string) *trial {
		return &trial{
			name: "hook " + event + ", " + name, dir: dir, stdin: fmt.Sprintf(`{"session_id":%q}`, session),
			argv: []string{"loopx", "hook", event, "--harness", "claude"},
		}
	}
	decide := &trial{name: "should-run", dir: dir, argv: strings.Fields("loopx quota should-run")}
	reads := []*trial{
		hook("no goal", empty, "start", "other"),
		hook("with the brief", dir, "start", "working"),
		hook("another conversation", dir, "stop", "other"),
		hook("let go at a gate", gated, "stop", "working"),
	}
	b.race(append(reads, decide)...)

	claim := &trial{name: "todo claim", dir: dir, argv: strings.Fields("loopx todo claim"), after: func() { b.writeBack(dir) }}
	continued := hook("continued", dir, "stop", "working")
	continued.before = func() {
		file := filepath.Join(dir, "file1.txt")
		check(os.WriteFile(file, fmt.Appendln(must(os.ReadFile(file)), "more"), 0o644))
		inClaude(dir, "todo", "update")
	}
	b.race(claim, continued)
	for _, t := range reads {
		b.ratio(t, decide, 1.5)
	}
	b.ratio(continued, claim, 1.5)
	fmt.Printf("  %-62s %7.2f\n", continued.name+" / should-run", float64(continued.median)/float64(decide.median))
}
