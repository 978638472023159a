package engine

import (
	"cmp"
	"testing"

	"loopx/kernel"
)

func TestWhichGoalIsMeant(t *testing.T) {
	t.Parallel()
	r := newRepo(t)
	meant := func(o Options, s Selector) string {
		g, err := r.open(o).Goal(s)
		if err != nil {
			return string(Explain(err).Code)
		}
		return g.ID()
	}
	equal(t, "with none", meant(Options{}, Selector{}), "state_missing")
	goals := map[string]actor{}
	for id, goal := range map[string]kernel.StartGoal{"web": todos("ship", "both"), "web-2": todos("shipping", "both"), "docs": todos("write"), "old": todos("relic")} {
		goal.ID = id
		goals[id] = r.start(goal)
	}
	goals["old"].do(kernel.SetGoalState{State: kernel.GoalArchived})
	goals["web-2"].do(kernel.AddGate{ID: "ask", Question: "Why?", NonBlocking: true})
	r.at("web-2", Options{AgentID: "alice"}).do(kernel.Claim{Todo: "shipping"})

	alice, named := Options{AgentID: "alice"}, Options{AgentID: "alice", Env: []string{"LOOPX_GOAL_ID=docs"}}
	for _, c := range []struct {
		by   Options
		s    Selector
		want string
	}{
		{want: "goal_ambiguous"},
		{s: Selector{ID: "web"}, want: "web"},
		{s: Selector{ID: "d"}, want: "docs"},
		{by: alice, s: Selector{ID: "we"}, want: "goal_ambiguous"},
		{s: Selector{ID: "none"}, want: "not_found"},
		{s: Selector{Gate: "ask"}, want: "web-2"},
		{s: Selector{Todo: "relic"}, want: "old"},
		{s: Selector{Todo: "both"}, want: "goal_ambiguous"},
		{by: alice, want: "web-2"},
		{by: alice, s: Selector{Todo: "both"}, want: "web-2"},
		{by: alice, s: Selector{Todo: "wri"}, want: "docs"},
		{by: alice, s: Selector{Todo: "ship"}, want: "web"}, // a whole id outweighs a prefix and a turn together
		{by: named, s: Selector{Todo: "ship"}, want: "docs"},
		{by: named, s: Selector{ID: "old"}, want: "old"},
	} {
		if got := meant(c.by, c.s); got != c.want {
			t.Errorf("%s with %v and %+v means %s, want %s", cmp.Or(c.by.AgentID, "the owner"), c.by.Env, c.s, got, c.want)
		}
	}
	goals["web"].do(kernel.SetGoalState{State: kernel.GoalPaused})
	goals["web-2"].do(kernel.SetGoalState{State: kernel.GoalPaused})
	equal(t, "the only active one", meant(Options{}, Selector{}), "docs")
	r.git("update-ref", "-d", "refs/loopx/goals/web")
	equal(t, "beside one that cannot be read", meant(Options{}, Selector{}), "goal_ambiguous")
}

func TestAGoalIsStartedOnce(t *testing.T) {
	t.Parallel()
	r := newRepo(t)
	owner := r.start(todos("a"))
	g, result, err := owner.project.StartGoal(t.Context(), Start{Goal: kernel.StartGoal{Objective: "Ship g"}})
	check(t, err)
	equal(t, "the same objective", []any{g.ID(), result.Changed}, []any{"g", false})
	for _, s := range []Start{{Goal: kernel.StartGoal{ID: "G"}}, {Goal: kernel.StartGoal{ID: "g"}, Private: true}} {
		s.Goal.Objective = "Another"
		_, result, err := owner.project.StartGoal(t.Context(), s)
		equal(t, "an id that may be taken for it", code(result, err), kernel.CodeAlreadyExists)
	}
}
