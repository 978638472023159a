package runcmd

import (
	"loopx/internal/cli/page"
	"loopx/internal/engine/view"
	"loopx/internal/runner"
)

// closing is a run's summary, and what is doubtful in its goal as it ends.
type closing struct {
	runner.Summary
	view.Doubted
}

func (c closing) renderDoubts(p *page.Page) {
	if c.DoubtfulTodos > 0 {
		p.Warn(c.Caveat())
	}
	for _, line := range c.Lines() {
		p.Warn(line)
	}
}
