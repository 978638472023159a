package landing

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// merge merges theirs into the worktree, which has just ours, and returns the tree that it then
// has. Each is a commit or a tree. Where they conflict, that tree has markers, which call theirs by that name.
func (w *Workspace) merge(ctx context.Context, bases []string, ours, theirs, name string) (tree string, conflicts []string, err error) {
	w.clean = work{}
	labels := []string{"GITHEAD_" + ours + "=this work", "GITHEAD_" + theirs + "=" + name}
	if _, failure := w.git.feed(ctx, "", labels, slices.Concat([]string{"merge-recursive"}, bases, []string{"--", ours, theirs})...); failure != nil {
		s, err := w.status(ctx, false)
		if err != nil || len(s.unmerged) == 0 {
			return "", nil, cmp.Or(err, failure)
		}
		if err := w.stage(ctx, s); err != nil {
			return "", nil, err
		}
		conflicts = union(s.unmerged, s.untracked) // a file that a directory displaces gets another name
	}
	if tree, err = w.git.run(ctx, "write-tree"); err == nil {
		w.clean.tree = tree
	}
	return tree, conflicts, err
}

// findBase returns the latest commit below head that is the branch's: one that tip has, or the
// base on which the work began, which the branch may since have left behind.
func (w *Workspace) findBase(ctx context.Context, head, began, tip string) string {
	if head == began {
		return head
	}
	base, _ := w.git.run(ctx, "merge-base", head, cmp.Or(tip, began), cmp.Or(began, tip)) // it fails where there is none
	return cmp.Or(base, began, tip)
}

// rebase returns the work as it is on top of another commit. The agent's commits are made again
// one by one. If they hold a merge, or one of them conflicts, they are set aside and become a
// part of what is uncommitted. The result has conflicts if that conflicts too.
func (w *Workspace) rebase(ctx context.Context, k work, onto string) (moved work, conflicts []string, err error) {
	var commits []string
	if k.head != k.base {
		listed, err := w.git.run(ctx, "rev-list", "--reverse", "--topo-order", k.head, "^"+k.base, "--")
		if err != nil {
			return k, nil, err
		}
		commits = strings.Fields(listed)
	}
	linear := !slices.ContainsFunc(commits, func(id string) bool { return len(w.git.read(id).Parents) != 1 })
	if linear && k.base == onto {
		return k, nil, nil
	}
	if linear && len(commits) > 0 {
		if moved, ok, err := w.replay(ctx, k, commits, onto); ok || err != nil {
			return moved, nil, err
		}
	}
	if len(commits) > 0 {
		if _, err := w.branch.setAside(ctx, w.turn.Name, k.head); err != nil {
			return k, nil, err
		}
	}
	moved = work{base: onto, head: onto, tree: k.tree, conflicts: k.conflicts, undecided: k.undecided}
	switch {
	case k.base == onto:
		return moved, nil, nil
	case k.tree == w.git.treeOf(k.base):
		return w.git.noWork(onto), nil, nil
	}
	if err := w.checkOut(ctx, k); err != nil {
		return k, nil, err
	}
	moved.tree, conflicts, err = w.merge(ctx, []string{k.base}, k.tree, onto, w.branch.Name)
	moved.conflicts = union(k.conflicts, conflicts)
	moved.undecided = union(k.undecided, slices.DeleteFunc(slices.Clone(conflicts), w.hasMarkers))
	return moved, conflicts, err
}

// replay makes each commit again on top of onto, and reports whether all went cleanly.
func (w *Workspace) replay(ctx context.Context, k work, commits []string, onto string) (moved work, ok bool, err error) {
	moved = w.git.noWork(onto)
	moved.conflicts, moved.undecided = k.conflicts, k.undecided
	if err := w.checkOut(ctx, moved); err != nil {
		return k, false, err
	}
	for _, id := range commits {
		c := w.git.read(id)
		tree, conflicts, err := w.merge(ctx, []string{string(c.Parents[0])}, moved.tree, id, w.branch.Name)
		if err != nil || len(conflicts) > 0 {
			return k, false, err
		}
		if tree == moved.tree && string(c.Tree) != w.git.treeOf(string(c.Parents[0])) { // the branch has it already
			continue
		}
		moved.tree = tree
		if moved.head, err = w.git.commit(ctx, draft{tree: tree, parents: []string{moved.head}, message: c.Message, author: &c.Author, forBranch: true}); err != nil {
			return k, false, err
		}
	}
	if k.tree == w.git.treeOf(k.head) {
		return moved, true, nil
	}
	var conflicts []string
	moved.tree, conflicts, err = w.merge(ctx, []string{k.head}, moved.tree, k.tree, w.branch.Name)
	return moved, err == nil && len(conflicts) == 0, err
}

func (w *Workspace) hasMarkers(path string) bool {
	text, _ := os.ReadFile(filepath.Join(w.dir, path)) // one that is gone has none
	return slices.ContainsFunc([]string{"<<<<<<< ", ">>>>>>> "}, func(marker string) bool { return strings.Contains("\n"+string(text), "\n"+marker) })
}

// stillUndecided returns the files that the saved work has as undecided, and that are the same in a tree.
func (w *Workspace) stillUndecided(ctx context.Context, tree string) []string {
	saved := w.git.unwrap(w.turn.Saved)
	return slices.DeleteFunc(saved.undecided, func(path string) bool {
		changed, _ := w.git.run(ctx, "diff-tree", "-r", "--name-only", saved.tree, tree, "--", path) // what cannot be compared stays undecided
		return changed != ""
	})
}

func union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}
