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

	"loopx/internal/git/gitdb"
	"loopx/internal/text/words"
	"loopx/kernel/schedule"
)

// diffedAtMost is the longest history whose files are looked at. That takes git far
// longer than the messages do.
const diffedAtMost = 1000

// History is the commits since the last release.
type History struct {
	// last is the last release. Its tag is "" if there is none.
	last release
	// others has the tags of other series, such as those of other packages.
	others  []string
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
	isChild := func(c *commit) bool { return slices.Contains(c.parents, h.last.commit) }
	if err == nil && h.last.tag != "" && h.last.commit != head && !slices.ContainsFunc(h.commits, isChild) {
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
// filter. Of several series of tags, it takes the one whose release is nearest.
func readSince(ctx context.Context, repo *gitdb.Repo, filter ...string) (*History, error) {
	tags, err := repo.Run(ctx, nil, slices.Concat([]string{"for-each-ref", "--format=%(refname:strip=2) %(objectname) %(*objectname)"}, filter, []string{"refs/tags"})...)
	if err != nil {
		return nil, err
	}
	h := &History{byID: map[string]*commit{}}
	var all []release
	for line := range strings.Lines(string(tags)) {
		fields := strings.Fields(line)
		if r, ok := parseRelease(fields[0]); ok {
			r.commit = fields[len(fields)-1]
			all = append(all, r)
		}
	}
	if all = highest(all); len(all) > 1 && len(filter) == 0 { // which of them are ancestors matters
		return readSince(ctx, repo, "--merged=HEAD")
	}
	if err := h.choose(ctx, repo, all); err != nil {
		return nil, err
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

// choose takes, of the highest releases of several series, the one that HEAD has most lately passed.
func (h *History) choose(ctx context.Context, repo *gitdb.Repo, all []release) error {
	if len(all) > 1 {
		out, err := repo.Run(ctx, nil, "rev-list", "--date-order", "HEAD")
		if err != nil {
			return err
		}
		ages := map[string]int{}
		for _, r := range all {
			ages[r.commit] = bytes.Index(out, []byte(r.commit))
		}
		slices.SortStableFunc(all, func(a, b release) int { return cmp.Compare(ages[a.commit], ages[b.commit]) })
	}
	if len(all) > 0 {
		h.last, h.others = all[0], words.Each(all[1:], func(r release) string { return r.tag })
	}
	return nil
}

func (h *History) log(ctx context.Context, repo *gitdb.Repo, format ...string) (string, error) {
	args := append([]string{"log", "--no-show-signature", "--no-notes", "--encoding=UTF-8", "-z", "HEAD"}, format...)
	if h.last.tag != "" {
		args = append(args, "^"+h.last.commit)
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
		since = schedule.Earliest(since, time.Unix(c.time, 0))
	}
	return since
}
