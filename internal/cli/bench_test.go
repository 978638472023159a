package cli

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"loopx/internal/testenv"
)

// BenchmarkCommands is for profiles. make bench times whole processes.
func BenchmarkCommands(b *testing.B) {
	env := testenv.Env(b)
	dir := testenv.Repo(b, env)
	run := func(input, line string) {
		a := &app{in: strings.NewReader(input), out: io.Discard, err: b.Output(), env: env}
		if code := a.run(b.Context(), append(strings.Fields(line), "--project", dir)); code != 0 {
			b.Fatalf("%s: exit %d", line, code)
		}
	}
	var todos strings.Builder
	for i := range 10_000 {
		fmt.Fprintln(&todos, "Measure case", i)
	}
	run("", "start-goal --goal-text Bench")
	run(todos.String(), "todo add --from -")
	run("", "todo claim")
	for i := range 40 {
		run("", fmt.Sprint("todo update --evidence step", i))
	}
	for _, line := range []string{"quota should-run", "status", "todo claim --resume"} {
		b.Run(line, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				run("", line)
			}
		})
	}
}
