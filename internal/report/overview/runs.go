package overview

import (
	"slices"

	"loopx/internal/engine/runs"
	"loopx/internal/engine/view"
	"loopx/kernel"
)

// withRuns puts first what this clone's runs need, and calls no one at work whose run has died.
func (s Summary) withRuns(all []view.Run) Summary {
	if s.Closed() {
		return s
	}
	s.Runs = all
	needs := []Need{}
	for _, r := range all {
		if r.NeedsYou {
			needs = append(needs, Need{Kind: KindRun, RunID: r.RunID, Text: r.Text, Detail: r.Remedy(), Command: "loopx runs", Run: &r})
		}
	}
	s.Needs = append(needs, s.Needs...)
	for _, r := range all {
		for _, t := range r.Turns {
			if i := slices.IndexFunc(s.Working, func(c Card) bool { return c.ID == t.TodoID }); i >= 0 && !r.HasEnded() {
				s.Working[i].Doing = t.LastAction
			}
		}
	}
	died := slices.ContainsFunc(all, func(r view.Run) bool { return r.State == runs.Died })
	lives := slices.ContainsFunc(all, func(r view.Run) bool { return !r.HasEnded() })
	if died && !lives && (s.Outlook.Mood == "ready" || s.Outlook.Mood == "waiting") {
		s.Outlook = Outlook{Mood: "asking", Label: "Run died", Text: "Not until a run is started again. The last one died."}
	}
	return s
}

// isAbandoned reports whether a todo's holder was part of a run that has died.
func isAbandoned(t *kernel.Todo, all []view.Run) bool {
	return slices.ContainsFunc(all, func(r view.Run) bool { return r.HasLeft(t.Claim.By, t.ID) })
}

// dropToldRuns leaves out the needs that an earlier goal has shown, since one run may be for them all.
func (s *Summary) dropToldRuns(told map[string]bool) {
	s.Needs = slices.DeleteFunc(s.Needs, func(n Need) bool {
		if n.Kind != KindRun || !slices.ContainsFunc(s.Runs, func(r view.Run) bool { return r.RunID == n.RunID && r.HasEnded() && len(r.Turns) == 0 }) {
			return false
		}
		again := told[n.RunID]
		told[n.RunID] = true
		return again
	})
}
