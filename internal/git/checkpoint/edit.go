package checkpoint

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"loopx/internal/git/gitdb"
)

// Edit is a change to one path, which is relative to the top of the working
// tree and need not be UTF-8.
type Edit struct {
	Path          string
	Before, After Version
}

func (e Edit) changesNothing() bool { return e.Before == e.After }

// Diff returns every difference between two points, in order of path. It
// starts no process and writes nothing.
func (s *Store) Diff(from, to Point) ([]Edit, error) {
	if from == to {
		return nil, nil
	}
	return diff(s.load(from), s.load(to))
}

func diff(from, to *tree) ([]Edit, error) {
	from.dirs = to.dirs // neither reads a directory that the other has
	paths := map[string]bool{}
	to.addDiffering(paths, "", Version{modeDir, from.root}, Version{modeDir, to.root})
	for _, t := range []*tree{from, to} {
		for path := range t.overlay {
			paths[path] = true
		}
	}
	var edits []Edit
	for path := range paths {
		if e := (Edit{path, from.at(path), to.at(path)}); !e.changesNothing() {
			edits = append(edits, e)
		}
	}
	if err := cmp.Or(from.err, to.err); err != nil {
		return nil, err
	}
	slices.SortFunc(edits, func(a, b Edit) int { return cmp.Compare(a.Path, b.Path) })
	return edits, nil
}

// Append returns a new list of edits followed by more. An edit that starts
// where the path's last one ended is joined to it, and both go if they cancel.
// Otherwise someone else changed the file in between, and both stay.
func Append(edits, more []Edit) []Edit {
	var sum []Edit
	last := map[string]int{}
	for _, e := range slices.Concat(edits, more) {
		if i, ok := last[e.Path]; ok && sum[i].After == e.Before {
			sum[i].After = e.After
			continue
		}
		last[e.Path] = len(sum)
		sum = append(sum, e)
	}
	return slices.DeleteFunc(sum, Edit.changesNothing)
}

// Net returns one edit for each path, in order of path. Its After is the last
// one's, and its Before takes in what others did between the edits. Where
// their lines cannot be told from ours, they count as ours.
func (s *Store) Net(ctx context.Context, edits []Edit) ([]Edit, error) {
	sums := map[string]Edit{}
	for _, e := range edits {
		err := errors.Join(s.checkEntry(e.Path, e.Before), s.checkEntry(e.Path, e.After))
		if sum, ok := sums[e.Path]; ok && err == nil {
			e.Before, _, err = s.merge(ctx, sum.Before, Edit{e.Path, sum.After, e.Before}, "--ours")
		}
		if err != nil {
			return nil, err
		}
		sums[e.Path] = e
	}
	net := slices.SortedFunc(maps.Values(sums), func(a, b Edit) int { return cmp.Compare(a.Path, b.Path) })
	return slices.DeleteFunc(net, Edit.changesNothing), nil
}

// Undo returns p without edits, and with all that was done since. A path is in
// conflict if its lines were changed again, another file is in its way, or its
// old content is missing. Such paths stay as they are in p.
func (s *Store) Undo(ctx context.Context, p Point, edits []Edit) (undone Point, conflicts []string, err error) {
	t := s.load(p)
	versions, failed := map[string]Version{}, map[string]bool{}
	for _, e := range slices.Backward(edits) {
		if err := errors.Join(t.err, s.checkEntry(e.Path, e.Before), s.checkEntry(e.Path, e.After)); err != nil {
			return Point{}, nil, err
		}
		now, ok := versions[e.Path]
		if !ok {
			now = t.at(e.Path)
		}
		versions[e.Path], ok, err = s.merge(ctx, now, Edit{e.Path, e.After, e.Before})
		if err != nil {
			return Point{}, nil, err
		}
		failed[e.Path] = failed[e.Path] || !ok
	}
	restored := map[string]Version{}
	for path, v := range versions {
		if !failed[path] && v != t.at(path) {
			_, err := s.Read(v)
			failed[path] = err != nil
		}
		if failed[path] {
			conflicts = append(conflicts, path)
			continue
		}
		if t.at(path) == (Version{}) && v != (Version{}) {
			restored[path] = v
		}
		t.overlay[path] = v
	}
	for _, other := range t.collisions(restored) {
		for path := range restored {
			if within(path, other) || within(other, path) {
				conflicts, t.overlay[path] = append(conflicts, path), Version{}
				delete(restored, path)
			}
		}
	}
	slices.Sort(conflicts)
	undone, err = t.save()
	return undone, conflicts, err
}

// merge returns v with an edit made to it, by a three-way merge that takes git
// merge-file's options. If that fails, it returns v and false.
func (s *Store) merge(ctx context.Context, v Version, e Edit, options ...string) (_ Version, ok bool, err error) {
	switch {
	case v == e.Before || v == e.After:
		return e.After, true, nil
	case e.changesNothing():
		return v, true, nil
	case !v.isFile() || !e.Before.isFile() || !e.After.isFile():
		return v, false, nil
	}
	merged := v
	if v.Mode == e.Before.Mode {
		merged.Mode = e.After.Mode
	}
	switch {
	case v.ID == e.Before.ID || v.ID == e.After.ID:
		merged.ID = e.After.ID
	case e.Before.ID != e.After.ID:
		merged.ID, err = s.mergeLines(ctx, options, v, e.Before, e.After)
	}
	if merged.ID == "" {
		return v, false, err
	}
	return merged, true, err
}

// mergeLines returns the id of the merged content, or "" if it conflicts, is binary or is missing.
func (s *Store) mergeLines(ctx context.Context, options []string, ours, base, theirs Version) (string, error) {
	temp, err := s.scratchRepo()
	if err != nil {
		return "", err
	}
	defer temp.Close()
	args := append([]string{"merge-file", "--stdout"}, options...)
	for _, v := range []Version{ours, base, theirs} {
		data, err := s.Read(v)
		if errors.Is(err, ErrMissing) {
			return "", nil
		}
		if err = cmp.Or(err, writeFile(temp.path(v.ID), data)); err != nil {
			return "", err
		}
		args = append(args, temp.path(v.ID))
	}
	out, err := run(s.plainGit(ctx, temp.path("git"), args...), "")
	// The status counts conflicts up to 127, and is 255 for binary files.
	if failure, ok := errors.AsType[*gitdb.GitError](err); ok && (failure.ExitCode > 0 && failure.ExitCode < 128 || failure.ExitCode == 255) {
		return "", nil
	}
	if err != nil {
		return "", err
	}
	return s.Put([]byte(out))
}
