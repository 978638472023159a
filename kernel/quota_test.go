package kernel

import (
	"slices"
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
	s.alice.isTold(Deliver, "c")
}

func TestAReservedSlotCountsUntilItsTurnEnds(t *testing.T) {
	s := begin(t, "a", "b")
	s.owner.does(SetQuota{Slots: new(1)})
	s.alice.does(Claim{})
	equal(t, "wake", s.bob.isTold(Wait, "").WakeAt, epoch.Add(30*time.Minute))
	s.alice.does(EndTurn{})
	s.bob.isTold(Deliver, "b")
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

func TestCompactionFreesASlotLateButNeverEarly(t *testing.T) {
	s := begin(t, "a")
	const window = 6 * time.Hour
	s.owner.does(SetQuota{Slots: new(1000), Window: new(Duration(window))})
	var spent []time.Time
	within := func(span time.Duration) int {
		return len(slices.DeleteFunc(slices.Clone(spent), func(at time.Time) bool { return !at.Add(span).After(s.now) }))
	}
	for i := range 400 {
		s.after(time.Duration(i%7)*40*time.Second + time.Second)
		s.alice.does(chargeSlot{})
		spent = append(spent, s.now)
		if got, least, most := s.budget().Used.Slots, within(window), within(window+window/windowParts); got < least || got > most {
			t.Fatalf("after %d slots the window holds %d, want %d to %d", len(spent), got, least, most)
		}
	}
	l := look(s, (*Tx).Ledger)
	equal(t, "total", l.Total.Slots, 400)
	equal(t, "the ledger is bounded", len(l.Used) <= exactEntries, true)
}

// chargeSlot spends a slot without the turn around it.
type chargeSlot struct{}

func (chargeSlot) Name() string { return "test.charge" }

func (chargeSlot) Traits() Traits {
	return Traits{Remote: MayQueue, Gather: GatherNothing, Replay: ReplayAsGiven, Relay: ByRunner, Sets: NoFields()}
}

func (chargeSlot) Apply(tx *Tx) error {
	tx.charge(Usage{Slots: 1})
	return nil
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
