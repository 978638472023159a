package github

import (
	"context"
	"net/url"
	"strings"

	gh "github.com/google/go-github/v66/github"

	"loopx/internal/forge"
	"loopx/internal/forge/rest"
	"loopx/internal/text/redact"
	"loopx/internal/text/words"
)

// issueOf takes the name from the reply, since an issue may have been transferred.
func (c *Client) issueOf(i *gh.Issue, asked forge.Repo) forge.Issue {
	_, fullName, _ := strings.Cut(i.GetRepositoryURL(), "/repos/")
	repo := c.api.Named(fullName, asked)
	issue := forge.Issue{
		Ref: forge.Ref{Repo: repo, Number: i.GetNumber()}, ID: i.GetID(), URL: i.GetHTMLURL(),
		Title: words.Line(redact.Mask(i.GetTitle()), 300), Body: i.GetBody(), Author: c.author(repo, i.User, i.GetAuthorAssociation()),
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
func (c *Client) Issue(ctx context.Context, ref forge.Ref) (forge.Issue, error) {
	i, _, err := rest.Get[gh.Issue](ctx, c.api, "issue "+ref.String(), rest.Path(ref.Repo, "/issues/%d", ref.Number))
	if err == nil && i.GetNumber() == 0 {
		err = rest.Unreachable("GitHub's reply for %s is not an issue.", ref)
	}
	return c.issueOf(&i, ref.Repo), err
}

// OpenIssues lists a repository's open issues and pull requests, the newest first.
func (c *Client) OpenIssues(ctx context.Context, repo forge.Repo, label string) (issues []forge.Issue, err error) {
	path := rest.Path(repo, "/issues?state=open")
	if label != "" && !strings.Contains(label, ",") { // a comma would make two labels of it
		path += "&labels=" + url.QueryEscape(label)
	}
	all, err := rest.List[*gh.Issue](ctx, c.api, "issues of "+repo.String(), path)
	seen := map[int]bool{} // a new issue pushes the last of one page onto the next
	for _, i := range all {
		if issue := c.issueOf(i, repo); !seen[issue.Number] && (label == "" || issue.HasLabel(label)) {
			seen[issue.Number] = true
			issues = append(issues, issue)
		}
	}
	return issues, err
}

func (c *Client) conversation(ctx context.Context, ref forge.Ref) ([]gh.IssueComment, error) {
	return rest.List[gh.IssueComment](ctx, c.api, "the comments of "+ref.String(), rest.Path(ref.Repo, "/issues/%d/comments", ref.Number))
}

// Comments reads an issue's conversation.
func (c *Client) Comments(ctx context.Context, ref forge.Ref) (comments []forge.Comment, err error) {
	all, err := c.conversation(ctx, ref)
	for _, comment := range all {
		comments = append(comments, forge.Comment{By: c.author(ref.Repo, comment.User, comment.GetAuthorAssociation()), Body: comment.GetBody()})
	}
	return comments, err
}
