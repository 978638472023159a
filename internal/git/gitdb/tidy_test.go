package gitdb

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// fillQueue writes until packing is due.
func (f *fixture) fillQueue() {
	for !(packLoose{f.Repo}).due() {
		f.move(documents(string(f.ref(goalRef)), 30))
	}
}

func (f *fixture) fillTier() {
	for i := range mergeWidth {
		f.move(documents(fmt.Sprint("bulk ", i), maxLoose))
	}
}

// settle calls Tidy, as later writes would, until it has nothing left to do.
func (f *fixture) settle() {
	await(f.t, func() bool {
		check(f.t, f.Tidy(f.t.Context()))
		return !f.tidyDue()
	})
}

// withGit opens the repository with a shell script in front of the real git.
func (f *fixture) withGit(script string) *fixture {
	dir := f.t.TempDir()
	git, err := variables(f.env).findGit()
	check(f.t, err)
	// A child writes it: were it open here, a parallel fork could keep it busy.
	text := fmt.Sprintf("#!/bin/sh\n%s\nexec '%s' \"$@\"\n", script, git)
	f.git("-c", `alias.put=!put() { printf %s "$1" >"$2" && chmod +x "$2"; }; put`, "put", text, filepath.Join(dir, "git"))
	return openFixture(f.t, variables(f.env).with("PATH="+dir+":"+variables(f.env).get("PATH")), f.dir)
}

func TestTidyPacksOnlyOursAndOnlyWhenDue(t *testing.T) {
	t.Parallel()
	f := project(t)
	f.git("repack", "-qd")
	f.git("commit", "--allow-empty", "-m", "loose")
	theirs := append(f.glob("objects/pack/*"), f.glob("objects/??/*")...)

	f.move(files{"a": {}})
	before := snapshot(t, f.GitDir)
	check(t, f.Tidy(t.Context()))
	equal(t, "the repository with nothing due", snapshot(t, f.GitDir), before)

	for range mergeWidth {
		f.fillQueue()
		f.settle()
	}
	equal(t, "loose objects", len(f.glob("objects/??/*")), 1)
	equal(t, "packs", len(f.glob("objects/pack/*.pack")), 2)
	for _, path := range theirs {
		equal(t, path, exists(path), true)
	}
	f.fsck()
}

func TestTidyLeavesSlowGitAndAdoptsItsPack(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	gate := filepath.Join(t.TempDir(), "gate")
	f.fillQueue()
	slow := f.withGit(fmt.Sprintf("while [ -d '%s' ] && [ ! -e '%s' ]; do sleep 0.01; done", filepath.Dir(gate), gate))
	for range 2 {
		check(t, slow.Tidy(t.Context()))
		equal(t, "git is running", f.jobs()[0].running(), true)
	}
	putFile(t, gate, "")
	f.withoutGit().settle()
	equal(t, "loose objects", len(f.glob("objects/??/*")), 0)
	f.fsck()
}

func TestTidyRecoversFromGit(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.fillQueue()
	check(t, f.withGit("kill -9 $$").Tidy(t.Context()))

	failing := f.withGit("echo no space >&2; exit 1")
	var err error
	await(t, func() bool {
		err = failing.Tidy(t.Context())
		return err != nil
	})
	wantError(t, err, nil, "git pack-objects: no space")
	before := snapshot(t, f.GitDir)
	check(t, failing.Tidy(t.Context()))
	equal(t, "the repository during the pause", snapshot(t, f.GitDir), before)

	check(t, f.PackNow(t.Context()))
	equal(t, "loose objects", len(f.glob("objects/??/*")), 0)
	f.fsck()
}

func TestCorruptObjectDoesNotStopPackingForGood(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.move(files{"a": []byte("doomed"), "b": {}})
	doomed := loosePath(f.objectDir(), ID(f.git("rev-parse", goalRef+":a")))
	putFile(t, doomed, "")
	wantError(t, f.PackNow(t.Context()), nil, "git pack-objects")
	check(t, f.PackNow(t.Context()))
	equal(t, "loose objects", fmt.Sprint(f.glob("objects/??/*")), fmt.Sprint([]string{doomed}))
}

func TestTidyDefersToGit(t *testing.T) {
	t.Parallel()
	for name, claim := range map[string]func(f *fixture){
		"multi-pack index": func(f *fixture) { f.git("multi-pack-index", "write") },
		"precious objects": func(f *fixture) { f.git("config", "extensions.preciousObjects", "true") },
		"running gc":       func(f *fixture) { putFile(t, filepath.Join(f.GitDir, "gc.pid"), fmt.Sprint(os.Getpid(), " host")) },
		"kept pack": func(f *fixture) {
			putFile(t, strings.TrimSuffix(f.glob("objects/pack/*.idx")[0], "idx")+"keep", "")
		},
	} {
		f := newFixture(t)
		f.fillTier()
		claim(f)
		before := snapshot(t, f.packDir())
		check(t, f.fresh().Tidy(t.Context()))
		equal(t, name, snapshot(t, f.packDir()), before)
		equal(t, name+": a merge started", exists(f.jobs()[1].dir), false)
	}
}
