package checkpoint

import (
	"context"
	"encoding/hex"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"loopx/internal/git/gitdb"
)

// Point is a working tree at one moment: its tracked files, and the untracked
// ones that are not ignored. The zero Point is the empty tree.
type Point struct {
	Commit  string // "" before the first commit
	Overlay string // the id of the list of what differs from Commit; "" if nothing does
}

// Version is git's mode and object id for one path. A submodule or a nested
// repository is named by its commit. The zero Version is an absent path.
type Version struct{ Mode, ID string }

const (
	modeFile       = "100644"
	modeExecutable = "100755"
	modeSymlink    = "120000"
	modeSubmodule  = "160000"
	modeDir        = "40000"
)

func (v Version) isFile() bool { return v.Mode == modeFile || v.Mode == modeExecutable }

func (v Version) hasBlob() bool { return v.isFile() || v.Mode == modeSymlink }

// Head returns the Point of a commit, branch or tag.
func (s *Store) Head(ctx context.Context, commitish string) (Point, error) {
	id, err := run(s.userGit(ctx, nil, "rev-parse", "--verify", "--end-of-options", commitish+"^{commit}"), "")
	if err != nil {
		return Point{}, fmt.Errorf("%q names no commit: %w", commitish, err)
	}
	return Point{Commit: strings.TrimSpace(id)}, nil
}

// At returns the version of a path at p. A directory has none.
func (s *Store) At(p Point, path string) (Version, error) { return s.Versions(p)(path) }

// Versions returns [Store.At] for many paths of one point, which it reads only once. The
// function is not safe for concurrent use.
func (s *Store) Versions(p Point) func(path string) (Version, error) {
	var t *tree
	return func(path string) (Version, error) {
		if t == nil || t.err != nil { // one path's failure is not the next one's
			t = s.load(p)
		}
		v := t.at(path)
		return v, t.err
	}
}

// Intact reports whether every edited file is at p just as the edits left it.
func (s *Store) Intact(p Point, edits []Edit) bool {
	at, last := s.Versions(p), map[string]Version{}
	for _, e := range edits {
		last[e.Path] = e.After
	}
	return !slices.ContainsFunc(edits, func(e Edit) bool {
		v, err := at(e.Path)
		return err != nil || v != last[e.Path]
	})
}

// With returns p with other versions at some paths. A file or a directory
// that stands in the way of one is left out.
func (s *Store) With(p Point, versions map[string]Version) (Point, error) {
	t := s.load(p)
	for name, v := range versions {
		if err := s.checkEntry(name, v); err != nil {
			return Point{}, err
		}
	}
	maps.Copy(t.overlay, versions)
	for _, name := range t.collisions(versions) {
		t.overlay[name] = Version{}
	}
	return t.save()
}

// checkEntry refuses what git would not put in a tree. Edits may come from another clone.
func (s *Store) checkEntry(name string, v Version) error {
	for part := range strings.SplitSeq(name, "/") {
		if part == "" || part == "." || part == ".." || strings.EqualFold(part, ".git") || strings.Contains(part, "\x00") {
			return fmt.Errorf("%q is not a path in a working tree", name)
		}
	}
	raw, err := hex.DecodeString(v.ID)
	if v != (Version{}) && (err != nil || len(raw) != s.newHash().Size() || !v.hasBlob() && v.Mode != modeSubmodule) {
		return fmt.Errorf("%q has mode %q and id %q, which is no version of a file", name, v.Mode, v.ID)
	}
	return nil
}

// Tree returns the id of the git tree that committing p would give, so equal
// contents have one id, committed or not. It starts no process and writes nothing.
func (s *Store) Tree(p Point) (string, error) { return s.load(p).write("") }

// tree is a Point that has been read. Its methods go on after a failure, with
// absent paths, and keep the first in err.
type tree struct {
	store   *Store
	db      *gitdb.Repo
	commit  string
	root    string // the commit's tree
	overlay map[string]Version
	dirs    map[string]map[string]Version // by the id of a tree
	err     error
}

func (s *Store) load(p Point) *tree {
	t := &tree{store: s, commit: p.Commit, overlay: map[string]Version{}, dirs: map[string]map[string]Version{}}
	t.db, t.err = s.objects()
	if t.err == nil && p.Commit != "" {
		c, err := t.db.Commit(gitdb.ID(p.Commit))
		t.root, t.err = string(c.Tree), asMissing("commit "+p.Commit, err)
	}
	if t.err == nil && p.Overlay != "" {
		data, err := t.db.Blob(gitdb.ID(p.Overlay))
		t.err = asMissing("checkpoint "+p.Overlay, err)
		for _, record := range records(string(data)) {
			name, v := parseEntry(record)
			t.overlay[name] = v
		}
	}
	return t
}

// parseEntry reads "MODE ID\tPATH".
func parseEntry(record string) (name string, v Version) {
	record, name, _ = strings.Cut(record, "\t")
	v.Mode, v.ID, _ = strings.Cut(record, " ")
	return name, v
}

