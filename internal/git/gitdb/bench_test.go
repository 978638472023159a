package gitdb

import (
	"fmt"
	"io/fs"
	"math/rand/v2"
	"slices"
	"syscall"
	"testing"
	"time"
)

const benchTodos = 10_000

// benchMove changes a todo and two small documents, as a typical move does.
func benchMove(f *fixture, i int) {
	todo := rand.N(benchTodos)
	f.move(files{
		documentPath(todo): fmt.Appendf(nil, "id: todo-%d\nstatus: claimed\nfence: %d\n%s", todo, i, documents("", 1)[documentPath(0)]),
		"goal.yaml":        fmt.Appendf(nil, "schema: 1.0.0\ntext: Run a benchmark suite\nmoves: %d\n", i),
		"agents/a.yaml":    fmt.Appendf(nil, "id: a\nholds: todo-%d\nturn: %d\n", todo, i),
	})
}

// BenchmarkRead opens a repository and reads five documents, as a command does.
func BenchmarkRead(b *testing.B) {
	f := newFixture(b)
	f.move(documents("open", benchTodos))
	for i := range 40 {
		benchMove(f, i)
	}
	read := func(b *testing.B) {
		for b.Loop() {
			r, err := Discover(f.dir, f.env)
			check(b, err)
			id, err := r.Ref(goalRef)
			check(b, err)
			head, err := r.Commit(id)
			check(b, err)
			for _, path := range []string{"goal.yaml", "agents/a.yaml", documentPath(1), documentPath(2), documentPath(3)} {
				_, err := r.File(head.Tree, path)
				check(b, err)
			}
			check(b, r.Close())
		}
	}
	b.Run("new", read)
	check(b, f.PackNow(b.Context()))
	b.Run("packed", read)
}

// BenchmarkMove writes and tidies. Run it with -benchtime=100000x to see what a
// long history takes on disk.
func BenchmarkMove(b *testing.B) {
	f := newFixture(b)
	f.move(documents("open", benchTodos))
	start := diskUsage(b, f.GitDir)
	var tidies []time.Duration
	for b.Loop() {
		benchMove(f, len(tidies))
		began := time.Now()
		check(b, f.Tidy(b.Context()))
		tidies = append(tidies, time.Since(began))
	}
	for _, j := range f.jobs() {
		if exists(j.dir) {
			check(b, j.complete(b.Context()))
		}
	}
	slices.Sort(tidies)
	b.ReportMetric(float64(tidies[len(tidies)/2].Microseconds()), "µs/median-tidy")
	b.ReportMetric(float64(slices.Max(tidies).Milliseconds()), "ms/worst-tidy")
	b.ReportMetric(float64(diskUsage(b, f.GitDir)-start)/float64(len(tidies)), "disk-B/op")
	b.ReportMetric(float64(len(f.glob("objects/pack/*.pack"))), "packs")
}

func diskUsage(b *testing.B, dir string) (size int64) {
	walk(b, dir, func(_ string, info fs.FileInfo) {
		if stat, ok := info.Sys().(*syscall.Stat_t); ok {
			size += stat.Blocks * 512
		}
	})
	return size
}

func BenchmarkBulkWrite(b *testing.B) {
	for _, n := range []int{1000, 10_000, 100_000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			f, draft := newFixture(b), Draft{Files: documents("open", n)}
			for b.Loop() {
				_, err := f.write(draft)
				check(b, err)
			}
		})
	}
}
