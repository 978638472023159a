// Package hosts finds the forge behind a clone's remotes: which kind it is, where its API
// lies and which token is meant for it.
package hosts

import (
	"cmp"
	"context"
	"net"
	"net/url"
	"slices"
	"strings"
	"time"

	"loopx/internal/engine"
	"loopx/internal/forge"
	"loopx/internal/forge/gitea"
	"loopx/internal/forge/github"
	"loopx/internal/forge/rest"
	"loopx/internal/proc"
	"loopx/kernel"
)

// Site is the forges as one clone sees them: its remotes, its tokens and its saved replies.
// It is not safe for concurrent use.
type Site struct {
	Notes   forge.Notes
	project *engine.Project
	remotes []Remote
	clients map[string]forge.Client
	bots    []string
}

// Remote is a git remote. Repo is zero unless its URL names a hosted repository.
type Remote struct {
	Name string
	Repo forge.Repo
}

// Open gives the site of a project, whose environment has the addresses and tokens.
func Open(p *engine.Project) *Site {
	return &Site{Notes: forge.NotesOf(p), project: p, clients: map[string]forge.Client{}}
}

// Client gives the client for a repository's host. It makes no request.
func (s *Site) Client(ctx context.Context, repo forge.Repo) (forge.Client, error) {
	if !repo.Valid() {
		return nil, kernel.Refuse(kernel.CodeInvalid, "", "%q is not the name of a repository.", repo.Host+"/"+repo.String())
	}
	if c := s.clients[repo.Host]; c != nil {
		return c, nil
	}
	if _, err := s.servers(); err != nil {
		return nil, err
	}
	if g, found := s.serverAt(repo.Host); found {
		s.clients[repo.Host] = gitea.New(s.access(g), s.merge)
		return s.clients[repo.Host], nil
	}
	base, err := s.apiBase(repo.Host)
	if err != nil {
		return nil, err
	}
	s.clients[repo.Host] = github.New(rest.Access{Host: repo.Host, Base: base, Token: s.token(ctx, base), Notes: s.Notes}, s.ownWorkflows)
	return s.clients[repo.Host], nil
}

// ownWorkflows returns the paths of the workflows that run loopx: this one, if it is one, and those in the clone.
func (s *Site) ownWorkflows(ctx context.Context) (paths []string) {
	if _, file, found := strings.Cut(s.project.Getenv("GITHUB_WORKFLOW_REF"), "/.github/"); found {
		file, _, _ = strings.Cut(file, "@")
		paths = append(paths, ".github/"+file)
	}
	for line := range strings.Lines(s.Ask(ctx, "grep", "--full-name", "-lE", `^[^#]*loopx (run|preset start)( |$)`, "HEAD", "--", ":/.github/workflows")) {
		paths = append(paths, strings.TrimPrefix(strings.TrimSpace(line), "HEAD:"))
	}
	return paths
}

// Close drops the saved replies that are no longer asked for, and the connections.
func (s *Site) Close() {
	for _, c := range s.clients {
		c.Close()
	}
	if len(s.clients) > 0 {
		s.Notes.Prune()
	}
}

// Ask gives what a git command printed, or "" if it failed.
func (s *Site) Ask(ctx context.Context, args ...string) string {
	out, err := s.project.Repo().Run(ctx, nil, args...)
	if err != nil {
		return ""
	}
	return strings.TrimSpace(string(out))
}

// NamesBot reports whether git's loopx.reviewBot names a login, whose comments then count as a member's.
func (s *Site) NamesBot(ctx context.Context, login string) bool {
	if s.bots == nil {
		s.bots = strings.Split(strings.ToLower(s.Ask(ctx, "config", "--get-all", "loopx.reviewBot")), "\n")
	}
	return login != "" && slices.Contains(s.bots, strings.ToLower(login))
}

