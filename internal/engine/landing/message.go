package landing

import (
	"strings"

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
	text := ownWords(g, t)
	subject := words.Line(text, 72)
	if whole := words.Line(text, 2000); whole != subject {
		subject += "\n\n" + whole
	}
	return subject + "\n\n" + trailers(g, t)
}

// RevertMessage is [Message] for a commit that takes the work out.
func RevertMessage(g *engine.Goal, t *kernel.Todo) string {
	if g.Stored().Private {
		return "Revert the work of an agent's turn\n"
	}
	return "Revert \"" + words.Line(ownWords(g, t), 60) + "\"\n\n" + trailers(g, t)
}

// ownWords returns the todo's text. For a branch that is published unread it is only the first line,
// since the rest may quote strangers, and a forge acts on "fixes #12" in a commit.
func ownWords(g *engine.Goal, t *kernel.Todo) string {
	if first, _, _ := strings.Cut(t.Text, "\n"); g.HasUpstream() {
		return first
	}
	return t.Text
}

func trailers(g *engine.Goal, t *kernel.Todo) string {
	return "Loopx-Goal: " + g.ID() + "\nLoopx-Todo: " + t.ID + "\n"
}
