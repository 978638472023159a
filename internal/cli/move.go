package cli

import (
	"context"

	"loopx/internal/engine"
	"loopx/internal/engine/view"
	"loopx/internal/harness/conversation"
	"loopx/kernel"
)

// do makes a move on the goal that the selector chooses.
func (a *app) do(ctx context.Context, s engine.Selector, r engine.Request) (*engine.Goal, engine.Result, error) {
	g, err := a.goal(s)
	if err != nil {
		return nil, engine.Result{}, err
	}
	r.OpID = a.opID
	apply := a.apply
	if a.through != nil {
		apply = a.through
	}
	result, err := apply(ctx, r)
	if err != nil {
		return g, result, &failure{err: err, output: result.Output}
	}
	return g, result, nil
}

// apply makes a move on the chosen goal, in the name of the conversation that runs this command.
func (a *app) apply(ctx context.Context, r engine.Request) (engine.Result, error) {
	return conversation.Env(a.env).Caller(a.terminal).Do(ctx, a.chosen, r)
}

// move makes a move, tells what it did, and ends with the command to run next.
func (a *app) move(ctx context.Context, s engine.Selector, r engine.Request, next string) error {
	g, result, err := a.do(ctx, s, r)
	if err != nil {
		return err
	}
	return a.showMove(g, view.ShowMove(g, result), next)
}

// showMove tells what a move did, and ends with the command to run next.
func (a *app) showMove(g *engine.Goal, v view.Moved, next string) error {
	return a.show(v, func(p *page) {
		p.moved(v)
		p.nextInTurn(g, next)
	})
}

// nextInTurn ends a page with next, unless that leaves a turn that is still open.
func (p *page) nextInTurn(g *engine.Goal, next string) {
	if next != nextDecide && next != nextSpend {
		p.next(g.Command(next))
		return
	}
	switch open, todo := turnAtHand(g); {
	case !open:
		p.next(g.Command(nextDecide))
	case todo == "":
		p.next(g.Command(nextSpend))
	default:
		p.cells(paint(dim, "Next: go on with "+todo+", then"), paint(cyan, g.Command("loopx todo complete")),
			paint(dim, "or end the turn with"), paint(cyan, g.Command(nextSpend)))
	}
}

// turnAtHand reports whether the actor has a turn open, and gives its todo if work on that can go on.
func turnAtHand(g *engine.Goal) (open bool, todo string) {
	_ = g.Look(func(tx *kernel.Tx) error { // the move is made, and a hint can do without
		turn := tx.Turn()
		open = turn != nil
		todo = ""
		if !open {
			return nil
		}
		if t := tx.InHand(); t != nil && t.ID == turn.Todo && !t.InReview() && tx.WhyNotReady(t) == nil {
			todo = t.ID
		}
		return nil
	})
	return open, todo
}

func (p *page) moved(v view.Moved) {
	if v.Output != "" {
		p.cells(paint(dim, "    "+v.Output))
	}
	if v.Changed {
		p.done(v.Summary)
	} else {
		p.cells(paint(dim, "No change:"), plain(v.Summary))
	}
	for _, e := range v.Evidence {
		p.line("  %s", e)
	}
	for _, note := range v.Notes {
		p.warn(note)
	}
	if v.Repeated {
		p.warn("that --op-id was used before, so this is its first result, and no move was made now")
	}
}

// The commands that most moves lead on to.
const (
	nextDecide = "loopx quota should-run"
	nextStatus = "loopx status"
	nextSpend  = "loopx quota spend-slot"
	nextList   = "loopx todo list"
)
