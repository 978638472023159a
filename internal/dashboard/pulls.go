package dashboard

import (
	"cmp"

	"loopx/internal/engine"
	"loopx/internal/report/overview"
	"loopx/issuefix"
)

// How many pull requests, and checks of each, a goal's page shows.
const (
	shownPulls  = 10
	shownChecks = 30
)

// pull is a pull request as GitHub last showed it, in plain words.
type pull struct {
	issuefix.Pull
	Link        string
	Standing    standing
	Shown       []pullCheck
	Passed, All int
	// Was is how it stood at its last reading, if it has not been readable since.
	Was string
}

type pullCheck struct {
	Name, Link string
	Standing   standing
}

// standing is a state's name for people, and the class that colours it.
type standing struct{ Label, Class string }

func standingOf(state string) standing {
	return cmp.Or(map[string]standing{
		"merged": {"Merged", "verified"}, "passing": {"Checks pass", "verified"}, "passed": {"Passed", "verified"},
		"failing": {"Checks fail", "failed"}, "failed": {"Failed", "failed"}, "conflict": {"Has a conflict", "failed"},
		"changes_requested": {"Changes requested", "asking"}, "held": {"Held up", "asking"}, "pending": {"Pending", "working"},
		"behind": {"Behind its base", "asking"}, "dequeued": {"Out of the merge queue", "asking"}, "closed": {"Closed, not merged", ""},
	}[state], standing{Label: overview.Capital(state)})
}

func pulls(g *engine.Goal) (shown []pull, omitted int, err error) {
	all, err := issuefix.Pulls(g)
	for _, p := range all[:min(len(all), shownPulls)] {
		v := pull{Pull: p, Link: overview.WebLink(p.URL), Standing: standingOf(p.Verdict), All: len(p.Checks)}
		if p.Stale { // its checks are the old ones, and are not drawn as if they held
			v.Standing, v.Was, p.Checks = standing{"Not known", "asking"}, standingOf(p.LastVerdict).Label, nil
		}
		for _, c := range p.Checks {
			if c.State == "passed" {
				v.Passed++
			}
			if len(v.Shown) < shownChecks {
				v.Shown = append(v.Shown, pullCheck{c.Name, overview.WebLink(c.URL), standingOf(c.State)})
			}
		}
		shown = append(shown, v)
	}
	return shown, len(all) - len(shown), err
}
