package worktree

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

// What one snapshot may read. Files past it are known by size and time alone,
// so that touching one of them looks like changing it.
const (
	byteBudget = 32 << 20
	fileBudget = 2_000
)

// Snapshot is a working tree at one moment: a commit, and what differed from
// it. It survives a round trip through JSON.
type Snapshot struct {
	Head   string    `json:"head,omitempty"`   // "" before the first commit
	Branch string    `json:"branch,omitempty"` // "" when HEAD is detached
	Taken  time.Time `json:"taken"`

	// Dirty has the paths whose content is not Head's, ignored files apart.
	// A path that JSON could not carry is quoted as a Go string.
	Dirty map[string]Entry `json:"dirty,omitempty"`

	// Listed has every path that git status named, also where only the mode or
	// the index differs. It alone does not survive JSON.
	Listed map[string]Listed `json:"-"`
}

// Listed is what git status says of one path.
type Listed struct {
	Deleted  bool   // from the working tree
	Mode, ID string // in the index; ID is "" if that lacks the path
}

// Entry is what is known of one path. The zero Entry means that it is absent.
type Entry struct {
	Size    int64  `json:"s,omitempty"`
	ModTime int64  `json:"t,omitempty"` // Unix nanoseconds, and at least 1
	Hash    string `json:"h,omitempty"` // "" if the content was not read
}

func (e Entry) absent() bool { return e == Entry{} }

// mark returns the best that e has to stand for the content.
func (e Entry) mark() string {
	if e.Hash != "" || e.absent() {
		return e.Hash
	}
	return fmt.Sprintf("size:%d:%d", e.Size, e.ModTime)
}

// same reports whether two entries for one path have the same content.
func (e Entry) same(other Entry) bool {
	if e.Hash != "" && other.Hash != "" {
		return e.Hash == other.Hash
	}
	return e.Size == other.Size && e.ModTime == other.ModTime
}

// Snapshot records the working tree as it is now. It starts one process. A
// submodule or a nested repository counts as one path.
func (t Tree) Snapshot(ctx context.Context) (Snapshot, error) {
	taken := time.Now().UTC()
	status, err := t.status(ctx)
	if err != nil {
		return Snapshot{}, err
	}
	s := Snapshot{Head: status.head, Branch: status.branch, Taken: taken}
	if len(status.paths) == 0 {
		return s, nil
	}
	s.Dirty = make(map[string]Entry, len(status.paths))
	s.Listed = make(map[string]Listed, len(status.paths))

	type measured struct {
		Entry
		path  string
		files int
	}
	present := make([]measured, 0, len(status.paths))
	for path, st := range status.paths {
		s.Listed[path] = st.Listed
		if !st.Deleted {
			if e, files, err := measure(t.abs(path)); err == nil {
				present = append(present, measured{e, path, files})
				continue
			}
		}
		if st.headBlob != "" {
			s.Dirty[toKey(path)] = Entry{}
		}
	}

	// The budget goes to the newest files, as the likeliest to be worked on.
	slices.SortFunc(present, func(a, b measured) int {
		return cmp.Or(cmp.Compare(b.ModTime, a.ModTime), strings.Compare(a.path, b.path))
	})
	bytesLeft, filesLeft := int64(byteBudget), fileBudget
	for _, m := range present {
		if m.Size <= bytesLeft && m.files <= filesLeft {
			bytesLeft, filesLeft = bytesLeft-m.Size, filesLeft-m.files
			// git also lists a path when only its mode or the index differs.
			var unchanged bool
			if m.Hash, unchanged = hashAgainst(t.abs(m.path), status.paths[m.path].headBlob); unchanged {
				continue
			}
		}
		s.Dirty[toKey(m.path)] = m.Entry
	}
	return s, ctx.Err()
}

// IsDirty reports whether a path's content is not Head's.
func (s Snapshot) IsDirty(path string) bool {
	_, dirty := s.Dirty[toKey(path)]
	return dirty
}

// toKey spells path so that JSON keeps it: a file's name need not be UTF-8.
func toKey(path string) string {
	if utf8.ValidString(path) && !strings.HasPrefix(path, `"`) {
		return path
	}
	return strconv.Quote(path)
}

func fromKey(key string) string {
	if path, err := strconv.Unquote(key); err == nil && key[0] == '"' {
		return path
	}
	return key
}
