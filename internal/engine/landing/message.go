package landing

import (
	"loopx/internal/engine"
	"loopx/internal/text/words"
	"loopx/kernel"
)

// Message returns the message of a commit that has a todo's work. A private goal's words stay
// out of it, since it may be pushed.
func Message(g *engine.Goal, t *kernel.Todo) string {
	if g.Stored().Private {
		return "Keep the work of an agent's turn\n"
	}
	subject := words.Line(t.Text, 72)
	if whole := words.Line(t.Text, 2000); whole != subject {
		subject += "\n\n" + whole
	}
	return subject + "\n\n" + trailers(g, t)
}

// RevertMessage is [Message] for a commit that takes the work out.
func RevertMessage(g *engine.Goal, t *kernel.Todo) string {
	if g.Stored().Private {
		return "Revert the work of an agent's turn\n"
	}
	return "Revert \"" + words.Line(t.Text, 60) + "\"\n\n" + trailers(g, t)
}

func trailers(g *engine.Goal, t *kernel.Todo) string {
	return "Loopx-Goal: " + g.ID() + "\nLoopx-Todo: " + t.ID + "\n"
}
