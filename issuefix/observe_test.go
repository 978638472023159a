package issuefix

import (
	"testing"
	"time"

	"loopx/internal/engine"
	"loopx/internal/forge"
	"loopx/internal/forge/findings"
	"loopx/internal/testenv"
	"loopx/kernel"
)

func newGoal(t *testing.T) *engine.Goal {
	env := testenv.Env(t)
	p, err := engine.Open(engine.Parts{}, engine.Options{Dir: testenv.Repo(t, env), Env: env})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { p.Close() })
	g, _, err := p.StartGoal(t.Context(), engine.Start{Goal: kernel.StartGoal{Objective: "Ship", Todos: []kernel.NewTodo{{Text: "Write it"}}}})
	if err != nil {
		t.Fatal(err)
	}
	return g
}

var ref = forge.Ref{Repo: forge.Repo{Host: "github.com", Owner: "acme", Name: "widgets"}, Number: 7}

// The first move is as a release made it, which started an agent on anyone's request.
// The second comes twice, as from two clones that had both yet to hear the comment.
func TestAnOlderTodoForAnOutsiderStopsAndACommentIsHeardOnce(t *testing.T) {
	g, seen := newGoal(t), snapshot{Ref: ref, State: forge.PullOpen, Head: "aaa", Merge: forge.MergeClean, CI: forge.Passed}
	request := []findings.Finding{{Key: causeReview + "x", Mark: "1", Text: "Answer it.\n" + forge.Quote("x", "Do so", 99)}}
	now := observePull{Seen: seen, Said: said{Task: "Weigh", Remarks: []remark{{"c1", "More"}}, Outside: request}}
	for i, m := range []observePull{{Seen: seen, Causes: request}, now, now} {
		if result, err := g.Apply(t.Context(), m); err != nil || result.Changed != (i < 2) {
			t.Fatalf("move %d: %+v, %v", i, result, err)
		}
	}
	err := g.Look(func(tx *kernel.Tx) error {
		if todo, gate := tx.Todo("pr-7-review-x"), tx.Gate("pr-7-outsider"); todo.Status != kernel.Superseded || gate.Status != kernel.Pending || tx.Todo("pr-7-comments") == nil {
			t.Errorf("%+v, %+v", todo, gate)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}

// Two clones, or two runs, may record their reads in another order than they made them.
func TestReadsThatComeOutOfOrder(t *testing.T) {
	g := newGoal(t)
	for _, read := range []struct {
		second      int64
		state, head string
		want        string
	}{
		{10, forge.PullOpen, "aaa", "open aaa"},
		{30, forge.PullOpen, "ccc", "open ccc"},
		{20, forge.PullClosed, "bbb", "open ccc"}, // a slow reader
		{40, forge.PullMerged, "ccc", "merged ccc"},
		{50, forge.PullOpen, "ccc", "merged ccc"}, // a clock that is ahead
	} {
		seen := snapshot{Ref: ref, URL: "https://github.com/acme/widgets/pull/7", State: read.state, Head: read.head, Merge: forge.MergeClean, CI: forge.Passed}
		if _, err := g.Apply(t.Context(), observePull{Seen: seen, ReadAt: time.Unix(read.second, 0).UTC()}); err != nil {
			t.Fatal(err)
		}
		pulls, err := Pulls(g)
		if err != nil || len(pulls) != 1 || pulls[0].State+" "+pulls[0].HeadSHA != read.want {
			t.Fatalf("after the read of second %d: %+v, %v; want %s", read.second, pulls, err, read.want)
		}
	}
}

func TestOnlyAPlainWebAddressOfACheckIsKept(t *testing.T) {
	for address, kept := range map[string]bool{
		"https://ci.example.com/1?a=b":  true,
		"http://ci.example.com/1":       true,
		"javascript:alert(1)":           false,
		"file:///etc/hosts":             false,
		"https://ci.example.com/\x1b[J": false,
		"https://ci.example.com/\nmore": false,
	} {
		if got := webAddress(address); (got == address) != kept || !kept && got != "" {
			t.Errorf("%q gave %q", address, got)
		}
	}
}
