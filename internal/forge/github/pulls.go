package github

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	gh "github.com/google/go-github/v66/github"

	"loopx/internal/forge"
	"loopx/internal/forge/rest"
	"loopx/internal/text/redact"
	"loopx/internal/text/words"
)

func (c *Client) pullOf(p *gh.PullRequest, asked forge.Repo) forge.Pull {
	base := p.GetBase()
	pull := forge.Pull{
		Ref: forge.Ref{Repo: c.api.Named(base.GetRepo().GetFullName(), asked), Number: p.GetNumber()}, ID: p.GetID(),
		URL: p.GetHTMLURL(), Title: words.Line(redact.Mask(p.GetTitle()), 300), Body: p.GetBody(), Author: p.GetUser().GetLogin(),
		State: forge.PullOpen, Merge: forge.MergeUnknown, Draft: p.GetDraft(), Private: base.GetRepo().GetPrivate(),
		HeadRepo: c.api.Named(p.GetHead().GetRepo().GetFullName(), forge.Repo{}), Branch: p.GetHead().GetRef(), Head: p.GetHead().GetSHA(), Base: base.GetRef(),
		Labels: labelNames(p.Labels), Merged: p.GetMergedAt().Time, Updated: p.GetUpdatedAt().Time,
		Said: p.GetMergeableState(), Comments: p.GetComments(), LineComments: p.GetReviewComments(),
	}
	switch {
	case p.GetMerged() || p.MergedAt != nil:
		pull.State, pull.MergeCommit = forge.PullMerged, p.GetMergeCommitSHA()
	case p.GetState() == "closed":
		pull.State = forge.PullClosed
	case p.Mergeable == nil:
	case *p.Mergeable && pull.Said == "behind":
		pull.Merge = forge.MergeBehind
	case *p.Mergeable:
		pull.Merge = forge.MergeClean
	default:
		pull.Merge = forge.MergeConflict
	}
	return pull
}

func labelNames(labels []*gh.Label) (names []string) {
	for _, label := range labels {
		names = append(names, label.GetName())
	}
	return names
}

// Pull reads one pull request.
func (c *Client) Pull(ctx context.Context, ref forge.Ref) (forge.Pull, error) {
	p, _, err := rest.Get[gh.PullRequest](ctx, c.api, "pull request "+ref.String(), rest.Path(ref.Repo, "/pulls/%d", ref.Number))
	if err == nil && (p.GetNumber() == 0 || p.GetHead().GetSHA() == "") {
		err = rest.Unreachable("GitHub's reply for %s is not a pull request.", ref)
	}
	pull := c.pullOf(&p, ref.Repo)
	if err != nil || pull.Merge != forge.MergeClean || pull.Draft {
		return pull, err
	}
	out, err := c.dequeued(ctx, pull.Ref)
	if out {
		pull.Merge = forge.MergeDequeued
	}
	return pull, err
}

func (c *Client) pulls(ctx context.Context, repo forge.Repo, path string) (pulls []forge.Pull, err error) {
	all, err := rest.List[*gh.PullRequest](ctx, c.api, "pull requests of "+repo.String(), rest.Path(repo, "%s", path))
	for _, p := range all {
		pulls = append(pulls, c.pullOf(p, repo))
	}
	return pulls, err
}

// OpenPulls lists a repository's open pull requests.
func (c *Client) OpenPulls(ctx context.Context, repo forge.Repo) ([]forge.Pull, error) {
	return c.pulls(ctx, repo, "/pulls?state=open")
}

// PullsFrom lists the pull requests, in any state, from a branch of the owner's repository or fork.
func (c *Client) PullsFrom(ctx context.Context, repo forge.Repo, owner, branch string) ([]forge.Pull, error) {
	pulls, err := c.pulls(ctx, repo, "/pulls?state=all&head="+url.QueryEscape(owner+":"+branch))
	return slices.DeleteFunc(pulls, func(p forge.Pull) bool { return p.Branch != branch }), err
}

// PullsWith lists the pull requests that hold a commit. One that was never pushed is in none.
func (c *Client) PullsWith(ctx context.Context, repo forge.Repo, sha string) ([]forge.Pull, error) {
	pulls, err := c.pulls(ctx, repo, "/commits/"+url.PathEscape(sha)+"/pulls")
	if rest.HasStatus(err, http.StatusNotFound, http.StatusUnprocessableEntity) {
		return nil, nil
	}
	return pulls, err
}

// MergedSince lists the merged among the 2,000 pull requests that were last closed or updated after a time.
// The API has no such filter, but a merge is an update.
func (c *Client) MergedSince(ctx context.Context, repo forge.Repo, since time.Time) (merged []forge.Pull, err error) {
	next := rest.Path(repo, "/pulls?state=closed&sort=updated&direction=desc&per_page=%d", rest.PerPage)
	for n := 0; next != "" && n < 20; n++ {
		var page []*gh.PullRequest
		if page, next, err = rest.Get[[]*gh.PullRequest](ctx, c.api, "pull requests of "+repo.String(), next); err != nil {
			return nil, err
		}
		for _, p := range page {
			if pull := c.pullOf(p, repo); pull.Updated.Before(since) {
				next = ""
			} else if pull.State == forge.PullMerged {
				merged = append(merged, pull)
			}
		}
	}
	return merged, nil
}

// Create opens a pull request, or gives the open one that the branch already has.
func (c *Client) Create(ctx context.Context, repo forge.Repo, n forge.NewPull) (forge.Pull, error) {
	body := gh.NewPullRequest{Title: &n.Title, Head: new(n.Owner + ":" + n.Branch), Base: &n.Base, Body: &n.Body, Draft: &n.Draft}
	if n.Fork != "" { // the owner alone does not tell a fork from a repository of the same organisation
		body.HeadRepo = new(n.Owner + "/" + n.Fork)
	}
	p, err := rest.Post[*gh.PullRequest](ctx, c.api, "a new pull request in "+repo.String(), rest.Path(repo, "/pulls"), body)
	if err == nil {
		return c.pullOf(p, repo), nil
	}
	if rest.HasStatus(err, http.StatusUnprocessableEntity) && strings.Contains(err.Error(), "already exists") {
		pulls, _ := c.PullsFrom(ctx, repo, n.Owner, n.Branch) // the first error says more
		if i := slices.IndexFunc(pulls, n.OpenAs); i >= 0 {
			return pulls[i], nil
		}
	}
	return forge.Pull{}, err
}
