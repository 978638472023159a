package github

import (
	"cmp"
	"context"
	"net/url"
	"path"
	"slices"
	"strings"

	gh "github.com/google/go-github/v66/github"

	"loopx/internal/forge"
	"loopx/internal/forge/rest"
	"loopx/kernel"
)

// listedRuns is the most workflow runs that one search lists.
const listedRuns = 1000

// workflowRun adds the field that go-github lacks.
type workflowRun struct {
	gh.WorkflowRun
	Path string `json:"path"`
}

// requiredCheck is a check that a branch demands, from one app or from any.
type requiredCheck struct {
	Context string `json:"context"`
	App     int64  `json:"integration_id"`
}

// reports is all that was reported for a commit.
type reports struct {
	sha      string
	runs     []*gh.CheckRun
	statuses []*gh.RepoStatus
	flows    []workflowRun
	// partial says that the token may not read one of the three, and capped that there were more workflow runs.
	partial, capped bool
}

// Checks reads the checks of a pull request's head.
func (c *Client) Checks(ctx context.Context, p forge.Pull) ([]forge.Check, error) {
	r, err := c.reported(ctx, p.Repo, p.Head, func(f workflowRun) bool { return !strings.HasPrefix(f.Path, "dynamic/dependabot/") })
	if err != nil {
		return nil, err
	}
	required, err := c.requiredOn(ctx, p.Repo, p.Base)
	if err != nil {
		return nil, err
	}
	if r.partial && (p.Said == "clean" || p.Said == "has_hooks") { // GitHub has seen them pass
		required = nil
	}
	checks := r.judge()
	for _, want := range required {
		if !slices.ContainsFunc(checks, func(c forge.Check) bool {
			return c.Name == want.Context && (want.App <= 0 || c.App == 0 || c.App == want.App)
		}) {
			checks = append(checks, forge.Expected(want.Context))
		}
	}
	if r.partial && p.Said == "unstable" && forge.Fold(checks) == forge.Passed {
		checks = append(checks, forge.Check{Name: "a check that this token may not read", State: forge.Pending, Said: p.Said})
	}
	return forge.WorstFirst(checks), nil
}

// BranchChecks leaves out what merely runs at a branch's head: Dependabot's and GitHub's
// other own workflows, those that an issue or a comment starts, and loopx itself.
func (c *Client) BranchChecks(ctx context.Context, repo forge.Repo, sha string) ([]forge.Check, error) {
	own := c.ownWorkflows(ctx)
	r, err := c.reported(ctx, repo, sha, func(f workflowRun) bool {
		file, _, _ := strings.Cut(f.Path, "@")
		if slices.Contains(own, file) || strings.TrimSuffix(path.Base(file), path.Ext(file)) == "loopx" {
			return false
		}
		return slices.Contains([]string{"push", "pull_request", "merge_group", "schedule", "workflow_dispatch", "workflow_run"}, f.GetEvent())
	})
	if err != nil {
		return nil, err
	}
	return forge.WorstFirst(r.judge()), nil
}

// reported reads check runs, statuses and workflow runs, as far as the token may. It keeps
// the latest run of each workflow that is CI, and drops the jobs of all others.
func (c *Client) reported(ctx context.Context, repo forge.Repo, sha string, isCI func(workflowRun) bool) (r reports, err error) {
	r.sha = sha
	what, commit := "the checks of "+repo.String()+"@"+forge.Short(sha), rest.Path(repo, "/commits/%s", url.PathEscape(sha))
	// Only a refusal is remembered: a 404 is about this commit, and says nothing of the next.
	permitted := func(feature string, read func() error) bool {
		var missing error
		allowed, failure := c.api.Optional(feature+" of "+repo.String(), func() error {
			err := read()
			if rest.HasStatus(err, 404, 410) {
				missing, err = err, nil
			}
			return err
		})
		if feature == "actions" { // a server may have none
			missing = nil
		}
		err, r.partial = cmp.Or(failure, missing), r.partial || !allowed
		return allowed
	}
	hasRuns := permitted("checks", func() (err error) {
		r.runs, err = rest.Pages(ctx, c.api, what, commit+"/check-runs", func(p gh.ListCheckRunsResults) ([]*gh.CheckRun, int) {
			return p.CheckRuns, min(p.GetTotal(), listedRuns)
		})
		return err
	})
	if err != nil {
		return r, err
	}
	hasStatuses := permitted("statuses", func() (err error) {
		r.statuses, err = rest.Pages(ctx, c.api, what, commit+"/status", func(p gh.CombinedStatus) ([]*gh.RepoStatus, int) { return p.Statuses, p.GetTotalCount() })
		return err
	})
	if err != nil {
		return r, err
	}
	hasFlows := permitted("actions", func() error { return c.readFlows(ctx, repo, what, &r) })
	if err != nil {
		return r, err
	}
	if !hasRuns && !hasStatuses && !hasFlows {
		return r, kernel.Refuse(forge.CodeDenied, "gh auth status", "The token lacks a permission for %s. It must be able to read actions and commit statuses.", what)
	}
	r.keepLatest(isCI)
	if !hasRuns || r.capped {
		err = c.addJobs(ctx, repo, what, &r)
	}
	return r, err
}

