package gitea

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"loopx/internal/forge"
	"loopx/internal/forge/rest"
	"loopx/internal/text/redact"
	"loopx/internal/text/words"
)

const (
	// draftPrefix is what makes a draft of a pull request.
	draftPrefix = "WIP: "
	// recentlyClosed is how many closed pull requests are searched for a branch or a commit, which no filter takes.
	recentlyClosed = 100
)

type pull struct {
	entry
	Draft       bool      `json:"draft"`
	Mergeable   bool      `json:"mergeable"`
	Merged      bool      `json:"merged"`
	MergedAt    time.Time `json:"merged_at"`
	MergeCommit string    `json:"merge_commit_sha"`
	MergeBase   string    `json:"merge_base"`
	Head        side      `json:"head"`
	Base        side      `json:"base"`
}

type side struct {
	// Branch is the label, which unlike the ref stays when the branch is deleted.
	Branch string     `json:"label"`
	SHA    string     `json:"sha"`
	Repo   repository `json:"repo"`
}

func (c *Client) pullOf(p pull, asked forge.Repo) forge.Pull {
	title, draft := strings.CutPrefix(p.Title, draftPrefix)
	shown := forge.Pull{
		Ref: forge.Ref{Repo: c.api.Named(p.Base.Repo.FullName, asked), Number: p.Number}, ID: p.ID,
		URL: p.URL, Title: words.Line(redact.Mask(title), 300), Body: p.Body, Author: p.User.name(),
		State: forge.PullOpen, Merge: forge.MergeUnknown, Draft: p.Draft || draft, Private: p.Base.Repo.hidden(),
		HeadRepo: c.api.Named(p.Head.Repo.FullName, forge.Repo{}), Branch: p.Head.Branch, Head: p.Head.SHA, Base: p.Base.Branch,
		Labels: p.labelNames(), Merged: p.MergedAt, Updated: p.Updated, Comments: p.Comments,
	}
	if p.Merged {
		shown.State, shown.MergeCommit = forge.PullMerged, p.MergeCommit
	} else if p.State == "closed" {
		shown.State = forge.PullClosed
	}
	return shown
}

// Pull reads one pull request. The server calls it unmergeable alike when it is a draft,
// is being checked or is in conflict, so git is asked which it is.
func (c *Client) Pull(ctx context.Context, ref forge.Ref) (forge.Pull, error) {
	p, _, err := rest.Get[pull](ctx, c.api, "pull request "+ref.String(), rest.Path(ref.Repo, "/pulls/%d", ref.Number))
	if err == nil && (p.Number == 0 || p.Head.SHA == "" && p.State != "closed") {
		err = rest.Unreachable("%s's reply for %s is not a pull request.", c.api.Name, ref)
	}
	shown := c.pullOf(p, ref.Repo)
	if err != nil || shown.State != forge.PullOpen {
		return shown, err
	}
	if p.MergeBase == p.Base.SHA {
		shown.Merge = forge.MergeClean
		return shown, nil
	}
	shown.Merge = c.merge(ctx, shown, p.Base.SHA)
	if shown.Merge == forge.MergeUnknown && p.Mergeable {
		shown.Merge = forge.MergeBehind
	}
	if shown.Merge == forge.MergeBehind {
		var strict bool
		if strict, err = c.strict(ctx, shown); !strict {
			shown.Merge = forge.MergeClean
		}
	}
	return shown, err
}

// strict reports whether a pull request's base is known to take only branches that are up to date.
func (c *Client) strict(ctx context.Context, p forge.Pull) (bool, error) {
	b, err := c.branch(ctx, p.Repo, p.Base)
	if err != nil || b.Rule == "" {
		return false, err
	}
	type protection struct {
		Strict bool `json:"block_on_outdated_branch"`
	}
	rule, _, err := rest.Get[protection](ctx, c.api, "the protection of "+p.Base, rest.Path(p.Repo, "/branch_protections/%s", url.PathEscape(b.Rule)))
	if rest.Withheld(err) {
		return false, nil
	}
	return rule.Strict, err
}

