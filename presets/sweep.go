package presets

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"loopx/internal/forge"
	"loopx/internal/forge/findings"
	"loopx/issuefix"
	"loopx/kernel"
	"loopx/kernel/extend"
)

// connect finds the step's repository.
func (j *job) connect(ctx context.Context) (forge.Client, forge.About, error) {
	named, _ := forge.ParseRepo(j.with["repo"]) // none is the remote's
	repo, err := j.site.Complete(ctx, named)
	if err != nil {
		return nil, forge.About{}, err
	}
	client, err := j.site.Client(ctx, repo)
	if err != nil {
		return nil, forge.About{}, err
	}
	about, err := client.About(ctx, repo)
	if about.Private {
		j.record.Private = &about.Repo
	}
	return client, about, err
}

func (j *job) gone(key string, about forge.About, why string) {
	delete(j.pending, key)
	j.record.Gone = append(j.record.Gone, ending{key, about.URL, why})
}

// red records failed checks as a finding. Their details are fetched only if they are news.
func (j *job) red(ctx context.Context, client forge.Client, repo forge.Repo, sha string, checks []forge.Check, f findings.Finding) error {
	f.Mark = forge.FailureMark(sha, checks)
	if j.known.Knows(f) {
		return nil
	}
	told, err := forge.Failures(ctx, client, repo, checks)
	f.Text += " Find the cause and draft a fix in a local commit; push nothing.\n" + told
	j.record.Found = append(j.record.Found, f)
	return err
}

func (j *job) branchCI(ctx context.Context) error {
	client, about, err := j.connect(ctx)
	if err != nil {
		return err
	}
	branch := cmp.Or(j.with["branch"], about.DefaultBranch)
	head, err := client.Head(ctx, about.Repo, branch)
	if err != nil {
		return err
	}
	checks, err := client.BranchChecks(ctx, about.Repo, head)
	if err != nil {
		return err
	}
	const key = "red-ci"
	switch at := branch + " at " + forge.Short(head); forge.Fold(checks) {
	case forge.Failed:
		return j.red(ctx, client, about.Repo, head, checks, findings.Finding{Key: key, Priority: "P1", Text: "CI fails on " + at + " in " + about.Repo.String() + "."})
	case forge.Passed:
		j.gone(key, about, "CI passed on "+at)
	default:
		j.record.Unsure = []ending{{Key: key, Why: "CI has no verdict on " + at + " yet"}}
	}
	return nil
}

func (j *job) dependencyUpdates(ctx context.Context) error {
	client, about, err := j.connect(ctx)
	if err != nil {
		return err
	}
	open, err := client.OpenPulls(ctx, about.Repo)
	if err != nil {
		return err
	}
	authors := strings.Fields(strings.ToLower(strings.ReplaceAll(j.with["authors"], ",", " ")))
	holds := map[string]bool{}
	for _, listed := range open {
		labelled := slices.ContainsFunc(listed.Labels, func(label string) bool { return strings.EqualFold(label, j.with["label"]) })
		if labelled || slices.Contains(authors, strings.ToLower(listed.Author)) {
			if err := j.update(ctx, client, listed.Ref, holds); err != nil {
				return err
			}
		}
	}
	for _, key := range j.known.Keys() {
		if !holds[key] {
			j.gone(key, about, "the update is merged, closed or mended")
		}
	}
	return nil
}

// update sorts one dependency update, and notes which of its findings may still hold.
func (j *job) update(ctx context.Context, client forge.Client, ref forge.Ref, holds map[string]bool) error {
	p, err := client.Pull(ctx, ref)
	if err != nil {
		return err
	}
	checks, err := client.Checks(ctx, p)
	if err != nil {
		return err
	}
	mend, merge := fmt.Sprint("mend-", p.Number), fmt.Sprint("merge-", p.Number)
	at, title := p.URL+" at "+forge.Short(p.Head), "\n"+forge.Quote(p.Author, p.Title, 300)
	unsure := func(keys ...string) {
		for _, key := range keys {
			holds[key] = true
			j.record.Unsure = append(j.record.Unsure, ending{Key: key, Why: at + " is not ready"})
		}
	}
	switch ci := forge.Fold(checks); forge.Verdict(p.State, p.Merge, p.Draft, ci, false) {
	case "failing":
		holds[mend] = true
		unsure(merge)
		return j.red(ctx, client, p.Repo, p.Head, checks, findings.Finding{Key: mend, Text: "The dependency update " + at + " fails CI."})
	case forge.MergeConflict:
		holds[mend] = true
		unsure(merge)
		j.record.Found = append(j.record.Found, findings.Finding{Key: mend, Mark: extend.Mark(p.Head),
			Text: "The dependency update " + at + " is in conflict. Draft its resolution in a local commit; push nothing." + title})
	case "passing":
		holds[merge] = true
		j.record.Found = append(j.record.Found, findings.Finding{Key: merge, Mark: extend.Mark(p.Head), Role: kernel.RoleUser,
			Text: "The dependency update " + at + " passes CI. Review it, and merge it if you agree." + title})
	case forge.MergeBehind, forge.MergeDequeued:
		holds[merge] = true
		j.record.Found = append(j.record.Found, findings.Finding{Key: merge, Mark: extend.Mark(p.Head, p.Merge), Role: kernel.RoleUser,
			Text: "The dependency update " + at + " passes CI, but is " + p.Merge + ". Review it, and update or queue it again if you agree." + title})
	case forge.MergeUnknown: // it will be known at the next look
		holds[mend], holds[merge] = true, true
	default:
		unsure(mend, merge)
	}
	return nil
}

// pullRequests watches the open pull requests that are wanted, and syncs those that are watched.
func (j *job) pullRequests(ctx context.Context) error {
	client, about, err := j.connect(ctx)
	if err != nil {
		return err
	}
	open, err := client.OpenPulls(ctx, about.Repo)
	if err != nil {
		return err
	}
	author := strings.TrimPrefix(j.with["author"], "@")
	var branches []string
	if author == "" {
		if author, err = client.Viewer(ctx); err != nil {
			return err
		}
		branches = strings.Fields(j.site.Ask(ctx, "for-each-ref", "--format=%(refname:strip=2)", "refs/heads"))
	}
	synced, failure := issuefix.Sync(ctx, j.g)
	j.report.add(synced.Changes, synced.Notes)
	for _, p := range slices.Backward(open) {
		ours := p.HeadRepo.Is(p.Repo) && p.Branch != about.DefaultBranch && slices.Contains(branches, p.Branch)
		watched := slices.ContainsFunc(synced.Pulls, func(w issuefix.Pull) bool { return w.URL == p.URL })
		if !watched && (ours || author == "*" || author != "" && strings.EqualFold(p.Author, author)) {
			begun, err := issuefix.Watch(ctx, j.g, fmt.Sprintf("https://%s/%s/pull/%d", p.Host, p.Repo, p.Number))
			j.report.add(begun.Changes, begun.Notes)
			if err != nil {
				return err
			}
		}
	}
	return failure
}
