package runcmd

import (
	"context"

	"loopx/internal/cli/page"
	"loopx/internal/engine"
	"loopx/internal/engine/view"
	"loopx/internal/runner"
)

// closingDoubts is how many doubts a run names as it ends.
const closingDoubts = 3

// closing is a run's summary, and what is doubtful in its goal as it ends.
type closing struct {
	runner.Summary
	view.Doubted
}

func closingOf(ctx context.Context, g *engine.Goal, s runner.Summary) closing {
	doubted, err := view.ReadDoubted(context.WithoutCancel(ctx), g) // an interrupted run has a summary too
	if err != nil {
		doubted.Doubts = []view.Doubt{{Kind: "unread", Text: "What is doubtful could not be read: " + view.RefusedBy(err).Error}}
	}
	return closing{s, doubted.First(closingDoubts)}
}

func (c closing) renderDoubts(p *page.Page) {
	if c.DoubtfulTodos > 0 {
		p.Warn(c.Caveat())
	}
	for _, line := range c.Lines() {
		p.Warn(line)
	}
}
