package github

import (
	"cmp"
	"slices"

	gh "github.com/google/go-github/v66/github"

	"loopx/internal/forge"
)

const actionsApp = "github-actions"

func outcome(status, conclusion string) string {
	if status == "completed" {
		return conclusion
	}
	return status
}

// keepLatest keeps the latest run of each workflow that is CI, by event, and drops the
// jobs of the other runs. A run that was skipped as a whole supersedes none that ran.
func (r *reports) keepLatest(isCI func(workflowRun) bool) {
	type key struct {
		id          int64
		path, event string
	}
	latest, listed := map[key]workflowRun{}, map[int64]bool{}
	slices.SortFunc(r.flows, func(a, b workflowRun) int { return cmp.Compare(a.GetID(), b.GetID()) })
	for _, f := range r.flows {
		listed[f.GetCheckSuiteID()] = true
		k := key{f.GetWorkflowID(), f.Path, f.GetEvent()}
		if _, ran := latest[k]; f.GetHeadSHA() == r.sha && isCI(f) && (!ran || f.GetConclusion() != "skipped") {
			latest[k] = f
		}
	}
	kept := map[int64]bool{}
	r.flows = nil
	for _, f := range latest {
		r.flows, kept[f.GetCheckSuiteID()] = append(r.flows, f), true
	}
	r.runs = slices.DeleteFunc(r.runs, func(run *gh.CheckRun) bool {
		suite := run.GetCheckSuite().GetID()
		return run.GetHeadSHA() != r.sha || !kept[suite] && (listed[suite] || r.capped && run.GetApp().GetSlug() == actionsApp)
	})
}

// judge returns the latest attempt of each check.
func (r *reports) judge() (checks []forge.Check) {
	type key struct {
		name       string
		app, suite int64
	}
	workflow := map[int64]string{}
	for _, f := range r.flows {
		workflow[f.GetCheckSuiteID()] = f.GetName()
	}
	seen, shown := map[key]bool{}, map[int64]forge.State{}
	slices.SortFunc(r.runs, func(a, b *gh.CheckRun) int { return cmp.Compare(b.GetID(), a.GetID()) })
	for _, run := range r.runs {
		k, job := key{name: run.GetName(), app: run.GetApp().GetID()}, run.GetApp().GetSlug() == actionsApp
		if job { // no other workflow's pass may hide it
			k.suite = run.GetCheckSuite().GetID()
		}
		if seen[k] {
			continue
		}
		seen[k] = true
		said := outcome(run.GetStatus(), run.GetConclusion())
		check := forge.Check{
			Name: run.GetName(), Workflow: workflow[k.suite], State: forge.StateOf(said), Said: said, URL: run.GetHTMLURL(), Run: run.GetID(), Job: job,
			Summary: cmp.Or(run.GetOutput().GetSummary(), run.GetOutput().GetTitle()), App: k.app,
		}
		if said == "action_required" { // from a check, unlike a workflow, this is a complaint
			check.State = forge.Failed
		}
		if check.State.Weight() > shown[k.suite].Weight() {
			shown[k.suite] = check.State
		}
		checks = append(checks, check)
	}
	// A workflow may await approval, fail to start, or have jobs that it has not made yet.
	for _, f := range r.flows {
		said := outcome(f.GetStatus(), f.GetConclusion())
		if state := forge.StateOf(said); state.Weight() > max(forge.Passed.Weight(), shown[f.GetCheckSuiteID()].Weight()) {
			checks = append(checks, forge.Check{Name: f.GetName(), State: state, Said: said, URL: f.GetHTMLURL()})
		}
	}
	slices.SortFunc(r.statuses, func(a, b *gh.RepoStatus) int { return cmp.Compare(b.GetID(), a.GetID()) })
	contexts := map[string]bool{}
	for _, s := range r.statuses {
		if !contexts[s.GetContext()] {
			contexts[s.GetContext()] = true
			checks = append(checks, forge.Check{Name: s.GetContext(), State: forge.StateOf(s.GetState()), Said: s.GetState(), URL: s.GetTargetURL(), Summary: s.GetDescription()})
		}
	}
	return checks
}