func (c *Client) pulls(ctx context.Context, repo forge.Repo, query string, enough func([]pull) bool) (pulls []forge.Pull, err error) {
	all, err := list(ctx, c, "pull requests of "+repo.String(), rest.Path(repo, "/pulls?%s", query), enough)
	for _, p := range all {
		if p.Number != 0 { // one that the server cannot show is null
			pulls = append(pulls, c.pullOf(p, repo))
		}
	}
	return pulls, err
}

// OpenPulls lists a repository's open pull requests.
func (c *Client) OpenPulls(ctx context.Context, repo forge.Repo) ([]forge.Pull, error) {
	return c.pulls(ctx, repo, "state=open", nil)
}

// search looks among the open pull requests, and then among those that were last closed.
func (c *Client) search(ctx context.Context, repo forge.Repo, wanted func(forge.Pull) bool) ([]forge.Pull, error) {
	open, err := c.OpenPulls(ctx, repo)
	if err != nil {
		return nil, err
	}
	closed, err := c.pulls(ctx, repo, "state=closed&sort=recentupdate", func(all []pull) bool { return len(all) >= recentlyClosed })
	return slices.DeleteFunc(append(open, closed...), func(p forge.Pull) bool { return !wanted(p) }), err
}

// PullsFrom lists the pull requests from a branch.
func (c *Client) PullsFrom(ctx context.Context, repo forge.Repo, owner, branch string) ([]forge.Pull, error) {
	return c.search(ctx, repo, func(p forge.Pull) bool { return p.Branch == branch && strings.EqualFold(p.HeadRepo.Owner, owner) })
}

// PullsWith lists the pull requests whose head is a commit.
func (c *Client) PullsWith(ctx context.Context, repo forge.Repo, sha string) ([]forge.Pull, error) {
	return c.search(ctx, repo, func(p forge.Pull) bool { return p.Head == sha })
}

// MergedSince lists the merged among the 2,000 pull requests that were last closed or updated after a time.
func (c *Client) MergedSince(ctx context.Context, repo forge.Repo, since time.Time) ([]forge.Pull, error) {
	closed, err := c.pulls(ctx, repo, "state=closed&sort=recentupdate", func(all []pull) bool { return len(all) >= 2000 || all[len(all)-1].Updated.Before(since) })
	return slices.DeleteFunc(closed, func(p forge.Pull) bool { return p.State != forge.PullMerged || p.Updated.Before(since) }), err
}

// Create opens a pull request, or returns the open one that the branch already has.
func (c *Client) Create(ctx context.Context, repo forge.Repo, n forge.NewPull) (forge.Pull, error) {
	body := map[string]string{"title": n.Title, "body": n.Body, "base": n.Base, "head": n.Branch}
	if n.Draft {
		body["title"] = draftPrefix + n.Title
	}
	if !strings.EqualFold(cmp.Or(n.Owner, repo.Owner), repo.Owner) {
		body["head"] = n.Owner + ":" + n.Branch
	} else if n.Fork != "" && !strings.EqualFold(n.Fork, repo.Name) { // a server that cannot read this must not take the base's own branch
		body["head"] = n.Owner + "/" + n.Fork + ":" + n.Branch
	}
	p, err := rest.Post[pull](ctx, c.api, "a new pull request in "+repo.String(), rest.Path(repo, "/pulls"), body)
	if rest.HasStatus(err, http.StatusConflict) {
		pulls, _ := c.PullsFrom(ctx, repo, n.Owner, n.Branch) // the first error says more
		if i := slices.IndexFunc(pulls, n.OpenAs); i >= 0 {
			return pulls[i], nil
		}
	}
	if err != nil {
		return forge.Pull{}, err
	}
	return c.pullOf(p, repo), nil
}
