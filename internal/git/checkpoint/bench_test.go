package checkpoint

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"
)

// edit gives a small file new content, which compresses about as source code does.
func (p *project) edit(random *rand.Rand, n int) {
	var text []byte
	for line := range 20 {
		text = fmt.Appendf(text, "\tvalue%d := compute(%d)\n", line, random.IntN(1e6))
	}
	check(p.t, writeFile(fmt.Sprintf("%s/pkg%d/file%d.go", p.root, n%50, n), text))
}

func benchProject(b *testing.B, files int) (*project, *rand.Rand) {
	p, random := newProject(b, "git config gc.auto 0"), rand.New(rand.NewPCG(1, 2))
	for n := range files {
		p.edit(random, n)
	}
	p.sh("sleep 1; save; git gc -q")
	return p, random
}

// BenchmarkWriteBack times what a write-back adds to its snapshot, in a new
// process's state, against the snapshot and against git stash create.
func BenchmarkWriteBack(b *testing.B) {
	for _, size := range [][2]int{{1_000, 0}, {10_000, 0}, {1_000, 100}, {10_000, 100}} {
		b.Run(fmt.Sprintf("files=%d/changed=%d", size[0], size[1]), func(b *testing.B) {
			p, random := benchProject(b, size[0])
			from := p.take()
			var status, take, all, stash time.Duration
			for b.Loop() {
				for n := range size[1] {
					p.edit(random, n)
				}
				fresh, start := p.in("."), time.Now()
				now := fresh.snapshot()
				status += time.Since(start)
				start = time.Now()
				to := must(fresh.Take(p.ctx, now))
				take += time.Since(start)
				must(fresh.Between(p.ctx, from, to, now.Taken))
				must(fresh.Tree(to))
				all += time.Since(start)
				start = time.Now()
				must(p.repo.Run(p.ctx, nil, "stash", "create"))
				stash += time.Since(start)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(all.Seconds()*1000/float64(b.N), "ms/op")
			b.ReportMetric(float64(all)/float64(status), "x-snapshot")
			b.ReportMetric(float64(all)/float64(stash), "x-stash")
			b.ReportMetric(float64(take)/float64(stash), "take-x-stash")
		})
	}
}

// BenchmarkThousandTurns reports the most space that a store took while each
// turn edited ten files, of a hundred or ever new ones, and none was committed.
func BenchmarkThousandTurns(b *testing.B) {
	for _, files := range []int{100, 10_000} {
		b.Run(fmt.Sprintf("dirty=%d", files), func(b *testing.B) {
			for b.Loop() {
				p, random := benchProject(b, 100)
				from, peak := p.take(), int64(0)
				for turn := range 1_000 {
					for n := range 10 {
						p.edit(random, (10*turn+n)%files)
					}
					to := p.take()
					equal(b, "edits", len(must(p.Between(p.ctx, from, to, time.Now()))), "10")
					from, peak = to, max(peak, must(List(p.repo))[0].Bytes)
				}
				b.ReportMetric(float64(peak)/(1<<20), "peak-MiB")
			}
		})
	}
}
