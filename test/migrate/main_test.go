// Package migrate tests import, export, undo and the original's commands through the real binary.
package migrate

import (
	"testing"

	"loopx/internal/testenv/e2e"
)

func TestMain(m *testing.M) { e2e.Main(m) }

func TestScripts(t *testing.T) { e2e.Scripts(t) }

// has checks pairs of a path and its value in what a command printed.
func has(t *testing.T, r e2e.Result, pairs ...string) {
	t.Helper()
	for ; len(pairs) > 0; pairs = pairs[2:] {
		if got := r.Get(pairs[0]); got != pairs[1] {
			t.Errorf("%s is %q, want %q, in %.600s", pairs[0], got, pairs[1], r.Stdout)
		}
	}
}
