// Package proof shows a todo's change, takes it out again, and finds out whether finished
// todos' checks still pass.
package proof

import (
	"context"
	"slices"

	"loopx/internal/engine"
	"loopx/internal/engine/change"
	"loopx/internal/git/checkpoint"
	"loopx/kernel"
)

// Diff is a todo's change.
type Diff struct {
	GoalID string `json:"goal_id"`
	TodoID string `json:"todo_id"`
	Files  []File `json:"files"`
	// Patch is what git apply takes. It is empty where only the counts were asked for.
	Patch string `json:"patch,omitempty"`
	// Partial says that this clone does not know all of the files.
	Partial bool `json:"partial,omitempty"`
}

// File is one file of a change.
type File struct {
	Path string `json:"path"`
	// Status is "added", "deleted" or "modified".
	Status  string `json:"status"`
	Added   int    `json:"added"`
	Removed int    `json:"removed"`
	Binary  bool   `json:"binary,omitempty"`
	// Missing says that its content is too large to have been kept, or is not in this clone.
	Missing bool `json:"missing,omitempty"`
}

// DiffOptions say what to show of a change.
type DiffOptions struct {
	// Stat leaves out the patch.
	Stat bool
	// Reverted shows the change that was last taken out, in place of the present one.
	Reverted bool
}

func findTodo(g *engine.Goal, id string) (*kernel.Todo, error) {
	return engine.Read(g, func(tx *kernel.Tx) (*kernel.Todo, error) { return tx.FindTodo(id) })
}

// ReadDiff returns a todo's change, with what a turn that is open in this worktree has done so far.
func ReadDiff(ctx context.Context, g *engine.Goal, id string, o DiffOptions) (Diff, error) {
	t, err := findTodo(g, id)
	if err != nil {
		return Diff{}, err
	}
	edits, whole := change.Load(g.Checkpoints(), t.Reverted)
	if !o.Reverted {
		if edits, whole, err = g.Edits(ctx, t); err != nil {
			return Diff{}, err
		}
	}
	return diffOf(ctx, g, t, edits, whole, o.Stat)
}

// RecordedDiff returns the very change that a todo's document names, whatever has happened since that was read.
func RecordedDiff(ctx context.Context, g *engine.Goal, t *kernel.Todo) (Diff, error) {
	edits, whole := change.Load(g.Checkpoints(), t.Change)
	return diffOf(ctx, g, t, edits, whole, false)
}

func diffOf(ctx context.Context, g *engine.Goal, t *kernel.Todo, edits []checkpoint.Edit, whole, statOnly bool) (Diff, error) {
	store := g.Checkpoints()
	d := Diff{GoalID: g.ID(), TodoID: t.ID, Files: []File{}, Partial: !whole}
	net, err := store.Net(ctx, edits)
	if err != nil || len(net) == 0 {
		return d, err
	}
	stats, err := store.Stat(ctx, net)
	if err != nil {
		return d, err
	}
	counted := map[string]checkpoint.FileStat{}
	for _, s := range stats {
		counted[s.Path] = s
	}
	for _, e := range net {
		s := counted[e.Path]
		d.Files = append(d.Files, File{Path: e.Path, Status: change.Stored(e).Status(), Added: s.Added, Removed: s.Removed, Binary: s.Binary, Missing: s.Missing})
	}
	if !statOnly {
		patch, _, err := store.Patch(ctx, net)
		d.Patch = string(patch)
		return d, err
	}
	return d, nil
}

// Incomplete reports whether the patch lacks a part of the change.
func (d Diff) Incomplete() bool {
	return d.Partial || slices.ContainsFunc(d.Files, func(f File) bool { return f.Missing })
}
