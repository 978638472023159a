package gitdb

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-git/go-git/v5/plumbing/format/packfile"
	"pgregory.net/rapid"
)

// Names that sort differently as files and as directories.
var trickyNames = []string{"a", "a.b", "a0", "a-", "b", "中 文"}

func TestWriteAndDiffAgreeWithAMap(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	path := rapid.Map(rapid.SliceOfN(rapid.SampledFrom(trickyNames), 1, 3), func(p []string) string { return strings.Join(p, "/") })
	edits := rapid.MapOfN(path, rapid.SampledFrom([][]byte{nil, {}, {1}, {2}}), 0, 5)
	rapid.Check(t, func(rt *rapid.T) {
		var tree ID
		model := files{}
		for _, changes := range rapid.SliceOfN(edits, 1, 4).Draw(rt, "drafts") {
			want, ok := applyToMap(model, changes)
			c, err := f.write(Draft{Tree: tree, Files: changes})
			if (err == nil) != ok {
				rt.Fatalf("possible: %v, but the error is %v", ok, err)
			}
			if !ok {
				continue
			}
			check(t, f.Diff(tree, c.Tree, func(path string, _, blob ID) error {
				old, had := model[path]
				if delete(model, path); blob != "" {
					model[path], err = f.File(c.Tree, path)
				}
				if now, has := model[path]; had == has && bytes.Equal(old, now) {
					rt.Fatalf("%s did not change", path)
				}
				return err
			}))
			if tree = c.Tree; !maps.EqualFunc(model, want, bytes.Equal) {
				rt.Fatalf("got %v, want %v", model, want)
			}
		}
	})
	f.fsck()
}

// applyToMap is Draft.Files in its plainest form.
func applyToMap(before, changes files) (files, bool) {
	after := maps.Clone(before)
	for _, path := range slices.Sorted(maps.Keys(changes)) {
		for other := range after {
			below, above := strings.HasPrefix(other, path+"/"), strings.HasPrefix(path, other+"/")
			if changes[path] != nil && (below || above) {
				return nil, false
			}
			if below || other == path {
				delete(after, other)
			}
		}
		if changes[path] != nil {
			after[path] = changes[path]
		}
	}
	return after, true
}

func TestAnyAuthorAndMessagePassFsck(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	text := rapid.OneOf(rapid.String(), rapid.StringOf(rapid.RuneFrom([]rune("<> \n\x00a"))))
	rapid.Check(t, func(rt *rapid.T) {
		zone := time.FixedZone("", rapid.IntRange(-1e6, 1e6).Draw(rt, "zone"))
		when := time.Unix(rapid.Int64Range(-1e12, 1e12).Draw(rt, "time"), 0).In(zone)
		message := text.Draw(rt, "message")
		c, err := f.write(Draft{Author: Signature{text.Draw(rt, "name"), text.Draw(rt, "email"), when}, Message: message})
		check(t, err)
		if c.Message != strings.ReplaceAll(message, "\x00", "\ufffd") || c.Author.When.Unix() != max(when.Unix(), 0) {
			rt.Fatalf("written as %+v", c)
		}
	})
	f.fsck()

	when := alice.When.In(time.FixedZone("", -(3*3600 + 1800)))
	c, err := f.write(Draft{Author: Signature{"李 <雷>", "li@example.com", when}})
	check(t, err)
	equal(t, "git's reading", f.git("log", "--format=%an %aI", string(c.ID)), "李 雷 2023-11-14T18:43:20-03:30")
	equal(t, "our reading", c.Author.When.Format(time.RFC3339), "2023-11-14T18:43:20-03:30")
}

func TestWriteRefusesWhatGitCannotHold(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	for _, path := range []string{"", "/a", "a/", "a//b", "..", "a/./b", ".git/x", ".GIT", "GIT~1", ".g\u200cit", ".gitmodules", "a\x00b", `a\.git`} {
		_, err := f.write(Draft{Files: files{path: {}}})
		wantError(t, err, nil, "cannot store")
	}
	_, err := f.write(Draft{Parent: "HEAD"})
	wantError(t, err, nil, "not a sha1 object name")
	equal(t, "objects", len(f.glob("objects/*/*")), 0)
}

