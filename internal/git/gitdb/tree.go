package gitdb

import (
	"cmp"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"
)

// Entry is one name in a directory.
type Entry struct {
	Name string
	ID   ID
	Dir  bool
	Mode string // in octal, as the tree has it
}

// File returns the contents of the file at a slash-separated path in a tree,
// or [fs.ErrNotExist] if no file is there.
func (r *Repo) File(tree ID, path string) ([]byte, error) {
	id, err := r.lookup(tree, path, false)
	if err != nil {
		return nil, atPath(path, err)
	}
	data, err := r.Blob(id)
	return data, atPath(path, err)
}

// Dir lists, in git's order, the directory at a path in a tree, or returns
// [fs.ErrNotExist]. The path "" is the root.
func (r *Repo) Dir(tree ID, path string) ([]Entry, error) {
	id, err := r.lookup(tree, path, true)
	if err != nil {
		return nil, atPath(path, err)
	}
	entries, err := r.tree(id)
	if err != nil {
		return nil, atPath(path, err)
	}
	list := make([]Entry, len(entries))
	for i, e := range entries {
		list[i] = Entry{Name: e.name, ID: e.id(), Dir: e.isDir(), Mode: e.mode}
	}
	return list, nil
}

func atPath(path string, err error) error {
	if err == nil || path == "" {
		return err
	}
	return fmt.Errorf("%s: %w", strings.TrimSuffix(path, "/"), err)
}

// lookup follows path from the tree id to a directory or to a file.
func (r *Repo) lookup(id ID, path string, wantDir bool) (ID, error) {
	if path == "" && wantDir {
		return id, nil
	}
	for more := true; more; {
		entries, err := r.tree(id)
		if err != nil {
			return "", err
		}
		want := treeEntry{mode: modeFile}
		if want.name, path, more = strings.Cut(path, "/"); more || wantDir {
			want.mode = modeDir
		}
		i, found := slices.BinarySearchFunc(entries, want, compareEntries)
		if !found {
			return "", fs.ErrNotExist
		}
		id = entries[i].id()
	}
	return id, nil
}

const (
	modeFile = "100644"
	modeDir  = "40000"
)

// treeEntry is an entry as stored. Its strings share the tree's memory.
type treeEntry struct{ mode, name, raw string }

func (e treeEntry) id() ID { return idOf([]byte(e.raw)) }

// isDir allows for the leading zero that some tools have written.
func (e treeEntry) isDir() bool { return e.mode == modeDir || e.mode == "0"+modeDir }

// compareEntries is git's order, in which a directory's name ends in a slash.
func compareEntries(a, b treeEntry) int {
	n := min(len(a.name), len(b.name))
	next := func(e treeEntry) byte {
		switch {
		case len(e.name) > n:
			return e.name[n]
		case e.isDir():
			return '/'
		}
		return 0
	}
	return cmp.Or(strings.Compare(a.name[:n], b.name[:n]), cmp.Compare(next(a), next(b)))
}

// tree returns a tree's entries, which the caller must not change. The empty
// ID is the empty tree.
func (r *Repo) tree(id ID) ([]treeEntry, error) {
	if id == "" {
		return nil, nil
	}
	if entries, ok := r.trees.get(id); ok {
		return entries, nil
	}
	data, err := r.read(id, kindTree)
	if err != nil {
		return nil, err
	}
	entries, ok := parseTree(string(data), r.format.algorithm.size())
	if !ok {
		return nil, fmt.Errorf("%w: tree %s is malformed", ErrDamaged, id)
	}
	r.trees.put(id, entries)
	return entries, nil
}

// parseTree insists on git's order, which lookups and diffs rely on.
func parseTree(data string, nameSize int) ([]treeEntry, bool) {
	entries := make([]treeEntry, 0, len(data)/(nameSize+len("40000 x\x00")))
	for data != "" {
		head, rest, _ := strings.Cut(data, "\x00")
		mode, name, _ := strings.Cut(head, " ")
		if len(rest) < nameSize || name == "" || name == "." || name == ".." || strings.Contains(name, "/") {
			return nil, false
		}
		e := treeEntry{mode, name, rest[:nameSize]}
		if len(entries) > 0 && compareEntries(entries[len(entries)-1], e) >= 0 {
			return nil, false
		}
		entries, data = append(entries, e), rest[nameSize:]
	}
	return entries, true
}

// encodeTree sorts entries and returns them as a tree's data.
func encodeTree(entries []treeEntry) []byte {
	slices.SortFunc(entries, compareEntries)
	size := 0
	for _, e := range entries {
		size += len(e.mode) + len(e.name) + len(e.raw) + 2
	}
	data := make([]byte, 0, size)
	for _, e := range entries {
		data = append(append(data, e.mode...), ' ')
		data = append(append(data, e.name...), 0)
		data = append(data, e.raw...)
	}
	return data
}

// treeCache keeps recent trees, since nearby paths share their upper levels.
// When it is full it starts again: what matters is back after a read or two.
type treeCache struct {
	mu      sync.Mutex
	trees   map[ID][]treeEntry
	entries int
}

// These keep the cache to about 12 MiB, whether its trees are large or small, and let it hold 100,000 files.
const (
	maxCachedEntries = 1 << 17
	maxCachedTrees   = 512
)

func (c *treeCache) get(id ID) ([]treeEntry, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	entries, ok := c.trees[id]
	return entries, ok
}

func (c *treeCache) put(id ID, entries []treeEntry) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.entries += len(entries); c.trees == nil || c.entries > maxCachedEntries || len(c.trees) >= maxCachedTrees {
		c.trees, c.entries = map[ID][]treeEntry{}, len(entries)
	}
	c.trees[id] = entries
}
