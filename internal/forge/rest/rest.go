// Package rest talks to a forge's JSON API: it keeps the token to its host, makes reads
// conditional, follows pages, waits out rate limits and says what a failure means.
package rest

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	gh "github.com/google/go-github/v66/github"

	"loopx/internal/forge"
	"loopx/kernel"
)

const (
	// PerPage is how many entries a page is asked to hold.
	PerPage  = 100
	maxPages = 200
	// keptWithheld is how long a feature that was refused is not asked for again.
	keptWithheld = time.Hour
)

// Access says where an API is and how to get in.
type Access struct {
	// Name is the kind of forge, for messages, and Host is that of its repositories.
	Name, Host string
	Base       *url.URL
	Token      string
	// TokenFrom says where a token comes from. The hints are commands that get one and show it, if there are any.
	TokenFrom, LoginHint, StatusHint string
	Notes                            forge.Notes
	// NullLists says that an empty list may come as null.
	NullLists bool
}

// Account tells one token's notes from another's. Only its hash is ever stored.
func (a Access) Account() string { return a.Base.Host + " " + a.Token }

// API is one host's API.
type API struct {
	Access
	// Client sends requests to the API alone, and Bare anywhere, with no token.
	Client *gh.Client
	Bare   *http.Client
}

// New returns an API. It makes no request.
func New(access Access) *API {
	next := &http.Transport{Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true}
	a := &API{Access: access, Bare: &http.Client{Transport: next, Timeout: 30 * time.Second}}
	a.Client = gh.NewClient(&http.Client{Transport: &transport{access, next}, Timeout: 30 * time.Second, CheckRedirect: checkRedirect})
	a.Client.BaseURL, a.Client.UserAgent = access.Base, "loopx"
	return a
}

// checkRedirect follows a rename, but not by turning a POST into a GET that looks like success.
func checkRedirect(req *http.Request, via []*http.Request) error {
	if req.Method != via[0].Method || len(via) > 5 {
		return errors.New("the repository has moved")
	}
	return nil
}

// Path returns a path below a repository's.
func Path(repo forge.Repo, format string, args ...any) string {
	return "repos/" + repo.String() + fmt.Sprintf(format, args...)
}

// Named reads the owner/name that a reply gives, or falls back on the one asked for.
func (a *API) Named(fullName string, asked forge.Repo) forge.Repo {
	owner, name, _ := strings.Cut(fullName, "/")
	if repo := (forge.Repo{Host: a.Host, Owner: owner, Name: name}); repo.Valid() {
		return repo
	}
	return asked
}

// Get reads one reply, and returns the address of the next page if there is one.
func Get[T any](ctx context.Context, a *API, what, path string) (value T, next string, err error) {
	return send[T](ctx, a, http.MethodGet, what, path, nil)
}

// Post sends a body, and reads the reply.
func Post[T, B any](ctx context.Context, a *API, what, path string, body B) (T, error) {
	value, _, err := send[T](ctx, a, http.MethodPost, what, path, body)
	return value, err
}

func send[T any](ctx context.Context, a *API, method, what, path string, body any) (value T, next string, err error) {
	req, err := a.Client.NewRequest(method, path, body)
	if err != nil {
		return value, "", a.explain(what, err)
	}
	resp, err := a.Client.Do(ctx, req, &value)
	if ctx.Err() != nil {
		return value, "", ctx.Err()
	}
	if err != nil {
		return value, "", a.explain(what, err)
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

// Pages reads a whole list, or fails. items returns a page's entries, and the length of
// the whole list where the page tells it.
func Pages[P, T any](ctx context.Context, a *API, what, path string, items func(P) ([]T, int)) (all []T, err error) {
	path = WithQuery(path, "per_page", strconv.Itoa(PerPage))
	for n := 1; n <= maxPages; n++ {
		page, next, err := Get[P](ctx, a, what, path)
		if e, ok := errors.AsType[*forge.RequestError](err); ok && n > 1 {
			e.Status = 0 // a list that breaks off is not one that is withheld
		}
		if err != nil {
			return nil, err
		}
		entries, total := items(page)
		all = append(all, entries...)
		// A full last page keeps its ETag when another follows it, and its saved links are then out of date.
		if next == "" && len(entries) == PerPage && total == 0 && !strings.Contains(path, "after=") {
			next = WithQuery(path, "page", strconv.Itoa(n+1))
		}
		path = next
		if next != "" {
			continue
		}
		if len(all) < total {
			return nil, Unreachable("%s gave %d of the %d entries of %s. Try again later.", a.Name, len(all), total, what)
		}
		return all, nil
	}
	return nil, TooLong(maxPages*PerPage, what)
}

// TooLong refuses a list that does not end.
func TooLong(most int, what string) error {
	return kernel.Refuse(kernel.CodeTooLarge, "", "loopx reads at most %d entries of %s.", most, what)
}

// List is [Pages], for a reply that is a bare list.
func List[T any](ctx context.Context, a *API, what, path string) ([]T, error) {
	return Pages(ctx, a, what, path, func(page []T) ([]T, int) { return page, 0 })
}

// WithQuery returns the path with one parameter set.
func WithQuery(path, key, value string) string {
	base, query, _ := strings.Cut(path, "?")
	values, _ := url.ParseQuery(query) // it keeps what it can read
	values.Set(key, value)
	return base + "?" + values.Encode()
}

// Optional reads something that a plan, a server or a token may lack, and reports whether
// it could. A refusal has no ETag and spends quota, so it is remembered for a while.
func (a *API) Optional(feature string, read func() error) (bool, error) {
	key := a.Account() + " " + feature
	refused := forge.Recall[time.Time](a.Notes, forge.SavedReplies, key)
	if age := a.Notes.Now().Sub(refused); age >= 0 && age < keptWithheld {
		return false, nil
	}
	err := read()
	if Withheld(err) {
		forge.Note(a.Notes, forge.SavedReplies, key, a.Notes.Now())
		return false, nil
	}
	return err == nil, err
}
