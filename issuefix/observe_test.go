package issuefix

import (
	"testing"
	"time"

	"loopx/internal/engine"
	"loopx/internal/forge"
	"loopx/internal/testenv"
	"loopx/kernel"
)

// Two clones, or two runs, may record their reads in another order than they made them.
func TestReadsThatComeOutOfOrder(t *testing.T) {
	env := testenv.Env(t)
	p, err := engine.Open(engine.Parts{}, engine.Options{Dir: testenv.Repo(t, env), Env: env})
	if err != nil {
		t.Fatal(err)
	}
	defer p.Close()
	g, _, err := p.StartGoal(t.Context(), engine.Start{Goal: kernel.StartGoal{Objective: "Ship", Todos: []kernel.NewTodo{{Text: "Write it"}}}})
	if err != nil {
		t.Fatal(err)
	}
	ref := forge.Ref{Repo: forge.Repo{Host: "github.com", Owner: "acme", Name: "widgets"}, Number: 7}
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
