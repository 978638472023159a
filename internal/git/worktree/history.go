package worktree

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"loopx/internal/git/gitdb"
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
	if h.net, err = t.netEdits(before.Head, after.Head, patches); err != nil {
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
	args := []string{"rev-list", "--ignore-missing", "--topo-order", "--reverse", "--parents", "--encoding=UTF-8", "--format=%at %s",
		fmt.Sprintf("--max-age=%d", max(before.Taken.Unix(), 0)), after.Head}
	if before.Head != "" {
		args = append(args, "^"+before.Head)
	}
	out, err := t.git(ctx, nil, append(args, "--")...)
	var patches []patch
	for out != "" && err == nil {
		var header, line string
		header, out, _ = strings.Cut(out, "\n") // "commit ID PARENT..."
		line, out, _ = strings.Cut(out, "\n")
		ids := strings.Fields(header)
		if len(ids) < 2 {
			return nil, fmt.Errorf("git rev-list: cannot read %q", header)
		}
		date, subject, _ := strings.Cut(line, " ")
		p := patch{Commit: Commit{ID: ids[1], Subject: strings.ToValidUTF8(subject, "?")}}
		p.authored, _ = strconv.ParseInt(date, 10, 64) // a broken date counts as long ago
		p.edits, err = t.ownEdits(p.ID, ids[2:])
		patches = append(patches, p)
	}
	return patches, cmp.Or(ctx.Err(), err)
}

// ownEdits returns a commit's edits to its first parent. Of a merge, they are only those
// of the paths that differ from all its parents.
func (t Tree) ownEdits(commit string, parents []string) ([]edit, error) {
	if len(parents) == 0 {
		return t.diff("", commit)
	}
	edits, err := t.diff(parents[0], commit)
	for _, parent := range parents[1:] {
		others, failure := t.diff(parent, commit)
		differs := map[string]bool{}
		for _, e := range others {
			differs[e.path] = true
		}
		edits, err = slices.DeleteFunc(edits, func(e edit) bool { return !differs[e.path] }), cmp.Or(err, failure)
	}
	return edits, err
}

// netEdits compares two commits. If there is no older one, or it has been
// pruned, the sum of patches stands in.
func (t Tree) netEdits(from, to string, patches []patch) (map[string]edit, error) {
	if from != "" {
		if edits, err := t.diff(from, to); err == nil {
			patches = []patch{{edits: edits}}
		} else if !errors.Is(err, gitdb.ErrDamaged) {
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

// diff returns the edits from one commit, or from nothing, to another.
func (t Tree) diff(from, to string) (edits []edit, err error) {
	var before gitdb.Commit
	if from != "" {
		if before, err = t.objects.Commit(gitdb.ID(from)); err != nil {
			return nil, err
		}
	}
	after, err := t.objects.Commit(gitdb.ID(to))
	if err != nil {
		return nil, err
	}
	err = t.objects.Diff(before.Tree, after.Tree, func(path string, was, is gitdb.ID) error {
		edits = append(edits, edit{path, string(was), string(is)})
		return nil
	})
	return edits, err
}