// Remotes lists the clone's remotes, first those that are likeliest to be the project's home.
func (s *Site) Remotes(ctx context.Context) []Remote {
	if s.remotes != nil {
		return s.remotes
	}
	for line := range strings.Lines(s.Ask(ctx, "config", "--get-regexp", `^remote\..*\.url$`)) {
		key, address, _ := strings.Cut(strings.TrimSpace(line), " ")
		r := Remote{Name: strings.TrimSuffix(strings.TrimPrefix(key, "remote."), ".url")}
		repo, hosted := s.hosted(ctx, address)
		if !hosted { // it may be a short form that insteadOf expands
			repo, _ = s.hosted(ctx, s.Ask(ctx, "remote", "get-url", "--", r.Name))
		}
		r.Repo = repo
		s.remotes = append(s.remotes, r)
	}
	rank := func(r Remote) int { return slices.Index([]string{"origin", "github", "upstream"}, r.Name) }
	slices.SortStableFunc(s.remotes, func(a, b Remote) int { return rank(b) - rank(a) })
	return s.remotes
}

// hosted reads a remote's address, and sees through an alias in the SSH settings.
func (s *Site) hosted(ctx context.Context, address string) (forge.Repo, bool) {
	repo, ok := forge.ParseRepo(s.fromRoot(address))
	if !ok || !strings.Contains(address, ":") {
		return forge.Repo{}, false
	}
	if overSSH := !strings.Contains(address, "://") || strings.Contains(address, "ssh://"); overSSH && !s.known(repo.Host) {
		for line := range strings.Lines(s.run(ctx, "ssh", "-G", "--", repo.Host)) {
			if name, found := strings.CutPrefix(strings.TrimSpace(line), "hostname "); found {
				repo.Host = s.behindAlias(repo.Host, strings.ToLower(name))
			}
		}
	}
	if !strings.ContainsAny(repo.Host, ".:") && !strings.Contains(address, "@") && !strings.Contains(address, "://") {
		return forge.Repo{}, false
	}
	return s.canonical(repo), true
}

// behindAlias chooses between the host that a remote names and the one that SSH connects to.
// A name with a dot stays, unless it leads to a known forge or is the real one with an
// ending: SSH may reach a host by an address or a gateway that its API lacks.
func (s *Site) behindAlias(alias, name string) string {
	if web := strings.TrimPrefix(name, "ssh."); s.known(web) {
		return web
	}
	if named := (forge.Repo{Host: name, Owner: "o", Name: "n"}); named.Valid() && (!strings.Contains(alias, ".") || strings.HasPrefix(alias, name)) {
		return name
	}
	return alias
}

// known reports whether a host is known to be a forge's.
func (s *Site) known(host string) bool {
	_, served := s.serverAt(host)
	api, named := apiAddress(s.project.Getenv("GITHUB_API_URL"))
	return served || host == forge.PublicHost || host == s.host() || strings.HasSuffix(host, ".ghe.com") || named && api.Hostname() == host
}

// canonical gives a server's repositories one host, by whichever port they were named.
func (s *Site) canonical(repo forge.Repo) forge.Repo {
	if g, found := s.serverAt(repo.Host); found {
		repo.Host = g.host()
	}
	return repo
}

// Home is the repository that the clone is of: GH_REPO, else that of a remote.
func (s *Site) Home(ctx context.Context) (forge.Repo, bool) {
	var home forge.Repo
	for _, r := range s.Remotes(ctx) {
		home = cmp.Or(home, r.Repo)
	}
	if named, ok := forge.ParseRepo(s.project.Getenv("GH_REPO")); ok {
		named.Host = cmp.Or(named.Host, s.host(), home.Host, forge.PublicHost)
		home = named
	}
	return home, home != forge.Repo{}
}

func (s *Site) host() string { return strings.ToLower(s.project.Getenv("GH_HOST")) }

// Speaks reports whether a repository's host is known to be a forge of a kind that loopx can ask.
func (s *Site) Speaks(r forge.Repo) bool {
	return s.known(r.Host) || s.project.Getenv("GITHUB_API_URL") != ""
}

