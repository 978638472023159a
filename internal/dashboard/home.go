package dashboard

import (
	"cmp"
	"context"
	"net/http"
	"slices"

	"loopx/internal/engine"
	"loopx/internal/engine/view"
	"loopx/internal/report/overview"
)

// homeNeeds is how many needs of each kind the home page shows for one goal.
const homeNeeds = 4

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
			row := &goalRow{g, s.placeOf(p.ID, g.GoalID), p.Name}
			v.add(row)
			if err := s.addNeeds(r.Context(), &v, heads.open[p.ID], row); err != nil {
				v.Faults = append(v.Faults, p.Name+": "+view.RefusedBy(err).Error)
			}
		}
	}
	// What stops a loop comes first.
	slices.SortStableFunc(v.Needs, func(a, b need) int { return cmp.Compare(a.urgency(), b.urgency()) })
	f.Needs = v.NeedCount
	s.render(w, http.StatusOK, f, body{"home", v})
}

// addNeeds adds the cards of one goal of a project. One that has only just appeared is not open, and is drawn the next time.
func (s *server) addNeeds(ctx context.Context, v *homeView, p *engine.Project, row *goalRow) error {
	if len(row.Needs) == 0 || p == nil {
		return nil
	}
	g, err := p.Goal(engine.Selector{ID: row.GoalID})
	if err != nil {
		return err
	}
	for _, n := range s.needsOf(ctx, g, row.place, row.Needs, "") {
		n.Where = row
		v.Needs = append(v.Needs, n)
	}
	return nil
}

func (v *homeView) add(g *goalRow) {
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
