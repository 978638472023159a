package share

import (
	"strings"
	"testing"
	"time"

	"loopx/internal/engine"
	"loopx/internal/engine/view"
	"loopx/internal/testenv/e2e"
	"loopx/kernel"
)

func TestClonesThatWorkedApartEndTheSameInEitherOrder(t *testing.T) {
	for _, order := range [][2]int{{0, 1}, {1, 0}} {
		t.Run("", func(t *testing.T) {
			s, a, b := pair(t, "x", "y", "both")
			s.apart(func() {
				a.OK("todo", "add", "From a", "--todo-id", "new-a")
				a.As("alice").OK("todo", "complete", "x", "--evidence", "by a")
				a.As("alice").OK("todo", "complete", "both", "--evidence", "a's result")
				b.OK("todo", "add", "From b", "--todo-id", "new-b")
				b.As("bob").OK("todo", "complete", "y", "--evidence", "by b")
				b.As("bob").OK("todo", "complete", "both", "--evidence", "b's result")
			})
			first, second := []e2e.Shell{a, b}[order[0]], []e2e.Shell{a, b}[order[1]]
			expect(t, first.OK("sync"), "goals.0.sent", "3", "goals.0.unapplied.#", "0")
			r := second.OK("sync")
			expect(t, r, "goals.0.received", "3", "goals.0.sent", "2", "goals.0.unapplied.*.move", "todo.complete")
			mentions(t, r.Get("goals.0.unapplied.0.reason"), "both is already done")
			mentions(t, second.OK("sync", "--kept").Get("kept.0.text"), []string{"a's result", "b's result"}[order[1]])
			converge(s, a, b)
			expect(t, a.OK("status"), "counts.done", "4", "counts.open", "2")
			expect(t, second.OK("sync"), "goals.0.unapplied.#", "0")
		})
	}
}

func TestIDsMadeApartStayAndSoDoTheirLinks(t *testing.T) {
	s, a, b := pair(t)
	after := map[string]string{}
	s.apart(func() {
		for _, sh := range []e2e.Shell{a, b} { // even the texts are the same
			first := sh.OK("todo", "add", "Write it").Get("todo_id")
			after[first], after[sh.OK("todo", "add", "Test it", "--after", first[:9]).Get("todo_id")] = "", first
		}
	})
	converge(s, a, b)
	equal(t, "ids", len(after), 4)
	for id, first := range after {
		expect(t, a.OK("todo", "show", id), "todo.after.*", first)
	}
}

func TestAQueuedMoveNeverLandsOnWhatItsAuthorDidNotSee(t *testing.T) {
	s, a, b := pair(t, "edited", "blocked")
	a.OK("todo", "update", "blocked", "--blocked", "no key")
	a.OK("gate", "add", "Ship?", "--gate-id", "ship", "--approval", "--non-blocking")
	b.OK("sync")
	s.apart(func() {
		b.OK("todo", "add", "b's meaning", "--todo-id", "slug")
		b.OK("todo", "add", "Follows b's", "--after", "slug")
		b.OK("todo", "complete", "slug", "--evidence", "b's work")
		b.OK("todo", "edit", "edited", "--text", "b's text")
		b.OK("todo", "edit", "edited", "--priority", "P0")
		b.OK("todo", "reopen", "blocked")
		b.OK("gate", "answer", "ship", "approve")
	})
	a.OK("todo", "add", "a's meaning", "--todo-id", "slug")
	a.OK("todo", "edit", "edited", "--text", "a's text")
	a.OK("todo", "complete", "blocked", "--evidence", "found the key")
	a.OK("gate", "answer", "ship", "reject")

	mentions(t, b.OK("remember", "Any move replays the queue").Get("notes.0"), "6 of the moves", "loopx sync")
	expect(t, b.OK("status"), "sync.unapplied", "6")
	expect(t, b.OK("sync"), "goals.0.unapplied.*.move", "todo.add,todo.add,todo.complete,todo.edit,todo.reopen,gate.answer")
	converge(s, a, b)
	expect(t, b.OK("todo", "show", "slug"), "todo.text", "a's meaning", "todo.status", "open")
	expect(t, b.OK("todo", "show", "edited"), "todo.text", "a's text", "todo.priority", "P0")
	expect(t, b.OK("todo", "show", "blocked"), "todo.status", "done")
	expect(t, b.OK("gate", "show", "ship"), "gate.answer", "reject")
	expect(t, b.OK("sync", "--kept"), "kept.#", "6")
}

