package gitstate

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"loopx/internal/git/gitdb"
	"loopx/kernel"
)

func TestHowTwoHistoriesDiffer(t *testing.T) {
	t.Parallel()
	c, ids := emptyClone(t), map[string]gitdb.ID{}
	// r - b - o1 - o2     b - t1 - t2     r - x     b - loss     alien
	for _, link := range []string{"r ", "b r", "o1 b", "o2 o1", "t1 b", "t2 t1", "x r", "loss b", "alien "} {
		name, parent, _ := strings.Cut(link, " ")
		text := name + "\n"
		if name == "loss" {
			text += "\n" + trailerMove + ": " + kernel.NoteLoss{}.Name() + "\n"
		}
		ids[name] = c.write(gitdb.Draft{Parent: ids[parent], Files: map[string][]byte{"f": []byte(name)}, Message: text})
	}
	names := func(events []Event) (all []string) {
		for _, e := range events {
			all = append(all, e.Summary)
		}
		return all
	}
	for _, want := range []struct{ ours, theirs, base, common, rest string }{
		{"b", "b", "b", "b", "[] [] false"},
		{"o2", "b", "b", "b", "[o1 o2] [] false"},
		{"b", "t2", "b", "b", "[] [t1 t2] false"},
		{"o2", "t2", "b", "b", "[o1 o2] [t1 t2] false"},
		{"o2", "t2", "", "b", "[o1 o2] [t1 t2] false"},  // the link was lost
		{"o2", "t2", "x", "b", "[o1 o2] [t1 t2] false"}, // or is not of this history
		{"o2", "o1", "b", "o1", "[o2] [] false"},        // a push arrived unanswered
		{"", "t1", "", "", "[] [r b t1] false"},
		{"o1", "r", "b", "r", "[b o1] [] true"},
		{"o1", "x", "b", "r", "[b o1] [x] true"},
		{"b", "alien", "b", "", "[r b] [alien] true"},
		{"loss", "t1", "loss", "b", "[loss] [t1] false"}, // only a note of a loss is gone
	} {
		f, err := c.compare(ids[want.ours], ids[want.theirs], ids[want.base])
		equal(t, fmt.Sprint(want), []any{f.common, fmt.Sprint(names(f.ours), names(f.theirs), f.rewritten), err}, []any{ids[want.common], want.rest, nil})
	}
}

func TestQueuedMovesAreMadeAgainOrSetAsideWithTheirReasons(t *testing.T) {
	t.Parallel()
	p := sharedPair(t)
	here, there := p.here, p.there
	add := func(id, text string, after ...string) kernel.Move {
		return kernel.AddTodos{Todos: []kernel.NewTodo{{ID: id, Text: text, After: after}}}
	}
	queuedAt := here.now
	p.offline(func() {
		here.do(kernel.Owner, kernel.EditTodo{Todo: "a", Text: new("Ours")})
		here.do(kernel.Owner, kernel.EditTodo{Todo: "a", Priority: new(kernel.Priority("P0"))})
		here.do("alice", add("c", "Our own"))
		here.do("alice", add("d", "Built on it", "c"))
		here.do("alice", add("e", "Apart"))
		_, err := here.try("alice", kernel.Claim{Todo: "b"})
		wantRefusal(t, err, CodeUnreachable, "counts only once the remote has it")
		inCI := here.change("alice", add("f", "Under CI"))
		inCI.Policy.NoQueue = true
		_, _, err = here.Write(t.Context(), inCI)
		wantRefusal(t, err, CodeUnreachable, "Nothing is queued under CI")
	})
	equal(t, "queued", here.SyncState().Queued, 5)
	there.do(kernel.Owner, kernel.EditTodo{Todo: "a", Text: new("Theirs")})
	there.do("bob", add("c", "Their own"))

	here.now = here.now.Add(time.Hour)
	done := here.sync()
	equal(t, "received, sent and set aside", []int{done.Received, done.Sent, len(done.Unapplied)}, []int{2, 2, 3})
	kept, err := here.AllPrivateEntries()
	check(t, err)
	for i, want := range []struct {
		reason, data string
		code         kernel.Code
	}{
		{"changed the text of a meanwhile, to: Theirs", "Ours", ""}, {"", "Our own", kernel.CodeAlreadyExists}, {"builds on c,", "Built on it", ""},
	} {
		if got := done.Unapplied[i]; !strings.Contains(got.Reason, want.reason) || got.Code != want.code || kept[i].Kind != UnappliedEntry || !strings.Contains(kept[i].Text, want.data) {
			t.Errorf("got %+v and kept %+v, want %+v", got, kept[i], want)
		}
	}
	equal(t, "the other clone's sync", there.sync(), Synced{Shared: true, Received: 2})
	a, last := there.todo("a"), there.last()
	equal(t, "the todos", []any{a.Text, a.Priority, there.todo("c").Text, there.todo("d") == nil}, []any{"Theirs", kernel.Priority("P0"), "Their own", true})
	equal(t, "a replayed move keeps its actor and time", []any{last.Actor, last.Time, last.Commit}, []any{"alice", queuedAt, here.last().Commit})
	equal(t, "what is left", here.SyncState(), SyncState{Remote: "origin", SeenAt: here.now, TriedAt: here.now})
}

