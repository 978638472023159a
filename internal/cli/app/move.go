package app

import (
	"context"

	"loopx/internal/cli/page"
	"loopx/internal/engine"
	"loopx/internal/engine/view"
	"loopx/internal/harness/conversation"
	"loopx/kernel"
)

// Do makes a move on the goal that the selector chooses.
func (a *State) Do(ctx context.Context, s engine.Selector, r engine.Request) (*engine.Goal, engine.Result, error) {
	g, err := a.Goal(s)
	if err != nil {
		return nil, engine.Result{}, err
	}
	r.OpID = a.OpID
	apply := a.Apply
	if a.Through != nil {
		apply = a.Through
	}
	result, err := apply(ctx, r)
	if err != nil {
		return g, result, &Failure{Err: err, Output: result.Output}
	}
	return g, result, nil
}

// Apply makes a move on the chosen goal, in the name of the conversation that runs this command.
func (a *State) Apply(ctx context.Context, r engine.Request) (engine.Result, error) {
	return conversation.Env(a.Env).Caller(a.Terminal).Do(ctx, a.Chosen, r)
}

// Move makes a move, tells what it did, and ends with the command to run next.
func (a *State) Move(ctx context.Context, s engine.Selector, r engine.Request, next string) error {
	g, result, err := a.Do(ctx, s, r)
	if err != nil {
		return err
	}
	return a.ShowMove(g, view.ShowMove(g, result), next)
}

// ShowMove tells what a move did, and ends with the command to run next.
func (a *State) ShowMove(g *engine.Goal, v view.Moved, next string) error {
	return a.Show(v, func(p *page.Page) {
		p.Moved(v)
		renderNextInTurn(p, g, next)
	})
}

// renderNextInTurn ends a page with next, unless that leaves a turn that is still open.
func renderNextInTurn(p *page.Page, g *engine.Goal, next string) {
	if next != NextDecide && next != NextSpend {
		p.Next(g.Command(next))
		return
	}
	open, todo := turnAtHand(g)
	switch underRunner := g.UnderRunner(); {
	case underRunner && todo == "":
		p.Next(view.ExitStep)
	case underRunner:
		p.Next("go on with " + todo + ", then " + g.Command("loopx todo complete") + " or exit")
	case !open:
		p.Next(Onward(g))
	case todo == "":
		p.Next(g.Command(NextSpend))
	default:
		p.Cells(page.Paint(page.Dim, "Next: go on with "+todo+", then"), page.Paint(page.Cyan, g.Command("loopx todo complete")),
			page.Paint(page.Dim, "or end the turn with"), page.Paint(page.Cyan, g.Command(NextSpend)))
	}
}

// Hub returns the command that tells the actor what to do: an agent takes turns, and the owner looks on.
func Hub(g *engine.Goal) string {
	if g.Project().Actor().IsOwner() {
		return NextStatus
	}
	return NextDecide
}

// Onward returns [Hub] as the actor would type it.
func Onward(g *engine.Goal) string { return g.Command(Hub(g)) }

// turnAtHand reports whether the actor has a turn open, and returns its todo if work on that can go on.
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

// The commands that most moves lead on to.
const (
	NextDecide = "loopx quota should-run"
	NextStatus = "loopx status"
	NextSpend  = "loopx quota spend-slot"
	NextList   = "loopx todo list"
)
