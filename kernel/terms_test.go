package kernel

import (
	"testing"
	"time"
)

func (p player) in(session string) player {
	p.Session = session
	return p
}

func TestTheOwnersTermsFollowARewordedTodo(t *testing.T) {
	s := begin(t, "build", "ship")
	s.owner.does(EditTodo{Todo: "ship", After: []string{"build"}, Capability: new("release"), Priority: new(Priority("P1"))},
		Defer{Todo: "ship", For: Duration(time.Hour)})
	first := s.alice.does(Supersede{Todo: "build", Next: "Build less"}).Added[0]
	heir := s.alice.does(Supersede{Todo: "ship", Next: "Ship less"}).Added[0]
	equal(t, "the owner's text", s.todo(heir).OwnersText, "Do ship")
	s.alice.isRefused(CodeOwnerOnly, Reopen{Todo: heir}, Reopen{Todo: "ship"}, EditTodo{Todo: heir, NotAfter: []string{first}}, EditTodo{Todo: heir, Capability: new("")},
		EditTodo{Todo: heir, Priority: new(Priority("P4"))}, Supersede{Todo: heir}, Supersede{Todo: first}, Supersede{Todo: first, By: heir})

	s.alice.does(add(NewTodo{ID: "other", Text: "Build otherwise"}), Supersede{Todo: first, By: "other"})
	equal(t, "the flag of the todo that stood for the owner's", s.todo(first).flagged(FlagDropped), true)
	s.alice.isRefused(CodeOwnerOnly, Supersede{Todo: "other"})
}

func TestAnAgentTakesBackOnlyItsOwnTerms(t *testing.T) {
	s := begin(t, "a", "b")
	tighten := EditTodo{Todo: "b", After: []string{"a"}, Capability: new("gpu"), Priority: new(Priority("P0")), Verify: new("test"), Review: new(true)}
	s.alice.does(tighten, Defer{Todo: "b"}, Reopen{Todo: "b"}, MoveTodo{Todo: "b", Before: "a"},
		EditTodo{Todo: "b", NotAfter: []string{"a"}, Capability: new(""), Verify: new(""), Review: new(false)})

	s.alice.does(tighten, Defer{Todo: "b"})
	s.owner.does(tighten, Defer{Todo: "b"})
	s.owner.changesNothing(tighten)
	s.alice.changesNothing(tighten)
	s.alice.isRefused(CodeOwnerOnly, Reopen{Todo: "b"}, MoveTodo{Todo: "b", Before: "a"}, EditTodo{Todo: "b", NotAfter: []string{"a"}},
		EditTodo{Todo: "b", Capability: new("")}, EditTodo{Todo: "b", Verify: new("")}, EditTodo{Todo: "b", Review: new(false)})
}

func TestALongerDeferralStaysTheOwnersUntilItEnds(t *testing.T) {
	s := begin(t, "a")
	s.owner.does(Defer{Todo: "a", For: Duration(time.Hour)})
	s.alice.does(Defer{Todo: "a", For: Duration(2 * time.Hour)})
	s.alice.isRefused(CodeOwnerOnly, Reopen{Todo: "a"})
	s.after(2 * time.Hour)
	s.alice.does(Defer{Todo: "a"}, Reopen{Todo: "a"})
}

func TestTheOwnersWordsOutliveAnAgents(t *testing.T) {
	s := begin(t, "a")
	s.alice.does(EditTodo{Todo: "a", Text: new("Do a, and test it")})
	equal(t, "the flags of a longer text", len(s.todo("a").Flags), 0)
	s.alice.does(EditTodo{Todo: "a", Text: new("Think of a")}, EditTodo{Todo: "a", Text: new("Skip a")})
	equal(t, "the owner's text", s.todo("a").OwnersText, "Do a")
	s.alice.finishes("a")
	equal(t, "reworded", s.todo("a").flagged(FlagReworded), true)
	s.owner.does(Reopen{Todo: "a"}, EditTodo{Todo: "a", Text: new("Skip a")})
	equal(t, "what is left once the owner agrees", []any{s.todo("a").OwnersText, len(s.todo("a").Flags)}, []any{"", 0})
}

func TestACapabilityIsTheOwnersToGiveOnceTheyHave(t *testing.T) {
	s := begin(t, "a")
	s.owner.does(EditTodo{Todo: "a", Capability: new("gpu")})
	s.alice.does(Register{ID: "alice", Capabilities: []string{"gpu"}})
	s.alice.finishes("a")
	equal(t, "self_registered", s.todo("a").flagged(FlagSelfRegistered), true)

	s.owner.does(Register{ID: "alice", Drop: []string{"gpu"}}, Register{ID: "bob", Capabilities: []string{"web"}})
	s.alice.isRefused(CodeOwnerOnly, Register{ID: "alice", Capabilities: []string{"gpu"}}, Register{ID: "alice-1", Capabilities: []string{"web"}})
	peer := s.player("bob-1")
	s.owner.does(add(NewTodo{ID: "b", Text: "Do b", Capability: "web"}))
	peer.does(Register{ID: peer.ID, Capabilities: []string{"web"}})
	peer.finishes("b")
	equal(t, "the flags of a peer's todo", len(s.todo("b").Flags), 0)
}

func TestNoOneVouchesForThemselvesUnderAnotherName(t *testing.T) {
	s := begin(t, "a", "b", "c")
	s.alice.does(EditTodo{Todo: "a", Verify: new("test")}, EditTodo{Todo: "b", Review: new(true)}, EditTodo{Todo: "c", Verify: new("test")})
	worked := func(id string) {
		s.ops++
		in := Input{Actor: s.alice.in("talk").Actor, Now: s.now, Op: id, Work: []Work{{Todo: id, By: "alice", Change: &Change{Edits: []Edit{{Path: "x", After: "100644:1"}}, Files: 1}}}}
		out, err := Apply(s.state, Update{Todo: id, Report: says("Half")}, in)
		equal(t, "the errors", []error{err, s.state.store(out)}, []error{nil, nil})
	}
	worked("a")
	s.owner.does(Complete{Todo: "a"})
	equal(t, "a pass of the worker's check, whoever ends the todo", s.todo("a").Backed, Observed)

	worked("b")
	s.bob.does(Complete{Todo: "b", Report: says("The rest")}, EndTurn{})
	s.player("helper").in("bob").isRefused(CodeNotReady, ReviewTodo{Todo: "b", Accept: true})
	s.player("helper").in("talk").does(ReviewTodo{Todo: "b", Accept: true})
	equal(t, "a review of what is partly one's own", s.todo("b").Backed, Observed)

	s.bob.in("another").does(Complete{Todo: "c"})
	equal(t, "a pass of another's check", s.todo("c").Backed, Verified)
}
