package gitdb

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"loopx/internal/testenv"
)

// layouts make each kind of repository that must work.
var layouts = map[string]func(t *testing.T) *fixture{
	"plain":  func(t *testing.T) *fixture { return newFixture(t) },
	"bare":   func(t *testing.T) *fixture { return newFixture(t, "--bare") },
	"sha256": func(t *testing.T) *fixture { return newFixture(t, "--object-format=sha256") },
	"shared": func(t *testing.T) *fixture { return newFixture(t, "--shared=group") },
	"reftable": func(t *testing.T) *fixture {
		needReftable(t)
		return newFixture(t, "--ref-format=reftable")
	},
	"separate git dir": func(t *testing.T) *fixture {
		return newFixture(t, "--separate-git-dir="+filepath.Join(t.TempDir(), "elsewhere"))
	},
	"odd path":   func(t *testing.T) *fixture { return clone(t, `项目 "a: b" #1`) },
	"shallow":    func(t *testing.T) *fixture { return clone(t, "c", "--no-local", "--depth=1") },
	"partial":    func(t *testing.T) *fixture { return clone(t, "c", "--no-local", "--filter=blob:none") },
	"alternates": func(t *testing.T) *fixture { return clone(t, "c", "--shared") },
	"linked worktree": func(t *testing.T) *fixture {
		f, dir := project(t), filepath.Join(t.TempDir(), "linked")
		f.git("config", "extensions.worktreeConfig", "true")
		f.git("worktree", "add", "-q", dir)
		return openFixture(t, f.env, dir)
	},
	"submodule": func(t *testing.T) *fixture {
		f := newFixture(t)
		f.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", project(t).dir, "sub")
		return openFixture(t, f.env, filepath.Join(f.dir, "sub"))
	},
	"side": func(t *testing.T) *fixture {
		f := newFixture(t, "--object-format=sha256")
		side, err := f.Side("private.git", true)
		check(t, err)
		t.Cleanup(func() { check(t, side.Close()) })
		return &fixture{side, t, f.env, side.GitDir}
	},
}

func needReftable(t *testing.T) {
	t.Helper()
	if _, err := newFixture(t).Run(t.Context(), nil, "init", "--ref-format=files"); err != nil {
		t.Skip("this git has no reftable; name one that has in LOOPX_TEST_GIT_DIR")
	}
}

// project is a repository with two commits of a README.
func project(t *testing.T) *fixture {
	f := newFixture(t)
	f.git("config", "uploadpack.allowFilter", "true")
	for _, text := range []string{"first", "second"} {
		putFile(t, filepath.Join(f.dir, "README"), text)
		f.git("add", ".")
		f.git("commit", "-qm", text)
	}
	return f
}

func clone(t *testing.T, name string, options ...string) *fixture {
	origin, dir := project(t), filepath.Join(t.TempDir(), name)
	origin.git(append([]string{"clone", "-q", "--template=", origin.dir, dir}, options...)...)
	return openFixture(t, origin.env, dir)
}

func TestConformance(t *testing.T) {
	for name, layout := range layouts {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := layout(t)
			conformPaths(t, f)
			conformObjects(t, f)
			conformRefs(t, f)
			conformPacking(t, f)
			f.fsck()
		})
	}
}

func conformPaths(t *testing.T, f *fixture) {
	want := f.git("rev-parse", "--path-format=absolute", "--git-dir", "--git-common-dir", "--is-bare-repository")
	equal(t, "directories", fmt.Sprint(f.GitDir, "\n", f.CommonDir, "\n", f.WorkTree == ""), want)
	if f.WorkTree != "" {
		equal(t, "working tree", f.WorkTree, f.git("rev-parse", "--show-toplevel"))
	}
	out, err := f.Run(t.Context(), nil, "rev-parse", "--absolute-git-dir")
	check(t, err)
	equal(t, "where Run is aimed", string(out), f.GitDir+"\n")
}

func conformObjects(t *testing.T, f *fixture) {
	first := f.move(files{"goal.yaml": []byte("text: 目标\n"), "a/b/c": []byte("c"), "a.b": {}})
	second := f.move(files{"a/b/c": nil, "a/d": []byte("d")})
	equal(t, "git's tree", f.git("ls-tree", "-r", "--name-only", goalRef), "a.b\na/d\ngoal.yaml")
	equal(t, "git's log", f.git("log", "-1", "--format=%H %T %P %an %at %s", goalRef),
		fmt.Sprint(second.ID, " ", second.Tree, " ", first.ID, " Alice 1700000000 move"))

	before := snapshot(t, f.CommonDir)
	r := f.withoutGit()
	got, err := r.Commit(f.ref(goalRef))
	check(t, err)
	equal(t, "commit read back", reflect.DeepEqual(got, second), true)
	data, err := r.File(second.Tree, "goal.yaml")
	check(t, err)
	equal(t, "file", string(data), "text: 目标\n")
	entries, err := r.Dir(second.Tree, "a")
	check(t, err)
	equal(t, "directory", fmt.Sprint(entries), fmt.Sprint([]Entry{{"d", ID(f.git("rev-parse", goalRef+":a/d")), false, "100644"}}))
	for _, path := range []string{"a/b/c", "a", "goal.yaml/x", ""} {
		_, err = r.File(second.Tree, path)
		wantError(t, err, fs.ErrNotExist, path)
	}
	equal(t, "the repository after reads", snapshot(t, f.CommonDir), before)

	// The project's own history is there too, wherever git keeps it.
	if head := f.ref("refs/heads/main"); head != "" {
		c, err := r.Commit(head)
		check(t, err)
		equal(t, "README", string(r.contents(c.Tree)["README"]), "second")
	}
}

