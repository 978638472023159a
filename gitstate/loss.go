package gitstate

import (
	"crypto/rand"
	"strings"

	"loopx/kernel"
)

// noteLoss queues a [kernel.NoteLoss] for a shared goal that its remote lacks. So the push
// that puts the goal back tells every clone, and so does a later one if a peer comes first.
func (x *exchange) noteLoss(s *snapshot) error {
	doc, err := s.goalDoc()
	if err != nil || doc == nil || doc.Shared == nil {
		return err
	}
	move, queued := kernel.NoteLoss{}, false
	err = x.walk(s.head, func(e Event) bool {
		sent := e.commit.ID == x.link.Base
		queued = !sent && e.Move == move.Name()
		return !sent && !queued && x.link.Base != ""
	})
	if err != nil || queued {
		return err
	}
	in := kernel.Input{Actor: kernel.Actor{ID: "loopx"}, Now: x.clock(), Op: strings.ToLower(rand.Text()[:16])}
	out, err := kernel.Apply(s, move, in)
	if err != nil {
		return err
	}
	next, err := s.writeCommit(Change{Move: move, Input: in, Name: in.Actor.ID, Email: Email(in.Actor.ID)}, out)
	if err != nil {
		return err
	}
	x.link.Due = in.Now
	return x.publish(s.head, next)
}

// begunEffect returns the effect that a commit took the right to run, or nil.
func begunEffect(edits []edit) *kernel.Effect {
	for _, edit := range edits {
		if edit.key.Kind == kernel.KindEffect && attemptIn(edit.after) > attemptIn(edit.before) {
			return parsed[kernel.Effect](edit.after)
		}
	}
	return nil
}

func attemptIn(document []byte) int {
	if e := parsed[kernel.Effect](document); e != nil {
		return e.Attempt
	}
	return 0
}

// restoreIntent puts back an intent that the remote has lost. The effect was run, whatever
// the rules say now, and to set its intent aside would let it run again.
func (r *replay) restoreIntent(e Event, move kernel.IntendEffect, in kernel.Input, begun *kernel.Effect) error {
	move.Restores, move.Clone = begun.Attempt, begun.Clone
	out, err := r.apply(move, &in)
	if err != nil {
		return err
	}
	left, written := out.Documents[begun.Key()].(*kernel.Effect)
	if written {
		if err := r.commit(e, move, in, out); err != nil || left.Clone == move.Clone {
			return err
		}
	}
	return clash("Another clone began the effect " + begun.Name + " too, so it may have happened twice.")
}
