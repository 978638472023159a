package cli

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"loopx/internal/cli/app"
	"loopx/internal/testenv"
)

// BenchmarkCommands is for profiles. make bench times whole processes.
func BenchmarkCommands(b *testing.B) {
	env := testenv.Env(b)
	dir := testenv.Repo(b, env)
	do := func(input, line string) {
		a := &app.State{In: strings.NewReader(input), Out: io.Discard, Err: b.Output(), Env: env}
		if code := run(b.Context(), a, append(strings.Fields(line), "--project", dir)); code != 0 {
			b.Fatalf("%s: exit %d", line, code)
		}
	}
	var todos strings.Builder
	for i := range 10_000 {
		fmt.Fprintln(&todos, "Measure case", i)
	}
	do("", "start-goal --goal-text Bench")
	do(todos.String(), "todo add --from -")
	do("", "todo claim")
	for i := range 40 {
		do("", fmt.Sprint("todo update --evidence step", i))
	}
	for _, line := range []string{"quota should-run", "status", "todo claim --resume"} {
		b.Run(line, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				do("", line)
			}
		})
	}
}
