package kernel

import (
	"testing"
	"time"
)

func TestAUsedUpQuotaRefusesClaimsUntilTheWindowMoves(t *testing.T) {
	s := begin(t, "a", "b", "c")
	s.owner.does(SetQuota{Slots: new(2)})
	s.alice.finishes("a")
	s.after(time.Hour)
	s.alice.finishes("b")
	d := s.alice.isTold(Wait, "")
	equal(t, "wake", d.WakeAt, epoch.Add(day))
	mentions(t, s.bob.isRefused(CodeQuotaExhausted, Claim{}, Claim{Todo: "c"}).Message, "Quota exhausted")
	s.now = d.WakeAt.Add(-time.Millisecond)
	s.alice.isTold(Wait, "")
	s.now = d.WakeAt
	s.alice.isTold(deliver, "c")
}

func TestAReservedSlotCountsUntilItsTurnEnds(t *testing.T) {
	s := begin(t, "a", "b")
	s.owner.does(SetQuota{Slots: new(1)})
	s.alice.does(Claim{})
	equal(t, "wake", s.bob.isTold(Wait, "").WakeAt, epoch.Add(30*time.Minute))
	s.alice.does(EndTurn{})
	s.bob.isTold(deliver, "b")
}

func TestEachCapThrottles(t *testing.T) {
	for want, limit := range map[string]SetQuota{
		"100 of 100 tokens": {Tokens: new(int64(100))},
		"$2.00 of $1.50":    {Cost: new(1.5)},
		"10m of 10m":        {Time: new(Duration(10 * time.Minute))},
	} {
		s := begin(t, "a")
		s.alice.does(limit, Claim{})
		s.after(10 * time.Minute)
		s.alice.does(EndTurn{Tokens: 100, Cost: 2})
		mentions(t, s.alice.isTold(Wait, "").Reason, want)
	}
}

func TestAnAgentMayTightenAQuotaButNotLoosenIt(t *testing.T) {
	s := begin(t, "a")
	s.alice.does(SetQuota{Slots: new(5), Window: new(Duration(2 * day)), Tokens: new(int64(9)), Cost: new(1.0), Time: new(Duration(time.Hour))})
	s.alice.changesNothing(SetQuota{Slots: new(5)})
	s.alice.isRefused(CodeOwnerOnly, SetQuota{Slots: new(6)}, SetQuota{Window: new(Duration(day))},
		SetQuota{Tokens: new(int64(0))}, SetQuota{Cost: new(1.01)}, SetQuota{Time: new(Duration(0))})
}

func TestASlotSpentWithinASecondIsNotFreedEarly(t *testing.T) {
	s := begin(t, "a", "b")
	s.owner.does(SetQuota{Slots: new(1)})
	s.after(900 * time.Millisecond)
	s.alice.finishes("a")
	s.after(day - time.Millisecond)
	s.alice.isTold(Wait, "")
}

func TestSlotsSpentUnderAClockFarAheadDoNotHoldTheGoal(t *testing.T) {
	s := begin(t, "a", "b", "c")
	s.owner.does(SetQuota{Slots: new(1)})
	s.after(365 * day)
	s.alice.does(Claim{}, Update{Report: s.edit()}, Release{}, EndTurn{})
	s.after(-time.Hour)
	s.alice.isRefused(CodeQuotaExhausted, Claim{})
	s.after(-364 * day)
	s.alice.does(Claim{}, Update{Report: s.edit()}, EndTurn{})
	s.alice.isRefused(CodeQuotaExhausted, Claim{})
}
