package compat

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"loopx/internal/engine"
	"loopx/internal/engine/view"
	"loopx/internal/importer"
	"loopx/kernel"
)

// historyJSON returns the keys of "history", with at most limit runs.
func historyJSON(goals []*engine.Goal, limit int) (object, error) {
	var all []map[string]string
	var summaries []object
	for _, g := range goals {
		runs, err := runsOf(g)
		if err != nil {
			return nil, err
		}
		spending, err := view.ReadSpending(g)
		if err != nil {
			return nil, err
		}
		all = append(all, runs...)
		summaries = append(summaries, object{"id": g.ID(), "quota": quotaJSON(spending.Quota), "unique_runs": len(runs), "latest_runs": first(runs, 1)})
	}
	return object{"run_count": len(all), "runs": first(latestFirst(all), limit), "goals": summaries}, nil
}

// runsOf lists a goal's runs, the latest first: those of the original, and our turns that spent a slot.
func runsOf(g *engine.Goal) (all []map[string]string, err error) {
	err = g.Look(func(tx *kernel.Tx) error {
		all = nil
		for _, record := range slices.Backward(importer.Records(tx, importer.RunPrefix)) {
			all = append(all, record.Run)
		}
		return nil
	})
	history, bad := view.ReadHistory(g, "", 0)
	for _, e := range history.Events {
		if e.Move == (kernel.EndTurn{}).Name() && strings.Contains(e.Summary, "1 slot spent") {
			all = append(all, map[string]string{
				"generated_at": e.Time.Format(time.RFC3339), "goal_id": g.ID(), "classification": "quota_slot_spent", "agent_id": e.Actor, "todo_id": e.TodoID,
			})
		}
	}
	return latestFirst(all), cmp.Or(err, bad)
}

func latestFirst(runs []map[string]string) []map[string]string {
	at := func(run map[string]string) time.Time {
		t, _ := time.Parse(time.RFC3339, run["generated_at"]) // one that cannot be read comes last
		return t
	}
	slices.SortStableFunc(runs, func(a, b map[string]string) int { return at(b).Compare(at(a)) })
	return runs
}
