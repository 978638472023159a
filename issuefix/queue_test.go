package issuefix

import (
	"sync"
	"sync/atomic"
	"testing"

	"loopx/internal/engine"
	"loopx/internal/forge"
	"loopx/internal/testenv"
	"loopx/kernel"
	"loopx/kernel/extend"
)

// Whatever door a move comes by, it ends in these rules.
func TestTheRulesOfAQueueHoldForTheMovesThemselves(t *testing.T) {
	env := testenv.Env(t)
	dir := testenv.Repo(t, env)
	open := func(agent string) *engine.Goal {
		p, err := engine.Open(engine.Parts{}, engine.Options{Dir: dir, Env: env, AgentID: agent})
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { p.Close() })
		g, _, err := p.StartGoal(t.Context(), engine.Start{Goal: kernel.StartGoal{ID: "q", Objective: "Queue"}})
		if err != nil {
			t.Fatal(err)
		}
		return g
	}
	owner, bot := open(""), open("bot")
	want := func(code kernel.Code, g *engine.Goal, m kernel.Move) {
		t.Helper()
		if _, err := g.Apply(t.Context(), m); err != nil && !kernel.IsRefusal(err, code) || err == nil && code != "" {
			t.Fatalf("%s %+v gave %v, want %q", m.Name(), m, err, code)
		}
	}
	stored := func() *queue {
		q, _ := engine.Read(owner, func(tx *kernel.Tx) (*queue, error) { return queueIn(tx), nil }) // nil fails the test
		return q
	}
	given := terms{Repo: forge.Repo{Host: "github.com", Owner: "acme", Name: "widgets"}, Label: "agent", Base: "main", Max: 3, Protect: []string{"ci/"}}
	want("", owner, defineQueue{Terms: given, Check: "make test"})
	mark := extend.Mark(stored().question())
	take := func(issue int) takePlace { return takePlace{Issue: issue, Ticket: "ours", Commit: "abc", Terms: mark} }
	want(kernel.CodeNotApproved, bot, take(1))
	want("", owner, kernel.AnswerGate{Gate: standingGate, Answer: kernel.Approve})

	want(kernel.CodeOwnerOnly, bot, defineQueue{Terms: given, Check: "true"})
	for _, widen := range []func(*terms){
		func(t *terms) { t.Repo.Host = "example.com" }, func(t *terms) { t.Repo.Name = "gadgets" }, func(t *terms) { t.Label = "bug" },
		func(t *terms) { t.Base = "next" }, func(t *terms) { t.Max++ }, func(t *terms) { t.Protect = nil },
		func(t *terms) { t.Protect = []string{"ci/", "!ci/*"} },
	} {
		wider := given
		widen(&wider)
		want(kernel.CodeOwnerOnly, bot, defineQueue{Terms: wider, KeepCheck: true})
	}

	var peers sync.WaitGroup
	var placed atomic.Int32
	for issue := 1; issue <= 12; issue++ {
		peer := open("peer")
		peers.Go(func() {
			if _, err := peer.Apply(t.Context(), take(issue)); err == nil {
				placed.Add(1)
			} else if !kernel.IsRefusal(err, codeFull) {
				t.Error(err)
			}
		})
	}
	if peers.Wait(); placed.Load() != 3 || stored().placed() != 3 {
		t.Fatalf("%d peers got a place, and %d are stored; want 3", placed.Load(), stored().placed())
	}

	// A peer that saw a place as it was cannot free it once it has been taken again.
	seen := stored().Entries[0]
	want(kernel.CodeAlreadyClaimed, bot, takePlace{Issue: seen.Issue, Ticket: "another's", Terms: mark})
	want("", bot, take(seen.Issue))
	want("", bot, swapEntries{[]swap{{Was: seen}}})
	want(codeFull, bot, take(99))
	want("", bot, swapEntries{[]swap{{Was: stored().Entries[0]}}})
	want("", bot, take(99))

	given.Max++
	want("", owner, defineQueue{Terms: given, KeepCheck: true})
	want(kernel.CodeNotApproved, bot, take(99))
}

func TestPriorityIsReadFromTheUsualLabels(t *testing.T) {
	for label, want := range map[string]int{"P0": 0, "Priority/Critical": 0, "high-priority": 1, "priority: P3": 3, "bug": 2, "low-hanging": 2} {
		if got := priorityOf([]string{"agent", label}); got != want {
			t.Errorf("%q gives %d, want %d", label, got, want)
		}
	}
}
