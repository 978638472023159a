package headless

import (
	"path/filepath"

	"loopx/internal/harness"
)

// Sandbox returns the name of the harness in whose sandbox a command line puts its agent,
// or "". The adapter may be nil.
func Sandbox(a *Adapter, argv []string) string {
	for _, h := range harness.All() {
		driven := a != nil && a.mode == &h.Headless || h.Headless.Command[0] == filepath.Base(argv[0])
		if driven && h.Sandbox.Headless != nil && h.Sandbox.Headless(argv) {
			return h.Name
		}
	}
	return ""
}
