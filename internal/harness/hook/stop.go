package hook

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"loopx/internal/engine"
	"loopx/internal/engine/view"
	"loopx/internal/harness/conversation"
	"loopx/internal/text/words"
	"loopx/kernel"
)

// stop ends the turn of a conversation that is working a goal, and opens the next if
// the decision allows. Every continuation is thus a turn: one that achieves something
// spends quota and one that does not nears a brake, so none goes on for ever.
func (c *call) stop(ctx context.Context) (reply, error) {
	record, w := c.loadWork()
	// The person has interrupted, the model has failed, or the agent may only plan.
	if w == nil || c.input.Status != "" && c.input.Status != "completed" || c.input.Mode == "plan" {
		return reply{}, nil
	}
	unlock, err := record.Lock(ctx)
	if err != nil {
		return reply{}, err
	}
	defer unlock()
	record, w = c.loadWork() // a copy that had the lock may have changed it
	if w == nil {
		return reply{}, nil
	}
	g, err := c.openGoal(w)
	if err != nil {
		return reply{}, err
	}
	defer g.Project().Close()
	was := *w
	if w.Conversation == "" {
		w.Session = c.caller.ID
	}
	r, done, err := c.answerStop(ctx, g, w)
	switch {
	case err != nil:
	case done:
		err = record.Drop()
	case *w != was:
		err = record.Save(w)
	}
	return r, err
}

// answerStop returns the reply to a stop, and reports whether the goal is done with the conversation.
// It makes one move, the claim, unless the agent has left its own write-back undone.
func (c *call) answerStop(ctx context.Context, g *engine.Goal, w *conversation.Work) (r reply, done bool, err error) {
	turn, err := engine.Read(g, readTurn)
	if err != nil {
		return reply{}, false, err
	}
	stop := c.input.digest()
	// Another copy of this hook has answered the same stop, and opened the turn.
	answered := turn.unreported && stop == w.Stop && w.Repeats+1 < c.from.Hooks.Copies
	switch {
	case answered:
		w.Repeats++
	case turn.unreported && c.input.Background[0] != nil:
		return reply{}, false, nil // the harness wakes the agent when its task ends
	case turn.unreported: // whatever it changed is evidence, said or not
		if _, err := g.Apply(ctx, kernel.Update{}); err != nil {
			return reply{}, false, err
		}
	}
	d, err := view.Decide(ctx, g)
	if err != nil {
		return reply{}, false, err
	}
	if !d.ShouldRun {
		return allowStop(ctx, g, w, turn.open, d.Reason, d.NextCommand), d.Action == kernel.Quiet, nil
	}
	var claim engine.Result
	if !answered {
		if claim, err = g.Apply(ctx, kernel.Claim{}); err != nil { // a peer came between, or the remote is down
			no := view.RefusedBy(err)
			return allowStop(ctx, g, w, turn.open, no.Error, g.Command(cmp.Or(no.Hint, "loopx status"))), false, nil
		}
		w.Stop, w.Repeats = stop, 0
		w.Told, w.ClaimedAt = "", time.Now()
	}
	r, err = promptForTurn(ctx, g, claim)
	return r, false, err
}

// turnState is how the conversation's turn stands at a stop.
type turnState struct {
	open bool
	// unreported says that it holds a todo, and has written nothing back.
	unreported bool
}

func readTurn(tx *kernel.Tx) (turnState, error) {
	turn := tx.Turn()
	if turn == nil {
		return turnState{}, nil
	}
	return turnState{open: true, unreported: !turn.WroteBack && tx.InHand() != nil}, nil
}

// promptForTurn returns the prompt for the turn that has been opened.
func promptForTurn(ctx context.Context, g *engine.Goal, claim engine.Result) (reply, error) {
	if claim.Tree == nil { // the turn was opened for an earlier firing of this stop
		claim.Tree, _ = g.Project().Snapshot(ctx) // a brief can do without the uncommitted files
	}
	b, err := view.ReadBriefOn(ctx, g, claim.Tree)
	if err != nil || !b.InHand {
		return reply{}, err
	}
	const prompt = "loopx: the goal goes on, and %s is claimed for you. If the person told you to stop, or turned to something else, run `%s` instead.\n\n%s"
	return reply{Prompt: fmt.Sprintf(prompt, b.Todo.TodoID, g.Command("loopx todo release"), b)}, nil
}

// allowStop ends any open turn, and tells the person why the agent stops unless they were just told.
func allowStop(ctx context.Context, g *engine.Goal, w *conversation.Work, open bool, reason, next string) reply {
	if open {
		_, _ = g.Apply(ctx, kernel.EndTurn{}) // failing that, it ends with its lease
	}
	if reason == w.Told {
		return reply{}
	}
	w.Told = reason
	return reply{Notice: words.Inert(fmt.Sprintf("loopx: %s Next: %s", reason, next))}
}