// save keeps the overlay, without what the commit has anyway.
func (t *tree) save() (_ Point, err error) {
	var list []byte
	for _, name := range slices.Sorted(maps.Keys(t.overlay)) {
		if v := t.overlay[name]; v != t.committed(name) {
			list = append(list, v.Mode+" "+v.ID+"\t"+name+"\x00"...)
		}
	}
	p := Point{Commit: t.commit}
	if t.err != nil || list == nil {
		return p, t.err
	}
	p.Overlay, err = t.store.Put(list)
	return p, err
}

func (t *tree) at(name string) Version {
	if v, ok := t.overlay[name]; ok {
		return v
	}
	return t.committed(name)
}

func (t *tree) committed(name string) Version {
	if v := t.entry(name); v.Mode != modeDir {
		return v
	}
	return Version{}
}

// entry returns the file or directory that the commit has at a path.
func (t *tree) entry(name string) Version {
	v := Version{modeDir, t.root}
	for part := range strings.SplitSeq(name, "/") {
		v = t.list(v)[part]
	}
	return v
}

// list returns a directory's entries, which the caller must not change, or nil for anything else.
func (t *tree) list(dir Version) map[string]Version {
	if dir.Mode != modeDir || dir.ID == "" || t.err != nil {
		return nil
	}
	if t.dirs[dir.ID] == nil {
		entries, err := t.db.Dir(gitdb.ID(dir.ID), "")
		t.err = asMissing("tree "+dir.ID, err)
		t.dirs[dir.ID] = make(map[string]Version, len(entries))
		for _, e := range entries {
			mode := strings.TrimPrefix(e.Mode, "0")
			if mode == "100664" { // from early versions of git
				mode = modeFile
			}
			t.dirs[dir.ID][e.Name] = Version{mode, string(e.ID)}
		}
	}
	return t.dirs[dir.ID]
}

// addDiffering adds to paths the files at or below name that differ between two entries.
func (t *tree) addDiffering(paths map[string]bool, name string, a, b Version) {
	if a == b {
		return
	}
	if a.Mode != "" && a.Mode != modeDir || b.Mode != "" && b.Mode != modeDir {
		paths[name] = true
	}
	olds, news := t.list(a), t.list(b)
	for child, v := range olds {
		if v != news[child] {
			t.addDiffering(paths, path.Join(name, child), v, news[child])
		}
	}
	for child, v := range news {
		if olds[child] == (Version{}) {
			t.addDiffering(paths, path.Join(name, child), Version{}, v)
		}
	}
}

// collisions returns the files that cannot stand beside the present ones of
// versions, because they are above or below them.
func (t *tree) collisions(versions map[string]Version) []string {
	found := map[string]bool{}
	for name, v := range versions {
		if v == (Version{}) {
			continue
		}
		for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
			found[dir] = true
		}
		if e := t.entry(name); e.Mode == modeDir {
			t.addDiffering(found, name, e, Version{})
		}
	}
	for name := range t.overlay {
		for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
			if versions[dir] != (Version{}) {
				found[name] = true
			}
		}
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(found)), func(name string) bool { return t.at(name) == Version{} })
}

// write puts the git trees that the commit lacks in an object directory, if
// one is given, and returns the id of the top one.
func (t *tree) write(objects string) (string, error) {
	top := t.writeDir(objects, Version{modeDir, t.root}, t.overlay)
	if top.ID == "" && t.err == nil {
		top.ID, _, t.err = t.store.writeObject(objects, "tree", nil)
	}
	return top.ID, t.err
}

func (t *tree) writeDir(objects string, dir Version, changes map[string]Version) Version {
	if len(changes) == 0 {
		return dir
	}
	old := t.list(dir)
	entries, below := map[string]Version{}, map[string]map[string]Version{}
	maps.Copy(entries, old)
	for name, v := range changes {
		child, rest, nested := strings.Cut(name, "/")
		switch {
		case nested && below[child] == nil:
			below[child] = map[string]Version{rest: v}
		case nested:
			below[child][rest] = v
		case v != Version{} || old[child].Mode != modeDir:
			entries[child] = v
		}
	}
	for child, changes := range below {
		if v := t.writeDir(objects, old[child], changes); v != (Version{}) || entries[child].Mode == modeDir {
			entries[child] = v
		}
	}
	// Git sorts a directory as if its name ended in a slash.
	encoded := map[string]string{}
	for name, v := range entries {
		raw, _ := hex.DecodeString(v.ID)
		switch record := v.Mode + " " + name + "\x00" + string(raw); v.Mode {
		case "":
		case modeDir:
			encoded[name+"/"] = record
		default:
			encoded[name] = record
		}
	}
	var data []byte
	for _, key := range slices.Sorted(maps.Keys(encoded)) {
		data = append(data, encoded[key]...)
	}
	if data == nil || t.err != nil {
		return Version{}
	}
	v := Version{Mode: modeDir}
	v.ID, _, t.err = t.store.writeObject(objects, "tree", data)
	return v
}
