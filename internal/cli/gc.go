package cli

import (
	"os"
	"runtime"
	"runtime/debug"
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
