package gitdb

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"
)

// Draft is a commit to be written.
type Draft struct {
	// Parent is "" for a root commit. Tree is what Files are applied to: the
	// parent's tree as a rule, or "" for an empty one.
	Parent, Tree ID
	// Files maps slash-separated paths to contents. A nil value deletes the
	// file or directory at its path; a directory left empty disappears.
	Files   map[string][]byte
	Author  Signature // the committer too
	Message string
}

// Write stores a commit and all that it adds, for a ref that it does
// not move. The caller holds that ref's [Repo.Lock], and git gc takes none of
// it until then. Whatever git cannot hold in the author or the message is
// dropped or replaced; the result shows the commit as it will be read.
func (r *Repo) Write(ref string, d Draft) (Commit, error) {
	c, err := r.Stage(ref, d)
	if err != nil {
		return Commit{}, err
	}
	return c, r.Flush(ref)
}

// Stage is [Repo.Write] for one of a run of commits, which are stored together
// by [Repo.Flush] or when the ref is moved. Until then only r can read them.
func (r *Repo) Stage(ref string, d Draft) (Commit, error) {
	if err := cmp.Or(r.Writable(), r.format.algorithm.check(d.Parent, d.Tree)); err != nil {
		return Commit{}, err
	}
	b := builder{repo: r, files: d.Files, objects: make([]newObject, 0, len(d.Files)+len(d.Files)/16)} // and their trees
	tree, err := b.edit("", d.Tree, slices.Sorted(maps.Keys(d.Files)))
	if err != nil {
		return Commit{}, err
	}
	if tree == "" {
		tree = b.add(object{kind: kindTree}, "", d.Tree)
	}
	data := encodeCommit(tree, d)
	id := b.add(object{kindCommit, data}, "", "")
	for _, o := range b.objects {
		if err := checkSize(uint64(len(o.data))); err != nil {
			return Commit{}, atPath(o.path, err) // it could not be read back
		}
	}
	full, err := r.batches.add(ref, b.objects)
	if full {
		err = r.Flush(ref)
	}
	if err != nil {
		return Commit{}, err
	}
	return parseCommit(id, data, r.format.algorithm)
}

// newObject is an object to be stored, and where in the tree it belongs.
type newObject struct {
	object
	id   ID
	path string
}

// builder works out the objects that a draft adds.
type builder struct {
	repo    *Repo
	files   map[string][]byte
	objects []newObject
}

// add names an object, and keeps it unless it is the one that it replaces.
func (b *builder) add(o object, path string, replaces ID) ID {
	id := b.repo.format.algorithm.name(o)
	if id != replaces {
		b.objects = append(b.objects, newObject{o, id, path})
	}
	return id
}

// edit applies sorted paths, which all start with dir, to the tree there. It
// returns the new tree, or "" if that is empty.
func (b *builder) edit(dir string, tree ID, paths []string) (ID, error) {
	old, err := b.repo.tree(tree)
	if err != nil {
		return "", atPath(dir, err)
	}
	entries := make(map[string]treeEntry, len(old))
	for _, e := range old {
		entries[e.name] = e
	}
	for len(paths) > 0 {
		name, _, nested := strings.Cut(paths[0][len(dir):], "/")
		if !safeName(name) {
			return "", fmt.Errorf("git cannot store the path %q", paths[0])
		}
		n, e := 1, entries[name]
		if nested {
			sub := dir + name + "/"
			for n < len(paths) && strings.HasPrefix(paths[n], sub) {
				n++
			}
			e, err = b.editDir(sub, e, paths[:n])
		} else {
			e, err = b.editFile(paths[0], e)
		}
		if err != nil {
			return "", err
		}
		if e.name = name; e.raw == "" {
			delete(entries, name)
		} else {
			entries[name] = e
		}
		paths = paths[n:]
	}
	if len(entries) == 0 {
		return "", nil
	}
	return b.add(object{kindTree, encodeTree(slices.AppendSeq(make([]treeEntry, 0, len(entries)), maps.Values(entries)))}, strings.TrimSuffix(dir, "/"), tree), nil
}

// editFile returns what takes the place of old at path: nothing, or a file.
func (b *builder) editFile(path string, old treeEntry) (treeEntry, error) {
	data := b.files[path]
	if data == nil {
		return treeEntry{}, nil
	}
	if old.isDir() {
		return old, fmt.Errorf("cannot write the file %s: it is a directory", path)
	}
	return treeEntry{mode: modeFile, raw: string(b.add(object{kindBlob, data}, path, old.id()).raw())}, nil
}

// editDir returns what takes the place of old once paths are applied below it.
func (b *builder) editDir(dir string, old treeEntry, paths []string) (treeEntry, error) {
	if old.raw != "" && !old.isDir() {
		for _, path := range paths {
			if b.files[path] != nil {
				return old, fmt.Errorf("cannot write %s: %s is a file", path, strings.TrimSuffix(dir, "/"))
			}
		}
		return old, nil
	}
	id, err := b.edit(dir, old.id(), paths)
	return treeEntry{mode: modeDir, raw: string(id.raw())}, err
}

// safeName reports whether git fsck accepts a name whatever it holds. It errs
// on the side of refusing, for anything that HFS+ or NTFS might take to be
// .git, .gitmodules or .gitattributes.
func safeName(name string) bool {
	const maxLength = 4096
	folded := strings.Map(func(c rune) rune {
		if c > unicode.MaxASCII && unicode.Is(unicode.Cf, c) {
			return -1
		}
		return unicode.ToLower(c)
	}, name)
	stem, _, short := strings.Cut(folded, "~")
	// NTFS's short names start with a piece of the name, or of a hash of it.
	short = short && slices.ContainsFunc([]string{"gitmod", "gitatt", "gi7eba", "gi7d29"}, func(alias string) bool {
		return strings.HasPrefix(alias, stem)
	})
	return name != "" && name != "." && name != ".." && len(name) <= maxLength &&
		!strings.ContainsAny(name, "\x00\\") && !strings.HasPrefix(folded, ".git") && !short
}
