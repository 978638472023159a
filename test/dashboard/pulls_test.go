package dashboard

import (
	"strings"
	"testing"

	"loopx/internal/forge/github/standin"
)

func TestAGoalShowsItsPullRequestsWithTheirChecks(t *testing.T) {
	hub, head := standin.Start(t), strings.Repeat("ab", 20)
	hub.Change(func(w *standin.World) {
		w.Pulls[7] = &standin.Pull{Title: "Take <cards>", Branch: "cards", Head: head}
		w.CI[head] = standin.CI{Runs: []standin.Run{{Name: "lint", Said: "success"}, {Name: "unit tests", Said: "failure"}}}
	})
	s := project(t).With(hub.Env()...)
	s.OK("pr", "watch", "acme/widgets#7")
	d := serve(t, s)
	shows(t, d.get(d.goal()), "acme/widgets #7", "Take &lt;cards&gt;", "Checks fail", "1 of 2 checks passed on <code>abababa", "unit tests")
}