func conformRefs(t *testing.T, f *fixture) {
	const name = "refs/loopx/goals/另一个"
	a, b := ID(f.git("rev-parse", goalRef)), ID(f.git("rev-parse", goalRef+"^"))
	unlock, err := f.Lock(t.Context(), name)
	check(t, err)
	defer unlock()

	equal(t, "absent ref", f.ref(name), "")
	wantError(t, f.SwapRef(name, a, b), ErrMoved, name)
	check(t, f.SwapRef(name, "", a))
	f.git("pack-refs", "--all")
	wantError(t, f.SwapRef(name, "", b), ErrMoved)
	wantError(t, f.SwapRef(name, b, ""), ErrMoved)
	wantError(t, f.SwapRef(name, "", ""), ErrMoved)
	for _, clash := range []string{name + "/below", "refs/loopx/goals"} {
		if err := f.SwapRef(clash, "", a); err == nil || errors.Is(err, ErrMoved) {
			t.Fatalf("creating %s: %v", clash, err)
		}
	}
	check(t, f.SwapRef(name, a, b))
	equal(t, "git's view", ID(f.git("rev-parse", name)), b)
	for prefix, want := range map[string][]Ref{
		"refs/loopx/":        {{goalRef, a}, {name, b}},
		"refs/loopx/goals/g": {{goalRef, a}},
		"refs/loopx/none/":   nil,
	} {
		refs, err := f.Refs(prefix)
		check(t, err)
		equal(t, prefix, fmt.Sprint(refs), fmt.Sprint(want))
	}
	check(t, f.SwapRef(name, b, ""))
	equal(t, "deleted ref", f.ref(name), "")
	check(t, f.ResetRef(name, a))
	equal(t, "reset ref", f.ref(name), a)

	// A ref is still there when its commit is not.
	lost, err := f.write(Draft{Parent: a, Author: alice})
	check(t, err)
	check(t, f.SwapRef(name, a, lost.ID))
	for _, index := range f.glob("objects/pack/*.idx") {
		if bytes.Contains(readFile(t, index), lost.ID.raw()) {
			f.disk.discard(index, strings.TrimSuffix(index, "idx")+"pack")
		}
	}
	_, err = f.fresh().Commit(lost.ID)
	wantError(t, err, ErrDamaged)
	equal(t, "ref to a lost commit", f.ref(name), lost.ID)
	check(t, f.ResetRef(name, ""))
	equal(t, "ref reset to nothing", f.ref(name), "")
}

func conformPacking(t *testing.T, f *fixture) {
	head, err := f.Commit(f.ref(goalRef))
	check(t, err)
	want := f.contents(head.Tree)
	for i := range mergeWidth {
		changes := documents(fmt.Sprint("bulk ", i), bulk)
		head = f.move(changes)
		maps.Copy(want, changes)
	}
	check(t, f.PackNow(t.Context()))
	equal(t, "our packs", len(f.glob("loopx/tidy/packs/*")), 1)
	equal(t, "files after our packing", reflect.DeepEqual(f.withoutGit().contents(head.Tree), want), true)
	f.fsck()
	f.git("gc", "-q", "--prune=now")
	equal(t, "files after git gc", reflect.DeepEqual(f.contents(head.Tree), want), true)
	f.move(files{"last": []byte("last")})
}

func TestPartialCloneFetchesWhatItLacks(t *testing.T) {
	t.Parallel()
	f := layouts["partial"](t)
	tree := ID(f.git("rev-parse", "HEAD~^{tree}"))
	_, err := f.withoutGit().File(tree, "README")
	wantError(t, err, ErrDamaged, "README", "executable file not found")
	equal(t, "README", string(f.contents(tree)["README"]), "first")
}

