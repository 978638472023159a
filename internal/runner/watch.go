package runner

import (
	"time"

	"loopx/internal/engine"
	"loopx/kernel"
)

// look takes in what has changed, and reports whether a goal may have come due.
func (r *run) look() bool {
	changed := r.watch.Look(r.project)
	for p := range r.posts {
		if !changed.Limits && !changed.Trust {
			break
		}
		p.woken = p.woken || changed.Limits
		if changed.Trust && kernel.IsRefusal(p.goal.failure, engine.CodeUntrusted) {
			p.goal.retryAt = time.Time{}
		}
	}
	if changed.Heads && r.scan() != nil {
		r.watch.ForgetHeads()
	}
	return changed != engine.Changes{}
}

// scan reads the head of each goal, and takes up the new ones.
func (r *run) scan() error {
	listed, err := r.list()
	if err != nil {
		return err
	}
	known := map[string]*goal{}
	for _, g := range r.goals {
		known[g.id] = g
	}
	for _, opened := range listed {
		g := known[opened.ID()]
		if g == nil {
			g = &goal{id: opened.ID(), private: opened.Stored().Private, priority: firstPriority(opened)}
			for _, w := range r.workers {
				g.posts = append(g.posts, &post{worker: w, goal: g})
			}
			r.goals = append(r.goals, g)
		}
		delete(known, g.id)
		g.gone = false
		r.noteHead(g, opened)
	}
	for _, g := range known {
		if g.gone = true; g.failure != nil {
			g.failure = nil
			r.noteProblem(g, nil)
		}
	}
	return nil
}

// firstPriority returns that of the goal's first open todo, or the usual one.
func firstPriority(g *engine.Goal) kernel.Priority {
	priority := kernel.Priority("P2")
	_ = g.Look(func(tx *kernel.Tx) error { // a visit reports a goal that cannot be read
		tx.Todos(kernel.Open, func(t *kernel.Todo) bool {
			priority = t.Priority
			return false
		})
		return nil
	})
	return priority
}

func (r *run) list() ([]*engine.Goal, error) {
	if r.GoalID == "" {
		return r.project.Goals()
	}
	g, err := r.project.Goal(engine.Selector{ID: r.GoalID})
	return []*engine.Goal{g}, err
}

// noteHead reads a goal's head, and wakes those that wait on any change.
func (r *run) noteHead(g *goal, opened *engine.Goal) {
	head, _ := opened.Stored().Head() // a visit reports one that cannot be read
	if head == g.head {
		return
	}
	g.head = head
	for p := range r.posts {
		// A visit under way may have looked at the other goals already.
		p.woken = p.woken || p.goal != g && (p.rest.onOthers || p.worker.at == p)
	}
}
