// Package reports tests through the real binary that every report shows what is doubtful.
package reports

import (
	"testing"

	"loopx/internal/testenv/e2e"
)

func TestMain(m *testing.M) { e2e.Main(m) }

func TestScripts(t *testing.T) { e2e.Scripts(t) }