func TestReadsEveryKindOfPack(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	var big []byte // copied in ranges of the greatest length
	for i := range 20_000 {
		big = fmt.Appendln(big, i)
	}
	want := map[ID]files{}
	for i := range 6 {
		changes := documents(fmt.Sprint(i), 20)
		changes["big"] = fmt.Append(slices.Clone(big), i)
		want[f.move(changes).Tree] = changes
	}
	r := f.withoutGit() // stays open while git replaces the packs
	for _, options := range [][]string{{"--delta-base-offset"}, {"--no-reuse-delta"}, {"--index-version=2,64"}} {
		old := f.glob("objects/pack/*")
		_, err := f.Run(t.Context(), nil, append([]string{"pack-objects", "--all", filepath.Join(f.packDir(), fmt.Sprint("loose", len(options[0])))}, options...)...)
		check(t, err)
		f.disk.discard(old...)
		f.git("prune-packed")
		if index := f.glob("objects/pack/*.idx")[0]; !strings.Contains(f.git("verify-pack", "-s", index), "chain length") {
			t.Fatal("the pack has no deltas")
		}
		for tree, files := range want {
			equal(t, options[0], maps.EqualFunc(f.withoutGit().contents(tree), files, bytes.Equal), true)
			equal(t, options[0], maps.EqualFunc(r.contents(tree), files, bytes.Equal), true)
		}
	}
}

func TestIndexFindsEveryName(t *testing.T) {
	t.Parallel()
	// One first byte for all, and offsets beyond 31 bits.
	var entries []indexEntry
	for i := range int64(1000) {
		name := sha1Names.name(object{kindBlob, fmt.Append(nil, i)}).raw()
		name[0] = 0xff
		entries = append(entries, indexEntry{name: name, offset: 12 + i<<24})
	}
	path := filepath.Join(t.TempDir(), "x.idx")
	putFile(t, path, string(encodeIndex(entries, make([]byte, 20), sha1Names)))
	x, err := openIndex(path, sha1Names)
	check(t, err)
	defer func() { check(t, x.file.Close()) }()
	listing, err := newFixture(t).Run(t.Context(), bytes.NewReader(readFile(t, path)), "show-index")
	check(t, err)
	for _, e := range entries {
		equal(t, "listed by git", bytes.Contains(listing, fmt.Appendf(nil, "%d %x", e.offset, e.name)), true)
		offset, err := x.find(e.name)
		check(t, err)
		equal(t, "offset", offset, e.offset)
		e.name[19]++
		offset, err = x.find(e.name)
		check(t, err)
		equal(t, "offset of a stranger", offset, 0)
	}
}

func TestDamageIsNamed(t *testing.T) {
	t.Parallel()
	f := newPreciousFixture(t)
	content := files{"dir/file": []byte("some contents"), "other": []byte("others")}
	head := f.move(content)
	blob, dir := ID(f.git("rev-parse", goalRef+":dir/file")), ID(f.git("rev-parse", goalRef+":dir"))
	other := readFile(t, loosePath(f.objectDir(), ID(f.git("rev-parse", goalRef+":other"))))
	for _, id := range []ID{blob, dir} {
		path := loosePath(f.objectDir(), id)
		sound := readFile(t, path)
		for _, damaged := range [][]byte{nil, {}, sound[:len(sound)/2], other} {
			if putFile(t, path, string(damaged)); damaged == nil {
				check(t, os.Remove(path))
			}
			_, err := f.fresh().File(head.Tree, "dir/file")
			wantError(t, err, ErrDamaged, string(id), "dir/file")
			equal(t, "mistaken for an absent path", errors.Is(err, fs.ErrNotExist), false)
		}
		_, err := f.write(Draft{Files: content})
		check(t, err)
		f.fsck() // writing the same contents has mended it
	}
	_, err := f.Commit(blob)
	wantError(t, err, ErrDamaged, "is a blob")
}

