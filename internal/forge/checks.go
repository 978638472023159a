package forge

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"loopx/internal/text/redact"
	"loopx/internal/text/words"
	"loopx/kernel/extend"
)

// State is how one check stands, or all the checks of a commit.
type State string

// The states, from the one that weighs most.
const (
	Failed  State = "failed"
	Pending State = "pending"
	Held    State = "held" // cancelled, stale or awaiting a maintainer: it will not finish by itself
	Passed  State = "passed"
	Skipped State = "skipped"
	NoCI    State = "none" // nothing ran, which is no evidence
)

// Weight ranks a state: the worse, the more.
func (s State) Weight() int { return slices.Index([]State{Skipped, Passed, Held, Pending, Failed}, s) }

// StateOf reads a forge's word for a check. It never passes one that it does not know.
func StateOf(said string) State {
	switch said {
	case "success":
		return Passed
	case "skipped", "neutral":
		return Skipped
	case "failure", "error", "timed_out", "startup_failure":
		return Failed
	case "cancelled", "stale", "action_required", "warning":
		return Held
	}
	return Pending
}

// Check is the latest attempt of a check run or a commit status, or a workflow run or
// a required check that has nothing to show yet.
type Check struct {
	Name     string
	Workflow string
	State    State
	// Said is the forge's own word for the state.
	Said string
	URL  string
	// Run tells one attempt from the next, and Job says that it is a job of GitHub Actions.
	Run int64
	Job bool
	// App is the id of the app that ran it, or 0.
	App int64
	// Summary is what the check says of itself.
	Summary string
}

// Title names the check as the forge's page does.
func (c Check) Title() string {
	if c.Workflow == "" || c.Workflow == c.Name {
		return c.Name
	}
	return c.Workflow + " / " + c.Name
}

// Expected returns the check that stands for a required one that has not reported.
func Expected(name string) Check { return Check{Name: name, State: Pending, Said: "expected"} }

// WorstFirst sorts checks, and makes their names fit on a line.
func WorstFirst(checks []Check) []Check {
	for i := range checks {
		checks[i].Name, checks[i].Workflow = words.Line(checks[i].Name, 150), words.Line(checks[i].Workflow, 80)
	}
	slices.SortFunc(checks, func(a, b Check) int {
		return cmp.Or(b.State.Weight()-a.State.Weight(), cmp.Compare(a.Title(), b.Title()), cmp.Compare(a.URL, b.URL))
	})
	return checks
}

// Fold returns the state of a commit with these checks.
func Fold(checks []Check) State {
	worst := Skipped
	for _, c := range checks {
		if c.State.Weight() > worst.Weight() {
			worst = c.State
		}
	}
	if worst == Skipped {
		return NoCI
	}
	return worst
}

// toldChecks is how many failed checks are told of.
const toldChecks = 5

// Failures quotes what the failed checks say.
func Failures(ctx context.Context, c Client, repo Repo, checks []Check) (string, error) {
	failed := slices.DeleteFunc(slices.Clone(checks), func(c Check) bool { return c.State != Failed })
	var lines []string
	for _, check := range failed[:min(len(failed), toldChecks)] {
		lines = append(lines, fmt.Sprintf("%s: %s %s", check.Title(), check.Said, check.URL))
		if check.Summary != "" {
			lines = append(lines, "  "+words.Line(redact.Mask(check.Summary), 300))
		}
		details, err := c.Details(ctx, repo, check)
		if err != nil {
			return "", err
		}
		lines = append(lines, details...)
	}
	if more := len(failed) - toldChecks; more > 0 {
		lines = append(lines, "and "+words.Count(more, "more failed check"))
	}
	return Quote("CI", strings.Join(lines, "\n"), 12<<10), nil
}

// FailureMark is the same for as long as the same attempts have failed on the same commit.
func FailureMark(sha string, checks []Check) string {
	parts := []string{sha}
	for _, c := range checks {
		if c.State == Failed {
			parts = append(parts, fmt.Sprint(c.Title(), c.Run, c.URL))
		}
	}
	return extend.Mark(parts...)
}

// Short abbreviates a commit's name.
func Short(sha string) string { return words.Line(sha[:min(len(sha), 7)], 7) }
