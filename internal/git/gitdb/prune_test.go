package gitdb

import (
	"fmt"
	"path/filepath"
	"sync"
	"testing"

	"loopx/internal/testenv"
)

// atEachStep runs act, and calls do with a number before each of its changes to the
// disk that git can see. It returns how many there were.
func (f *fixture) atEachStep(act func(), do func(step int)) (steps int) {
	var mu sync.Mutex
	f.disk.fault = func(op, path string) error {
		if op == "link" || op == "rename" || op == "remove" || op == "fsync" && filepath.Ext(path) == ".idx" {
			mu.Lock()
			defer mu.Unlock()
			do(steps)
			steps++
		}
		return nil
	}
	defer func() { f.disk.fault = nil }()
	act()
	return steps
}

func TestPruningAtEachStepOfAMoveTakesNothing(t *testing.T) {
	t.Parallel()
	for _, args := range [][]string{{"prune"}, {"repack", "-adq"}, {"gc", "-q", "--prune=now"}} {
		t.Run(args[0], func(t *testing.T) {
			t.Parallel()
			f := newFixture(t)
			f.git("config", "gc.packRefs", "false") // it would wait for the lock of the move that waits for it
			f.git("config", "gc.reflogExpire", "never")
			f.move(files{"a": {}})
			prune := func(int) {
				if _, err := f.Run(t.Context(), nil, args...); err != nil {
					t.Error(err)
				}
			}
			steps := f.atEachStep(func() { f.move(files{"b/c": {1}}) }, prune)
			equal(t, "some steps", steps > 5, true)
			equal(t, "commits", f.withoutGit().readAll(), 2)
			equal(t, "kept packs", len(f.glob("objects/pack/*.keep")), 0)
			f.fsck()
		})
	}
}

// startRepack runs git repack -ad as far as the point where it has read the refs and
// made its pack, but has deleted nothing. finish lets it go on to its end.
func (f *fixture) startRepack() (finish func()) {
	dir := f.t.TempDir()
	git, err := variables(f.env).findGit()
	check(f.t, err)
	// git starts its helpers from its exec path, where this one waits for a gate.
	script := fmt.Sprintf(`'%s' "$@" || exit; : >'%[2]s/packed'; while [ -d '%[2]s' ] && [ ! -e '%[2]s/gate' ]; do sleep 0.01; done; exit`, git, dir)
	helper, err := f.withGit(script).Repo.env.findGit()
	check(f.t, err)
	repack := f.Git(f.t.Context(), "--exec-path="+filepath.Dir(helper), "repack", "-adq")
	check(f.t, repack.Start())
	await(f.t, func() bool { return exists(filepath.Join(dir, "packed")) })
	return func() {
		putFile(f.t, filepath.Join(dir, "gate"), "")
		check(f.t, repack.Wait())
	}
}

// A collection that read the refs before a move was published may delete long after.
func TestCollectionThatBeganAtAnyStepTakesNothing(t *testing.T) {
	t.Parallel()
	base := newFixture(t)
	base.move(files{"a": {}})
	for at, steps := 0, 1; at < steps; at++ {
		f := base.copied(t)
		var finishRepack func()
		var seen ID
		steps = f.atEachStep(func() { f.move(files{"b/c": {1}}) }, func(step int) {
			if step == at {
				seen, finishRepack = f.ref(goalRef), f.startRepack()
			}
		})
		f.move(files{"d": {2}})
		finishRepack()

		// This git prune has the objects of now, and the refs of then.
		then := testenv.Repo(t, f.env, "--bare", "--template=")
		putFile(t, filepath.Join(then, goalRef), string(seen)+"\n")
		testenv.Git(t, variables(f.env).with("GIT_OBJECT_DIRECTORY="+f.objectDir()), then, "prune")
		equal(t, fmt.Sprint("commits after step ", at), f.withoutGit().readAll(), 3)
	}
}

func TestAMergeBesideRepackLosesNothing(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.gather()
	finish := f.startRepack()
	f.move(files{"late": {}})

	// A merge must leave alone what is written and not yet published.
	head, err := f.Commit(f.ref(goalRef))
	check(t, err)
	unlock, err := f.Lock(t.Context(), goalRef)
	check(t, err)
	defer unlock()
	next, err := f.Write(goalRef, Draft{Parent: head.ID, Tree: head.Tree, Files: files{"unpublished": {1}}})
	check(t, err)
	check(t, f.PackNow(t.Context()))
	finish()
	f.git("repack", "-adq")
	check(t, f.SwapRef(goalRef, head.ID, next.ID))
	equal(t, "commits", f.withoutGit().readAll(), gatherWidth+2)
	f.fsck()
}

func TestStagedCommitsAreStoredTogetherOrNotAtAll(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	_, err := f.Stage(goalRef, Draft{})
	wantError(t, err, nil, "without its lock")
	for _, publish := range []bool{false, true} {
		unlock, err := f.Lock(t.Context(), goalRef)
		check(t, err)
		var head Commit
		for i := range 50 {
			head, err = f.Stage(goalRef, Draft{Parent: head.ID, Tree: head.Tree, Files: files{documentPath(i): {byte(i % 2)}}})
			check(t, err)
		}
		equal(t, "files", len(f.contents(head.Tree)), 50)
		if publish {
			check(t, f.SwapRef(goalRef, "", head.ID))
		}
		unlock()
		_, err = f.Commit(head.ID)
		equal(t, "the head can be read", err == nil, publish)
		equal(t, "one pack", f.packCount() == 1, publish)
	}
	equal(t, "commits", f.withoutGit().readAll(), 50)
	f.fsck()
}

func TestAFetchLeavesAPackThatIsOurs(t *testing.T) {
	t.Parallel()
	remote, f := newFixture(t), newFixture(t)
	for i := range 3 {
		head := remote.move(documents(fmt.Sprint(i), 1))
		_, err := f.Fetch(func(options ...string) (ID, error) {
			_, err := f.Run(t.Context(), nil, append(options, "fetch", remote.dir, goalRef+":"+goalRef)...)
			return head.ID, err
		})
		check(t, err)
	}
	equal(t, "loose objects", len(f.glob("objects/??/*")), 0)
	equal(t, "packs", f.packCount(), 3)
	check(t, f.PackNow(t.Context()))
	equal(t, "packs once merged", f.packCount(), 1)
	equal(t, "commits", f.withoutGit().readAll(), 3)
}
