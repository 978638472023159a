package gitdb

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"loopx/internal/testenv"
)

const goalRef = "refs/loopx/goals/g"

// bulk is the number of documents in a large move.
const bulk = 100

var alice = Signature{Name: "Alice", Email: "alice@example.com", When: time.Unix(1_700_000_000, 0).UTC()}

type files = map[string][]byte

// fixture is a repository, open both to this package and to git.
type fixture struct {
	*Repo
	t   testing.TB
	env []string
	dir string
}

func newFixture(t testing.TB, initArgs ...string) *fixture {
	t.Helper()
	env := testenv.Env(t)
	return openFixture(t, env, testenv.Repo(t, env, append(initArgs, "--template=")...))
}

func openFixture(t testing.TB, env []string, dir string) *fixture {
	t.Helper()
	r, err := Discover(dir, env)
	check(t, err)
	t.Cleanup(func() {
		r.disk.fault = nil
		check(t, r.Close())
	})
	return &fixture{r, t, env, dir}
}

// fresh opens the repository again, with nothing cached.
func (f *fixture) fresh() *fixture { return openFixture(f.t, f.env, f.dir) }

// withoutGit opens the repository so that it cannot fall back on git.
func (f *fixture) withoutGit() *fixture {
	return openFixture(f.t, variables(f.env).with("PATH="), f.dir)
}

func (f *fixture) git(args ...string) string {
	f.t.Helper()
	return testenv.Git(f.t, f.env, f.dir, args...)
}

func (f *fixture) fsck() {
	f.t.Helper()
	out, err := f.Git(f.t.Context(), "fsck", "--strict", "--no-dangling").CombinedOutput()
	if err != nil || strings.Contains(string(out), "warning") || strings.Contains(string(out), "error") {
		f.t.Fatalf("git fsck: %v\n%s", err, out)
	}
}

// write stores a commit that no ref reaches.
func (f *fixture) write(d Draft) (Commit, error) {
	const ref = "refs/loopx/unused"
	unlock, err := f.Lock(f.t.Context(), ref)
	if err != nil {
		return Commit{}, err
	}
	defer unlock()
	return f.Write(ref, d)
}

// newPreciousFixture makes a repository in which objects are written loose.
func newPreciousFixture(t testing.TB) *fixture {
	f := newFixture(t)
	f.git("config", "extensions.preciousObjects", "true")
	return f.fresh()
}

// move commits changes on top of goalRef.
func (f *fixture) move(changes files) Commit {
	f.t.Helper()
	c, err := move(f.t.Context(), f.Repo, changes)
	check(f.t, err)
	return c
}

// move is a whole write, as a caller of this package makes it.
func move(ctx context.Context, r *Repo, changes files) (Commit, error) {
	unlock, err := r.Lock(ctx, goalRef)
	if err != nil {
		return Commit{}, err
	}
	defer unlock()
	for {
		var head Commit
		if head.ID, err = r.Ref(goalRef); err == nil && head.ID != "" {
			head, err = r.Commit(head.ID)
		}
		if err != nil {
			return Commit{}, err
		}
		c, err := r.Write(goalRef, Draft{Parent: head.ID, Tree: head.Tree, Files: changes, Author: alice, Message: "move\n"})
		if err != nil {
			return Commit{}, err
		}
		if err = r.SwapRef(goalRef, head.ID, c.ID); !errors.Is(err, ErrMoved) {
			return c, err
		}
	}
}

// documents returns n distinct files, fanned out as a goal's todos are.
func documents(label string, n int) files {
	docs := files{}
	for i := range n {
		docs[documentPath(i)] = fmt.Appendf(nil, "id: todo-%d\nstatus: %s\n%s", i, label, strings.Repeat("note: as before\n", 10))
	}
	return docs
}

func documentPath(i int) string { return fmt.Sprintf("todos/%x/%x/todo-%d.yaml", i%16, i/16%16, i) }

// contents reads every file of a tree.
func (f *fixture) contents(tree ID) files {
	f.t.Helper()
	all := files{}
	check(f.t, f.Diff("", tree, func(path string, _, blob ID) (err error) {
		all[path], err = f.Blob(blob)
		return err
	}))
	return all
}

func (f *fixture) ref(name string) ID {
	f.t.Helper()
	id, err := f.Ref(name)
	check(f.t, err)
	return id
}

func (f *fixture) glob(pattern string) []string {
	f.t.Helper()
	paths, err := filepath.Glob(filepath.Join(f.CommonDir, pattern))
	check(f.t, err)
	return paths
}

// snapshot describes everything under dir, to show that nothing has changed.
func snapshot(t testing.TB, dir string) string {
	t.Helper()
	var text strings.Builder
	walk(t, dir, func(path string, info fs.FileInfo) { fmt.Fprintln(&text, path, info.Size(), info.ModTime()) })
	return text.String()
}

func walk(t testing.TB, dir string, visit func(path string, info fs.FileInfo)) {
	t.Helper()
	check(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err == nil {
			visit(path, info)
		}
		return err
	}))
}

func readFile(t testing.TB, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	check(t, err)
	return data
}

// putFile writes a file, even over one that is read-only.
func putFile(t testing.TB, path, text string) {
	t.Helper()
	check(t, os.MkdirAll(filepath.Dir(path), 0o777))
	check(t, os.RemoveAll(path))
	check(t, os.WriteFile(path, []byte(text), 0o666))
}

var check = testenv.Check

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

// wantError checks that err is target, and that it mentions each of details.
func wantError(t testing.TB, err, target error, details ...string) {
	t.Helper()
	if err == nil || target != nil && !errors.Is(err, target) {
		t.Fatalf("got the error %v, want %v", err, target)
	}
	for _, detail := range details {
		if !strings.Contains(err.Error(), detail) {
			t.Fatalf("the error %q does not mention %q", err, detail)
		}
	}
}

// await waits for something that another process will bring about.
func await(t testing.TB, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Error("gave up waiting")
			return
		}
	}
}
