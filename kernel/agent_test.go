package kernel

import "testing"

func TestATodoGoesOnlyToAPeerWithItsCapability(t *testing.T) {
	s := begin(t, "train")
	s.owner.does(EditTodo{Todo: "train", Capability: new("gpu")})
	s.alice.isRefused(CodeNotReady, Claim{Todo: "train"}, Handoff{Todo: "train", To: "bob"})
	s.bob.does(Register{ID: "bob", Capabilities: []string{"gpu"}})
	s.bob.changesNothing(Register{ID: "bob", Capabilities: []string{"gpu"}})
	s.alice.isTold(Wait, "")
	s.bob.isTold(deliver, "train")
	s.bob.does(Register{ID: "bob", Drop: []string{"gpu"}})
	s.bob.isTold(Ask, "")
}

func TestAHandoffIsForOnePeer(t *testing.T) {
	s := begin(t, "a")
	s.bob.does(Register{ID: "bob"})
	s.alice.does(Claim{}, Handoff{To: "bob", Report: s.edit()})
	s.alice.changesNothing(Handoff{Todo: "a", To: "bob"})
	s.alice.isTold(Wait, "")
	s.alice.isRefused(CodeNotReady, Claim{Todo: "a"})
	s.bob.does(Claim{}, Release{})
	s.alice.isTold(deliver, "a")
}

func TestAHandoffToAStrangerAsksTheOwner(t *testing.T) {
	s := begin(t, "a")
	s.alice.does(Claim{}, Handoff{To: "bbo"})
	mentions(t, s.alice.isTold(Ask, "").Reason, "handed to bbo")
	s.owner.does(Reopen{Todo: "a"})
	s.alice.isTold(deliver, "a")
}

func TestTheFirstClaimRegistersAnAgent(t *testing.T) {
	s := begin(t, "a")
	s.alice.does(Claim{})
	equal(t, "agents", look(s, (*Tx).Agents), []*Agent{{ID: "alice", RegisteredAt: epoch}})
}

func TestNoAgentTakesTheOwnersName(t *testing.T) {
	s := begin(t, "a")
	s.alice.isRefused(CodeOwnerOnly, Register{ID: Owner}, Register{ID: "OWNER"}, Handoff{Todo: "a", To: "Owner"})
	s.player("Owner").isRefused(CodeOwnerOnly, Claim{})
}
