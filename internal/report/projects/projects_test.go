package projects

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"loopx/internal/testenv"
	"loopx/internal/text/words"
)

func TestARepositoryIsListedOnceAndOnlyWhileItIsThere(t *testing.T) {
	env := testenv.Env(t)
	main, err := filepath.EvalSymlinks(testenv.Repo(t, env))
	if err != nil {
		t.Fatal(err)
	}
	linked := filepath.Join(t.TempDir(), "linked")
	testenv.Git(t, env, main, "commit", "-q", "--allow-empty", "-m", "first")
	testenv.Git(t, env, main, "worktree", "add", "-q", linked)
	for _, dir := range []string{linked, main, t.TempDir()} {
		Open(env).Add(dir)
	}
	want := func(dirs ...string) {
		t.Helper()
		if got := words.Each(Open(env).List(), func(e Entry) string { return e.Dir }); !slices.Equal(got, dirs) {
			t.Fatalf("the list has %q, want %q", got, dirs)
		}
	}
	move := func(from, to string) {
		t.Helper()
		if err := os.Rename(from, to); err != nil {
			t.Fatal(err)
		}
	}
	want(main)
	move(main, main+".unplugged")
	want()
	move(main+".unplugged", main)
	want(main)
}

func TestWithNoStateDirectoryAnIndexStillKnowsWhatItWasTold(t *testing.T) {
	env := testenv.Env(t)
	index := Open(append(slices.Clone(env), "HOME=relative", "XDG_STATE_HOME=relative"))
	index.Add(testenv.Repo(t, env))
	if index.dir != "" || len(index.List()) != 1 {
		t.Errorf("it is kept in %q, and lists %v", index.dir, index.List())
	}
}
