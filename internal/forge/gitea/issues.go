package gitea

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"loopx/internal/forge"
	"loopx/internal/forge/rest"
	"loopx/internal/text/redact"
	"loopx/internal/text/words"
	"loopx/kernel/extend"
)

// entry is what an issue and a pull request have in common.
type entry struct {
	ID       int64     `json:"id"`
	Number   int       `json:"number"`
	URL      string    `json:"html_url"`
	Title    string    `json:"title"`
	Body     string    `json:"body"`
	User     user      `json:"user"`
	State    string    `json:"state"`
	Labels   []label   `json:"labels"`
	Comments int       `json:"comments"`
	Created  time.Time `json:"created_at"`
	Updated  time.Time `json:"updated_at"`
}

type label struct {
	Name string `json:"name"`
}

func (e entry) labelNames() (names []string) {
	for _, l := range e.Labels {
		names = append(names, l.Name)
	}
	return names
}

type issue struct {
	entry
	Assignees  []user    `json:"assignees"`
	Pull       *struct{} `json:"pull_request"`
	Repository struct {
		FullName string `json:"full_name"`
	} `json:"repository"`
}

func (c *Client) issueOf(i issue, asked forge.Repo) forge.Issue {
	shown := forge.Issue{
		Ref: forge.Ref{Repo: c.api.Named(i.Repository.FullName, asked), Number: i.Number}, ID: i.ID, URL: i.URL,
		Title: words.Line(redact.Mask(i.Title), 300), Body: i.Body, Author: i.User.name(), State: "open",
		IsPull: i.Pull != nil, Assigned: len(i.Assignees) > 0, Labels: i.labelNames(), Comments: i.Comments, Created: i.Created, Updated: i.Updated,
	}
	if i.State == "closed" { // no reason is kept
		shown.State = "completed"
	}
	return shown
}

// Issue reads one issue.
func (c *Client) Issue(ctx context.Context, ref forge.Ref) (forge.Issue, error) {
	i, _, err := rest.Get[issue](ctx, c.api, "issue "+ref.String(), rest.Path(ref.Repo, "/issues/%d", ref.Number))
	if err == nil && i.Number == 0 {
		err = rest.Unreachable("%s's reply for %s is not an issue.", c.api.Name, ref)
	}
	return c.issueOf(i, ref.Repo), err
}

// OpenIssues looks at each issue's labels itself, since a filter for a label that does not exist lets all through.
func (c *Client) OpenIssues(ctx context.Context, repo forge.Repo, label string) (issues []forge.Issue, err error) {
	path := rest.Path(repo, "/issues?state=open")
	if label != "" && !strings.Contains(label, ",") {
		path += "&labels=" + url.QueryEscape(label)
	}
	all, err := list[issue](ctx, c, "issues of "+repo.String(), path, nil)
	for _, i := range all {
		if shown := c.issueOf(i, repo); label == "" || shown.HasLabel(label) {
			issues = append(issues, shown)
		}
	}
	slices.SortFunc(issues, func(a, b forge.Issue) int { return b.Number - a.Number })
	return slices.CompactFunc(issues, func(a, b forge.Issue) bool { return a.Number == b.Number }), err
}

// event is an entry of a timeline or of a conversation.
type event struct {
	ID    int64     `json:"id"`
	Type  string    `json:"type"`
	User  user      `json:"user"`
	Body  string    `json:"body"`
	URL   string    `json:"html_url"`
	At    time.Time `json:"created_at"`
	Label label     `json:"label"`
	From  issue     `json:"ref_issue"`
	// Migrated names who wrote it on another forge. User is then whoever brought it here.
	Migrated string `json:"original_author"`
}

// conversation comes whole, in one reply.
func (c *Client) conversation(ctx context.Context, ref forge.Ref) ([]event, error) {
	all, _, err := rest.Get[[]event](ctx, c.api, "the comments of "+ref.String(), rest.Path(ref.Repo, "/issues/%d/comments", ref.Number))
	for i, e := range all {
		if e.Migrated != "" {
			all[i].User.Login = e.Migrated + " (elsewhere)"
		}
	}
	return all, err
}

// Comments reads an issue's conversation.
func (c *Client) Comments(ctx context.Context, ref forge.Ref) (comments []forge.Comment, err error) {
	all, err := c.conversation(ctx, ref)
	for _, e := range all {
		comments = append(comments, forge.Comment{By: e.User.name(), Body: e.Body})
	}
	return comments, err
}

func (c *Client) timeline(ctx context.Context, ref forge.Ref) ([]event, error) {
	return list[event](ctx, c, "the timeline of "+ref.String(), rest.Path(ref.Repo, "/issues/%d/timeline", ref.Number), nil)
}

// Mentions lists the pull requests that mention an issue.
func (c *Client) Mentions(ctx context.Context, ref forge.Ref) (pulls []forge.Ref, err error) {
	events, err := c.timeline(ctx, ref)
	for _, e := range events {
		if from := c.issueOf(e.From, forge.Repo{}); from.IsPull && from.Repo.Is(ref.Repo) && !slices.Contains(pulls, from.Ref) {
			pulls = append(pulls, from.Ref)
		}
	}
	return pulls, err
}

// Labelled reads the timeline, which has labels and new titles. No API tells of an edit
// to the body, so an outsider's counts as edited unless that can be ruled out.
func (c *Client) Labelled(ctx context.Context, i forge.Issue, label string) (l forge.Labelling, err error) {
	events, err := c.timeline(ctx, i.Ref)
	var id int64
	for _, e := range events {
		switch {
		case e.Type == "label" && e.Body == "1" && strings.EqualFold(e.Label.Name, label): // it is empty where one is taken off
			l, id = forge.Labelling{By: e.User.name(), At: e.At}, e.ID
		case e.Type == "change_title" && e.User.name() == i.Author:
			l.Edited = true
		}
	}
	if err != nil || id == 0 {
		return forge.Labelling{}, err
	}
	if l.ByMember, err = c.Member(ctx, i.Repo, l.By); err != nil {
		return l, err
	}
	// Besides its author, only those who may write can edit an issue.
	trusted, err := c.Member(ctx, i.Repo, i.Author)
	if err != nil || trusted || l.Edited {
		l.Edited = l.Edited && !trusted
		return l, err
	}
	key, body := fmt.Sprint("the body of ", i.URL, " at label ", id), extend.Mark(i.Body)
	switch labelled := forge.Recall[string](c.api.Notes, forge.SavedReplies, key); {
	case labelled != "":
		c.api.Notes.Keep(key)
		l.Edited = labelled != body
	case !i.Updated.After(l.At) || c.neverEdited(ctx, i.Ref):
		forge.Note(c.api.Notes, forge.SavedReplies, key, body)
	default:
		l.Edited = true
	}
	return l, nil
}

// neverEdited asks what an issue's own page asks. That takes no token, so it answers only for a public repository.
func (c *Client) neverEdited(ctx context.Context, ref forge.Ref) bool {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, c.web(fmt.Sprintf("%s/issues/%d/content-history/overview", ref.Repo, ref.Number)), nil)
	if err != nil {
		return false
	}
	once := *c.api.Bare
	once.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	resp, err := once.Do(req)
	if err != nil {
		return false
	}
	defer resp.Body.Close()
	var overview struct {
		// Edits counts them by comment, and the body's under 0.
		Edits map[string]int `json:"editedHistoryCountMap"`
	}
	err = json.NewDecoder(io.LimitReader(resp.Body, 1<<20)).Decode(&overview)
	return err == nil && resp.StatusCode == http.StatusOK && overview.Edits != nil && overview.Edits["0"] == 0
}
