package loop

import (
	"context"
	"time"

	"loopx/internal/engine/proof"
	"loopx/internal/engine/view"
)

// EvidenceEntry is one entry in a todo's record.
type EvidenceEntry struct {
	// Type is file, commit, command, check, text, url or note, among others. Value is that
	// path, id, command or text, and Detail says more, such as how a command ended.
	Type, Value, Detail string
	// Level is asserted, observed or verified. It counts only if Proves is true.
	Level string
	By    string
	At    time.Time
	// Tree is git's id for the working tree on which a command ran, committed or not.
	Tree string
	// Failed marks a command or an attempt that did not succeed.
	Failed bool
	// Proves says that it speaks for the todo now. A note or a failure does not, nor a commit
	// that was taken out, nor what came before the todo was reopened, sent back or reverted.
	Proves bool
	// Stale says, for an unfinished todo, that the file or commit that it was true of has since changed.
	Stale bool
}

// Evidence returns the record of a todo, which is named as in a [Move], the oldest entry first.
// A limit other than 0 keeps that many of the latest.
func (g *Goal) Evidence(ctx context.Context, todoID string, limit int) ([]EvidenceEntry, error) {
	todo, err := view.ReadTodo(ctx, g.inner, todoID, max(limit, 0))
	if err != nil {
		return nil, refusal(err)
	}
	return each(todo.Evidence, func(e view.Evidence) EvidenceEntry {
		return EvidenceEntry{
			Type: e.Type, Value: e.Value, Detail: e.Detail, Level: string(e.Level), By: e.By, At: e.At,
			Tree: e.Tree, Failed: e.Failed, Proves: e.Proves(), Stale: e.Stale,
		}
	}), nil
}

// Diff is a todo's change: what its own turns did, without what others did between them.
type Diff struct {
	Files []ChangedFile
	// Patch is what git apply takes. Like the files, it need not be UTF-8.
	Patch string
	// Incomplete says that Patch, and maybe Files, lacks a part of the change: a file was
	// too large to keep, or the work is not in this clone.
	Incomplete bool
}

// ChangedFile is one file of a [Diff].
type ChangedFile struct {
	Path string
	// Status is added, deleted or modified.
	Status string
	// Added and Removed count lines.
	Added, Removed int
}

// Diff returns the change of a todo, which is named as in a [Move]. That includes what a
// turn that is open in this worktree has done so far.
func (g *Goal) Diff(ctx context.Context, todoID string) (Diff, error) {
	d, err := proof.ReadDiff(ctx, g.inner, todoID, proof.DiffOptions{})
	if err != nil {
		return Diff{}, refusal(err)
	}
	files := each(d.Files, func(f proof.File) ChangedFile {
		return ChangedFile{Path: f.Path, Status: f.Status, Added: f.Added, Removed: f.Removed}
	})
	return Diff{Files: files, Patch: d.Patch, Incomplete: d.Incomplete()}, nil
}
