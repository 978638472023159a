package gitdb

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
)

// copied returns a separate copy of the repository.
func (f *fixture) copied(t *testing.T) *fixture {
	dir := t.TempDir()
	check(t, os.CopyFS(dir, os.DirFS(f.dir)))
	return openFixture(t, f.env, dir)
}

// eachFault fails each write, flush, rename, link and removal of act in turn,
// alone and then, as in a crash, with all that follow. After each it verifies.
func eachFault(t *testing.T, base *fixture, act func(*fixture) error, verify func(f *fixture, acknowledged bool)) {
	for _, persistent := range []bool{false, true} {
		for n := int32(1); ; n++ {
			f := base.copied(t)
			var steps atomic.Int32
			f.disk.fault = func(op, _ string) error {
				if op == "mkdir" || op == "create" {
					return nil // no different from failing the write that follows
				}
				if step := steps.Add(1); step == n || persistent && step > n {
					return syscall.ENOSPC
				}
				return nil
			}
			err := act(f)
			if err != nil {
				wantError(t, err, syscall.ENOSPC)
			}
			verify(f.fresh(), err == nil)
			if steps.Load() < n {
				check(t, err)
				break
			}
		}
	}
}

// readAll reads the whole history, and returns its length.
func (f *fixture) readAll() (commits int) {
	f.t.Helper()
	for id := f.ref(goalRef); id != ""; commits++ {
		c, err := f.Commit(id)
		check(f.t, err)
		f.contents(c.Tree)
		id = cmp.Or(c.Parents...)
	}
	return commits
}

func TestFaultsInAMoveLoseNothing(t *testing.T) {
	t.Parallel()
	for name, open := range map[string]func(testing.TB) *fixture{
		"pack": func(t testing.TB) *fixture { return newFixture(t) }, "loose": newPreciousFixture,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			base := open(t)
			base.move(files{"a": {}})
			base.git("pack-refs", "--all")
			eachFault(t, base, func(f *fixture) error {
				if _, err := move(t.Context(), f.Repo, files{"a": {1}}); err != nil {
					return err
				}
				return f.Settle()
			}, func(f *fixture, acknowledged bool) {
				f.move(files{"next": {}})
				if n := f.readAll(); n != 3 && (acknowledged || n != 2) {
					t.Fatalf("%d commits; acknowledged: %v", n, acknowledged)
				}
				equal(t, "temporary files", len(f.glob("objects/*tmp_*")), 0)
				check(t, f.PackNow(t.Context()))
				equal(t, "kept packs", len(f.glob("objects/pack/*.keep")), 0)
			})
		})
	}
}

func TestFaultsInPackingLoseNothing(t *testing.T) {
	t.Parallel()
	base := newFixture(t)
	for i := range mergeWidth {
		check(t, base.PackNow(t.Context()))
		base.move(files{"a": {byte(i)}})
	}
	eachFault(t, base, func(f *fixture) error { return f.PackNow(t.Context()) }, func(f *fixture, _ bool) {
		equal(t, "commits", f.withoutGit().readAll(), mergeWidth)
		check(t, f.PackNow(t.Context()))
		equal(t, "commits once packed", f.withoutGit().readAll(), mergeWidth)
		equal(t, "loose objects", len(f.glob("objects/??/*")), 0)
		equal(t, "packs", len(f.glob("objects/pack/*.pack")), 1)
	})
}

func TestFaultsInLocalFilesLeaveThemWhole(t *testing.T) {
	t.Parallel()
	base := newFixture(t)
	check(t, base.WriteLocal("note", []byte("old"), false))
	eachFault(t, base, func(f *fixture) error {
		if _, err := f.Side("private.git", true); err != nil {
			return err
		}
		return f.WriteLocal("note", []byte("new"), true)
	}, func(f *fixture, acknowledged bool) {
		if note := string(readFile(t, f.Path("note"))); note != "new" && (acknowledged || note != "old") {
			t.Fatalf("the note is %q; acknowledged: %v", note, acknowledged)
		}
		side, err := f.Side("private.git", true)
		check(t, err)
		check(t, side.Writable())
	})
}

// A power cut cannot be staged, so this checks the order that survives one.
func TestFlushesPrecedeWhatDependsOnThem(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	var mu sync.Mutex
	var steps []string
	f.disk.fault = func(op, path string) error {
		mu.Lock()
		defer mu.Unlock()
		path, _ = filepath.Rel(f.GitDir, path)
		if op == "flush" {
			steps = append(steps, op)
		}
		for _, place := range []string{"objects/.tmp_", "objects/pack", "objects", "refs", "loopx/locks", "loopx/tidy/gather/pack-"} {
			if strings.HasPrefix(path, place) && (op == "fsync" || op == "barrier" || op == "rename" || op == "remove" && place == "objects/pack") {
				steps = append(steps, op+" "+strings.Replace(place, "objects/pack", "objects", 1))
				break
			}
		}
		return nil
	}
	const write = "fsync objects/.tmp_, barrier objects/.tmp_, rename objects, fsync objects, barrier objects, " +
		"fsync loopx/locks, barrier loopx/locks, rename refs, fsync refs, barrier refs, remove objects" // the .keep file
	f.move(files{"a/b": {}})
	f.move(documents("bulk", bulk))
	check(t, f.Settle())
	check(t, f.Settle())
	check(t, f.PackNow(t.Context()))
	equal(t, "steps", strings.Join(slices.Compact(steps), ", "),
		write+", "+write+", flush, fsync loopx/tidy/gather/pack-, barrier loopx/tidy/gather/pack-, rename objects, fsync objects, barrier objects, remove objects")
}

func TestWithoutHardLinks(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.disk.fault = func(op, _ string) error { return map[string]error{"link": syscall.EPERM}[op] }
	f.move(files{"a": {}})
	f.move(files{"b": {}})
	equal(t, "commits", f.git("rev-list", "--count", goalRef), "2")
	equal(t, "kept packs", len(f.glob("objects/pack/*.keep")), 0)
}

func TestDeniedWritesAreReadOnly(t *testing.T) {
	t.Parallel()
	for _, denial := range []error{syscall.EROFS, syscall.EACCES, syscall.EPERM} {
		f := newFixture(t)
		head := f.move(files{"a": {}})
		unlock, err := f.Lock(t.Context(), goalRef)
		check(t, err)
		t.Cleanup(unlock)
		f.disk.fault = func(string, string) error { return denial }
		_, write := f.Write(goalRef, Draft{})
		_, lock := f.Lock(t.Context(), "refs/loopx/new")
		_, side := f.Side("private.git", true)
		for _, err := range []error{
			write, lock, side, f.SwapRef(goalRef, head.ID, head.ID), f.WriteLocal("x", nil, false), f.PackNow(t.Context()),
		} {
			wantError(t, err, ErrReadOnly)
		}
		equal(t, "commits", f.readAll(), 1)
	}
}
