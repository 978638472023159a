package engine_test

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"syscall"
	"testing"

	"loopx/internal/engine"
	"loopx/internal/kernel"
	"loopx/internal/testenv"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// diskUsed is the space that a directory takes, in whole blocks.
func diskUsed(dir string) (bytes int64) {
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil {
			return nil // packing goes on meanwhile
		}
		if info, err := entry.Info(); err == nil {
			bytes += info.Sys().(*syscall.Stat_t).Blocks * 512
		}
		return nil
	})
	return bytes
}

// BenchmarkDiskPerMove works todos through five moves each, and reports all that .git
// grew by, index included, with no housekeeping but loopx's own.
func BenchmarkDiskPerMove(b *testing.B) {
	env := testenv.Env(b)
	dir := testenv.Repo(b, env, "--bare")
	project, err := engine.Open(engine.Options{Dir: dir, Env: env})
	check(b, err)
	defer project.Close()
	goal, _, err := project.StartGoal(b.Context(), engine.Start{Goal: kernel.StartGoal{Objective: "Grow old"}})
	check(b, err)
	_, err = goal.Apply(b.Context(), kernel.SetQuota{Slots: new(1_000_000)})
	check(b, err)
	before, moves := diskUsed(dir), 0
	for b.Loop() {
		n := moves / 5
		id := fmt.Sprint("case-", n)
		_, err := goal.Apply(b.Context(), []kernel.Move{
			kernel.AddTodos{Todos: []kernel.NewTodo{{ID: id, Text: fmt.Sprintf("Measure case %d of the suite, and write the result to the report", n)}}},
			kernel.Claim{Todo: id},
			kernel.Update{Report: kernel.Report{Note: fmt.Sprintf("Case %d runs; the report is next", n)}},
			kernel.Complete{Report: kernel.Report{Texts: []string{fmt.Sprintf("Case %d took %d ms", n, n*7919%1000)}}},
			kernel.EndTurn{Tokens: int64(n * 7919 % 100_000)},
		}[moves%5])
		check(b, err)
		moves++
	}
	b.ReportMetric(float64(diskUsed(dir)-before)/float64(moves), "disk-B/move")
}
