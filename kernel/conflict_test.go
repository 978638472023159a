package kernel

import "testing"

// conflicts has the player's work on a todo conflict with the branch, and returns the todo that is to resolve that.
func (p player) conflicts(todo string) string {
	p.does(Claim{Todo: todo})
	id := p.does(Conflict{Todo: todo, Files: "x"}).TodoID
	p.does(Release{Todo: todo}, EndTurn{})
	return id
}

func (s *story) nextID() string {
	return look(s, func(tx *Tx) string {
		if t := tx.nextTodo(); t != nil {
			return t.ID
		}
		return ""
	})
}

func TestAGateOnATodoHoldsTheTodoOfItsConflict(t *testing.T) {
	for _, blocked := range []string{"child", "a"} {
		s := begin(t, "a")
		s.owner.does(add(NewTodo{ID: "child", Text: "Test it", Parent: "a"}))
		merge := s.alice.conflicts("child")
		finish := Complete{Todo: merge, Report: Report{Texts: []string{"Merged"}}}
		s.owner.does(AddGate{ID: "go", Question: "Go?", Approval: true, Blocks: []string{blocked}})
		s.bob.isRefused(CodeGatePending, Claim{Todo: merge}, finish)
		s.owner.does(AnswerGate{Gate: "go", Answer: Reject})
		s.bob.isRefused(CodeGatePending, Claim{Todo: merge}, finish, Supersede{Todo: merge, Next: "Merge it"})
		equal(t, "the next todo", s.nextID(), "")
		s.owner.does(approveGo)
		equal(t, "the next todo", s.nextID(), merge)
		s.bob.does(finish)
	}
}

func TestTheTodosOfALandingAskNoApprovalAgain(t *testing.T) {
	s := begin(t, "a", "b")
	s.owner.does(AddGate{ID: "go", Question: "Go?", Approval: true, Blocks: []string{"a", "b"}}, approveGo)
	before := s.digestOfGo()
	s.bob.does(Complete{Todo: s.alice.conflicts("a"), Report: Report{Texts: []string{"Merged"}}})
	s.alice.does(Offer{Todo: "b", Span: Span{Base: "aa", Commit: "bb"}})
	s.owner.does(Supersede{Todo: "b"})
	equal(t, "the todos that remove it", len(s.alice.does(TakeOff{Todo: "b", Conflicts: "x"}).Added), 1)
	equal(t, "the answer and its digest", []string{s.gate("go").Answer, s.digestOfGo()}, []string{Approve, before})
}

func TestAConflictsTodoSharesItsWorkersAndTheOwnersTerms(t *testing.T) {
	s := begin(t, "a")
	s.owner.does(EditTodo{Todo: "a", Capability: new("release")},
		Register{ID: "alice", Capabilities: []string{"release"}}, Register{ID: "bob", Capabilities: []string{"release"}})
	merge := s.alice.in("first").conflicts("a")
	s.bob.isRefused(CodeOwnerOnly, EditTodo{Todo: merge, Capability: new("")})
	equal(t, "who made the first todo wait", s.todo("a").setter(termAfter(merge)), "alice")
	s.bob.in("second").does(Complete{Todo: merge, Report: Report{Texts: []string{"Merged"}}})
	for _, id := range []string{merge, "a"} {
		equal(t, "the workers of "+id, [][]string{s.todo(id).WorkedBy, s.todo(id).WorkedIn}, [][]string{{"alice", "bob"}, {"first", "second"}})
	}
}
