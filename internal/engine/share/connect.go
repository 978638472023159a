package share

import (
	"context"
	"slices"

	"loopx/internal/engine"
	"loopx/internal/engine/view"
	"loopx/kernel"
)

// Connect makes sure that there is a goal to work on. It syncs in a clone that has no
// goal or shares one, and with a remote named. What did not go through is a warning: a
// remote out of reach is an error only if it was named, or if that leaves no goal.
func Connect(ctx context.Context, p *engine.Project, remote string) (warnings []string, err error) {
	goals, err := p.Goals()
	if err != nil || remote == "" && len(goals) > 0 && !slices.ContainsFunc(goals, isShared) {
		return nil, err
	}
	synced, failure := SyncAll(ctx, p, remote)
	if remote == "" && kernel.IsRefusal(failure, kernel.CodeNotFound) {
		failure = nil // there is no remote to look at
	}
	for _, s := range synced {
		if s.Refusal != nil {
			failure = s.Refusal
			warnings = append(warnings, s.GoalID+": "+view.RefusedBy(s.Refusal).Error)
		}
		for _, u := range s.Unapplied {
			warnings = append(warnings, s.GoalID+": not applied: "+u.Summary+". "+u.Reason)
		}
	}
	if goals, err = p.Goals(); err != nil {
		return warnings, err
	}
	switch {
	case len(goals) == 0 && remote == "" && kernel.IsRefusal(failure, engine.CodeUnreachable):
		// Most who come here are about to start their first goal, which needs no remote.
		_, missing := p.Goal(engine.Selector{})
		if missing == nil { // one was started meanwhile
			return warnings, nil
		}
		no := *engine.Explain(missing)
		no.Message += " If you expected a shared one, try again later. " + engine.Explain(failure).Message
		return warnings, &no
	case len(goals) == 0, remote != "" && len(synced) == 0:
		return warnings, failure
	}
	return warnings, nil
}

func isShared(g *engine.Goal) bool {
	remote, _ := g.SharedThrough() // one that cannot be read is for doctor
	return remote != ""
}
