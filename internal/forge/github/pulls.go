package github

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	gh "github.com/google/go-github/v66/github"

	"loopx/internal/text/redact"
	"loopx/internal/text/words"
)

// The states of a pull request.
const (
	PullOpen   = "open"
	PullClosed = "closed" // without merging
	PullMerged = "merged"
)

// Whether an open pull request can be merged. GitHub works it out in the background.
const (
	MergeUnknown  = "unknown"
	MergeClean    = "clean"
	MergeConflict = "conflict"
)

// Pull is a pull request. One from a list lacks Merge.
type Pull struct {
	Ref
	// ID stays when the repository is renamed.
	ID                       int64
	URL, Title, Body, Author string
	State, Merge             string
	Draft, Private           bool
	// HeadRepo is zero once the fork is deleted.
	HeadRepo           Repo
	Branch, Head, Base string
	// MergeCommit is set once it is merged.
	MergeCommit     string
	Labels          []string
	Merged, Updated time.Time
}

func (c *Client) pullOf(p *gh.PullRequest, asked Repo) Pull {
	base := p.GetBase()
	pull := Pull{
		Ref: Ref{c.named(base.GetRepo().GetFullName(), asked), p.GetNumber()}, ID: p.GetID(),
		URL: p.GetHTMLURL(), Title: words.Line(redact.Mask(p.GetTitle()), 300), Body: p.GetBody(), Author: p.GetUser().GetLogin(),
		State: PullOpen, Merge: MergeUnknown, Draft: p.GetDraft(), Private: base.GetRepo().GetPrivate(),
		HeadRepo: c.named(p.GetHead().GetRepo().GetFullName(), Repo{}), Branch: p.GetHead().GetRef(), Head: p.GetHead().GetSHA(), Base: base.GetRef(),
		Labels: labelNames(p.Labels), Merged: p.GetMergedAt().Time, Updated: p.GetUpdatedAt().Time,
	}
	switch {
	case p.GetMerged() || p.MergedAt != nil:
		pull.State, pull.MergeCommit = PullMerged, p.GetMergeCommitSHA()
	case p.GetState() == "closed":
		pull.State = PullClosed
	case p.Mergeable == nil:
	case *p.Mergeable:
		pull.Merge = MergeClean
	default:
		pull.Merge = MergeConflict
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
func (c *Client) Pull(ctx context.Context, ref Ref) (Pull, error) {
	p, _, err := get[gh.PullRequest](ctx, c, "pull request "+ref.String(), ref.path("/pulls/%d", ref.Number))
	if err == nil && (p.GetNumber() == 0 || p.GetHead().GetSHA() == "") {
		err = unreachable("GitHub's reply for %s is not a pull request.", ref)
	}
	return c.pullOf(&p, ref.Repo), err
}

func (c *Client) pulls(ctx context.Context, repo Repo, path string) (pulls []Pull, err error) {
	all, err := list[*gh.PullRequest](ctx, c, "pull requests of "+repo.String(), repo.path("%s", path))
	for _, p := range all {
		pulls = append(pulls, c.pullOf(p, repo))
	}
	return pulls, err
}

// OpenPulls lists a repository's open pull requests.
func (c *Client) OpenPulls(ctx context.Context, repo Repo) ([]Pull, error) {
	return c.pulls(ctx, repo, "/pulls?state=open")
}

// PullsFrom lists the pull requests, in any state, from a branch of the owner's repository or fork.
func (c *Client) PullsFrom(ctx context.Context, repo Repo, owner, branch string) ([]Pull, error) {
	pulls, err := c.pulls(ctx, repo, "/pulls?state=all&head="+url.QueryEscape(owner+":"+branch))
	return slices.DeleteFunc(pulls, func(p Pull) bool { return p.Branch != branch }), err
}

// PullsWith lists the pull requests that hold a commit. One that was never pushed is in none.
func (c *Client) PullsWith(ctx context.Context, repo Repo, sha string) ([]Pull, error) {
	pulls, err := c.pulls(ctx, repo, "/commits/"+url.PathEscape(sha)+"/pulls")
	if hasStatus(err, http.StatusNotFound, http.StatusUnprocessableEntity) {
		return nil, nil
	}
	return pulls, err
}

// MergedSince lists the merged among the 2,000 pull requests that were last closed or updated after a time.
// The API has no such filter, but a merge is an update.
func (c *Client) MergedSince(ctx context.Context, repo Repo, since time.Time) (merged []Pull, err error) {
	next := repo.path("/pulls?state=closed&sort=updated&direction=desc&per_page=%d", perPage)
	for n := 0; next != "" && n < 20; n++ {
		var page []*gh.PullRequest
		if page, next, err = get[[]*gh.PullRequest](ctx, c, "pull requests of "+repo.String(), next); err != nil {
			return nil, err
		}
		for _, p := range page {
			if pull := c.pullOf(p, repo); pull.Updated.Before(since) {
				next = ""
			} else if pull.State == PullMerged {
				merged = append(merged, pull)
			}
		}
	}
	return merged, nil
}

// NewPull is a pull request to open, from a branch of the owner's repository or fork.
type NewPull struct {
	Owner, Branch, Base, Title, Body string
	Draft                            bool
}

// Create opens a pull request, or gives the open one that the branch already has.
func (c *Client) Create(ctx context.Context, repo Repo, n NewPull) (Pull, error) {
	p, _, err := c.api.PullRequests.Create(ctx, repo.Owner, repo.Name, &gh.NewPullRequest{
		Title: &n.Title, Head: new(n.Owner + ":" + n.Branch), Base: &n.Base, Body: &n.Body, Draft: &n.Draft,
	})
	if err == nil {
		return c.pullOf(p, repo), nil
	}
	err = explain("a new pull request in "+repo.String(), err)
	if hasStatus(err, http.StatusUnprocessableEntity) && strings.Contains(err.Error(), "already exists") {
		pulls, _ := c.PullsFrom(ctx, repo, n.Owner, n.Branch) // the first error says more
		if i := slices.IndexFunc(pulls, func(p Pull) bool { return p.State == PullOpen }); i >= 0 {
			return pulls[i], nil
		}
	}
	return Pull{}, err
}

// Closes reports whether the pull request says that it fixes the issue, and does not merely mention it.
func (p Pull) Closes(issue Ref) bool {
	fields := strings.Fields(strings.ToLower(p.Title + " . " + p.Body))
	for i := 1; i < len(fields); i++ {
		switch strings.Trim(fields[i-1], "(:*") {
		case "close", "closes", "closed", "fix", "fixes", "fixed", "resolve", "resolves", "resolved":
			named := strings.TrimRight(fields[i], ".,;:!)*")
			ref, err := parseRef(named)
			if ref.Name == "" {
				ref.Repo = p.Repo
			}
			ref.Host = issue.Host
			bare := strings.Trim(named, "0123456789") == "" // "fixes 12" links nothing
			if err == nil && !bare && ref.Is(issue) {
				return true
			}
		}
	}
	return false
}

// The verdicts that a reviewer can hold.
const (
	Approved         = "approved"
	ChangesRequested = "changes_requested"
)

// Review is one reviewer's standing verdict, and the commit that it was given on.
type Review struct {
	ID                                        int64
	By, State, Commit, Association, Body, URL string
}

// Reviews gives the standing verdict of each reviewer who has one.
func (c *Client) Reviews(ctx context.Context, ref Ref) (standing []Review, err error) {
	all, err := list[gh.PullRequestReview](ctx, c, "the reviews of "+ref.String(), ref.path("/pulls/%d/reviews", ref.Number))
	for _, r := range all {
		by, state := words.Line(r.GetUser().GetLogin(), 60), strings.ToLower(r.GetState())
		if by == "" {
			by = "ghost"
		}
		if state != Approved && state != ChangesRequested && state != "dismissed" {
			continue
		}
		standing = slices.DeleteFunc(standing, func(old Review) bool { return old.By == by })
		if state != "dismissed" {
			standing = append(standing, Review{r.GetID(), by, state, r.GetCommitID(), strings.ToLower(r.GetAuthorAssociation()), r.GetBody(), r.GetHTMLURL()})
		}
	}
	return standing, err
}

// Remarks quotes what a reviewer wrote in a review, with its comments on lines.
func (c *Client) Remarks(ctx context.Context, ref Ref, r Review) (string, error) {
	comments, err := list[gh.PullRequestComment](ctx, c, "the review comments of "+ref.String(), ref.path("/pulls/%d/comments", ref.Number))
	text := r.Body
	for _, comment := range comments {
		if comment.GetPullRequestReviewID() == r.ID {
			text += fmt.Sprintf("\n%s:%d: %s", comment.GetPath(), max(comment.GetLine(), comment.GetOriginalLine()), comment.GetBody())
		}
	}
	return Quote("the reviewer "+r.By, text, 12<<10), err
}

// Verdict sums up a pull request in one word: the first that holds.
func Verdict(state, merge string, draft bool, ci State, changesRequested bool) string {
	switch {
	case state != PullOpen:
		return state
	case merge == MergeConflict:
		return MergeConflict
	case ci == Failed:
		return "failing"
	case changesRequested:
		return ChangesRequested
	case ci == Held:
		return string(Held)
	case ci != Passed:
		return string(Pending)
	case draft:
		return "draft"
	case merge != MergeClean:
		return MergeUnknown
	}
	return "passing"
}
