package kernel

import (
	"testing"
	"time"
)

func TestMissedTicksCollapseIntoOne(t *testing.T) {
	s := begin(t, "a")
	s.owner.does(add(NewTodo{ID: "m", Text: "Look", Monitor: &NewMonitor{Every: Duration(time.Hour)}}), Supersede{Todo: "a"})
	equal(t, "wake_at", s.alice.isTold(Wait, "").WakeAt, epoch.Add(time.Hour))
	s.alice.changesNothing(Complete{Todo: "m"})
	for range 12 { // more than a todo's brakes allow
		s.after(5*time.Hour + time.Minute)
		s.alice.isTold(deliver, "m")
		s.alice.does(Claim{}, Complete{}, EndTurn{})
		equal(t, "wake_at", s.alice.isTold(Wait, "").WakeAt, s.now.Truncate(time.Hour).Add(time.Hour))
	}
	equal(t, "slots", s.budget().Total.Slots, 12)
	s.alice.isRefused(CodeOwnerOnly, Supersede{Todo: "m"})
}

func TestOnlyAChangedResultWakesAMonitor(t *testing.T) {
	s := begin(t, "a")
	check := CheckMonitor{Todo: "m"}
	s.owner.does(add(NewTodo{ID: "m", Text: "Look", Monitor: &NewMonitor{Cron: "@hourly", Check: "probe"}}), Supersede{Todo: "a"}, check)
	s.after(3 * time.Hour)
	s.alice.changesNothing(check)
	s.alice.isTold(Wait, "")
	s.exits["probe"] = 1
	s.alice.does(check)
	s.alice.isTold(deliver, "m")
	s.alice.does(Complete{Todo: "m"}, EndTurn{})
	s.alice.changesNothing(check)

	s.owner.does(Defer{Todo: "m"})
	s.exits["probe"] = 0
	s.alice.changesNothing(check)
}