// readFlows reads a commit's workflow runs. Where scheduled ones have piled up on it,
// they push those that its push started out of the list.
func (c *Client) readFlows(ctx context.Context, repo forge.Repo, what string, r *reports) error {
	type page struct {
		Total int           `json:"total_count"`
		Runs  []workflowRun `json:"workflow_runs"`
	}
	for _, filter := range []string{"", "&event=push", "&event=pull_request"} {
		flows, err := rest.Pages(ctx, c.api, what, rest.Path(repo, "/actions/runs?head_sha=%s%s", url.QueryEscape(r.sha), filter), func(p page) ([]workflowRun, int) {
			r.capped = r.capped || p.Total >= listedRuns
			return p.Runs, min(p.Total, listedRuns)
		})
		r.flows = append(r.flows, flows...)
		if err != nil || !r.capped {
			return err
		}
	}
	return nil
}

// addJobs reads the jobs of the workflow runs that have no check runs to show. A job is a check run under the same id.
func (c *Client) addJobs(ctx context.Context, repo forge.Repo, what string, r *reports) error {
	for _, f := range r.flows {
		if slices.ContainsFunc(r.runs, func(run *gh.CheckRun) bool { return run.GetCheckSuite().GetID() == f.GetCheckSuiteID() }) {
			continue
		}
		jobs, err := rest.Pages(ctx, c.api, what, rest.Path(repo, "/actions/runs/%d/jobs", f.GetID()), func(p gh.Jobs) ([]*gh.WorkflowJob, int) { return p.Jobs, p.GetTotalCount() })
		if err != nil {
			return err
		}
		for _, job := range jobs {
			r.runs = append(r.runs, &gh.CheckRun{
				ID: job.ID, Name: job.Name, HeadSHA: &r.sha, Status: job.Status, Conclusion: job.Conclusion, HTMLURL: job.HTMLURL,
				CheckSuite: &gh.CheckSuite{ID: f.CheckSuiteID}, App: &gh.App{Slug: new(actionsApp)},
			})
		}
	}
	return nil
}

// requiredOn gives the checks that a branch's protection and its rulesets demand.
func (c *Client) requiredOn(ctx context.Context, repo forge.Repo, branch string) ([]requiredCheck, error) {
	what, name := "branch "+branch+" of "+repo.String(), url.PathEscape(branch)
	required, known := c.required[what]
	if known || branch == "" {
		return required, nil
	}
	b, _, err := rest.Get[gh.Branch](ctx, c.api, what, rest.Path(repo, "/branches/%s", name))
	if err != nil && !rest.HasStatus(err, 404) {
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
	var rules []rule
	_, err = c.api.Optional("the rules of "+what, func() (err error) { // some plans and servers have no rulesets
		rules, err = rest.List[rule](ctx, c.api, "the rules of "+what, rest.Path(repo, "/rules/branches/%s", name))
		return err
	})
	if err != nil {
		return nil, err
	}
	for _, r := range rules {
		required = append(required, r.Parameters.Checks...)
	}
	c.required[what] = required
	return required, nil
}
