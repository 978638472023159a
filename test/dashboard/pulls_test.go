package dashboard

import (
	"net/http"
	"regexp"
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

	// A sync that fails makes no move, and the page is drawn again all the same.
	version := regexp.MustCompile(`data-version="\w+"`).FindString(d.get(d.goal()))
	hub.Change(func(w *standin.World) {
		w.Instead = func(*http.Request) standin.Reply { return standin.Failure(http.StatusNotFound, "No") }
	})
	s.Refused("not_found", "pr", "sync")
	shows(t, d.get(d.goal()), "Not known", "it stood at “Checks fail”", "!checks passed", "!"+version)
}
