package engine

import (
	"slices"

	"loopx/internal/kernel"
)

// markOvertaken marks what an outside system said of one commit as stale once it has
// spoken of another. Such commits need not be in this clone.
func markOvertaken(entries []Evidence) {
	latest := map[string]string{}
	local := []string{kernel.TypeFile, kernel.TypeCommit, kernel.TypeCheck, kernel.TypeCommand}
	for i, e := range slices.Backward(entries) {
		if e.Level != kernel.Verified || e.Commit == "" || slices.Contains(local, e.Type) {
			continue
		}
		if latest[e.By] == "" {
			latest[e.By] = e.Commit
		}
		entries[i].Stale = e.Commit != latest[e.By]
	}
}
