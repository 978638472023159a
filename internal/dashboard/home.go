package dashboard

import (
	"cmp"
	"net/http"
	"slices"

	"loopx/internal/engine/view"
	"loopx/internal/report/overview"
)

// homeNeeds is how many needs of each kind the home page shows for one goal.
const homeNeeds = 4

// need is something that waits for the owner, with its buttons' address.
type need struct {
	overview.Need
	place
	// Where names its goal, on a page that has several.
	Where *goalRow
}

// Key tells its elements from those of every other need, across refreshes.
func (n need) Key() string {
	return "need-" + sign(n.Base, n.Kind+" "+n.GateID+" "+n.TodoID+n.RunID)[:12]
}

type goalRow struct {
	overview.Summary
	place
	Project string
}

type homeView struct {
	Needs        []need
	NeedCount    int
	Open, Closed []*goalRow
	Done         overview.Levels
	Spent        view.Total
	Faults       []string
}

func (s *server) home(w http.ResponseWriter, r *http.Request) {
	heads := s.watch("", "")
	defer heads.close()
	f := frame{Title: "Home", Events: "/events", Version: heads.version()}
	var v homeView
	for _, p := range overview.Survey(r.Context(), s.Index.List(), s.Options, homeNeeds) {
		for _, fault := range p.Faults {
			v.Faults = append(v.Faults, p.Name+": "+fault)
		}
		for _, g := range p.Goals {
			v.add(&goalRow{g, s.placeOf(p.ID, g.GoalID), p.Name})
		}
	}
	// What stops a loop comes first.
	slices.SortStableFunc(v.Needs, func(a, b need) int { return cmp.Compare(a.urgency(), b.urgency()) })
	f.Needs = v.NeedCount
	s.render(w, http.StatusOK, f, body{"home", v})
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
	case n.Where.Outlook.Mood == "asking":
		return 1
	case len(n.Blocks) > 0:
		return 2
	}
	return 3
}

func (v *homeView) add(g *goalRow) {
	for _, n := range g.Needs {
		v.Needs = append(v.Needs, need{n, g.place, g})
	}
	v.NeedCount += g.NeedCount()
	if g.Closed() {
		v.Closed = append(v.Closed, g)
	} else {
		v.Open = append(v.Open, g)
	}
	v.Done = overview.Levels{
		Verified: v.Done.Verified + g.Done.Verified, Observed: v.Done.Observed + g.Done.Observed, Asserted: v.Done.Asserted + g.Done.Asserted,
		Doubtful: v.Done.Doubtful + g.Done.Doubtful, More: v.Done.More || g.Done.More,
	}
	v.Spent.Slots += g.Spent.Slots
	v.Spent.Cost += g.Spent.Cost
}