func TestUnknownFormatsAreLeftUntouched(t *testing.T) {
	t.Parallel()
	for setting, text := range map[string]string{
		"repositoryformatversion = 2": "",
		"compatobjectformat = sha256": "[extensions]\ncompatObjectFormat = sha256\n",
		"objectformat = blake3":       "[extensions]\nobjectFormat = blake3\n",
		"refstorage = sql":            "[extensions]\nrefStorage = sql\n",
	} {
		early := newFixture(t)
		early.gather()
		id := early.ref(goalRef)
		version := map[bool]int{true: 2, false: 1}[text == ""]
		putFile(t, filepath.Join(early.GitDir, "config"), fmt.Sprintf("[core]\nrepositoryformatversion = %d\n%s", version, text))
		before := snapshot(t, early.GitDir)
		for _, f := range []*fixture{early, early.fresh()} {
			_, write := f.Write(goalRef, Draft{})
			_, lock := f.Lock(t.Context(), goalRef)
			_, side := f.Side("private.git", true)
			for _, err := range []error{
				f.Writable(), write, lock, side, f.SwapRef(goalRef, id, ""), f.ResetRef(goalRef, id),
				f.WriteLocal("index", nil, false), f.Tidy(t.Context()), f.PackNow(t.Context()),
			} {
				wantError(t, err, ErrUnsupported, setting)
			}
		}
		equal(t, "the repository", snapshot(t, early.GitDir), before)
		_, err := early.fresh().Ref(goalRef)
		equal(t, "readable with "+setting, err == nil, strings.HasPrefix(setting, "compat"))
	}
}

func TestConversionUnderAnOpenRepositoryStopsWrites(t *testing.T) {
	t.Parallel()
	needReftable(t)
	f := newFixture(t)
	head := f.move(files{"a": {}})
	f.git("refs", "migrate", "--ref-format=reftable")
	wantError(t, f.SwapRef(goalRef, "", head.ID), ErrUnsupported, "changed")
	equal(t, "parent", f.fresh().move(files{"b": {}}).Parents[0], head.ID)
}

func TestSharedModes(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		shared          string
		file, dir, side fs.FileMode
	}{
		{"0660", 0o660, 0o770, 0o770},
		{"0640", 0o640, 0o750, 0o700},
		{"0666", 0o666, 0o777, 0o770},
	} {
		f := newFixture(t, "--shared="+c.shared)
		start := snapshot(t, f.GitDir)
		f.move(files{"packed": {}})
		check(t, f.PackNow(t.Context()))
		f.move(files{"new": {1}})
		f.move(documents("bulk", bulk))
		check(t, f.WriteLocal("deep/index", nil, true))
		walk(t, f.GitDir, func(path string, info fs.FileInfo) {
			want := c.file
			if info.IsDir() {
				want = c.dir
			} else if strings.HasPrefix(path, f.objectDir()) {
				want &^= 0o222
			}
			if !strings.Contains(start, path+" ") {
				equal(t, path, info.Mode().Perm(), want)
			}
		})
		side, err := f.Side("private.git", true)
		check(t, err)
		info, err := os.Stat(side.GitDir)
		check(t, err)
		equal(t, "side", info.Mode().Perm(), c.side)
	}
}

func TestSide(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.git("config", "user.name", "Local Name")
	_, err := f.Side("private.git", false)
	wantError(t, err, ErrNotRepository)
	_, err = f.Side("../up.git", true)
	wantError(t, err, nil, "cannot name")

	const racers = 8
	results := make(chan error)
	for i := range racers {
		go func() {
			side, err := f.Side("private.git", true)
			if err == nil {
				_, err = move(t.Context(), side, files{fmt.Sprint(i): {}})
			}
			results <- err
		}()
	}
	for range racers {
		check(t, <-results)
	}
	side, err := f.Side("private.git", false)
	check(t, err)
	equal(t, "commits", testenv.Git(t, f.env, side.GitDir, "rev-list", "--count", goalRef), fmt.Sprint(racers))
	equal(t, "the host's refs and objects", f.git("for-each-ref")+f.git("cat-file", "--batch-all-objects", "--batch-check"), "")
	walk(t, side.GitDir, func(path string, info fs.FileInfo) { equal(t, path, info.Mode().Perm()&0o077, 0) })
	name, _ := side.Identity()
	equal(t, "identity", name, "Local Name")

	putFile(t, filepath.Join(side.GitDir, "HEAD"), "")
	side, err = f.Side("private.git", false)
	check(t, err)
	check(t, side.PackNow(t.Context()))
	testenv.Git(t, f.env, side.GitDir, "--git-dir=.", "fsck", "--strict")

	check(t, os.RemoveAll(filepath.Join(side.GitDir, "refs")))
	_, err = f.Side("private.git", true)
	wantError(t, err, ErrDamaged, "private.git")
}

func TestWriteLocal(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	check(t, f.WriteLocal(f.Path("a", "b"), []byte("one"), true))
	check(t, f.WriteLocal("a/b", []byte("two"), false))
	equal(t, "contents", string(readFile(t, f.Path("a", "b"))), "two")
	wantError(t, f.WriteLocal("../config", nil, false), nil, "not under")
	wantError(t, f.WriteLocal("a", nil, false), nil, f.Path("a"))
	equal(t, "temporary files", len(f.glob("loopx/tmp/*")), 0)

	old, young := tempPath(f.objectDir()), tempPath(f.Path("tmp"))
	putFile(t, old, "")
	putFile(t, young, "")
	check(t, os.Chtimes(old, time.Time{}, time.Now().Add(-time.Hour)))
	check(t, f.PackNow(t.Context()))
	equal(t, "left after a sweep: old, young", fmt.Sprint(exists(old), exists(young)), "false true")
}
