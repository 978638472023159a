package hosts

import (
	"context"
	"errors"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"loopx/internal/forge"
	"loopx/internal/forge/rest"
	"loopx/internal/git/gitdb"
	"loopx/internal/git/transport"
	"loopx/kernel"
)

// server is a Gitea or a Forgejo.
type server struct {
	// kind is its name, and in capitals that of its variables.
	kind string
	root *url.URL
}

// host returns the host of its repositories' names.
func (g server) host() string {
	host, _ := forge.SplitAddress(g.root.String())
	return host
}

// servers returns those that GITEA_URL and FORGEJO_URL name. For one that is unset, it is its makers' own.
func (s *Site) servers() (all []server, err error) {
	for _, usual := range [][2]string{{"Gitea", "https://gitea.com"}, {"Forgejo", "https://codeberg.org"}} {
		variable := strings.ToUpper(usual[0]) + "_URL"
		address := s.project.Getenv(variable)
		if address == "" {
			address = usual[1]
		}
		root, ok := apiAddress(strings.TrimSuffix(strings.TrimSuffix(address, "/"), "/api/v1"))
		if !ok {
			err = kernel.Refuse(kernel.CodeInvalid, "", "%s must be an address such as https://HOST, with no credential in it.", variable)
			continue
		}
		all = append(all, server{usual[0], root})
	}
	return all, err
}

// serverAt returns the server on a host, at whichever port: SSH has another than the web.
func (s *Site) serverAt(host string) (server, bool) {
	all, _ := s.servers() // Client refuses an address that is bad
	name, _, _ := strings.Cut(host, ":")
	i := slices.IndexFunc(all, func(g server) bool { return strings.EqualFold(g.root.Hostname(), name) })
	if i < 0 {
		return server{}, false
	}
	return all[i], true
}

// fromRoot drops from an address the path below which its server lies.
func (s *Site) fromRoot(address string) string {
	all, _ := s.servers() // Client refuses an address that is bad
	for _, g := range all {
		address = strings.Replace(address, g.root.Host+g.root.Path, g.root.Host+"/", 1)
	}
	return address
}

// access returns the way into a server. Its token goes nowhere else.
func (s *Site) access(g server) rest.Access {
	variable := strings.ToUpper(g.kind) + "_TOKEN"
	return rest.Access{Name: g.kind, Host: g.host(), Base: g.root.JoinPath("api/v1/"), Token: s.project.Getenv(variable), TokenFrom: variable, Notes: s.Notes}
}

// merge returns whether a pull request's head is in conflict with a commit of its base,
// is merely behind it, or has it. It is unknown if git cannot tell, as before 2.38.
func (s *Site) merge(ctx context.Context, p forge.Pull, base string) string {
	key := "the merge of " + base + " and " + p.Head
	if known := forge.Recall[string](s.Notes, forge.SavedReplies, key); known != "" {
		s.Notes.Keep(key)
		return known
	}
	if !s.have(ctx, p.Repo, base, "refs/heads/"+p.Base) || !s.have(ctx, p.Repo, p.Head, "refs/pull/"+strconv.Itoa(p.Number)+"/head") {
		return forge.MergeUnknown
	}
	merge := forge.MergeClean
	if s.Ask(ctx, "merge-base", base, p.Head) != base {
		merge = forge.MergeBehind
		_, err := s.project.Repo().Run(ctx, nil, "merge-tree", "--write-tree", "--no-messages", base, p.Head)
		if failed, ok := errors.AsType[*gitdb.GitError](err); ok && failed.ExitCode == 1 {
			merge = forge.MergeConflict
		} else if err != nil {
			return forge.MergeUnknown
		}
	}
	forge.Note(s.Notes, forge.SavedReplies, key, merge)
	return merge
}

// have reports whether the clone has a commit, if need be after a fetch of the ref that holds it.
func (s *Site) have(ctx context.Context, repo forge.Repo, commit, ref string) bool {
	here := func() bool {
		return commit != "" && s.Ask(ctx, "rev-parse", "--verify", "--quiet", "--end-of-options", commit+"^{commit}") == commit
	}
	if here() {
		return true
	}
	i := slices.IndexFunc(s.Remotes(ctx), func(r Remote) bool { return r.Repo.Is(repo) })
	if i < 0 {
		return false
	}
	const scratch = "refs/loopx-fetched/pull"
	remote := transport.Remote{Repo: s.project.Repo(), Name: s.remotes[i].Name, Patience: time.Minute}
	_, _ = remote.Fetch(ctx, ref, scratch) // what counts is whether the commit came
	s.Ask(ctx, "update-ref", "-d", scratch)
	return here()
}