func TestTheRemoteDecidesAClaimAndAWriteBackMayWait(t *testing.T) {
	t.Parallel()
	p := sharedPair(t)
	lease := p.there.do("bob", kernel.Claim{Todo: "a"}).LeaseExpiresAt.Sub(p.there.now)
	_, err := p.here.try("alice", kernel.Claim{Todo: "a"})
	wantRefusal(t, err, kernel.CodeAlreadyClaimed, "bob")

	p.there.do("bob", kernel.Update{Report: kernel.Report{Note: "Early"}})
	equal(t, "queued early in the lease", p.there.SyncState().Queued, 1)
	p.there.now = p.there.now.Add(lease / 2)
	p.there.Refresh(t.Context(), Sync{Clock: p.there.clock}, MaxViewAge)
	equal(t, "a read sends it at half the lease", []any{p.there.SyncState().Queued, p.gitInRemote("rev-parse", p.here.Ref())}, []any{0, p.there.last().Commit})

	p.here.Refresh(t.Context(), Sync{Clock: p.here.clock}, MaxViewAge)
	equal(t, "a young view is kept", p.here.last().Move, "todo.claim")
	p.here.now = p.here.now.Add(MaxViewAge)
	p.here.Refresh(t.Context(), Sync{Clock: p.here.clock}, MaxViewAge)
	equal(t, "an old one is fetched", p.here.last().Commit, p.there.last().Commit)
}

func TestAMoveThatArrivedUnansweredIsNotMadeTwice(t *testing.T) {
	t.Parallel()
	p := sharedPair(t)
	p.offline(func() { p.here.do("alice", kernel.Remember{Text: "Once"}) })
	p.here.git("push", "--quiet", "origin", p.here.Ref())
	p.there.do("bob", kernel.Remember{Text: "After it"})
	equal(t, "the sync", p.here.sync(), Synced{Shared: true, Received: 1})
	moves, violations, err := p.here.Audit(t.Context())
	equal(t, "the audit", []any{moves, len(violations), err}, []any{4, 0, nil})
}

func TestAMoveOfALaterLoopxStaysQueued(t *testing.T) {
	t.Parallel()
	p := sharedPair(t)
	p.offline(func() { p.here.do("alice", kernel.Remember{Text: "Queued"}) })
	p.there.do("bob", kernel.Claim{Todo: "a"})
	queued := p.here.last()
	p.here.store.moves = slices.DeleteFunc(kernel.Moves(), func(m kernel.Move) bool { return m.Name() == queued.Move })
	_, err := p.here.trySync(0)
	wantRefusal(t, err, CodeUnknownMove, "It stays queued")
	equal(t, "the head", p.here.last().Commit, queued.Commit)
}

func TestOnlyTheOwnerChoosesWhatARewoundRemoteMeans(t *testing.T) {
	t.Parallel()
	p := sharedPair(t)
	p.here.do(kernel.Owner, kernel.EditTodo{Todo: "a", Text: new("Lost")})
	p.there.sync()
	lost := p.here.last()
	p.gitInRemote("update-ref", p.here.Ref(), lost.Parent())
	_, err := p.here.trySync(0)
	wantRefusal(t, err, CodeRewritten, "rewound")
	equal(t, "nothing is dropped or sent", []string{p.here.last().Commit, p.gitInRemote("rev-parse", p.here.Ref())}, []string{lost.Commit, lost.Parent()})

	accepted, err := p.there.trySync(Accept)
	equal(t, "accepted", []any{err, len(accepted.Unapplied), p.there.todo("a").Text}, []any{nil, 1, "A"})
	restored, err := p.here.trySync(Restore)
	equal(t, "restored", []any{err, restored.Restored, p.gitInRemote("rev-parse", p.here.Ref())}, []any{nil, true, lost.Commit})
}

func TestADeletedGoalIsPutBackWithANoteOfTheLoss(t *testing.T) {
	t.Parallel()
	p := sharedPair(t)
	p.gitInRemote("update-ref", "-d", p.here.Ref())
	equal(t, "the sync", p.here.sync(), Synced{Shared: true, Sent: 3, Restored: true})
	p.there.sync()
	equal(t, "what the other clone learns", p.there.last().Move, kernel.NoteLoss{}.Name())
}

func TestDamageOnTheRemoteIsNotTakenIn(t *testing.T) {
	t.Parallel()
	p := sharedPair(t)
	sound := p.here.last().Commit
	p.there.editByHand(todoKey("a"), "status: open", "status: [", "Break it")
	p.there.git("push", "--quiet", "origin", p.there.Ref())
	_, err := p.here.trySync(0)
	wantRefusal(t, err, kernel.CodeDamaged, "was not taken in")
	equal(t, "the head", p.here.last().Commit, sound)

	done, err := p.here.trySync(Restore)
	check(t, err)
	equal(t, "what was taken back", []string{done.Unapplied[0].Move, done.Unapplied[0].Summary}, []string{"by-hand", "Break it"})
	equal(t, "the remote's documents", p.gitInRemote("rev-parse", p.here.Ref()+"^{tree}"), p.here.git("rev-parse", sound+"^{tree}"))
}

func TestTwoGoalsWithOneIDAreKeptApart(t *testing.T) {
	t.Parallel()
	p, other := sharedPair(t), startedClone(t)
	other.addOrigin(p.remote)
	_, err := other.try(kernel.Owner, kernel.Share{Remote: "origin"})
	wantRefusal(t, err, CodeOtherGoal, "another goal with the id g")
	found, err := other.store.RemoteGoals(t.Context(), "origin", SyncPolicy{})
	check(t, err)
	equal(t, "what each has", []any{len(other.events()), len(found), found[0].ID, found[0].Head}, []any{1, 1, "g", p.here.last().Commit})
}
