package github

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	gh "github.com/google/go-github/v66/github"

	"loopx/internal/forge"
	"loopx/internal/forge/rest"
)

// event has the few fields that are needed of a timeline's many shapes.
type event struct {
	Event  string     `json:"event"`
	Actor  *gh.User   `json:"actor"`
	At     time.Time  `json:"created_at"`
	Label  *gh.Label  `json:"label"`
	Source *gh.Source `json:"source"`
}

func (c *Client) timeline(ctx context.Context, ref forge.Ref) ([]event, error) {
	return rest.List[event](ctx, c.api, "the timeline of "+ref.String(), rest.Path(ref.Repo, "/issues/%d/timeline", ref.Number))
}

// Mentions lists the pull requests that mention an issue.
func (c *Client) Mentions(ctx context.Context, ref forge.Ref) (pulls []forge.Ref, err error) {
	events, err := c.timeline(ctx, ref)
	for _, e := range events {
		if from := e.Source.GetIssue(); e.Event == "cross-referenced" && from != nil && from.IsPullRequest() {
			if pull := c.issueOf(from, forge.Repo{}).Ref; pull.Repo.Is(ref.Repo) && !slices.Contains(pulls, pull) {
				pulls = append(pulls, pull)
			}
		}
	}
	return pulls, err
}

// dequeued reports whether a pull request was taken out of a merge queue, and has had no commit since.
func (c *Client) dequeued(ctx context.Context, ref forge.Ref) (out bool, err error) {
	events, err := c.timeline(ctx, ref)
	for _, e := range events {
		switch e.Event {
		case "removed_from_merge_queue":
			out = true
		case "added_to_merge_queue", "committed", "head_ref_force_pushed", "merged": // a merge takes it out too
			out = false
		}
	}
	return out, err
}

// Labelled reads the timeline, which has labels and new titles, but no edits of the body.
func (c *Client) Labelled(ctx context.Context, issue forge.Issue, label string) (l forge.Labelling, err error) {
	events, err := c.timeline(ctx, issue.Ref)
	if err != nil {
		return l, err
	}
	var editors []string
	for _, e := range events {
		switch by := c.author(issue.Repo, e.Actor, ""); {
		case e.Event == "labeled" && strings.EqualFold(e.Label.GetName(), label):
			l, editors = forge.Labelling{By: by, At: e.At}, nil
			// Only those with a role may label, but a template does so in the name of whoever fills it in.
			l.ByMember = e.Actor.GetLogin() != "" && e.Actor.GetType() != "Bot" && by != issue.Author
		case e.Event == "renamed":
			editors = append(editors, by)
		}
	}
	if l.By == "" {
		return l, nil
	}
	// Besides its author, only those who may write can edit an issue.
	trusted, err := c.Member(ctx, issue.Repo, issue.Author)
	l.ByMember = l.ByMember || trusted && l.By == issue.Author
	if err != nil || trusted {
		return l, err
	}
	if l.Edited = slices.Contains(editors, issue.Author); !l.Edited {
		l.Edited, err = c.editedSince(ctx, issue, l.At)
	}
	return l, err
}

// editedSince reports whether an issue's author may have edited its body after a time.
func (c *Client) editedSince(ctx context.Context, issue forge.Issue, since time.Time) (bool, error) {
	type history struct {
		Edits struct {
			Nodes []struct {
				EditedAt time.Time
				Editor   struct{ Login string }
			}
			PageInfo struct{ HasNextPage bool }
		}
	}
	const fields = "edits:userContentEdits(first:100,after:$after){nodes{editedAt editor{login}} pageInfo{hasNextPage}}"
	got, err := ask[history](ctx, c, issue.Ref, "issue", fields, "", fmt.Sprint(issue.Body, issue.Updated.Unix()))
	if err != nil || !got.Known || got.Data.Edits.PageInfo.HasNextPage {
		return issue.Updated.After(since), err
	}
	for _, edit := range got.Data.Edits.Nodes {
		by := edit.Editor.Login
		if !edit.EditedAt.Before(since) && edit.EditedAt.After(issue.Created) && (by == "" || by == strings.TrimSuffix(issue.Author, "[bot]")) {
			return true, nil
		}
	}
	return false, nil
}
