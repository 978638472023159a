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

// PrivateEntry is one entry in the private store, which never leaves this machine.
type PrivateEntry = gitstate.PrivateEntry

// OutputEntry is the kind of private entry that holds what a command printed or a server answered.
const OutputEntry = gitstate.OutputEntry

// KeepPrivate adds an entry to the private store, in the actor's name and at this time.
func (g *Goal) KeepPrivate(ctx context.Context, entry PrivateEntry) error {
	entry.By, entry.At = g.project.who.id, g.project.Now().Truncate(time.Second)
	entry.Text = strings.ToValidUTF8(entry.Text, "\uFFFD")
	return g.stored.KeepPrivate(ctx, entry)
}

// PrivateEntries returns the latest private entries about a todo, a gate or, for "", the goal
// as a whole, the oldest of them first, and how many there are. A limit of 0 is none.
func (g *Goal) PrivateEntries(about string, limit int) (entries []PrivateEntry, total int, err error) {
	entries = []PrivateEntry{}
	total, err = g.stored.PrivateEntries(about, func(entry PrivateEntry) bool {
		entries = append(entries, entry)
		return len(entries) != limit
	})
	slices.Reverse(entries)
	return entries, total, err
}

// LastOutput returns the latest output about something that is wanted, or a zero entry.
// Its callers can do without it, so a store that cannot be read is passed over.
func (g *Goal) LastOutput(about string, wanted func(PrivateEntry) bool) (last PrivateEntry) {
	_, _ = g.stored.PrivateEntries(about, func(entry PrivateEntry) bool {
		found := entry.Kind == gitstate.OutputEntry && wanted(entry)
		if found {
			last = entry
		}
		return !found
	})
	return last
}

// keepLateWriteBack saves a write-back that was refused for a lost lease, so that the work
// can be found, and gives the refusal.
func (c *call) keepLateWriteBack(ctx context.Context, no *Refusal) error {
	if c.work.todo == "" {
		return no
	}
	text, err := yamldoc.Encode(struct {
		Move        kernel.Move `yaml:"move"`
		PrivateNote string      `yaml:"private_note,omitempty"`
	}{c.change.Move, c.request.PrivateNote})
	if err == nil {
		err = c.KeepPrivate(ctx, PrivateEntry{Kind: gitstate.LateEntry, About: c.work.todo, Title: c.change.Move.Name() + " after the lease was lost", Text: string(text)})
	}
	kept := *no
	if err != nil {
		kept.Message += fmt.Sprintf(" Your write-back could not be kept either: %s.", err)
	} else {
		kept.Message += fmt.Sprintf(" Your write-back is kept privately: `loopx todo show %s --private`.", c.work.todo)
	}
	return &kept
}
