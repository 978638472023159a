package kernel

import (
	"testing"
	"time"
)

func TestOneClaimWinsAndTheOtherLearnsWhoHoldsIt(t *testing.T) {
	s := begin(t, "a")
	won := s.alice.does(Claim{})
	equal(t, "summary", won.Summary, "claim a: alice, until 09:30 UTC")
	equal(t, "fence", won.Fence, 1)
	no := s.bob.isRefused(CodeAlreadyClaimed, Claim{Todo: "a"}, Complete{Todo: "a", Report: says("done")}, Release{Todo: "a"}, Renew{Todo: "a"})
	mentions(t, no.Message, "alice", "09:30")
}

func TestExpiryAloneDoesNotOustTheHolder(t *testing.T) {
	s := begin(t, "a")
	s.alice.does(Claim{})
	s.after(time.Hour)
	late := s.alice.does(Update{Fence: 1, Report: s.edit()})
	equal(t, "lease", late.LeaseExpiresAt, s.now.Add(30*time.Minute))
	equal(t, "spent", late.Spent, true)
}

func TestATakeoverRefusesTheOldHoldersWrites(t *testing.T) {
	s := begin(t, "a")
	s.alice.does(Claim{})
	s.after(30 * time.Minute)
	equal(t, "fence", s.bob.does(Claim{}).Fence, 2)
	no := s.alice.isRefused(CodeLeaseLost, Update{Report: s.edit()}, Update{Todo: "a", Report: Report{Note: "hi"}},
		Complete{Report: s.edit()}, Release{}, Handoff{To: "carol"}, Renew{})
	mentions(t, no.Message, "bob")

	s.bob.does(Release{})
	equal(t, "fence", s.alice.does(Claim{}).Fence, 3)
	s.alice.isRefused(CodeLeaseLost, Update{Fence: 1, Report: s.edit()})
	s.alice.does(Update{Fence: 3, Report: s.edit()})
}

func TestASecondClaimIsTheSameCallerOrATwin(t *testing.T) {
	s := begin(t, "a", "b")
	s.alice.Conversation = "one"
	s.alice.does(Claim{})
	equal(t, "fence", s.alice.changesNothing(Claim{}).Fence, 1)

	twin := s.player("alice")
	twin.changesNothing(Claim{Fence: 1})
	twin.isRefused(CodeTurnOpen, Claim{}, Claim{Todo: "b"})
	equal(t, "fence", twin.does(Claim{Resume: true}).Fence, 2)
	equal(t, "reserved", s.budget().Reserved, 1)
	s.alice.isRefused(CodeLeaseLost, Update{Fence: 1})
}

func TestResumeTakesOverFromAnotherClone(t *testing.T) {
	for _, wroteBack := range []bool{false, true} {
		s := begin(t, "a")
		s.alice.does(Claim{})
		if wroteBack {
			s.alice.does(Update{})
		}
		laptop := s.alice.elsewhere("laptop")
		mentions(t, laptop.isRefused(CodeAlreadyClaimed, Claim{Todo: "a"}).Hint, "--resume")
		equal(t, "fence", laptop.does(Claim{Resume: true}).Fence, 2)
		equal(t, "reserved", s.budget().Reserved, 1)
		s.alice.isRefused(CodeLeaseLost, Update{})
	}
}

func TestABareClaimRetakesTheTodoInHand(t *testing.T) {
	s := begin(t, "a")
	s.alice.does(Claim{}, Update{Report: s.edit()})
	s.owner.does(add(NewTodo{Text: "Urgent", Priority: "P0"}))
	equal(t, "todo", s.alice.does(Claim{}).TodoID, "a")
}

func TestTheOwnerMayReleaseAnyonesClaim(t *testing.T) {
	s := begin(t, "a")
	s.alice.does(Claim{})
	s.owner.does(Release{Todo: "a"})
	s.owner.changesNothing(Release{Todo: "a"})
	s.alice.isRefused(CodeLeaseLost, Complete{Report: s.edit()})
	s.alice.does(EndTurn{})
	equal(t, "turns counted", s.todo("a").Attempts.Turns, 0)
}

func TestALeaseFinerThanTheIndexStillEndsWhenItSays(t *testing.T) {
	s := begin(t, "a")
	s.alice.does(Claim{Lease: Duration(1500 * time.Microsecond)})
	s.after(time.Millisecond)
	s.now = s.bob.isTold(Wait, "").WakeAt
	s.bob.isTold(deliver, "a")
}
