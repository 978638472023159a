// Package gitea is the [forge.Client] of Gitea, and of Forgejo, which grew out of it.
package gitea

import (
	"context"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"loopx/internal/forge"
	"loopx/internal/forge/rest"
	"loopx/internal/text/words"
)

const (
	perPage  = 50
	maxPages = 400
)

// Client is one host's API.
type Client struct {
	api *rest.API
	// merge returns whether a pull request's head merges into a commit of its base, by git's own word.
	merge   func(ctx context.Context, p forge.Pull, base string) string
	writers map[forge.Repo][]user
}

// New returns a client. It makes no request.
func New(access rest.Access, merge func(ctx context.Context, p forge.Pull, base string) string) *Client {
	access.NullLists = true
	return &Client{api: rest.New(access), merge: merge, writers: map[forge.Repo][]user{}}
}

// Close drops the connections.
func (c *Client) Close() { c.api.Bare.CloseIdleConnections() }

// web returns the address of a page, by its path from the server's root.
func (c *Client) web(path string) string {
	return strings.TrimSuffix(c.api.Base.String(), "api/v1/") + path
}

type user struct {
	Login string `json:"login"`
}

func (u user) name() string {
	if u.Login == "" {
		return "ghost"
	}
	return words.Line(u.Login, 60)
}

type repository struct {
	FullName      string `json:"full_name"`
	DefaultBranch string `json:"default_branch"`
	Private       bool   `json:"private"`
	Owner         struct {
		Visibility string `json:"visibility"`
	} `json:"owner"`
}

// hidden reports whether some cannot read it: a repository is no more public than its owner.
func (r repository) hidden() bool {
	return r.Private || r.Owner.Visibility == "limited" || r.Owner.Visibility == "private"
}

// pages reads a list until a page is empty, or until enough says so. Not every list has
// links, and a short page need not be the last: some are filtered after they are cut.
func pages[P, T any](ctx context.Context, c *Client, what, path string, items func(P) []T, enough func([]T) bool) (all []T, err error) {
	path = rest.WithQuery(path, "limit", strconv.Itoa(perPage))
	for n := 1; n <= maxPages; n++ {
		page, _, err := rest.Get[P](ctx, c.api, what, rest.WithQuery(path, "page", strconv.Itoa(n)))
		if err != nil {
			return nil, err
		}
		entries := items(page)
		all = append(all, entries...)
		if len(entries) == 0 || enough != nil && enough(all) {
			return all, nil
		}
	}
	return nil, rest.TooLong(len(all), what)
}

// list is pages, for a reply that is a bare list.
func list[T any](ctx context.Context, c *Client, what, path string, enough func([]T) bool) ([]T, error) {
	return pages(ctx, c, what, path, func(page []T) []T { return page }, enough)
}

// About reads a repository.
func (c *Client) About(ctx context.Context, repo forge.Repo) (forge.About, error) {
	r, _, err := rest.Get[repository](ctx, c.api, "repository "+repo.String(), rest.Path(repo, ""))
	repo = c.api.Named(r.FullName, repo)
	return forge.About{Repo: repo, URL: c.web(repo.String()), DefaultBranch: r.DefaultBranch, Private: r.hidden()}, err
}

type branch struct {
	Commit struct {
		ID string `json:"id"`
	} `json:"commit"`
	Checked  bool     `json:"enable_status_check"`
	Required []string `json:"status_check_contexts"`
	// Rule names its protection, but only to an administrator.
	Rule string `json:"effective_branch_protection_name"`
}

func (c *Client) branch(ctx context.Context, repo forge.Repo, name string) (branch, error) {
	b, _, err := rest.Get[branch](ctx, c.api, "branch "+name+" of "+repo.String(), rest.Path(repo, "/branches/%s", url.PathEscape(name)))
	return b, err
}

// Head returns the commit that a branch is at.
func (c *Client) Head(ctx context.Context, repo forge.Repo, name string) (string, error) {
	b, err := c.branch(ctx, repo, name)
	return b.Commit.ID, err
}

// Viewer returns the token's login.
func (c *Client) Viewer(ctx context.Context) (string, error) {
	if c.api.Token == "" {
		return "", nil
	}
	u, _, err := rest.Get[user](ctx, c.api, "the token's user", "user")
	if rest.Withheld(err) {
		return "", nil
	}
	return u.Login, err
}

// Member goes by who can be assigned an issue. Those are the ones who may write, and
// unlike a role they are told to any token.
func (c *Client) Member(ctx context.Context, repo forge.Repo, login string) (bool, error) {
	if strings.EqualFold(login, repo.Owner) {
		return true, nil
	}
	writers, known := c.writers[repo]
	if !known && c.api.Token != "" {
		var err error
		if writers, _, err = rest.Get[[]user](ctx, c.api, "the members of "+repo.String(), rest.Path(repo, "/assignees")); err != nil {
			return false, err
		}
		c.writers[repo] = writers
	}
	return slices.ContainsFunc(writers, func(u user) bool { return strings.EqualFold(u.Login, login) }), nil
}
