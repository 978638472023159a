package engine

import (
	"bytes"
	"os"

	"loopx/internal/text/yamldoc"
	"loopx/kernel"
)

// A clone keeps what it last showed its owner of each gate, so that an answer covers no more than that.

const maxShown = 16 << 20

func (g *Goal) shownPath(gate string) string {
	return g.project.repo.Path("shown", g.ID(), ShortHash(gate))
}

// shown returns what this clone has shown the actor of a gate, and the file that says so.
func (g *Goal) shown(gate string) (s kernel.Subject, file []byte) {
	if !g.project.Actor().IsOwner() {
		return s, nil
	}
	file, err := os.ReadFile(g.shownPath(gate))
	if err != nil || yamldoc.Decode(file, maxShown, &s) != nil || s.Gate != gate {
		return kernel.Subject{}, nil
	}
	return s, file
}

// NoteShown notes what has just been put before the actor, if that is the owner. A note that
// cannot be written, as in a read-only repository, makes a later answer cover less and never more.
func (g *Goal) NoteShown(subjects ...kernel.Subject) {
	for _, s := range subjects {
		if s.Gate == "" || s.Partial && len(s.Parts) == 0 || !g.project.Actor().IsOwner() {
			continue
		}
		if len(s.Parts) == 0 {
			_ = os.Remove(g.shownPath(s.Gate))
			continue
		}
		earlier, file := g.shown(s.Gate)
		if data, err := yamldoc.Encode(earlier.With(s)); err == nil && !bytes.Equal(data, file) {
			_ = g.project.repo.WriteLocal(g.shownPath(s.Gate), data, false)
		}
	}
}

// recallShown gives an answer what its maker knows of the gate. That is settled here, before
// any fetch, and stored with the move, so that neither a lost push nor a replay widens it.
func (c *call) recallShown() error {
	answer, isAnswer := c.change.Move.(kernel.AnswerGate)
	if !isAnswer {
		return nil
	}
	return c.skim(func(tx *kernel.Tx) error {
		c.change.Input.Known = &kernel.Subject{}
		gate, err := tx.FindGate(answer.Gate)
		if err != nil { // the move says so, unless a fetch brings the gate
			return nil
		}
		shown, _ := c.shown(gate.ID)
		if now := tx.Subject(gate); answer.Seen == now.Digest() {
			shown = now
		}
		*c.change.Input.Known = tx.Known(gate, shown)
		return nil
	})
}
