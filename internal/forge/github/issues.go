package github

import (
	"context"
	"slices"
	"strings"
	"time"

	gh "github.com/google/go-github/v66/github"

	"loopx/internal/text/redact"
	"loopx/internal/text/words"
)

// Issue is an issue, or a pull request as the issue endpoints show it.
type Issue struct {
	Ref
	ID                       int64
	URL, Title, Body, Author string
	// State is open, or why it was closed: completed, not_planned or duplicate.
	State            string
	IsPull, Assigned bool
	Labels           []string
	Comments         int
	Created, Updated time.Time
}

// issueOf takes the name from the reply, since an issue may have been transferred.
func (c *Client) issueOf(i *gh.Issue, asked Repo) Issue {
	_, fullName, _ := strings.Cut(i.GetRepositoryURL(), "/repos/")
	issue := Issue{
		Ref: Ref{c.named(fullName, asked), i.GetNumber()}, ID: i.GetID(), URL: i.GetHTMLURL(),
		Title: words.Line(redact.Mask(i.GetTitle()), 300), Body: i.GetBody(), Author: words.Line(i.GetUser().GetLogin(), 60),
		State: "open", IsPull: i.IsPullRequest(), Assigned: len(i.Assignees) > 0, Labels: labelNames(i.Labels), Comments: i.GetComments(),
		Created: i.GetCreatedAt().Time, Updated: i.GetUpdatedAt().Time,
	}
	if i.GetState() == "closed" {
		if issue.State = words.Line(i.GetStateReason(), 30); issue.State == "" {
			issue.State = "completed"
		}
	}
	return issue
}

// Issue reads one issue.
func (c *Client) Issue(ctx context.Context, ref Ref) (Issue, error) {
	i, _, err := get[gh.Issue](ctx, c, "issue "+ref.String(), ref.path("/issues/%d", ref.Number))
	if err == nil && i.GetNumber() == 0 {
		err = unreachable("GitHub's reply for %s is not an issue.", ref)
	}
	return c.issueOf(&i, ref.Repo), err
}

// OpenIssues lists a repository's open issues and pull requests, the newest first.
func (c *Client) OpenIssues(ctx context.Context, repo Repo) (issues []Issue, err error) {
	all, err := list[*gh.Issue](ctx, c, "issues of "+repo.String(), repo.path("/issues?state=open"))
	seen := map[int]bool{} // a new issue pushes the last of one page onto the next
	for _, i := range all {
		if !seen[i.GetNumber()] {
			seen[i.GetNumber()] = true
			issues = append(issues, c.issueOf(i, repo))
		}
	}
	return issues, err
}

// Comment is one entry of an issue's conversation.
type Comment struct{ By, Body string }

// Comments reads an issue's conversation, the oldest first.
func (c *Client) Comments(ctx context.Context, ref Ref) (comments []Comment, err error) {
	all, err := list[gh.IssueComment](ctx, c, "the comments of "+ref.String(), ref.path("/issues/%d/comments", ref.Number))
	for _, comment := range all {
		comments = append(comments, Comment{words.Line(comment.GetUser().GetLogin(), 60), comment.GetBody()})
	}
	return comments, err
}

// Mentions lists the pull requests of the issue's own repository that mention it.
func (c *Client) Mentions(ctx context.Context, ref Ref) (pulls []Ref, err error) {
	type event struct { // the other events have many shapes, which are not needed
		Event  string     `json:"event"`
		Source *gh.Source `json:"source"`
	}
	events, err := list[event](ctx, c, "the timeline of "+ref.String(), ref.path("/issues/%d/timeline", ref.Number))
	for _, e := range events {
		if from := e.Source.GetIssue(); e.Event == "cross-referenced" && from != nil && from.IsPullRequest() {
			if pull := c.issueOf(from, Repo{}).Ref; pull.Repo.Is(ref.Repo) && !slices.Contains(pulls, pull) {
				pulls = append(pulls, pull)
			}
		}
	}
	return pulls, err
}
