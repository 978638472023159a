package kernel

import (
	"testing"
	"time"
)

func TestOnlyTheOwnerSharesAndUnshares(t *testing.T) {
	s := begin(t, "a")
	s.alice.isRefused(CodeOwnerOnly, Share{Remote: "origin"}, Unshare{})
	s.owner.isRefused(CodeInvalid, Share{}, Share{Remote: "--upload-pack=x"})
	s.owner.changesNothing(Unshare{})
	s.owner.does(Share{Remote: "origin"})
	s.owner.changesNothing(Share{Remote: "origin"})
	s.owner.does(Unshare{})
	equal(t, "shared", s.goal().Shared, nil)
}

func TestASharedLeaseAndItsSlotOutlastAClockAMinuteAhead(t *testing.T) {
	s := begin(t, "a")
	s.owner.does(Share{Remote: "origin"})
	ends := s.alice.does(Claim{}).LeaseExpiresAt
	s.now = ends.Add(time.Minute - time.Millisecond)
	s.bob.isRefused(CodeAlreadyClaimed, Claim{Todo: "a"})
	equal(t, "wake", s.bob.isTold(Wait, "").WakeAt, ends.Add(time.Minute))
	equal(t, "reserved", s.budget().Reserved, 1)
	s.after(time.Millisecond)
	equal(t, "fence", s.bob.does(Claim{}).Fence, 2)
}

func TestALeaseFromBeforeTheSharingGetsItsGrace(t *testing.T) {
	s := begin(t, "a")
	s.alice.does(Claim{})
	s.owner.does(Share{Remote: "origin"})
	s.after(30*time.Minute + 59*time.Second)
	s.bob.isRefused(CodeAlreadyClaimed, Claim{Todo: "a"})
}
