package kernel

import (
	"strings"
	"testing"
	"time"
)

func TestAReviewerWhoNeverComesIsWaitedForOneLease(t *testing.T) {
	s := begin(t, "a", "b")
	s.owner.does(EditTodo{Todo: "b", Review: new(true)})
	s.bob.does(Claim{Todo: "a"})
	s.alice.does(Claim{Todo: "b"}, Complete{Report: s.edit()}, EndTurn{})
	owners := func() (ids []string) {
		return look(s, func(tx *Tx) []string {
			tx.UserReviews(func(t *Todo) bool { ids = append(ids, t.ID); return true })
			return ids
		})
	}
	equal(t, "the owner's reviews while bob works", owners(), nil)
	s.bob.does(Complete{Report: s.edit()}, EndTurn{})
	equal(t, "the owner's reviews", owners(), []string{"b"})
	equal(t, "wake_at", s.alice.isTold(Wait, "").WakeAt, s.now.Add(30*time.Minute))
	s.after(30 * time.Minute)
	equal(t, "what it is stuck on", s.alice.isTold(Ask, "").Stuck.ID, "b")
	s.bob.isTold(deliver, "b")
}

func TestOnlyTheWorkThatWasSeenIsAccepted(t *testing.T) {
	s := begin(t, "a")
	s.owner.does(EditTodo{Todo: "a", Review: new(true)})
	s.alice.does(Claim{}, Complete{Report: s.edit()}, EndTurn{})
	first := s.todo("a").Digest()
	s.bob.does(ReviewTodo{Todo: "a", Reason: "No test"}, EndTurn{})
	s.alice.does(Claim{}, Complete{Report: s.edit()}, EndTurn{})
	s.owner.isRefused(CodeGateChanged, ReviewTodo{Todo: "a", Accept: true, Seen: first})
	s.owner.does(ReviewTodo{Todo: "a", Accept: true, Seen: s.todo("a").Digest()})
}

func TestAnAnswerToAPendingGateOverturnsOnlyAYes(t *testing.T) {
	s := begin(t, "a")
	s.owner.does(AddGate{ID: "p", Question: "May I?", Approval: true}, AnswerGate{Gate: "p", Answer: Reject})
	s.owner.isRefused(CodeGateChanged, AnswerGate{Gate: "p", Answer: Approve, Unanswered: true})
	s.owner.does(AnswerGate{Gate: "p", Answer: Approve}, AnswerGate{Gate: "p", Answer: Reject, Unanswered: true})
	s.owner.does(AddGate{ID: "q", Question: "Which?"}, AnswerGate{Gate: "q", Answer: "Red"})
	s.owner.isRefused(CodeGateChanged, AnswerGate{Gate: "q", Answer: "Blue", Unanswered: true})
}

func TestWordsThatAskToDropAStalledTodoNeverRetryIt(t *testing.T) {
	for answer, want := range map[string]Status{
		"drop it": Superseded, "Just drop this todo, please.": Superseded, "DROP!": Superseded,
		"Drop the index first": Open, "Don't drop it": Open, "drop_table is the culprit": Open,
		"drop it, we need none": "", "Drop it and try again": "",
	} {
		s := begin(t, "a")
		s.alice.idles(3, "a")
		move := AnswerGate{Gate: "stalled-a", Answer: answer}
		if want == "" {
			s.owner.isRefused(CodeInvalid, move)
			continue
		}
		s.owner.does(move)
		equal(t, "the status after "+answer, s.todo("a").Status, want)
	}
}

func TestAMoveSaysWhatElseFollowsFromIt(t *testing.T) {
	s := begin(t, "a", "b", "c", "d")
	notes := func(m Move) string { return strings.Join(s.owner.does(m).Notes, "\n") }
	s.owner.does(EditTodo{Todo: "a", Priority: new(Priority("P0"))}, EditTodo{Todo: "d", After: []string{"c"}})
	mentions(t, notes(MoveTodo{Todo: "d", Before: "a"}), "d now has the priority P0, and had P2", "d is not next, as it waits for c")
	s.owner.does(Defer{Todo: "d"}, Defer{Todo: "a", For: Duration(time.Hour)})
	s.after(time.Hour)
	mentions(t, notes(MoveTodo{Todo: "c", Before: "b"}), "a is due again")
	s.alice.does(Claim{Todo: "c"})
	mentions(t, notes(Supersede{Todo: "c"}), "alice was at work on c", "d waited for c")
	s.owner.does(SetQuota{Cost: new(5.0)})
	mentions(t, notes(SetQuota{Cost: new(0.0)}), "a cap is removed")
}

func TestAGoalThatEndsAsksToAllowNothing(t *testing.T) {
	for _, byCheck := range []bool{false, true} {
		s := begin(t, "a")
		s.alice.does(AskToAllow{Commands: []string{"make"}})
		if byCheck {
			s.owner.does(EditGoal{DoneWhen: new("test")})
			s.alice.finishes("a")
		} else {
			s.owner.does(SetGoalState{State: GoalComplete})
		}
		equal(t, "the gate", s.gate("allow-1").Status, Withdrawn)
		s.owner.does(SetGoalState{State: GoalActive})
		equal(t, "the gate that asks anew", s.alice.does(AskToAllow{Commands: []string{"make"}}).GateID, "allow-2")
	}
}
