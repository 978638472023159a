package gitdb

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/plumbing/format/idxfile"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
	gitobject "github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/storage/filesystem"
)

// The tests here have go-git read what this package writes. It shares no code with
// git, so it is a second opinion on the formats.

// goGit opens the repository with go-git, with nothing cached.
func (f *fixture) goGit() *filesystem.Storage {
	s := filesystem.NewStorage(osfs.New(f.GitDir), cache.NewObjectLRUDefault())
	f.t.Cleanup(func() { check(f.t, s.Close()) })
	return s
}

// goGitReads checks that go-git finds a commit as it was written, with just these files.
func (f *fixture) goGitReads(want Commit, wantFiles files) {
	f.t.Helper()
	c, err := gitobject.GetCommit(f.goGit(), plumbing.NewHash(string(want.ID)))
	check(f.t, err)
	equal(f.t, "commit", fmt.Sprint(c.Hash, c.TreeHash, c.ParentHashes), fmt.Sprintf("%s %s %s", want.ID, want.Tree, want.Parents))
	equal(f.t, "message", c.Message, want.Message)
	for _, s := range []gitobject.Signature{c.Author, c.Committer} {
		equal(f.t, "signature", s.String(), want.Author.Name+" <"+want.Author.Email+">")
		equal(f.t, "time", s.When.Format(time.RFC3339), want.Author.When.Format(time.RFC3339))
	}
	all, err := c.Files()
	check(f.t, err)
	got := files{}
	check(f.t, all.ForEach(func(file *gitobject.File) error {
		r, err := file.Reader()
		check(f.t, err)
		got[file.Name], err = io.ReadAll(r)
		check(f.t, err)
		return r.Close()
	}))
	equal(f.t, "files", maps.EqualFunc(got, wantFiles, bytes.Equal), true)
}

func TestGoGitReadsLooseObjects(t *testing.T) {
	t.Parallel()
	f := newPreciousFixture(t)
	// Git sorts the directory "a" between "a.b" and "a0".
	want := files{"a.b": {}, "a/b/c": []byte("c"), "a0": []byte("\x00\xff"), "目标.yaml": bytes.Repeat([]byte("text\n"), 50_000)}
	first := f.move(want)
	f.goGitReads(first, want)

	author := Signature{Name: "Zoë 李", Email: "z@example.com", When: alice.When.In(time.FixedZone("", -(3*3600 + 1800)))}
	second, err := f.write(Draft{Parent: first.ID, Tree: first.Tree, Files: files{"a/b/c": nil}, Author: author, Message: "subject\n\nparent of none\n\nKey: value\n"})
	check(t, err)
	delete(want, "a/b/c")
	f.goGitReads(second, want)
	equal(t, "packs", len(f.glob("objects/pack/*")), 0)
}

func TestGoGitReadsPacks(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	want := documents("bulk", bulk)
	head := f.move(want)
	equal(t, "loose objects", len(f.glob("objects/??/*")), 0)
	f.goGitReads(head, want)

	// From the pack alone, go-git arrives at the very index that is beside it.
	path := f.glob("objects/pack/*.pack")[0]
	var entries idxfile.Writer
	parser, err := packfile.NewParser(packfile.NewScanner(bytes.NewReader(readFile(t, path))), &entries)
	check(t, err)
	_, err = parser.Parse()
	check(t, err)
	index, err := entries.Index()
	check(t, err)
	var encoded bytes.Buffer
	_, err = idxfile.NewEncoder(&encoded).Encode(index)
	check(t, err)
	equal(t, "index", bytes.Equal(readFile(t, strings.TrimSuffix(path, ".pack")+".idx"), encoded.Bytes()), true)

	f.gather()
	want = documents("last", bulk)
	head = f.move(want)
	check(t, f.PackNow(t.Context()))
	f.goGitReads(head, want)
}

func TestGoGitReadsRefs(t *testing.T) {
	t.Parallel()
	const other = "refs/loopx/goals/另一个"
	f := newFixture(t)
	a, b := f.move(files{"a": {}}).ID, f.move(files{"b": {}}).ID
	reads := func(want map[string]ID) {
		t.Helper()
		refs, err := f.goGit().IterReferences()
		check(t, err)
		got := map[string]ID{}
		check(t, refs.ForEach(func(ref *plumbing.Reference) error {
			if ref.Name() != plumbing.HEAD {
				got[ref.Name().String()] = ID(ref.Hash().String())
			}
			return nil
		}))
		equal(t, "refs", fmt.Sprint(got), fmt.Sprint(want))
	}
	unlock, err := f.Lock(t.Context(), other)
	check(t, err)
	defer unlock()

	check(t, f.SwapRef(other, "", a))
	reads(map[string]ID{goalRef: b, other: a})
	f.git("pack-refs", "--all")
	check(t, f.SwapRef(other, a, b))
	reads(map[string]ID{goalRef: b, other: b})
	check(t, f.SwapRef(other, b, ""))
	reads(map[string]ID{goalRef: b})
}
