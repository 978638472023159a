package gitea

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"loopx/internal/forge"
	"loopx/internal/forge/rest"
)

type review struct {
	ID        int64  `json:"id"`
	User      user   `json:"user"`
	State     string `json:"state"`
	Body      string `json:"body"`
	Commit    string `json:"commit_id"`
	URL       string `json:"html_url"`
	Dismissed bool   `json:"dismissed"`
	Comments  int    `json:"comments_count"`
}

// reviews leaves out the unsent, and the requests for a review.
func (c *Client) reviews(ctx context.Context, ref forge.Ref) ([]review, error) {
	all, err := list[review](ctx, c, "the reviews of "+ref.String(), rest.Path(ref.Repo, "/pulls/%d/reviews", ref.Number), nil)
	return slices.DeleteFunc(all, func(r review) bool { return r.State == "PENDING" || r.State == "REQUEST_REVIEW" }), err
}

// Reviews returns the standing verdicts.
func (c *Client) Reviews(ctx context.Context, ref forge.Ref) ([]forge.Review, error) {
	all, err := c.reviews(ctx, ref)
	var verdicts []forge.Review
	for _, r := range all {
		state := map[string]string{"APPROVED": forge.Approved, "REQUEST_CHANGES": forge.ChangesRequested}[r.State]
		if state != "" && r.Dismissed {
			state = forge.Dismissed
		}
		verdicts = append(verdicts, forge.Review{ID: r.ID, By: r.User.name(), State: state, Commit: r.Commit, Body: r.Body, URL: r.URL})
	}
	return forge.Standing(verdicts), err
}

// Remarks reads the commented reviews, each review's comments on lines, and the conversation.
func (c *Client) Remarks(ctx context.Context, p forge.Pull) (remarks []forge.Remark, err error) {
	reviews, err := c.reviews(ctx, p.Ref)
	if err != nil {
		return nil, err
	}
	for _, r := range reviews {
		if r.State == "COMMENT" {
			remarks = append(remarks, forge.Remark{ID: fmt.Sprint("r", r.ID), By: r.User.name(), Body: r.Body, URL: r.URL, Review: r.ID})
		}
		onLines, err := c.onLines(ctx, p.Ref, r)
		if err != nil {
			return nil, err
		}
		remarks = append(remarks, onLines...)
	}
	if p.Comments == 0 {
		return remarks, nil
	}
	comments, err := c.conversation(ctx, p.Ref)
	for _, e := range comments {
		remarks = append(remarks, forge.Remark{ID: fmt.Sprint("c", e.ID), By: e.User.name(), Body: e.Body, URL: e.URL})
	}
	return remarks, err
}

func (c *Client) onLines(ctx context.Context, ref forge.Ref, r review) (remarks []forge.Remark, err error) {
	type comment struct {
		event
		Path     string `json:"path"`
		Line     int    `json:"position"`
		OldLine  int    `json:"original_position"`
		Resolver *user  `json:"resolver"`
	}
	if r.Comments == 0 {
		return nil, nil
	}
	all, _, err := rest.Get[[]comment](ctx, c.api, "the review comments of "+ref.String(), rest.Path(ref.Repo, "/pulls/%d/reviews/%d/comments", ref.Number, r.ID))
	slices.SortFunc(all, func(a, b comment) int { return cmp.Compare(a.ID, b.ID) })
	resolved := map[string]bool{} // only the first comment of a thread says so
	for _, e := range all {
		place := fmt.Sprintf("%s:%d", e.Path, cmp.Or(e.Line, e.OldLine))
		resolved[place] = resolved[place] || e.Resolver != nil
		remarks = append(remarks, forge.Remark{ID: fmt.Sprint("l", e.ID), By: e.User.name(), Body: e.Body, URL: e.URL, Place: place, Review: r.ID, Resolved: resolved[place]})
	}
	return remarks, err
}
