package worktree

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// history is what a move of HEAD brought.
type history struct {
	commits []Commit        // the new ones, oldest first
	touched map[string]bool // the paths that those commits change
	net     map[string]edit // the paths whose content differs between the two heads
}

// edit is a path's object before and after; "" where it had none.
type edit struct{ path, from, to string }

// patch is a commit and its edits.
type patch struct {
	Commit
	authored int64
	edits    []edit
}

func (t Tree) history(ctx context.Context, before, after Snapshot) (history, error) {
	if before.Head == after.Head || after.Head == "" {
		return history{}, nil
	}
	if after.Taken.Before(before.Taken) {
		before.Taken = time.Time{} // the clock went back, so no date shows a commit to be old
	}
	patches, err := t.newCommits(ctx, before, after)
	if err != nil {
		return history{}, err
	}
	h := history{touched: map[string]bool{}}
	if h.net, err = t.netEdits(ctx, before.Head, after.Head, patches); err != nil {
		return history{}, err
	}
	for _, p := range patches {
		// An amend or a rebase makes a new commit of an old change. That is
		// work only if the change is no longer the same.
		rewritten := p.authored < before.Taken.Unix()
		p.Empty = !slices.ContainsFunc(p.edits, func(e edit) bool {
			_, differs := h.net[e.path]
			return differs || !rewritten
		})
		h.commits = append(h.commits, p.Commit)
		for _, e := range p.edits {
			h.touched[e.path] = true
		}
	}
	return h, nil
}

// newCommits returns the commits that after has and before had not, and that
// were made since. It uses plumbing, which a user's log settings do not alter.
func (t Tree) newCommits(ctx context.Context, before, after Snapshot) ([]patch, error) {
	args := []string{"rev-list", "--ignore-missing", "--topo-order", "--reverse",
		fmt.Sprintf("--max-age=%d", max(before.Taken.Unix(), 0)), after.Head}
	if before.Head != "" {
		args = append(args, "^"+before.Head)
	}
	ids, err := t.git(ctx, nil, append(args, "--")...)
	if err != nil || ids == "" {
		return nil, err
	}
	// With -c, a merge has only the paths that differ from all its parents.
	return t.diffTree(ctx, strings.Fields(ids), "--stdin", "--always", "--root", "-c",
		"--encoding=UTF-8", "--format=%H %at %s")
}

// netEdits compares two commits. If there is no older one, or it has been
// pruned, the sum of patches stands in.
func (t Tree) netEdits(ctx context.Context, from, to string, patches []patch) (map[string]edit, error) {
	if from != "" {
		if diff, err := t.diffTree(ctx, nil, from, to, "--"); err == nil {
			patches = diff
		} else if ids, resolveErr := t.resolve(ctx, []string{from}); resolveErr != nil || ids[0] != "" {
			return nil, err
		}
	}
	net := map[string]edit{}
	for _, p := range patches {
		for _, e := range p.edits {
			if earlier, ok := net[e.path]; ok {
				e.from = earlier.from
			}
			if net[e.path] = e; e.from == e.to {
				delete(net, e.path)
			}
		}
	}
	return net, nil
}

// diffTree runs git diff-tree. Edits under no commit's header, as when two
// commits are compared, come as one patch without a commit.
func (t Tree) diffTree(ctx context.Context, input []string, args ...string) ([]patch, error) {
	out, err := t.git(ctx, input, append([]string{"diff-tree", "-r", "-z", "--raw", "--no-abbrev", "--no-renames"}, args...)...)
	if err != nil {
		return nil, err
	}
	var patches []patch
	for out != "" {
		var record string
		record, out, _ = strings.Cut(out, "\x00")
		record = strings.TrimLeft(record, "\n")
		// An edit is a colon for each parent, the modes and then the ids of
		// the parents and the result, and a letter. Its path comes next.
		parents := len(record) - len(strings.TrimLeft(record, ":"))
		switch fields := strings.Fields(record); {
		case record == "":
		case parents == 0:
			id, rest, _ := strings.Cut(record, " ")
			date, subject, _ := strings.Cut(rest, " ")
			authored, _ := strconv.ParseInt(date, 10, 64) // a broken date counts as long ago
			patches = append(patches, patch{Commit: Commit{ID: id, Subject: strings.ToValidUTF8(subject, "?")}, authored: authored})
		case len(fields) == 2*(parents+1)+1:
			e := edit{from: objectID(fields[parents+1]), to: objectID(fields[2*parents+1])}
			e.path, out, _ = strings.Cut(out, "\x00")
			if len(patches) == 0 {
				patches = append(patches, patch{})
			}
			last := &patches[len(patches)-1]
			last.edits = append(last.edits, e)
		default:
			return nil, fmt.Errorf("git diff-tree: cannot read %q", record)
		}
	}
	return patches, nil
}
