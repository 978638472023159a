// Package changelog drafts release notes from git's history, and proposes the next version.
package changelog

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/Masterminds/semver/v3"

	"loopx/internal/gitdb"
)

// diffedAtMost is the longest history whose files are looked at. That takes git far
// longer than the messages do.
const diffedAtMost = 1000

// History is the commits since the last release.
type History struct {
	// Tag is the last release's, or "" if there is none.
	Tag     string
	version *semver.Version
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

// Read reads the history of HEAD since the highest release among its tags.
func Read(ctx context.Context, repo *gitdb.Repo) (*History, error) {
	h := &History{byID: map[string]*commit{}}
	head, err := repo.Run(ctx, nil, "rev-parse", "--is-shallow-repository", "--verify", "--quiet", "HEAD")
	if h.Shallow = strings.HasPrefix(string(head), "true"); err != nil {
		return h, ctx.Err() // there is no commit yet
	}
	if err := h.findTag(ctx, repo); err != nil {
		return nil, err
	}
	log := func(format ...string) (string, error) {
		args := append([]string{"log", "--no-show-signature", "--no-notes", "--encoding=UTF-8", "-z", "HEAD"}, format...)
		if h.Tag != "" {
			args = append(args, "^refs/tags/"+h.Tag)
		}
		out, err := repo.Run(ctx, nil, append(args, "--")...)
		return string(out), err
	}
	messages, err := log("--format=%H %ct %P%n%B")
	if err != nil {
		return nil, err
	}
	for record := range strings.SplitSeq(messages, "\x00") {
		header, message, _ := strings.Cut(record, "\n")
		if fields := strings.Fields(header); len(fields) >= 2 {
			c := &commit{id: fields[0], parents: fields[2:]}
			c.time, _ = strconv.ParseInt(fields[1], 10, 64) // git wrote it
			c.subject, c.body, _ = strings.Cut(strings.TrimSpace(message), "\n")
			h.commits, h.byID[c.id] = append(h.commits, c), c
		}
	}
	if len(h.commits) > diffedAtMost {
		return h, nil
	}
	files, err := log("--format=%x01%H", "--name-status", "--no-renames", "--root")
	for record := range strings.SplitSeq(files, "\x01") {
		if fields := strings.Split(record, "\x00"); h.byID[fields[0]] != nil {
			h.byID[fields[0]].byFiles = groupOfFiles(fields[1:])
		}
	}
	return h, err
}

// findTag takes the highest release that HEAD descends from. A prerelease is none.
func (h *History) findTag(ctx context.Context, repo *gitdb.Repo) error {
	tags, err := repo.Run(ctx, nil, "for-each-ref", "--format=%(refname:strip=2)", "refs/tags")
	if err != nil {
		return err
	}
	var releases []*semver.Version
	for _, tag := range strings.Fields(string(tags)) {
		if v, err := semver.StrictNewVersion(strings.TrimPrefix(tag, "v")); err == nil && v.Prerelease() == "" {
			releases = append(releases, semver.MustParse(tag))
		}
	}
	slices.SortStableFunc(releases, func(a, b *semver.Version) int { return b.Compare(a) })
	for _, v := range releases {
		if _, err := repo.Run(ctx, nil, "merge-base", "--is-ancestor", "refs/tags/"+v.Original(), "HEAD"); err == nil {
			h.Tag, h.version = v.Original(), v
			break
		}
	}
	return ctx.Err()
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
