package engine

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"loopx/gitstate"
	"loopx/internal/text/yamldoc"
	"loopx/kernel"
)

// Kept is one entry in the private store, which never leaves this machine.
type Kept = gitstate.Kept

// Keep adds an entry to the private store, in the actor's name and at this time.
func (g *Goal) Keep(ctx context.Context, entry Kept) error {
	entry.By, entry.At = g.project.who.id, g.project.Now().Truncate(time.Second)
	entry.Text = strings.ToValidUTF8(entry.Text, "\uFFFD")
	return g.stored.Keep(ctx, entry)
}

// Kept gives the latest private entries about a todo, a gate or, for "", the goal
// as a whole, the oldest of them first, and how many there are. A limit of 0 is none.
func (g *Goal) Kept(about string, limit int) (entries []Kept, total int, err error) {
	entries = []Kept{}
	total, err = g.stored.Kept(about, func(entry Kept) bool {
		entries = append(entries, entry)
		return len(entries) != limit
	})
	slices.Reverse(entries)
	return entries, total, err
}

// lastKept gives the latest output about something that is wanted, or a zero entry.
// Its callers can do without it, so a store that cannot be read is passed over.
func (g *Goal) lastKept(about string, wanted func(Kept) bool) (last Kept) {
	_, _ = g.stored.Kept(about, func(entry Kept) bool {
		found := entry.Kind == gitstate.KeptOutput && wanted(entry)
		if found {
			last = entry
		}
		return !found
	})
	return last
}

// keepLate saves a write-back that was refused for a lost lease, so that the work
// can be found, and gives the refusal.
func (c *call) keepLate(ctx context.Context, no *Refusal) error {
	if c.work.todo == "" {
		return no
	}
	text, err := yamldoc.Encode(struct {
		Move        kernel.Move `yaml:"move"`
		PrivateNote string      `yaml:"private_note,omitempty"`
	}{c.change.Move, c.request.PrivateNote})
	if err == nil {
		err = c.Keep(ctx, Kept{Kind: gitstate.KeptLate, About: c.work.todo, Title: c.change.Move.Name() + " after the lease was lost", Text: string(text)})
	}
	kept := *no
	if err != nil {
		kept.Message += fmt.Sprintf(" Your write-back could not be kept either: %s.", err)
	} else {
		kept.Message += fmt.Sprintf(" Your write-back is kept privately: `loopx todo show %s --private`.", c.work.todo)
	}
	return &kept
}
