package main

import (
	"context"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"loopx/loop"
)

func init() { suites["disk"] = disk }

// disk makes real moves with no housekeeping but loopx's own. It reports all that the
// git directory grew by, how long moves waited, and the everyday commands afterwards.
func disk(b *bench) {
	// In a bare repository no move runs git status, which would take most of the time.
	bare := filepath.Join(b.dir, "aged.git")
	b.run(b.dir, "git", "clone", "-q", "--mirror", b.goal(10), bare)
	before := diskUsed(bare)
	took := b.work(bare)
	b.target("KB a move on disk", float64(diskUsed(bare)-before)/float64(len(took))/1000, 1.5)
	slices.Sort(took)
	for _, percent := range []float64{50, 99, 99.9, 100} {
		name := fmt.Sprintf("a move and its housekeeping, percentile %g", percent)
		fmt.Printf("%-52s %8.2f ms\n", name, took[int(float64(len(took)-1)*percent/100)].Seconds()*1000)
	}
	aged := filepath.Join(b.dir, "aged")
	b.run(bare, "git", "worktree", "add", "-q", "--detach", aged)
	b.everyday(place{"10 todos", b.goal(10)}, place{fmt.Sprint(b.moves, " real moves"), aged})
}

// work takes todos through five moves each, and gives the time of each move.
func (b *bench) work(dir string) (took []time.Duration) {
	project := must(loop.Open(loop.Options{Dir: dir, Env: b.env}))
	defer project.Close()
	goal := must(project.Goal("bench"))
	for n := range b.moves / 5 {
		id := fmt.Sprint("case-", n)
		for _, move := range []loop.Move{
			loop.AddTodo{ID: id, Text: fmt.Sprintf("Measure case %d of the suite, and write the result to the report", n)},
			loop.Claim{TodoID: id},
			loop.Update{Evidence: loop.Evidence{Note: fmt.Sprintf("Case %d runs; the report is next", n)}},
			loop.Complete{Evidence: loop.Evidence{Texts: []string{fmt.Sprintf("Case %d took %d ms", n, n*7919%1000)}}},
			loop.SpendSlot{Tokens: int64(n * 7919 % 100_000)},
		} {
			start := time.Now()
			must(goal.Do(context.Background(), move))
			took = append(took, time.Since(start))
		}
	}
	return took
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
