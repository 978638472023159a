package github

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	gh "github.com/google/go-github/v66/github"

	"loopx/internal/forge"
	"loopx/internal/forge/rest"
)

func (c *Client) reviews(ctx context.Context, ref forge.Ref) (reviews []forge.Review, err error) {
	if c.reviewed == ref {
		return c.lastReviews, nil
	}
	all, err := rest.List[gh.PullRequestReview](ctx, c.api, "the reviews of "+ref.String(), rest.Path(ref.Repo, "/pulls/%d/reviews", ref.Number))
	for _, r := range all {
		reviews = append(reviews, forge.Review{
			ID: r.GetID(), By: c.author(ref.Repo, r.User, r.GetAuthorAssociation()), State: strings.ToLower(r.GetState()),
			Commit: r.GetCommitID(), Association: strings.ToLower(r.GetAuthorAssociation()), Body: r.GetBody(), URL: r.GetHTMLURL(),
		})
	}
	if err == nil {
		c.reviewed, c.lastReviews = ref, reviews
	}
	return reviews, err
}

// Reviews returns the standing verdicts.
func (c *Client) Reviews(ctx context.Context, ref forge.Ref) ([]forge.Review, error) {
	c.reviewed = forge.Ref{}
	all, err := c.reviews(ctx, ref)
	return forge.Standing(all), err
}

// Remarks reads the commented reviews, the comments on lines and the conversation.
func (c *Client) Remarks(ctx context.Context, p forge.Pull) (remarks []forge.Remark, err error) {
	reviews, err := c.reviews(ctx, p.Ref)
	if err != nil {
		return nil, err
	}
	unsent := map[int64]bool{} // a token is shown its own user's drafts
	for _, r := range reviews {
		unsent[r.ID] = r.State == "pending"
		if r.State == "commented" {
			remarks = append(remarks, forge.Remark{ID: fmt.Sprint("r", r.ID), By: r.By, Body: r.Body, URL: r.URL, Review: r.ID})
		}
	}
	if p.LineComments > 0 {
		onLines, err := c.onLines(ctx, p, unsent)
		if err != nil {
			return nil, err
		}
		remarks = append(remarks, onLines...)
	}
	if p.Comments == 0 {
		return remarks, nil
	}
	comments, err := c.conversation(ctx, p.Ref)
	for _, comment := range comments {
		by := c.author(p.Repo, comment.User, comment.GetAuthorAssociation())
		remarks = append(remarks, forge.Remark{ID: fmt.Sprint("c", comment.GetID()), By: by, Body: comment.GetBody(), URL: comment.GetHTMLURL()})
	}
	return remarks, err
}

func (c *Client) onLines(ctx context.Context, p forge.Pull, unsent map[int64]bool) (remarks []forge.Remark, err error) {
	comments, err := rest.List[gh.PullRequestComment](ctx, c.api, "the review comments of "+p.Ref.String(), rest.Path(p.Repo, "/pulls/%d/comments", p.Number))
	if err != nil || len(comments) == 0 {
		return nil, err
	}
	resolved, err := c.resolved(ctx, p.Ref, fmt.Sprint(p.Updated.Unix(), len(comments), comments[len(comments)-1].GetID()))
	for _, comment := range comments {
		if !unsent[comment.GetPullRequestReviewID()] {
			remarks = append(remarks, forge.Remark{
				ID: fmt.Sprint("l", comment.GetID()), By: c.author(p.Repo, comment.User, comment.GetAuthorAssociation()), Body: comment.GetBody(), URL: comment.GetHTMLURL(),
				Place:  fmt.Sprintf("%s:%d", comment.GetPath(), cmp.Or(comment.GetLine(), comment.GetOriginalLine())),
				Review: comment.GetPullRequestReviewID(), Resolved: resolved[fmt.Sprint(cmp.Or(comment.GetInReplyTo(), comment.GetID()))],
			})
		}
	}
	return remarks, err
}

// resolved says, by the id of its first comment, whether a thread is known to be resolved.
func (c *Client) resolved(ctx context.Context, ref forge.Ref, mark string) (map[string]bool, error) {
	type page struct {
		Threads struct {
			Nodes []struct {
				IsResolved bool
				Comments   struct {
					Nodes []struct{ FullDatabaseID string }
				}
			}
			PageInfo struct {
				HasNextPage bool
				EndCursor   string
			}
		}
	}
	const fields = "threads:reviewThreads(first:100,after:$after){nodes{isResolved comments(first:1){nodes{fullDatabaseId}}} pageInfo{hasNextPage endCursor}}"
	resolved, cursor := map[string]bool{}, ""
	for range 20 {
		got, err := ask[page](ctx, c, ref, "pullRequest", fields, cursor, mark)
		for _, thread := range got.Data.Threads.Nodes {
			for _, first := range thread.Comments.Nodes {
				resolved[first.FullDatabaseID] = thread.IsResolved
			}
		}
		if err != nil || !got.Data.Threads.PageInfo.HasNextPage {
			return resolved, err
		}
		cursor = got.Data.Threads.PageInfo.EndCursor
	}
	return resolved, nil
}
