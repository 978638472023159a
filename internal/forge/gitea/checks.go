package gitea

import (
	"cmp"
	"context"
	"net/url"
	"path"
	"slices"
	"strings"

	"loopx/internal/forge"
	"loopx/internal/forge/rest"
)

// statuses reads the latest status of each context. All CI reports that way, the server's own Actions too.
func (c *Client) statuses(ctx context.Context, repo forge.Repo, sha string) (checks []forge.Check, err error) {
	type status struct {
		ID          int64  `json:"id"`
		Context     string `json:"context"`
		State       string `json:"status"`
		URL         string `json:"target_url"`
		Description string `json:"description"`
	}
	type combined struct {
		Statuses []status `json:"statuses"`
	}
	what := "the checks of " + repo.String() + "@" + forge.Short(sha)
	all, err := pages(ctx, c, what, rest.Path(repo, "/commits/%s/status", url.PathEscape(sha)), func(p combined) []status { return p.Statuses }, nil)
	slices.SortFunc(all, func(a, b status) int { return cmp.Compare(b.ID, a.ID) })
	seen := map[string]bool{}
	for _, s := range all {
		if seen[s.Context] {
			continue
		}
		seen[s.Context] = true
		if strings.HasPrefix(s.URL, "/") {
			s.URL = c.api.Base.Scheme + "://" + c.api.Base.Host + s.URL
		}
		if s.State == "success" && s.Description == "Has been skipped" { // so say Forgejo's Actions, and older Gitea's
			s.State = "skipped"
		}
		checks = append(checks, forge.Check{Name: s.Context, State: forge.StateOf(s.State), Said: s.State, URL: s.URL, Run: s.ID, Summary: s.Description})
	}
	return checks, err
}

// Checks reads the checks of a pull request's head.
func (c *Client) Checks(ctx context.Context, p forge.Pull) ([]forge.Check, error) {
	checks, err := c.statuses(ctx, p.Repo, p.Head)
	if err != nil {
		return nil, err
	}
	b, err := c.branch(ctx, p.Repo, p.Base)
	if err != nil && !rest.Withheld(err) {
		return nil, err
	}
	for _, pattern := range b.Required {
		if b.Checked && !slices.ContainsFunc(checks, func(c forge.Check) bool { return matches(pattern, c.Name) }) {
			checks = append(checks, forge.Expected(pattern))
		}
	}
	return forge.WorstFirst(checks), nil
}

// matches reads the pattern of a required check, in which a star passes a slash and braces hold choices.
func matches(pattern, name string) bool {
	if before, after, opens := strings.Cut(pattern, "{"); opens && pattern != name {
		choices, after, _ := strings.Cut(after, "}")
		return slices.ContainsFunc(strings.Split(choices, ","), func(choice string) bool { return matches(before+choice+after, name) })
	}
	matched, _ := path.Match(strings.ReplaceAll(pattern, "/", "\x00"), strings.ReplaceAll(name, "/", "\x00")) // a bad pattern matches only itself
	return matched || pattern == name
}

// BranchChecks leaves out the jobs of loopx's own workflow.
func (c *Client) BranchChecks(ctx context.Context, repo forge.Repo, sha string) ([]forge.Check, error) {
	checks, err := c.statuses(ctx, repo, sha)
	return forge.WorstFirst(slices.DeleteFunc(checks, func(c forge.Check) bool { return strings.HasPrefix(c.Name, "loopx / ") })), err
}

// Details returns nothing: a status says all that it has to say.
func (*Client) Details(context.Context, forge.Repo, forge.Check) ([]string, error) { return nil, nil }
