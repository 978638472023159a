package cli

import (
	"os"
	"runtime"
	"runtime/debug"
	"time"
)

// putOffCollection lets the heap grow to 12 MiB, and not 4, before garbage is first collected. A
// move ends below that, and one collection would be a tenth of its time. After the first, the
// usual pace holds, so a large command takes no more memory.
func putOffCollection() {
	if os.Getenv("GOGC") != "" {
		return
	}
	usual := debug.SetGCPercent(300)
	runtime.AddCleanup(new([32]byte), func(percent int) { debug.SetGCPercent(percent) }, usual)
}

// paceCollection keeps a large command's memory near what it uses. Go lets the heap double between
// collections; past 32 MiB in use, it may grow by that much or by a fifth. A quick command ends before this begins.
func paceCollection() {
	if os.Getenv("GOGC") != "" {
		return
	}
	const slack, leastPercent = 32 << 20, 20
	var pace func(percent int)
	pace = func(percent int) {
		var heap runtime.MemStats
		runtime.ReadMemStats(&heap)
		inUse := int(heap.NextGC) * 100 / (100 + percent)
		if now := min(max(100*slack/inUse, leastPercent), 100); now != percent {
			percent = now
			debug.SetGCPercent(percent)
		}
		runtime.AddCleanup(new([32]byte), pace, percent) // after the next collection
	}
	time.AfterFunc(50*time.Millisecond, func() { pace(100) })
}