func TestDamagedPackNeverGivesAWrongAnswer(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.move(documents("old", 2))
	want := documents("new", 2)
	head := f.move(want)
	check(t, f.PackNow(t.Context()))
	for _, path := range slices.Concat(f.glob("objects/pack/*.pack"), f.glob("objects/pack/*.idx")) {
		sound, noticed := readFile(t, path), 0
		for i := 0; i < len(sound); i += 3 {
			flipped := slices.Clone(sound)
			flipped[i] ^= 0x91
			for _, damaged := range [][]byte{flipped, sound[:i]} {
				putFile(t, path, string(damaged))
				r := f.withoutGit()
				data, err := r.File(head.Tree, documentPath(1))
				check(t, r.Close())
				if errors.Is(err, ErrDamaged) || errors.Is(err, ErrTooLarge) {
					noticed++
				} else if err != nil || !bytes.Equal(data, want[documentPath(1)]) {
					t.Fatalf("byte %d of %s: %q, %v", i, path, data, err)
				}
			}
		}
		equal(t, "some damage noticed", noticed > 0, true)
		putFile(t, path, string(sound))
	}
}

func TestAPacksIndexIsMadeAgain(t *testing.T) {
	t.Parallel()
	for _, format := range []string{"sha1", "sha256"} {
		f := newFixture(t, "--object-format="+format)
		f.move(documents("bulk", bulk))
		path := f.glob("objects/pack/*.idx")[0]
		sound := readFile(t, path)
		flipped := slices.Clone(sound)
		flipped[indexHeader] ^= 1
		for _, damaged := range [][]byte{nil, {}, sound[:indexHeader+9], flipped} {
			if putFile(t, path, string(damaged)); damaged == nil {
				check(t, os.Remove(path))
			}
			r := f.fresh()
			_, _ = r.Commit(f.ref(goalRef)) // which opens the damaged index
			check(t, r.PackNow(t.Context()))
			equal(t, "commits", r.readAll(), 1)
			equal(t, "the index as it was", bytes.Equal(readFile(t, path), sound), true)
		}

		pack := f.glob("objects/pack/*.pack")[0]
		putFile(t, pack, string(readFile(t, pack)[:100]))
		check(t, os.Remove(path))
		wantError(t, f.PackNow(t.Context()), nil, pack)
		equal(t, "files left", len(f.glob("objects/pack/*"))+len(f.glob("loopx/tmp/*")), 1)
	}
}

func TestHugeObjectIsRefusedUnread(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	id := ID(strings.Repeat("a", 40))
	var header bytes.Buffer
	check(t, Deflate(&header, fmt.Appendf(nil, "blob %d\x00", maxObjectSize+1)))
	putFile(t, loosePath(f.objectDir(), id), header.String())
	_, err := f.Blob(id)
	wantError(t, err, ErrTooLarge, string(id))
	_, err = f.catFile(id)
	wantError(t, err, ErrTooLarge)
}

func TestDeltaCannotClaimMoreThanTheLimit(t *testing.T) {
	t.Parallel()
	base := bytes.Repeat([]byte("a"), 1<<16)
	// Each 0x80 is an instruction to copy the whole of base.
	delta := func(declared, copies int) []byte {
		header := binary.AppendUvarint(binary.AppendUvarint(nil, uint64(len(base))), uint64(declared))
		return append(header, bytes.Repeat([]byte{0x80}, copies)...)
	}
	got, err := applyDelta(base, delta(2*len(base), 2))
	check(t, err)
	equal(t, "two copies", bytes.Equal(got, bytes.Repeat(base, 2)), true)

	tooMany := maxObjectSize/len(base) + 1
	_, err = applyDelta(base, delta(tooMany*len(base), tooMany))
	wantError(t, err, ErrTooLarge)

	for _, malformed := range [][]byte{delta(len(base), tooMany), delta(2*len(base), 1), delta(0, 0)[:3], {0x80}, nil} {
		_, err = applyDelta(base, malformed)
		wantError(t, err, packfile.ErrInvalidDelta)
	}
}

func FuzzParsers(f *testing.F) {
	f.Add([]byte("\x04\x06\x91\x01\x03\x03new"))
	f.Add([]byte("40000 a\x0001234567890123456789"))
	f.Add([]byte("tree 1\nauthor a <b> 1 +01\n\nm"))
	f.Add([]byte("[a \"b\"]\nc = \"d\\n\""))
	f.Fuzz(func(t *testing.T, data []byte) {
		_, _ = applyDelta([]byte("base"), data)
		_, _ = parseCommit("", data, sha1Names)
		(&configParser{string(data)}).parse()
		if entries, ok := parseTree(string(data), 20); ok {
			equal(t, "tree encoded again", string(encodeTree(entries)), string(data))
		}
	})
}
