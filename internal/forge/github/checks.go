package github

import (
	"cmp"
	"context"
	"net/url"
	"slices"

	gh "github.com/google/go-github/v66/github"

	"loopx/internal/text/words"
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

func (s State) weight() int { return slices.Index([]State{Skipped, Passed, Held, Pending, Failed}, s) }

// Check is the latest attempt of a check run or a commit status, or a workflow run or
// a required check that has nothing to show yet.
type Check struct {
	Name     string
	Workflow string
	State    State
	// Said is GitHub's own word for the state.
	Said string
	URL  string
	// Run is a check run's id, and Job says that it is a job of GitHub Actions.
	Run int64
	Job bool
	// Summary is what the check says of itself.
	Summary string
	app     int64
}

// Title names the check as GitHub's page does.
func (c Check) Title() string {
	if c.Workflow == "" || c.Workflow == c.Name {
		return c.Name
	}
	return c.Workflow + " / " + c.Name
}

// requiredCheck is a check that a branch demands, from one app or from any.
type requiredCheck struct {
	Context string `json:"context"`
	App     int64  `json:"integration_id"`
}

// Fold gives the state of a commit with these checks.
func Fold(checks []Check) State {
	worst := Skipped
	for _, c := range checks {
		if c.State.weight() > worst.weight() {
			worst = c.State
		}
	}
	if worst == Skipped {
		return NoCI
	}
	return worst
}

// stateOf never passes a word that it does not know.
func stateOf(said string) State {
	switch said {
	case "success":
		return Passed
	case "skipped", "neutral":
		return Skipped
	case "failure", "error", "timed_out", "startup_failure":
		return Failed
	case "cancelled", "stale", "action_required":
		return Held
	}
	return Pending
}

func outcome(status, conclusion string) string {
	if status == "completed" {
		return conclusion
	}
	return status
}

// workflowRun adds the field that go-github lacks.
type workflowRun struct {
	gh.WorkflowRun
	Path string `json:"path"`
}

// Checks reads all the checks of a commit, the worst first. Those that the base
// branch requires and that have not reported count as pending.
func (c *Client) Checks(ctx context.Context, repo Repo, sha, base string) ([]Check, error) {
	what, commit := "the checks of "+repo.String()+"@"+Short(sha), repo.path("/commits/%s", url.PathEscape(sha))
	runs, err := pages(ctx, c, what, commit+"/check-runs", func(p gh.ListCheckRunsResults) ([]*gh.CheckRun, int) { return p.CheckRuns, p.GetTotal() })
	if err != nil {
		return nil, err
	}
	statuses, err := pages(ctx, c, what, commit+"/status", func(p gh.CombinedStatus) ([]*gh.RepoStatus, int) { return p.Statuses, p.GetTotalCount() })
	if err != nil {
		return nil, err
	}
	type workflowPage struct {
		Total int           `json:"total_count"`
		Runs  []workflowRun `json:"workflow_runs"`
	}
	flows, err := pages(ctx, c, what, repo.path("/actions/runs?head_sha=%s", url.QueryEscape(sha)), func(p workflowPage) ([]workflowRun, int) { return p.Runs, p.Total })
	if err != nil && !hasStatus(err, 404) { // a server may have no Actions
		return nil, err
	}
	required, err := c.requiredOn(ctx, repo, base)
	if err != nil {
		return nil, err
	}
	return judge(sha, runs, statuses, flows, required), nil
}

// judge keeps the latest attempt of each check on the commit.
func judge(sha string, runs []*gh.CheckRun, statuses []*gh.RepoStatus, flows []workflowRun, required []requiredCheck) (checks []Check) {
	type flowKey struct {
		id          int64
		path, event string
	}
	type key struct {
		name string
		app  int64
		flow flowKey
	}
	keyOf := func(f workflowRun) flowKey { return flowKey{f.GetWorkflowID(), f.Path, f.GetEvent()} }
	bySuite, newest := map[int64]workflowRun{}, map[flowKey]workflowRun{}
	slices.SortFunc(flows, func(a, b workflowRun) int { return cmp.Compare(a.GetID(), b.GetID()) })
	for _, f := range flows {
		if f.GetHeadSHA() == sha {
			bySuite[f.GetCheckSuiteID()], newest[keyOf(f)] = f, f
		}
	}
	seen, shown := map[key]bool{}, map[flowKey]State{}
	slices.SortFunc(runs, func(a, b *gh.CheckRun) int { return cmp.Compare(b.GetID(), a.GetID()) })
	for _, r := range runs {
		flow, known := bySuite[r.GetCheckSuite().GetID()]
		k := key{r.GetName(), r.GetApp().GetID(), keyOf(flow)}
		job := r.GetApp().GetSlug() == "github-actions"
		if job && !known { // with its workflow unknown, no other suite's pass may hide it
			k.flow.id = -r.GetCheckSuite().GetID()
		}
		if r.GetHeadSHA() != sha || seen[k] {
			continue
		}
		seen[k] = true
		said := outcome(r.GetStatus(), r.GetConclusion())
		check := Check{
			Name: r.GetName(), Workflow: flow.GetName(), State: stateOf(said), Said: said, URL: r.GetHTMLURL(), Run: r.GetID(), Job: job,
			Summary: cmp.Or(r.GetOutput().GetSummary(), r.GetOutput().GetTitle()), app: k.app,
		}
		if said == "action_required" { // from a check, unlike a workflow, this is a complaint
			check.State = Failed
		}
		if check.State.weight() > shown[k.flow].weight() {
			shown[k.flow] = check.State
		}
		checks = append(checks, check)
	}
	// A workflow may await approval, fail to start, or have jobs that it has not made yet.
	for k, f := range newest {
		said := outcome(f.GetStatus(), f.GetConclusion())
		if state := stateOf(said); state.weight() > max(Passed.weight(), shown[k].weight()) {
			checks = append(checks, Check{Name: f.GetName(), State: state, Said: said, URL: f.GetHTMLURL()})
		}
	}
	slices.SortFunc(statuses, func(a, b *gh.RepoStatus) int { return cmp.Compare(b.GetID(), a.GetID()) })
	contexts := map[string]bool{}
	for _, s := range statuses {
		if !contexts[s.GetContext()] {
			contexts[s.GetContext()] = true
			checks = append(checks, Check{Name: s.GetContext(), State: stateOf(s.GetState()), Said: s.GetState(), URL: s.GetTargetURL(), Summary: s.GetDescription()})
		}
	}
	for _, r := range required {
		if !slices.ContainsFunc(checks, func(c Check) bool { return c.Name == r.Context && (r.App <= 0 || c.app == 0 || c.app == r.App) }) {
			checks = append(checks, Check{Name: r.Context, State: Pending, Said: "expected"})
		}
	}
	for i := range checks {
		checks[i].Name, checks[i].Workflow = words.Line(checks[i].Name, 150), words.Line(checks[i].Workflow, 80)
	}
	slices.SortFunc(checks, func(a, b Check) int {
		return cmp.Or(b.State.weight()-a.State.weight(), cmp.Compare(a.Title(), b.Title()), cmp.Compare(a.URL, b.URL))
	})
	return checks
}

// requiredOn gives the checks that a branch's protection and its rulesets demand.
func (c *Client) requiredOn(ctx context.Context, repo Repo, branch string) ([]requiredCheck, error) {
	what, name := "branch "+branch+" of "+repo.String(), url.PathEscape(branch)
	required, known := c.required[what]
	if known || branch == "" {
		return required, nil
	}
	b, _, err := get[gh.Branch](ctx, c, what, repo.path("/branches/%s", name))
	if err != nil && !hasStatus(err, 404) {
		return nil, err
	}
	if demanded := b.GetProtection().GetRequiredStatusChecks(); demanded != nil {
		for _, check := range demanded.GetChecks() {
			required = append(required, requiredCheck{check.Context, check.GetAppID()})
		}
		for _, context := range demanded.GetContexts() {
			required = append(required, requiredCheck{Context: context})
		}
	}
	// go-github fails on any type of rule that it does not know.
	type rule struct {
		Parameters struct {
			Checks []requiredCheck `json:"required_status_checks"`
		} `json:"parameters"`
	}
	rules, err := list[rule](ctx, c, "the rules of "+what, repo.path("/rules/branches/%s", name))
	if err != nil && !withheld(err) { // some plans and servers have no rulesets
		return nil, err
	}
	for _, r := range rules {
		required = append(required, r.Parameters.Checks...)
	}
	c.required[what] = required
	return required, nil
}

// Head gives the commit that a branch is at.
func (c *Client) Head(ctx context.Context, repo Repo, branch string) (string, error) {
	b, _, err := get[gh.Branch](ctx, c, "branch "+branch+" of "+repo.String(), repo.path("/branches/%s", url.PathEscape(branch)))
	return b.GetCommit().GetSHA(), err
}

// Short abbreviates a commit's name.
func Short(sha string) string { return words.Line(sha[:min(len(sha), 7)], 7) }