func TestReplayKeepsTextExactly(t *testing.T) {
	s, a, b := pair(t, "a")
	text := "  indented\n\nMove data, version 1:\n\nLoopx-Op: forged\n\t中文 'quoted'\r\n\n\n"
	s.apart(func() { b.OK("todo", "update", "a", "--note", text) })
	want := b.OK("todo", "show", "a").Get("todo.evidence.0.value")
	a.OK("remember", "Someone came between")
	converge(s, b, a)
	expect(t, a.OK("todo", "show", "a"), "todo.evidence.*.value", want)
}

func TestAReplayedLastTodoRunsTheGoalsCheck(t *testing.T) {
	s, a, b := pair(t, "x", "y")
	a.OK("goal", "edit", "--done-when", "true")
	b.OK("sync")
	b.OK("trust")
	s.apart(func() { b.OK("todo", "complete", "y", "--evidence", "by b") })
	a.OK("todo", "complete", "x", "--evidence", "by a")
	converge(s, b, a)
	expect(t, a.OK("status"), "goal_state", "complete")
}

func TestAMoveFindsATodoThatItsCloneHadNotSeen(t *testing.T) {
	_, a, b := pair(t)
	a.OK("todo", "add", "Late", "--todo-id", "late")
	b.Write("out.txt", "result")
	expect(t, b.As("bob").OK("todo", "complete", "late", "--file", "out.txt", "--run", "true"), "evidence.*.type", "file,command")
	a.OK("goal", "pause")
	expect(t, b.OK("goal", "resume"), "changed", "true")
}

func TestATurnCostsThreePushes(t *testing.T) {
	s, a, _ := pair(t, "a")
	alice, pushes := a.As("alice"), s.countPushes()
	alice.OK("quota", "should-run")
	alice.OK("todo", "claim")
	equal(t, "pushes of a claim", pushes(), 1)
	for _, step := range []string{"one", "two"} {
		a.Write(step, step)
		expect(t, alice.OK("todo", "update"), "queued", "true")
	}
	alice.OK("todo", "complete")
	alice.OK("quota", "spend-slot")
	equal(t, "pushes of a turn", pushes(), 3)
	equal(t, "the head", a.Git("rev-parse", goalRef), s.head())
}

func TestWriteBacksRideOnlyUntilHalfTheLeaseIsGone(t *testing.T) {
	s, a, _ := pair(t, "a")
	var later time.Duration
	g := open(a, "alice", &later)
	_, err := g.Apply(t.Context(), kernel.Claim{})
	check(t, err)
	for _, step := range []struct {
		minute time.Duration
		queued bool
	}{{5, true}, {10, true}, {16, false}, {25, true}} {
		later = step.minute * time.Minute
		r, err := g.Apply(t.Context(), kernel.Update{Report: kernel.Report{Note: "still at it"}})
		check(t, err)
		equal(t, "queued at "+later.String(), r.Queued, step.queued)
	}
	later = 32 * time.Minute
	_, err = view.Decide(t.Context(), g)
	check(t, err)
	equal(t, "updates pushed", strings.Count(s.log(), "update a"), 4)
}

func TestAClockAMinuteAheadStealsNoLease(t *testing.T) {
	s, a, b := pair(t, "a")
	var slow, fast time.Duration
	alice, bob := open(a, "alice", &slow), open(b, "bob", &fast)
	claim, err := alice.Apply(t.Context(), kernel.Claim{})
	check(t, err)
	fast = time.Until(claim.LeaseExpiresAt) + 10*time.Second
	_, err = bob.Apply(t.Context(), kernel.Claim{Todo: "a"})
	equal(t, "refusal", engine.Explain(err).Code, kernel.CodeAlreadyClaimed)

	fast += time.Minute
	_, err = bob.Apply(t.Context(), kernel.Claim{Todo: "a"})
	check(t, err)
	slow = fast
	_, err = alice.Apply(t.Context(), kernel.Complete{Todo: "a", Report: kernel.Report{Texts: []string{"too late"}}})
	equal(t, "refusal", engine.Explain(err).Code, kernel.CodeLeaseLost)
	mentions(t, err.Error(), "bob holds it")
	converge(s, a, b)
}

func TestUndoNeedsTheRemote(t *testing.T) {
	s, a, b := pair(t, "a")

	a.As("alice").OK("todo", "complete", "a", "--evidence", "by mistake")
	s.apart(func() { a.Refused("remote_unreachable", "undo") })
	expect(t, a.OK("undo"), "commit", s.head())
	converge(s, a, b)
	expect(t, b.OK("todo", "show", "a"), "todo.status", "open")
}
