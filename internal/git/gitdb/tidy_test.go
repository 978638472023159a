package gitdb

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// gather writes until a merge of the new packs is due.
func (f *fixture) gather() {
	for !(gatherPacks{f.Repo}).due() {
		f.move(documents(string(f.ref(goalRef)), 1))
	}
}

func (f *fixture) packCount() int { return len(f.glob("objects/pack/*.pack")) }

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
		f.gather()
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
	f.gather()
	slow := f.withGit(fmt.Sprintf("while [ -d '%s' ] && [ ! -e '%s' ]; do sleep 0.01; done", filepath.Dir(gate), gate))
	for range 2 {
		check(t, slow.Tidy(t.Context()))
		equal(t, "git is running", f.jobs()[0].running(), true)
	}
	putFile(t, gate, "")
	f.withoutGit().settle()
	equal(t, "packs", f.packCount(), 1)
	f.fsck()
}

func TestTidyRecoversFromGit(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.gather()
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
	equal(t, "packs", f.packCount(), 1)
	f.fsck()
}

func TestCorruptPackDoesNotStopPackingForGood(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	_, err := f.write(Draft{Files: files{"a": []byte("doomed")}})
	check(t, err)
	doomed := f.glob("objects/pack/*.pack")[0]
	putFile(t, doomed, string(readFile(t, doomed)[:40]))
	f.gather()
	wantError(t, f.PackNow(t.Context()), nil, "git pack-objects")
	check(t, f.PackNow(t.Context()))
	equal(t, "packs", f.packCount(), 2)
	equal(t, "the corrupt one is left", exists(doomed), true)
}

func TestGCThatOvertakesAMergeIsNoFailure(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.gather()
	git, err := variables(f.env).findGit()
	check(t, err)
	check(t, f.withGit(fmt.Sprintf("'%s' --git-dir='%s' repack -adq", git, f.GitDir)).PackNow(t.Context()))
	equal(t, "commits", f.readAll(), gatherWidth)
	equal(t, "notes", len(f.glob("loopx/tidy/*/pack-*")), 0)
}

func TestTidyDefersToGit(t *testing.T) {
	t.Parallel()
	mark := func(suffix string) func(f *fixture) {
		return func(f *fixture) {
			for _, index := range f.glob("objects/pack/*.idx") {
				putFile(t, strings.TrimSuffix(index, "idx")+suffix, "")
			}
		}
	}
	for name, claim := range map[string]func(f *fixture){
		"multi-pack index":    func(f *fixture) { f.git("multi-pack-index", "write") },
		"precious objects":    func(f *fixture) { f.git("config", "extensions.preciousObjects", "true") },
		"running gc":          func(f *fixture) { putFile(t, filepath.Join(f.GitDir, "gc.pid"), fmt.Sprint(os.Getpid(), " host")) },
		"running maintenance": func(f *fixture) { putFile(t, filepath.Join(f.objectDir(), "maintenance.lock"), "") },
		"kept packs":          mark("keep"),
		"promised packs":      mark("promisor"),
	} {
		f := newFixture(t)
		f.gather()
		claim(f)
		before := snapshot(t, f.packDir())
		check(t, f.fresh().Tidy(t.Context()))
		equal(t, name, snapshot(t, f.packDir()), before)
		equal(t, name+": a merge started", exists(f.jobs()[0].dir), false)
	}
}
