package importer

import (
	"slices"

	"loopx/kernel"
)

// sequence makes todos follow each other, as a plan's steps do.
type sequence struct {
	*plan
	children map[string][]*kernel.Todo
	// parallel has the todos that may go on beside such neighbours, and optional those that nothing waits for.
	parallel, optional map[*kernel.Todo]bool
	// late has, by id, the todos that stand before that one and say that they wait for it.
	late  map[string][]*kernel.Todo
	early map[*kernel.Todo]bool
	links int
}

// newSequence takes a plan whose todos have their parents, and the prerequisites that they name.
func newSequence(p *plan, parallel, optional map[*kernel.Todo]bool) *sequence {
	s := &sequence{
		plan: p, parallel: parallel, optional: optional,
		children: map[string][]*kernel.Todo{}, late: map[string][]*kernel.Todo{}, early: map[*kernel.Todo]bool{},
	}
	places := make(map[string]int, len(p.Todos))
	for i, t := range p.Todos {
		places[t.ID] = i
		s.children[t.Parent] = append(s.children[t.Parent], t)
	}
	for i, t := range p.Todos {
		last := i
		for _, id := range t.After {
			last = max(last, places[id])
		}
		if later := p.Todos[last]; last > i && later.Parent == t.Parent {
			s.late[later.ID], s.early[t] = append(s.late[later.ID], t), true
		}
	}
	return s
}

// chain makes each todo wait for those before it, and the first for front. It returns what the next would wait for.
func (s *sequence) chain(todos []*kernel.Todo, front []string) []string {
	for len(todos) > 0 && s.err == nil {
		n := 1
		for s.parallel[todos[0]] && n < len(todos) && s.parallel[todos[n]] {
			n++
		}
		var next []string
		holds := false
		for _, t := range todos[:n] {
			s.wait(t, front)
			s.chain(s.children[t.ID], nil)
			if !s.early[t] {
				ends := s.ends(t)
				next, holds = append(next, ends...), holds || slices.ContainsFunc(ends, s.unfinished)
			}
		}
		// What is finished, or has no part in the order, holds nothing up: what came before it still must.
		if !holds {
			next = append(slices.DeleteFunc(slices.Clone(front), func(id string) bool { return len(next) > 0 && !s.unfinished(id) }), next...)
		}
		todos, front = todos[n:], next
	}
	return front
}

func (s *sequence) unfinished(id string) bool { return !s.todos[id].Finished() }

func (s *sequence) wait(t *kernel.Todo, front []string) {
	if s.links += len(front); s.links > maxLinks {
		s.err = errTooManyLinks
		return
	}
	t.After = append(t.After, front...) // of which untangle drops repeats
}

// ends returns the todos that must be finished for t's work to be. As a rule that is t alone.
func (s *sequence) ends(t *kernel.Todo) (ids []string) {
	if s.optional[t] {
		return nil
	}
	hasOptional := s.hasOptional(t)
	if t.Finished() || !hasOptional {
		ids = append(ids, t.ID)
	}
	for _, child := range s.children[t.ID] {
		if t.Finished() || hasOptional {
			ids = append(ids, slices.DeleteFunc(s.ends(child), func(id string) bool { return s.todos[id].Finished() })...)
		}
	}
	for _, waiting := range s.late[t.ID] {
		ids = append(ids, waiting.ID)
	}
	return ids
}

// hasOptional reports whether t has optional work under it, for which it would wait.
func (s *sequence) hasOptional(t *kernel.Todo) bool {
	return slices.ContainsFunc(s.children[t.ID], func(child *kernel.Todo) bool {
		return !child.Finished() && (s.optional[child] || s.hasOptional(child))
	})
}

// inheritBlockers makes children wait for what their ancestors wait for, as they do in other trackers.
func (g *Goal) inheritBlockers() error {
	if !slices.ContainsFunc(g.Todos, func(t *kernel.Todo) bool { return t.Parent != "" }) {
		return nil
	}
	byID, own, inherited := g.byID(), make(map[string][]string, len(g.Todos)), 0
	for _, t := range g.Todos {
		own[t.ID] = slices.DeleteFunc(slices.Clone(t.After), func(id string) bool { return byID[id].Finished() || descends(byID, byID[id], t) })
	}
	for _, t := range g.Todos {
		for up := byID[t.Parent]; up != nil && !t.Finished(); up = byID[up.Parent] {
			t.After = append(t.After, own[up.ID]...)
			if inherited += len(own[up.ID]); inherited > maxLinks {
				return errTooManyLinks
			}
		}
	}
	if inherited > 0 {
		g.untangle()
	}
	return nil
}

func descends(byID map[string]*kernel.Todo, t, from *kernel.Todo) bool {
	for t != nil && t != from {
		t = byID[t.Parent]
	}
	return t != nil
}