// Complete fills in what a repository's name leaves out.
func (s *Site) Complete(ctx context.Context, r forge.Repo) (forge.Repo, error) {
	if r.Host != "" {
		return s.canonical(r), nil
	}
	home, found := s.Home(ctx)
	if r.Name != "" {
		r.Host = cmp.Or(s.host(), home.Host, forge.PublicHost)
		return r, nil
	}
	if !found {
		return r, kernel.Refuse(kernel.CodeNotFound, "git remote -v", "No remote of this clone names a repository on GitHub, Gitea or Forgejo. Name it as owner/repo or by a URL, or set GH_REPO.")
	}
	return home, nil
}

// Resolve reads what the user typed for an issue or a pull request.
func (s *Site) Resolve(ctx context.Context, text string) (forge.Ref, error) {
	ref, err := forge.ParseRef(s.fromRoot(text))
	if err == nil {
		ref.Repo, err = s.Complete(ctx, ref.Repo)
	}
	return ref, err
}

// apiBase gives the address of a host's API.
func (s *Site) apiBase(host string) (*url.URL, error) {
	address := "https://" + host + "/api/v3"
	if host == forge.PublicHost || strings.HasSuffix(host, ".ghe.com") {
		address = "https://api." + host
	}
	u, ok := apiAddress(cmp.Or(s.project.Getenv("GITHUB_API_URL"), address))
	if !ok {
		return nil, kernel.Refuse(kernel.CodeInvalid, "", "GITHUB_API_URL must be an address such as https://HOST/api/v3, with no credential in it.")
	}
	return u, nil
}

// apiAddress reads a web address that has no credential, and ends it with a slash.
func apiAddress(text string) (*url.URL, bool) {
	u, err := url.Parse(strings.TrimSuffix(text, "/") + "/")
	return u, err == nil && u.Host != "" && u.User == nil && (u.Scheme == "https" || u.Scheme == "http")
}

// token finds the token that is meant for an API. A host that is known only from a
// URL or from fetched state gets none from the environment.
func (s *Site) token(ctx context.Context, api *url.URL) string {
	public := cmp.Or(s.project.Getenv("GH_TOKEN"), s.project.Getenv("GITHUB_TOKEN"))
	enterprise := cmp.Or(s.project.Getenv("GH_ENTERPRISE_TOKEN"), s.project.Getenv("GITHUB_ENTERPRISE_TOKEN"))
	host := api.Host
	cloud := host == "api."+forge.PublicHost || strings.HasSuffix(host, ".ghe.com")
	if cloud {
		host = strings.TrimPrefix(host, "api.")
	}
	var token string
	switch chosen := s.project.Getenv("GITHUB_API_URL") != ""; {
	case host == forge.PublicHost, cloud && (chosen || host == s.host()):
		token = public
	case chosen:
		token = cmp.Or(enterprise, public)
	case host == s.host() || slices.ContainsFunc(s.Remotes(ctx), func(r Remote) bool { return r.Repo.Host == host }):
		token = enterprise
	}
	if token != "" || api.Scheme != "https" || net.ParseIP(api.Hostname()).IsLoopback() {
		return token
	}
	return s.run(ctx, "gh", "auth", "token", "--hostname", host)
}

// run gives what a helper program printed, or "" if it is absent or failed. It sees
// no token, so that gh answers from its own login for the host alone.
func (s *Site) run(ctx context.Context, argv ...string) string {
	env := slices.DeleteFunc(s.project.Env(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return strings.HasSuffix(name, "_TOKEN")
	})
	ran, err := proc.Run(ctx, proc.Spec{Line: proc.QuoteAll(argv...) + " 2>/dev/null", Dir: s.project.Repo().CommonDir, Env: env, Timeout: 10 * time.Second})
	if err != nil || ran.Exit != 0 || ran.TimedOut {
		return ""
	}
	return strings.TrimSpace(ran.Output)
}
