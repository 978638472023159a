package overview

import (
	"context"
	"slices"
	"time"

	"loopx/internal/engine"
	"loopx/internal/engine/view"
	"loopx/internal/text/words"
	"loopx/kernel"
)

// settledRead is how many of the latest settled gates are read for rejections that hold up no todo.
const settledRead = 20

// gateNeeds returns the gates that wait for the owner, and counts those that it left out. A rejected
// approval is among them where it stops the work, and so is every gate that a decision waits for.
func gateNeeds(tx *kernel.Tx, asking []kernel.Decision, limit int) (list []Need, omitted int) {
	var gates []*kernel.Gate
	tx.Holdups(func(g *kernel.Gate) bool {
		if g.WholeGoal && g.Status != kernel.Pending {
			gates = append(gates, g)
		}
		return g.WholeGoal
	})
	pending, omitted := view.UrgentGates(tx, limit)
	gates = append(gates, pending...)
	for _, d := range asking {
		if d.Gate != nil {
			if g := tx.Gate(d.Gate.ID); g != nil && !slices.Contains(gates, g) {
				gates = append(gates, g)
			}
		}
	}
	for _, g := range gates {
		if list = append(list, gateNeed(tx, g)); g.Status == kernel.Pending {
			omitted--
		}
	}
	return list, omitted
}

// Rejections returns at most limit approvals that the owner has rejected, and may yet approve.
func Rejections(tx *kernel.Tx, limit int) (gates []*kernel.Gate) {
	add := func(g *kernel.Gate) bool {
		if isRejected(g) && len(gates) < limit && !slices.Contains(gates, g) {
			gates = append(gates, g)
		}
		return len(gates) < limit
	}
	tx.Holdups(add)
	read := 0
	tx.SettledGates(func(g *kernel.Gate) bool {
		if len(g.Blocks) == 0 && (g.Diff == "" || workOf(tx, g) != nil) {
			add(g)
		}
		read++
		return read < settledRead
	})
	return gates
}

func isRejected(g *kernel.Gate) bool { return g.Kind == kernel.Approval && g.Answer == kernel.Reject }

// ReadGates returns the needs of the gates that choose returns.
func ReadGates(ctx context.Context, g *engine.Goal, choose func(tx *kernel.Tx) []*kernel.Gate) (list []Need, err error) {
	if err = g.Look(func(tx *kernel.Tx) error {
		for _, gate := range choose(tx) {
			list = append(list, gateNeed(tx, gate))
		}
		return nil
	}); err != nil {
		return nil, err
	}
	return list, loadEvidence(ctx, g, list)
}

func gateNeed(tx *kernel.Tx, g *kernel.Gate) Need {
	n := Need{
		Kind: string(g.Kind), GateID: g.ID, Text: g.Question, Options: g.Options, By: g.AskedBy, At: g.AskedAt.Truncate(time.Second),
		WholeGoal: g.WholeGoal, Command: view.Command(tx, "gate", "answer", g.ID, "ANSWER"), Detail: g.Changes(), Glance: g.Glance(),
		Gate: g, Work: workOf(tx, g),
	}
	if t := n.Work; g.Diff != "" && t != nil && t.Status == kernel.Blocked {
		n.Detail = "The agent's reason: " + t.Reason
	}
	if isRejected(g) {
		n.Command, n.Options = view.Command(tx, "gate", "answer", g.ID, kernel.Approve), []string{kernel.Approve}
		switch n.Detail = "You said no."; {
		case g.WholeGoal:
			n.Detail = "You said no, so no work goes on. Approve it after all, or pause the goal."
		case len(g.Blocks) > 0:
			n.Detail = "You said no. Approve it after all, or change the todos."
		}
	}
	for _, id := range g.Blocks[:min(len(g.Blocks), 3)] {
		if t := tx.Todo(id); t != nil {
			n.Blocks = append(n.Blocks, Named{id, words.Line(t.Text, 100)})
		}
	}
	n.BlocksOmitted = len(g.Blocks) - len(n.Blocks)
	subject := tx.Subject(g)
	n.Digest = subject.Digest()
	todos := view.CoveredTodos(subject)
	if g.Kind == kernel.Approval && !slices.EqualFunc(todos, n.Blocks, func(t view.CoveredTodo, named Named) bool { return t.Text == named.Text }) {
		n.Todos = todos
	}
	return n
}

// workOf returns the one todo whose work a gate is about, or nil. A question about a change
// has that todo only while the change is the one that it asks about.
func workOf(tx *kernel.Tx, g *kernel.Gate) *kernel.Todo {
	switch {
	case g.Diff != "":
		if t := tx.Todo(g.Todo); t != nil && t.Hold == g.ID {
			return t
		}
	case len(g.Blocks) == 1:
		return tx.Todo(g.Blocks[0])
	case g.Kind == kernel.Brake:
		if a := tx.Agent(g.Agent); a != nil && len(a.Stalled) > 0 {
			return tx.Todo(a.Stalled[len(a.Stalled)-1])
		}
	}
	return nil
}
