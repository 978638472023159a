package migrate

import (
	"cmp"

	"loopx/internal/engine"
	"loopx/internal/importer"
	"loopx/kernel"
)

// target gives the goal that a source goes into. Bare todos join the goal that has
// them, or else the active one; with neither, they get a goal of their own.
func target(p *engine.Project, source *importer.Goal, o ImportOptions) (*engine.Goal, error) {
	private := o.Private || source.Private
	if source.Loose && o.GoalID == "" && !private {
		if g, err := goalToJoin(p, source); g != nil || err != nil {
			return g, err
		}
	}
	id := cmp.Or(o.GoalID, source.Goal.ID)
	g, err := p.GoalAt(id, private)
	if err == nil && o.GoalID == "" && source.Plan != "" && source.Plan != id && !takes(g, source) { // every feature's file is tasks.md
		id = source.Plan
		g, err = p.GoalAt(id, private)
	}
	if err == nil && private && !g.Stored().Private {
		err = kernel.Refuse(kernel.CodeAlreadyExists, "loopx goal list", "The goal %s exists and is not private. Choose another id with --goal-id.", id)
	}
	return g, err
}

// goalToJoin returns the goal that has the source's todos, or else the active one, or nil.
func goalToJoin(p *engine.Project, source *importer.Goal) (*engine.Goal, error) {
	selector := engine.Selector{Todo: source.Todos[0].ID}
	if source.Plan != "" && (source.Apart || p.Getenv("LOOPX_GOAL_ID") == "") {
		selector.Todo = "" // an id such as T001 says nothing of the goal
		goals, err := p.Goals()
		for _, g := range goals {
			if has, _ := engine.Read(g, func(tx *kernel.Tx) (bool, error) { return source.IsIn(tx), nil }); has { // one that cannot be read has not
				return g, nil
			}
		}
		if err != nil || source.Apart {
			return nil, err
		}
	}
	g, err := p.Goal(selector)
	if err != nil && engine.Explain(err).Code != kernel.CodeStateMissing {
		return nil, err
	}
	if g == nil || !takes(g, source) {
		return nil, nil
	}
	return g, nil
}

// takes reports whether a goal is open to more todos, or has the source's. One that is not there or cannot be read is left to the move.
func takes(g *engine.Goal, source *importer.Goal) bool {
	open, err := engine.Read(g, func(tx *kernel.Tx) (bool, error) {
		if tx.Goal().State.Ongoing() {
			return true, nil
		}
		return source.IsIn(tx), nil
	})
	return open || err != nil
}
