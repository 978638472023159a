package dashboard

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"loopx/internal/engine"
	"loopx/internal/engine/activity"
	"loopx/internal/engine/view"
	"loopx/internal/report/overview"
	"loopx/kernel"
)

// need is something that waits for the owner, with all that its card shows.
type need struct {
	overview.Need
	place
	// Where names its goal, on a page that has several.
	Where *goalRow
	// Shown is the work that it is about, unless the page has that already.
	Shown *work
	// Actions are the last of the agent that stalled, or of the run that died.
	Actions []activity.Entry
	// Here says that the page is that of its todo.
	Here bool
}

// needsOf makes cards of a goal's needs, for the page of the todo here or for "".
func (s *server) needsOf(ctx context.Context, g *engine.Goal, p place, list []overview.Need, here string) []need {
	cards := make([]need, len(list))
	for i, from := range list {
		n := need{Need: from, place: p, Here: from.Work != nil && from.Work.ID == here}
		if t := n.Subject(); t != nil && t.ID != here {
			n.Shown = s.readWork(ctx, g, p, t, n.Key())
			if n.Cause != nil {
				broken := s.readWork(ctx, g, p, n.Work, n.Key())
				n.Shown.Failure, n.Shown.Output = broken.Failure, broken.Output
			}
		}
		switch {
		case n.RunID != "":
			n.Actions = lastActions(g, activity.Filter{RunID: n.RunID}, cardActions)
		case n.Kind == string(kernel.Brake) && !n.Here:
			n.Actions = lastActions(g, activity.Filter{AgentID: n.Gate.Agent, TodoID: cmp.Or(n.Work, &kernel.Todo{}).ID}, cardActions)
		}
		if n.Evidence = n.GateEvidence; len(n.Evidence) == 0 && !n.Here {
			n.Evidence = slices.DeleteFunc(slices.Clone(from.Evidence), n.repeats)
		}
		cards[i] = n
	}
	return cards
}

// Subject is the todo whose change is to be judged, or nil.
func (n need) Subject() *kernel.Todo { return cmp.Or(n.Cause, n.Work) }

// repeats reports whether the card says elsewhere what an entry of evidence does.
func (n need) repeats(e view.Evidence) bool {
	w := n.Shown
	if w == nil {
		return false
	}
	return w.Summary != nil && w.Summary.N == e.N || w.Diff != nil && !e.Stale && (e.Type == kernel.TypeFile || e.Type == kernel.TypeChanges)
}

// Key tells its elements from those of every other need, across refreshes.
func (n need) Key() string {
	return "need-" + sign(n.Base, n.Kind+" "+n.GateID+" "+n.TodoID+n.RunID)[:12]
}

// Words parts its text into a heading and the rest. loopx's own account of a change makes no heading.
func (n need) Words() heading {
	switch {
	case n.Gate != nil && n.Gate.Diff != "":
		return heading{"May this change stand?", n.Text}
	case n.RunID != "":
		head, rest, _ := strings.Cut(n.Text, ". ")
		return heading{strings.TrimSuffix(head, "."), rest}
	case n.Kind == overview.KindWeakened:
		return heading{"A check passes only because it was changed", n.Text}
	case n.Kind == overview.KindRegressed:
		return heading{"A check that passed now fails", n.Text}
	}
	return headingOf(n.Text)
}

// InOwnWords reports whether its text is loopx's, in which backquotes mark a command.
func (n need) InOwnWords() bool { return len(n.Ways) > 0 || n.Gate != nil && n.Gate.Diff != "" }

// Forbidden reports whether the page lacks the rights to settle it.
func (n need) Forbidden() bool {
	open := []string{string(kernel.Question), overview.KindReview, overview.KindTodo, overview.KindBlocked, overview.KindStuck}
	return !n.Owner && !slices.Contains(open, n.Kind)
}

// urgency is the lower, the more of the loop a need holds up. A dead run and a doubt come before all that.
func (n need) urgency() int {
	switch {
	case n.Kind == overview.KindRun:
		return -2
	case len(n.Ways) > 0:
		return -1
	case n.WholeGoal:
		return 0
	case n.Gate != nil && len(n.Blocks) == 0 && n.Work == nil && n.Kind != string(kernel.Brake):
		return 4
	case n.Where.Outlook.Mood == "asking":
		return 1
	case len(n.Blocks) > 0:
		return 2
	}
	return 3
}
