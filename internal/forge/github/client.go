// Package github is the [forge.Client] of GitHub. It reads the REST API, and asks GraphQL
// only for what that lacks: who edited an issue, and which threads are resolved.
package github

import (
	"context"
	"net/url"
	"slices"
	"strings"

	gh "github.com/google/go-github/v66/github"

	"loopx/internal/forge"
	"loopx/internal/forge/rest"
	"loopx/internal/text/words"
)

// Client is one host's API.
type Client struct {
	api *rest.API
	// ownWorkflows returns the paths of the workflows that run loopx itself.
	ownWorkflows func(context.Context) []string
	required     map[string][]requiredCheck
	members      map[member]bool
	// lastReviews are those of the pull request reviewed, which Remarks need not read again.
	reviewed    forge.Ref
	lastReviews []forge.Review
}

type member struct{ repo, login string }

func memberOf(repo forge.Repo, login string) member {
	return member{strings.ToLower(repo.String()), strings.ToLower(login)}
}

// New returns a client. It makes no request.
func New(access rest.Access, ownWorkflows func(context.Context) []string) *Client {
	access.Name, access.TokenFrom, access.LoginHint, access.StatusHint = "GitHub", "GH_TOKEN or gh's login", "gh auth login", "gh auth status"
	return &Client{api: rest.New(access), ownWorkflows: ownWorkflows, required: map[string][]requiredCheck{}, members: map[member]bool{}}
}

// Close drops the connections.
func (c *Client) Close() { c.api.Bare.CloseIdleConnections() }

// About reads a repository.
func (c *Client) About(ctx context.Context, repo forge.Repo) (forge.About, error) {
	r, _, err := rest.Get[gh.Repository](ctx, c.api, "repository "+repo.String(), rest.Path(repo, ""))
	repo = c.api.Named(r.GetFullName(), repo)
	return forge.About{Repo: repo, URL: "https://" + repo.Host + "/" + repo.String(), DefaultBranch: r.GetDefaultBranch(), Private: r.GetPrivate()}, err
}

// Head returns the commit that a branch is at.
func (c *Client) Head(ctx context.Context, repo forge.Repo, branch string) (string, error) {
	b, _, err := rest.Get[gh.Branch](ctx, c.api, "branch "+branch+" of "+repo.String(), rest.Path(repo, "/branches/%s", url.PathEscape(branch)))
	return b.GetCommit().GetSHA(), err
}

// Viewer returns the token's login.
func (c *Client) Viewer(ctx context.Context) (string, error) {
	if c.api.Token == "" {
		return "", nil
	}
	user, _, err := rest.Get[gh.User](ctx, c.api, "the token's user", "user")
	if rest.Withheld(err) {
		return "", nil
	}
	return user.GetLogin(), err
}

// author returns the login of someone who wrote, and notes it if the reply calls them a member.
func (c *Client) author(repo forge.Repo, user *gh.User, association string) string {
	login := words.Line(user.GetLogin(), 60)
	if login == "" {
		return "ghost"
	}
	if slices.Contains([]string{"OWNER", "MEMBER", "COLLABORATOR"}, association) {
		c.members[memberOf(repo, login)] = true
	}
	return login
}

// Member goes by what replies have said of the login, and else asks for its role: a
// member whose membership is private is shown to many tokens as a mere contributor.
func (c *Client) Member(ctx context.Context, repo forge.Repo, login string) (bool, error) {
	key := memberOf(repo, login)
	if is, known := c.members[key]; known {
		return is, nil
	}
	if strings.EqualFold(login, repo.Owner) {
		return true, nil
	}
	if c.api.Token == "" || login == "" || login == "ghost" || strings.HasSuffix(login, "[bot]") {
		return false, nil
	}
	var role gh.RepositoryPermissionLevel
	path := rest.Path(repo, "/collaborators/%s/permission", url.PathEscape(login))
	_, err := c.api.Optional(path, func() (err error) {
		role, _, err = rest.Get[gh.RepositoryPermissionLevel](ctx, c.api, "the role of "+login+" in "+repo.String(), path)
		return err
	})
	if err != nil {
		return false, err
	}
	c.members[key] = role.GetPermission() == "admin" || role.GetPermission() == "write" || role.GetRoleName() == "triage" // anyone may read
	return c.members[key], nil
}
