package issuefix

import (
	"slices"

	"loopx/internal/engine"
	"loopx/kernel"
)

// state is all that a goal holds of GitHub.
type state struct {
	goal     *kernel.Goal
	issue    *issue
	proposal *proposal
	pulls    []*watched
}

func readState(g *engine.Goal) (state, error) {
	return engine.Read(g, func(tx *kernel.Tx) (state, error) { return stateIn(tx), nil })
}

func stateIn(tx *kernel.Tx) state {
	s := state{goal: tx.Goal(), issue: kernel.Get[issue](tx, kernel.Key{Kind: kindIssue}), proposal: kernel.Get[proposal](tx, kernel.Key{Kind: kindProposal})}
	tx.IDs(kindPull, "", func(id string) bool {
		s.pulls = append(s.pulls, kernel.Get[watched](tx, kernel.Key{Kind: kindPull, ID: id}))
		return true
	})
	return s
}

func (s state) find(wanted func(w *watched) bool) *watched {
	if i := slices.IndexFunc(s.pulls, wanted); i >= 0 {
		return s.pulls[i]
	}
	return nil
}

// fix gives the pull request that stands for the fix of the goal's issue, or nil.
func (s state) fix() *watched {
	return s.find(func(w *watched) bool { return s.issue != nil && w.Todo == stepReview && !w.Settled })
}

// queued returns what the goal knows of the queue that started it, or nil.
func (s state) queued() *queued {
	if s.issue == nil {
		return nil
	}
	return s.issue.Queued
}

// closed reports whether the goal takes no more work.
func (s state) closed() bool {
	return s.goal.State.Closed()
}

// watching reports whether GitHub may yet have news for the goal.
func (s state) watching() bool {
	return !s.closed() && (s.issue != nil && !s.issue.Ended || slices.ContainsFunc(s.pulls, (*watched).live))
}

func errNoIssue(g *kernel.Goal) error {
	return kernel.Refuse(kernel.CodeNotFound, "loopx issue-fix start <issue>", "Goal %s was not made from an issue.", g.ID)
}
