// Package core tests the core loop through the real binary.
package core

import (
	"testing"

	"loopx/internal/e2e"
)

func TestMain(m *testing.M) { e2e.Main(m) }

func TestScripts(t *testing.T) { e2e.Scripts(t) }
