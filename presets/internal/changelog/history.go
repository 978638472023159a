// Package changelog drafts release notes from git's history, and proposes the next version.
package changelog

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/Masterminds/semver/v3"

	"loopx/internal/git/gitdb"
)

// diffedAtMost is the longest history whose files are looked at. That takes git far
// longer than the messages do.
const diffedAtMost = 1000

// History is the commits since the last release.
type History struct {
	// Tag is the last release's, or "" if there is none.
	Tag     string
	version *semver.Version
	tagged  string // the commit that Tag names
	Shallow bool
	// commits starts with HEAD.
	commits []*commit
	byID    map[string]*commit
}

type commit struct {
	id, subject, body string
	parents           []string
	time              int64
	// byFiles is the group that its files suggest.
	byFiles group
}

// Read reads the history of HEAD since the highest release among its ancestors.
func Read(ctx context.Context, repo *gitdb.Repo) (*History, error) {
	out, err := repo.Run(ctx, nil, "rev-parse", "--is-shallow-repository", "--verify", "--quiet", "HEAD")
	if err != nil {
		return &History{}, ctx.Err() // there is no commit yet
	}
	shallow, head, _ := strings.Cut(strings.TrimSpace(string(out)), "\n")
	// The highest release of all is nearly always an ancestor, and to ask git would cost a second walk.
	h, err := readSince(ctx, repo)
	if err == nil && h.Tag != "" && h.tagged != head && !slices.ContainsFunc(h.commits, func(c *commit) bool { return slices.Contains(c.parents, h.tagged) }) {
		h, err = readSince(ctx, repo, "--merged=HEAD")
	}
	if err != nil {
		return nil, err
	}
	h.Shallow = shallow == "true"
	if len(h.commits) > diffedAtMost {
		return h, nil
	}
	files, err := h.log(ctx, repo, "--format=%x01%H", "--name-status", "--no-renames", "--root")
	for record := range strings.SplitSeq(files, "\x01") {
		if fields := strings.Split(record, "\x00"); h.byID[fields[0]] != nil {
			h.byID[fields[0]].byFiles = groupOfFiles(fields[1:])
		}
	}
	return h, err
}

// readSince reads the commits since the highest release among the tags that pass the
// filter. A prerelease is none.
func readSince(ctx context.Context, repo *gitdb.Repo, filter ...string) (*History, error) {
	tags, err := repo.Run(ctx, nil, slices.Concat([]string{"for-each-ref", "--format=%(refname:strip=2) %(objectname) %(*objectname)"}, filter, []string{"refs/tags"})...)
	if err != nil {
		return nil, err
	}
	h := &History{byID: map[string]*commit{}}
	for line := range strings.Lines(string(tags)) {
		fields := strings.Fields(line)
		name, _, _ := strings.Cut(fields[0], "+") // a build may be named in any way
		v, err := semver.StrictNewVersion(strings.TrimPrefix(name, "v"))
		if err == nil && v.Prerelease() == "" && (h.Tag == "" || v.GreaterThan(h.version)) {
			h.Tag, h.version, h.tagged = fields[0], v, fields[len(fields)-1]
		}
	}
	messages, err := h.log(ctx, repo, "--format=%H %ct %P%n%B")
	for record := range strings.SplitSeq(messages, "\x00") {
		header, message, _ := strings.Cut(record, "\n")
		if fields := strings.Fields(header); len(fields) >= 2 {
			c := &commit{id: fields[0], parents: fields[2:]}
			c.time, _ = strconv.ParseInt(fields[1], 10, 64) // git wrote it
			c.subject, c.body, _ = strings.Cut(strings.TrimSpace(message), "\n")
			h.commits = append(h.commits, c)
			h.byID[c.id] = c
		}
	}
	return h, err
}

func (h *History) log(ctx context.Context, repo *gitdb.Repo, format ...string) (string, error) {
	args := append([]string{"log", "--no-show-signature", "--no-notes", "--encoding=UTF-8", "-z", "HEAD"}, format...)
	if h.Tag != "" {
		args = append(args, "^"+h.tagged)
	}
	git := repo.Git(ctx, append(args, "--")...)
	git.Env = append(git.Env, "GIT_FLUSH=0") // into a pipe, git would write each commit by itself
	out, err := git.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = cmp.Or(ctx.Err(), fmt.Errorf("git log: %s", bytes.TrimSpace(exit.Stderr)))
	}
	return string(out), err
}

// Since is the time of the oldest commit, or zero if there is none.
func (h *History) Since() (since time.Time) {
	for _, c := range h.commits {
		if t := time.Unix(c.time, 0); since.IsZero() || t.Before(since) {
			since = t
		}
	}
	return since
}
