// Package transport moves refs to and from a git remote through the system's git, so
// that credential helpers, SSH settings and proxies work. No call prompts, and none
// waits for ever.
package transport

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"loopx/internal/git/gitdb"
)

// UsualPatience is how long the remote of a goal may be silent, where its user has not said.
const UsualPatience = 15 * time.Second

// Remote is one of a repository's named remotes.
type Remote struct {
	Repo *gitdb.Repo
	Name string
	// Patience is how long git may show no sign of progress.
	Patience time.Duration
}

// Names lists the repository's remotes.
func Names(ctx context.Context, repo *gitdb.Repo) ([]string, error) {
	out, err := repo.Run(ctx, nil, "remote")
	return strings.Fields(string(out)), err
}

// URLs gives the addresses that a push goes to, and none if there is no such remote.
// They may hold credentials.
func (r Remote) URLs(ctx context.Context) ([]string, error) {
	out, err := r.Repo.Run(ctx, nil, "remote", "get-url", "--push", "--all", "--", r.Name)
	if failed, ok := errors.AsType[*gitdb.GitError](err); ok && strings.Contains(failed.Stderr, "No such remote") {
		return nil, nil
	}
	return strings.FieldsFunc(string(out), func(c rune) bool { return c == '\n' }), err
}

// Tips gives the remote's refs that match a pattern, by their full names.
func (r Remote) Tips(ctx context.Context, patterns ...string) (map[string]gitdb.ID, error) {
	out, err := r.run(ctx, append([]string{"ls-remote", "--refs", "--", r.Name}, patterns...)...)
	refs := map[string]gitdb.ID{}
	for line := range strings.Lines(out) {
		if id, name, found := strings.Cut(strings.TrimSpace(line), "\t"); found {
			refs[name] = gitdb.ID(id)
		}
	}
	return refs, err
}

// Push sends code, so the user's hooks are run. It forces nothing, unless lease names a ref and
// what that must hold, as "REF:COMMIT".
func (r Remote) Push(ctx context.Context, lease, refspec string) error {
	args := []string{"-c", "remote." + r.Name + ".mirror=false", "push", "--porcelain", "--progress", "--no-follow-tags", "--recurse-submodules=no"}
	if lease != "" {
		args = append(args, "--force-with-lease="+lease)
	}
	out, err := r.run(ctx, append(args, "--", r.Name, refspec)...)
	if failure, ok := errors.AsType[*Failure](err); ok {
		failure.readVerdict(out)
	}
	return err
}

// Fetch brings one ref into a tracking ref, and gives its value, or "" if the remote
// has no such ref. It touches nothing else, whatever the user's settings ask of a fetch.
func (r Remote) Fetch(ctx context.Context, ref, tracking string) (gitdb.ID, error) {
	return r.Repo.Fetch(func(options ...string) (gitdb.ID, error) { return r.fetch(ctx, options, ref, tracking) })
}

func (r Remote) fetch(ctx context.Context, options []string, ref, tracking string) (gitdb.ID, error) {
	args := slices.Concat(options, []string{
		"fetch", "--progress", "--refmap=", "--no-tags", "--no-prune", "--no-filter", "--no-write-fetch-head",
		"--no-recurse-submodules", "--no-auto-gc", "--no-write-commit-graph", "--", r.Name, "+" + ref + ":" + tracking,
	})
	for tries := 1; ; tries++ {
		_, err := r.run(ctx, args...)
		failure, _ := errors.AsType[*Failure](err)
		switch {
		case err == nil:
			return r.Repo.Ref(tracking)
		case failure != nil && strings.Contains(failure.Cause, "couldn't find remote ref"):
			return "", nil
		case failure == nil || tries == 3 || !strings.Contains(failure.Cause, "cannot lock ref"):
			return "", err
		}
		// The git of a loopx that was killed may still be at work on the tracking ref.
	}
}

// Swap moves the remote's ref to a commit if it holds exactly from, where "" is no
// ref, and then moves the tracking ref too. The commit must descend from from, so
// this forces nothing: a plain push would also go through over a ref that someone
// rewound, and hide that.
//
// Hooks that guard pushes of code are not run.
func (r Remote) Swap(ctx context.Context, ref, tracking string, from, to gitdb.ID) error {
	args := []string{"-c", "remote." + r.Name + ".mirror=false", "-c", "remote." + r.Name + ".fetch=+" + ref + ":" + tracking}
	if from != "" { // a few small objects are quicker sent than compared
		args = append(args, "-c", "pack.window=0")
	}
	out, err := r.run(ctx, append(args,
		"push", "--porcelain", "--progress", "--no-verify", "--no-follow-tags", "--recurse-submodules=no",
		fmt.Sprintf("--force-with-lease=%s:%s", ref, from), "--", r.Name, string(to)+":"+ref)...)
	if failure, ok := errors.AsType[*Failure](err); ok {
		failure.readVerdict(out)
	}
	return err
}

// Kind sorts failures by what is known of their effect.
type Kind int

// The kinds of failure.
const (
	Broken   Kind = iota // no verdict came, so a push may have arrived
	Silent               // the same, after waiting for as long as is allowed
	Outrun               // the ref held another value, or another push had it locked
	Declined             // the server said no
)

// Failure is an exchange that did not go through.
type Failure struct {
	Kind Kind
	// Cause is one line, in git's and the server's words, with credentials masked.
	Cause string
}

func (f *Failure) Error() string { return f.Cause }

// readVerdict looks for a line such as "!<tab>from:to<tab>[rejected] (stale info)".
func (f *Failure) readVerdict(porcelain string) {
	for line := range strings.Lines(porcelain) {
		fields := strings.Split(strings.TrimSpace(line), "\t")
		if len(fields) != 3 || fields[0] != "!" || !strings.Contains(fields[2], "rejected]") {
			continue
		}
		f.Kind = Declined
		// Each version of git, and each host, has its own words for a lost race.
		raced := []string{"[rejected]", "lock", "failed to update ref", "incorrect old value", "reference already exists"}
		if slices.ContainsFunc(raced, func(mark string) bool { return strings.Contains(fields[2], mark) }) {
			f.Kind = Outrun
		}
		f.Cause = strings.TrimPrefix(f.Cause+"; "+cause(fields[2]), "; ")
	}
}
