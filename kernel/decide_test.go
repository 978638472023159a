package kernel

import (
	"fmt"
	"testing"
	"time"
)

func TestEachRowOfTheDecision(t *testing.T) {
	const hour = Duration(time.Hour)
	finish := Complete{Todo: "a", Report: says("done")}
	for _, c := range []struct {
		name              string
		owner, bob, alice []Move
		// want is the action, the state and the next command.
		want    string
		wake    time.Duration
		refusal Code // of a bare claim
	}{
		{name: "paused, even in a turn", alice: []Move{Claim{}, SetGoalState{State: GoalPaused}}, want: "quiet paused: loopx goal show", refusal: CodeGoalPaused},
		{name: "complete", owner: []Move{SetGoalState{State: GoalComplete}}, want: "quiet complete: loopx goal show", refusal: CodeGoalComplete},
		{name: "archived", owner: []Move{SetGoalState{State: GoalArchived}}, want: "quiet archived: loopx goal show", refusal: CodeGoalArchived},
		{name: "an open turn, even with no quota", alice: []Move{Claim{}, SetQuota{Slots: new(0)}}, want: "deliver eligible: loopx todo update a", wake: 30 * time.Minute, refusal: CodeTurnOpen},
		{name: "a gate on the goal, before quota", owner: []Move{AddGate{ID: "q", Question: "Go?"}, SetQuota{Slots: new(0)}}, want: "ask operator_gate: loopx gate show q", refusal: CodeGatePending},
		{name: "quota that will come back", owner: []Move{SetQuota{Slots: new(1)}}, bob: []Move{finish}, want: "wait throttled: loopx quota show", wake: day, refusal: CodeQuotaExhausted},
		{name: "quota that never will", owner: []Move{SetQuota{Slots: new(1), Window: new(Duration(0))}}, bob: []Move{finish}, want: "ask throttled: loopx quota show", refusal: CodeQuotaExhausted},
		{name: "a ready todo", want: "deliver eligible: loopx todo claim a"},
		{name: "two idle turns", alice: []Move{Claim{}, Update{}, Claim{}, Update{}}, want: "repair eligible: loopx todo claim a"},
		{name: "a pending gate", owner: []Move{AddGate{ID: "q", Question: "Go?", NonBlocking: true}}, bob: []Move{Claim{}}, want: "ask operator_gate: loopx gate show q", wake: 30 * time.Minute, refusal: CodeGatePending},
		{name: "a user's todo", owner: []Move{EditTodo{Todo: "a", Role: new(RoleUser)}}, want: "ask operator_gate: loopx todo show a", refusal: CodeNothingToClaim},
		{name: "held by a peer", bob: []Move{Claim{}}, want: "wait waiting: loopx status", wake: 30 * time.Minute, refusal: CodeNothingToClaim},
		{name: "deferred", owner: []Move{Defer{Todo: "a", For: hour}}, want: "wait waiting: loopx status", wake: time.Hour, refusal: CodeNothingToClaim},
		{name: "deferred with no end", owner: []Move{Defer{Todo: "a"}}, want: "wait waiting: loopx status", refusal: CodeNothingToClaim},
		{name: "a capability that no one has", owner: []Move{EditTodo{Todo: "a", Capability: new("gpu")}}, want: "ask operator_gate: loopx todo show a", refusal: CodeNothingToClaim},
		{name: "blocked", owner: []Move{Update{Todo: "a", Blocked: "no key"}}, want: "ask operator_gate: loopx todo show a", refusal: CodeNothingToClaim},
		{name: "nothing said of what follows", owner: []Move{finish}, want: "repair eligible: loopx todo claim"},
		{name: "nothing left", owner: []Move{Complete{Todo: "a", Report: says("done"), NoFollowUp: true}}, want: "quiet waiting: loopx status", refusal: CodeNothingToClaim},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := begin(t, "a")
			s.owner.does(c.owner...)
			s.bob.does(c.bob...)
			s.alice.does(c.alice...)
			d := s.alice.asks()
			equal(t, "decision", fmt.Sprintf("%s %s: %s", d.Action, d.State, d.Next), c.want)
			wake := noTime
			if c.wake > 0 {
				wake = epoch.Add(c.wake)
			}
			equal(t, "wake", d.WakeAt, wake)
			if c.refusal == "" {
				s.alice.does(Claim{})
			} else {
				s.alice.isRefused(c.refusal, Claim{})
			}
		})
	}
}

func TestWakeAtForeseesABrakeThatAPeersTurnWillTrip(t *testing.T) {
	s := begin(t, "a")
	s.bob.idles(2, "a")
	s.bob.does(Claim{Lease: Duration(day)})
	s.now = s.alice.isTold(Wait, "").WakeAt
	equal(t, "wake", s.now, epoch.Add(2*time.Hour))
	s.alice.isTold(Ask, "stalled-a")
}

func TestWakeAtForeseesTheTimeThatAPeersTurnWillUse(t *testing.T) {
	s := begin(t, "a", "b")
	s.bob.does(SetQuota{Time: new(Duration(time.Hour))}, Claim{Lease: Duration(day)})
	s.now = s.alice.isTold(deliver, "b").WakeAt
	equal(t, "wake", s.now, epoch.Add(2*time.Hour))
	s.alice.isTold(Wait, "")
}

func TestTimeCannotWakeAStoppedActor(t *testing.T) {
	s := begin(t, "a", "b", "c")
	s.owner.does(Defer{Todo: "c", For: Duration(day)})
	s.alice.loop(idleLoops["spend-slot"])
	equal(t, "wake", s.alice.isTold(Ask, "stopped-alice").WakeAt, noTime)
}

func TestWakeAtForeseesTheWorkersOwnTimeRunningOut(t *testing.T) {
	s := begin(t, "a")
	s.alice.does(SetQuota{Time: new(Duration(time.Minute))}, Claim{}, Update{Report: s.edit()})
	s.now = s.alice.isTold(deliver, "a").WakeAt.Add(-time.Millisecond)
	s.alice.isTold(deliver, "a")
	s.after(time.Millisecond)
	s.alice.isTold(Wait, "")
}

func TestWakeAtForeseesThatAPeersIdleTurnCallsForRepair(t *testing.T) {
	s := begin(t, "a")
	s.bob.does(Claim{}, Release{}, Claim{}, Release{})
	s.now = s.alice.isTold(deliver, "a").WakeAt
	s.alice.isTold(repair, "a")
}
