package checkpoint

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Between returns the work done from one point to a later one, in order of
// path. It keeps the content on both sides, so that the edits outlive a rebase
// and a gc. It starts no process unless the commit changed.
//
// What a pull, merge, rebase or checkout brought is left out: the commits that
// are older than since, and those fetched from a remote. All else counts as
// work, also new commits from another working tree of this clone, the loss of
// commits by a reset, and everything if git keeps no reflog.
func (s *Store) Between(ctx context.Context, from, to Point, since time.Time) ([]Edit, error) {
	if from == to {
		return nil, nil
	}
	before, after := s.load(from), s.load(to)
	if err := errors.Join(before.err, after.err); err != nil {
		return nil, err
	}
	kept := maps.Clone(before.overlay)
	arrivals, err := s.arrivals(ctx, from.Commit, to.Commit, since)
	if err != nil {
		return nil, err
	}
	for _, a := range arrivals {
		edits, err := s.Diff(Point{Commit: a.base}, Point{Commit: a.tip})
		if err != nil {
			return nil, err
		}
		for _, e := range edits {
			if before.overlay[e.Path], _, err = s.merge(ctx, before.at(e.Path), e, "--ours"); err != nil {
				return nil, err
			}
		}
	}
	edits, err := diff(before, after)
	if err != nil {
		return nil, err
	}
	// What the points have in their overlays is kept already.
	for _, e := range edits {
		if e.Before != kept[e.Path] {
			err = errors.Join(err, s.keep(e.Before))
		}
		if e.After != after.overlay[e.Path] {
			err = errors.Join(err, s.keep(e.After))
		}
	}
	s.packIfDue(ctx)
	return edits, err
}

// Changes is [Store.Between] for a tree in which all that has happened is work.
func (s *Store) Changes(ctx context.Context, from, to Point) ([]Edit, error) {
	edits, err := s.Diff(from, to)
	for _, e := range edits {
		err = errors.Join(err, s.keep(e.Before), s.keep(e.After))
	}
	s.packIfDue(ctx)
	return edits, err
}

// keep copies a version's content into the store, unless it is missing or too large.
func (s *Store) keep(v Version) error {
	data, err := s.Read(v)
	if err == nil && v.hasBlob() && s.keeps(int64(len(data))) {
		_, err = s.Put(data)
	}
	if errors.Is(err, ErrMissing) {
		return nil
	}
	return err
}

// arrival is others' work: the difference between two commits.
type arrival struct{ base, tip string }

// arrivals returns what others' commits brought between two commits, oldest first.
func (s *Store) arrivals(ctx context.Context, from, to string, since time.Time) ([]arrival, error) {
	if from == to || to == "" {
		return nil, nil
	}
	foreign, parents, order, err := s.foreignCommits(ctx, from, to, since)
	if err != nil {
		return nil, err
	}
	// Commits with none of ours below them are taken together, by their tips.
	var tips []string
	var singles []arrival
	aboveOurs, covered := map[string]bool{}, map[string]bool{}
	for _, id := range order {
		aboveOurs[id] = !foreign[id] || slices.ContainsFunc(parents[id], func(p string) bool { return aboveOurs[p] })
		switch {
		case !aboveOurs[id]:
			tips = append(tips, id)
			for _, parent := range parents[id] {
				covered[parent] = true
			}
		case foreign[id] && len(parents[id]) == 1:
			singles = append(singles, arrival{parents[id][0], id})
		}
	}
	var arrivals []arrival
	have := strings.Fields(from)
	for _, tip := range slices.DeleteFunc(tips, func(id string) bool { return covered[id] }) {
		// Without a common ancestor git fails, and all of the tip is new.
		base, _ := run(s.userGit(ctx, nil, append([]string{"merge-base", tip}, have...)...), "")
		arrivals, have = append(arrivals, arrival{strings.TrimSpace(base), tip}), append(have, tip)
	}
	return append(arrivals, singles...), ctx.Err()
}

// foreignCommits returns which of the commits in to and not in from are
// others', the parents of each, and their order, oldest first. It returns none
// if all are ours.
func (s *Store) foreignCommits(ctx context.Context, from, to string, since time.Time) (foreign map[string]bool, parents map[string][]string, order []string, err error) {
	// A commit's date can be set at will, and its reflog entry's with it. So
	// the entries that count go back both to since and to from.
	made, arrived, reachedFrom := map[string]bool{}, false, false
	for entry := range s.headLog(ctx) {
		reachedFrom = reachedFrom || entry.commit == from
		if reachedFrom && entry.time < since.Unix() {
			break
		}
		made[entry.commit] = made[entry.commit] || !entry.isMove()
		arrived = arrived || !strings.HasPrefix(entry.message, "commit: ")
	}
	if !arrived {
		return nil, nil, nil, ctx.Err()
	}
	span := to + "\n"
	if from != "" {
		span += "^" + from + "\n"
	}
	commits, err := run(s.userGit(ctx, nil, "rev-list", "--timestamp", "--parents", "--topo-order", "--reverse", "--stdin"), span)
	if err != nil {
		return nil, nil, nil, err
	}
	// FETCH_HEAD stands for a pull that no remote-tracking branch records.
	unfetched, err := run(s.userGit(ctx, nil, "rev-list", "--ignore-missing", "--stdin", "--not", "--remotes", "FETCH_HEAD", "--"), span)
	if err != nil {
		return nil, nil, nil, err
	}
	local := map[string]bool{}
	for id := range strings.FieldsSeq(unfetched) {
		local[id] = true
	}
	// What was made in another working tree and pushed looks fetched, but for the reflogs.
	log, err := s.reflog(ctx, "--branches", "HEAD")
	if err != nil {
		return nil, nil, nil, err
	}
	for _, entry := range log {
		local[entry.commit] = local[entry.commit] || !entry.isMove()
	}
	foreign, parents = map[string]bool{}, map[string][]string{}
	for line := range strings.Lines(commits) {
		fields := strings.Fields(line)
		date, _ := strconv.ParseInt(fields[0], 10, 64)
		id := fields[1]
		foreign[id] = !made[id] && (!local[id] || date < since.Unix() && !s.writtenAfter(id, since))
		parents[id], order = fields[2:], append(order, id)
	}
	return foreign, parents, order, nil
}

// writtenAfter reports whether git is seen to have stored an object after a time, whatever date it bears.
func (s *Store) writtenAfter(id string, since time.Time) bool {
	info, err := os.Stat(filepath.Join(s.repo.CommonDir, "objects", id[:2], id[2:]))
	return err == nil && info.ModTime().After(since)
}
