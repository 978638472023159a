package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// Patch returns the [Store.Net] of edits as a patch for git apply, whatever the
// user's settings and attributes. Paths whose content is missing are returned,
// and named in lines before the patch, which git apply passes over.
func (s *Store) Patch(ctx context.Context, edits []Edit) (patch []byte, missing []string, err error) {
	out, missing, err := s.diffTree(ctx, edits, "--patch", "--binary")
	for _, path := range missing {
		patch = fmt.Appendf(patch, "# Left out, as its content is too large or not in this clone: %q\n", path)
	}
	return append(patch, out...), missing, err
}

// FileStat counts the lines of an edit.
type FileStat struct {
	Path            string
	Added, Removed  int
	Binary, Missing bool // either leaves the counts at zero
}

// Stat counts the lines of the [Store.Net] of edits. Missing files come last.
func (s *Store) Stat(ctx context.Context, edits []Edit) ([]FileStat, error) {
	out, missing, err := s.diffTree(ctx, edits, "--numstat", "-z")
	if err != nil {
		return nil, err
	}
	var stats []FileStat
	for _, record := range records(out) {
		added, rest, _ := strings.Cut(record, "\t")
		removed, path, _ := strings.Cut(rest, "\t")
		stat := FileStat{Path: path, Binary: added == "-"}
		stat.Added, _ = strconv.Atoi(added)
		stat.Removed, _ = strconv.Atoi(removed)
		stats = append(stats, stat)
	}
	for _, path := range missing {
		stats = append(stats, FileStat{Path: path, Missing: true})
	}
	return stats, nil
}

// diffTree runs git diff-tree on two trees that hold only the edits' two sides.
func (s *Store) diffTree(ctx context.Context, edits []Edit, options ...string) (out string, missing []string, err error) {
	edits, err = s.Net(ctx, edits)
	if err != nil || len(edits) == 0 {
		return "", nil, err
	}
	temp, err := s.scratchRepo()
	if err != nil {
		return "", nil, err
	}
	defer temp.Close()
	var versions []Version
	for _, e := range edits {
		versions = append(versions, e.Before, e.After)
	}
	lacks, err := s.missingBlobs(ctx, temp.path("git"), versions)
	if err != nil {
		return "", nil, err
	}
	before, after := s.load(Point{}), s.load(Point{})
	for _, e := range edits {
		if lacks[e.Before.ID] || lacks[e.After.ID] {
			missing = append(missing, e.Path)
		} else {
			before.overlay[e.Path], after.overlay[e.Path] = e.Before, e.After
		}
	}
	from, fromErr := before.write(temp.path("git", "objects"))
	to, toErr := after.write(temp.path("git", "objects"))
	if err := errors.Join(fromErr, toErr); err != nil {
		return "", nil, err
	}
	args := append([]string{"diff-tree", "-r", "--no-renames", "--full-index"}, options...)
	out, err = run(s.plainGit(ctx, temp.path("git"), append(args, from, to)...), "")
	return out, missing, err
}
