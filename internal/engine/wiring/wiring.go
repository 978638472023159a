// Package wiring opens a project with every part of loopx attached. Each program and front
// end opens through it, so all of them know the same moves.
package wiring

import (
	"loopx/internal/engine"
	"loopx/internal/engine/notify"
)

// Open is [engine.Open] with all the parts.
func Open(options engine.Options) (*engine.Project, error) {
	return engine.Open(engine.Parts{AfterMove: notify.Send}, options)
}
