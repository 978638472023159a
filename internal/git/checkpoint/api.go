// Package checkpoint keeps working trees, and the differences between them.
package checkpoint

import (
	"context"
	"errors"
	"time"

	"loopx/internal/git/gitdb"
	"loopx/internal/git/worktree"
)

// Point is a commit ("" if unborn) and what differed from it ("" if nothing).
type Point struct{ Commit, Overlay string }

// Version is git's mode and id for one path. The zero Version is an absent path.
type Version struct{ Mode, ID string }

// Edit is a change to one path, which need not be UTF-8.
type Edit struct {
	Path          string
	Before, After Version
}

// FileStat counts an edit's lines.
type FileStat struct {
	Path            string
	Added, Removed  int
	Binary, Missing bool
}

// Usage describes a store on disk.
type Usage struct {
	Name    string
	Bytes   int64
	LastUse time.Time
}

// ErrMissing means that content was not kept, or is not in this clone.
var ErrMissing = errors.New("not kept in this clone")

// ChangedError names the paths that stopped Apply or Commit, which changed nothing.
type ChangedError struct{ Paths []string }

func (e *ChangedError) Error() string { panic("not written yet") }

// Store is one goal's checkpoints.
type Store struct{}

// Open returns the store of that name, for repo's working tree. It does no I/O.
func Open(repo *gitdb.Repo, name string) *Store { panic("not written yet") }

// List returns the size and last use of each store.
func List(repo *gitdb.Repo) ([]Usage, error) { panic("not written yet") }

// Close releases open files.
func (s *Store) Close() error { panic("not written yet") }

// Remove deletes the store.
func (s *Store) Remove() error { panic("not written yet") }

// Take keeps the working tree. The snapshot must be fresh, not read from JSON.
func (s *Store) Take(ctx context.Context, now worktree.Snapshot) (Point, error) {
	panic("not written yet")
}

// Head returns the Point of a commit, branch or tag.
func (s *Store) Head(ctx context.Context, commitish string) (Point, error) { panic("not written yet") }

// Tree returns the id of the git tree that committing p would give.
func (s *Store) Tree(p Point) (string, error) { panic("not written yet") }

// At returns the version of path at p.
func (s *Store) At(p Point, path string) (Version, error) { panic("not written yet") }

// Read returns a version's content.
func (s *Store) Read(v Version) ([]byte, error) { panic("not written yet") }

// Put keeps data and returns its id.
func (s *Store) Put(data []byte) (string, error) { panic("not written yet") }

// With returns p with other versions at some paths.
func (s *Store) With(p Point, versions map[string]Version) (Point, error) { panic("not written yet") }

// Diff returns every difference between two points. It writes nothing.
func (s *Store) Diff(from, to Point) ([]Edit, error) { panic("not written yet") }

// Between returns the work done from one point to the other, and keeps its content.
func (s *Store) Between(ctx context.Context, from, to Point, since time.Time) ([]Edit, error) {
	panic("not written yet")
}

// Append returns edits followed by more, joining those that chain.
func Append(edits, more []Edit) []Edit { panic("not written yet") }

// Net returns one edit for each path, without what others did in between.
func (s *Store) Net(ctx context.Context, edits []Edit) ([]Edit, error) { panic("not written yet") }

// Undo returns p without edits. Paths that conflict stay as they are in p.
func (s *Store) Undo(ctx context.Context, p Point, edits []Edit) (undone Point, conflicts []string, err error) {
	panic("not written yet")
}

// Patch returns the net of edits for git apply, and the paths it had to leave out.
func (s *Store) Patch(ctx context.Context, edits []Edit) (patch []byte, missing []string, err error) {
	panic("not written yet")
}

// Stat counts the lines of the net of edits.
func (s *Store) Stat(ctx context.Context, edits []Edit) ([]FileStat, error) { panic("not written yet") }

// Apply changes the working tree's files from one point to the other.
func (s *Store) Apply(ctx context.Context, from, to Point) error { panic("not written yet") }

// Commit records the difference between two points on a branch, and returns the commit.
func (s *Store) Commit(ctx context.Context, branch string, from, to Point, message string) (string, error) {
	panic("not written yet")
}

// Copy is a scratch working tree.
type Copy struct{ Dir string }

// Copy checks p out. Ignored files for which omit (may be nil) reports true are not brought along.
func (s *Store) Copy(ctx context.Context, p Point, omit func(path string) bool) (*Copy, error) {
	panic("not written yet")
}

// Env returns env, whole, as a command in the copy needs it.
func (c *Copy) Env(env []string) []string { panic("not written yet") }

// Translate returns text (a command, a directory) with the working tree's path replaced by the copy's.
func (c *Copy) Translate(text string) string { panic("not written yet") }

// Reset makes the copy hold p.
func (c *Copy) Reset(ctx context.Context, p Point) error { panic("not written yet") }

// Close deletes the copy.
func (c *Copy) Close() error { panic("not written yet") }
