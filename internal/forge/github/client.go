package github

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	gh "github.com/google/go-github/v66/github"

	"loopx/kernel"
)

const (
	perPage  = 100
	maxPages = 200
)

// Client is one host's API. What it learns of a branch's rules it keeps, so make a
// new [Site] for each round of reads.
type Client struct {
	api       *gh.Client
	transport *transport
	host      string
	required  map[string][]requiredCheck
}

// Client gives the client for a repository's host. It makes no request.
func (s *Site) Client(ctx context.Context, repo Repo) (*Client, error) {
	if !repo.Valid() {
		return nil, kernel.Refuse(kernel.CodeInvalid, "", "%q is not the name of a repository.", repo.Host+"/"+repo.String())
	}
	if c := s.clients[repo.Host]; c != nil {
		return c, nil
	}
	base, err := s.apiBase(repo.Host)
	if err != nil {
		return nil, err
	}
	t := &transport{site: s, api: base, token: s.token(ctx, base), next: &http.Transport{Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true}}
	c := &Client{transport: t, host: repo.Host, required: map[string][]requiredCheck{}}
	c.api = gh.NewClient(&http.Client{Transport: t, Timeout: 30 * time.Second, CheckRedirect: checkRedirect})
	c.api.BaseURL, c.api.UserAgent = base, "loopx"
	s.clients[repo.Host] = c
	return c, nil
}

// checkRedirect follows a rename, but not by turning a POST into a GET that looks like success.
func checkRedirect(req *http.Request, via []*http.Request) error {
	if req.Method != via[0].Method || len(via) > 5 {
		return errors.New("the repository has moved")
	}
	return nil
}

// get reads one reply, and gives the address of the next page if there is one.
func get[T any](ctx context.Context, c *Client, what, path string) (value T, next string, err error) {
	req, err := c.api.NewRequest(http.MethodGet, path, nil)
	if err != nil {
		return value, "", explain(what, err)
	}
	resp, err := c.api.Do(ctx, req, &value)
	if ctx.Err() != nil {
		return value, "", ctx.Err()
	}
	if err != nil {
		return value, "", explain(what, err)
	}
	return value, nextLink(resp.Header.Get("Link")), nil
}

// nextLink is followed as it stands, since it may hold a cursor and no page number.
func nextLink(header string) string {
	for link := range strings.SplitSeq(header, "<") {
		if address, rel, _ := strings.Cut(link, ">"); strings.Contains(rel, `rel="next"`) {
			return address
		}
	}
	return ""
}

// pages reads a whole list, or fails. items gives a page's entries, and the length of
// the whole list where the page tells it.
func pages[P, T any](ctx context.Context, c *Client, what, path string, items func(P) ([]T, int)) (all []T, err error) {
	path = withQuery(path, "per_page", strconv.Itoa(perPage))
	for n := 1; n <= maxPages; n++ {
		page, next, err := get[P](ctx, c, what, path)
		if err != nil {
			return nil, err
		}
		entries, total := items(page)
		all = append(all, entries...)
		// A full last page keeps its ETag when another follows it, and its saved links are then out of date.
		if next == "" && len(entries) == perPage && total == 0 && !strings.Contains(path, "after=") {
			next = withQuery(path, "page", strconv.Itoa(n+1))
		}
		path = next
		if next != "" {
			continue
		}
		if len(all) < total {
			return nil, unreachable("GitHub gave %d of the %d entries of %s. Try again later.", len(all), total, what)
		}
		return all, nil
	}
	return nil, kernel.Refuse(kernel.CodeTooLarge, "", "loopx reads at most %d entries of %s.", maxPages*perPage, what)
}

// list is pages, for a reply that is a bare list.
func list[T any](ctx context.Context, c *Client, what, path string) ([]T, error) {
	return pages(ctx, c, what, path, func(page []T) ([]T, int) { return page, 0 })
}

func withQuery(path, key, value string) string {
	base, query, _ := strings.Cut(path, "?")
	values, _ := url.ParseQuery(query) // it keeps what it can read
	values.Set(key, value)
	return base + "?" + values.Encode()
}

// About is what loopx needs to know of a repository.
type About struct {
	// Repo is its present name.
	Repo          Repo
	DefaultBranch string
	Private       bool
}

// About reads a repository, under any name that it has had.
func (c *Client) About(ctx context.Context, repo Repo) (About, error) {
	r, _, err := get[gh.Repository](ctx, c, "repository "+repo.String(), repo.path(""))
	return About{c.named(r.GetFullName(), repo), r.GetDefaultBranch(), r.GetPrivate()}, err
}

// Viewer gives the login that the token belongs to, or "" if it is no person's.
func (c *Client) Viewer(ctx context.Context) (string, error) {
	if c.transport.token == "" {
		return "", nil
	}
	user, _, err := get[gh.User](ctx, c, "the token's user", "user")
	if withheld(err) {
		return "", nil
	}
	return user.GetLogin(), err
}

// named reads the owner/name that a reply gives, or falls back on the one asked for.
func (c *Client) named(fullName string, asked Repo) Repo {
	owner, name, _ := strings.Cut(fullName, "/")
	if repo := (Repo{c.host, owner, name}); repo.Valid() {
		return repo
	}
	return asked
}
