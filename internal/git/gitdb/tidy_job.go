package gitdb

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"loopx/internal/proc"
)

// retryPause is how long Tidy leaves a job alone after git has failed at it.
const retryPause = 10 * time.Minute

// task is a reason to merge packs.
type task interface {
	// notes is the directory that has a file for each pack in its charge.
	notes() string
	// due reports, cheaply, whether there may be enough to do.
	due() bool
	// choose returns the packs to merge, or none if there is nothing to do.
	choose() (names []string, err error)
}

// job is one run of git pack-objects, which may outlive this process. All of
// its state is in its directory, so any holder of the tidy lock can carry on
// from wherever another stopped:
//
//	input   git's standard input, flocked for as long as git lives
//	output  the new pack's checksum, which git prints last
//	errors  git's standard error
//	failed  the errors, once they have been reported
//
// The directory is also a scratch repository for git to run in. That keeps its
// temporary files, and the user's settings and remotes, out of the matter.
type job struct {
	repo *Repo
	dir  string
	task task
}

func (j job) path(elem ...string) string { return filepath.Join(j.dir, filepath.Join(elem...)) }

// advance does what can be done in time: it waits for git until wait ends, and
// deletes files until limit does.
func (j job) advance(wait, limit context.Context) error {
	if exists(j.path("failed")) && !olderThan(j.path("failed"), retryPause) {
		return nil
	}
	if exists(j.dir) {
		if j.running() {
			return nil
		}
		if err := j.finish(limit); err != nil {
			return unlessStopped(limit, err)
		}
	}
	if wait.Err() != nil || !j.task.due() {
		return nil
	}
	j.repo.sweep()
	if started, err := j.start(); !started {
		return err
	}
	if err := j.wait(wait); err != nil || j.repo.gcRunning() {
		return unlessStopped(wait, err)
	}
	return unlessStopped(limit, j.finish(limit))
}

func unlessStopped(ctx context.Context, err error) error {
	if ctx.Err() != nil && errors.Is(err, context.Cause(ctx)) {
		return nil
	}
	return err
}

// complete sees an earlier run to its end, and then runs until nothing is due.
func (j job) complete(ctx context.Context) error {
	if exists(j.dir) {
		if err := j.wait(ctx); err != nil {
			return err
		}
		j.repo.disk.discard(j.path("errors")) // the next run shows if they persist
		if err := j.finish(ctx); err != nil {
			return err
		}
	}
	for again := true; again; again = j.task.due() {
		if started, err := j.start(); !started {
			return err
		}
		if err := j.wait(ctx); err != nil {
			return err
		}
		if err := j.finish(ctx); err != nil {
			return err
		}
	}
	return nil
}

// start launches git, unless the task has nothing for it.
func (j job) start() (started bool, err error) {
	d := &j.repo.disk
	names, err := j.task.choose()
	if len(names) == 0 {
		return false, err
	}
	if err := d.initBare(j.dir, j.repo.format.algorithm); err != nil {
		return false, err
	}
	// git walks the packs' commits to learn each object's path. With only these
	// packs in sight, the walk ends where they do.
	var input []byte
	for _, name := range names {
		for _, file := range []string{name + ".pack", name + ".idx"} {
			link := j.path("objects", "pack", file)
			if err := d.do("symlink", link, func() error { return os.Symlink(filepath.Join(j.repo.packDir(), file), link) }); err != nil {
				return false, err
			}
		}
		input = append(input, name+".pack\n"...)
	}
	if err := d.writeFile(j.path("input"), input, plainFile, false); err != nil {
		return false, err
	}
	var stdio [3]*os.File
	for i, name := range []string{"input", "output", "errors"} {
		if stdio[i], err = d.openOrCreate(j.path(name), os.O_RDWR); err != nil {
			return false, err
		}
		defer func() { _ = stdio[i].Close() }()
	}
	if err := proc.Flock(stdio[0], syscall.LOCK_EX); err != nil {
		return false, err
	}
	// Short chains of deltas keep reads quick, and one thread spares the user.
	// The pack is flushed when it is installed.
	cmd := j.repo.scratchGit(context.Background(), j.dir, "-c", "core.fsync=none",
		"pack-objects", "--quiet", "--delta-base-offset", "--depth=20", "--threads=1", "--stdin-packs", j.path("pack"))
	cmd.Stdin, cmd.Stdout, cmd.Stderr = stdio[0], stdio[1], stdio[2]
	if err := cmd.Start(); err != nil {
		return false, errors.Join(err, d.touch(j.path("failed")))
	}
	go func() { _ = cmd.Wait() }() // only to reap it: the result is on disk
	return true, nil
}

func (j job) running() bool {
	f, err := j.repo.disk.tryLock(j.path("input"))
	if err == nil {
		release(f)
	}
	return errors.Is(err, proc.ErrLockHeld)
}

func (j job) wait(ctx context.Context) error {
	f, err := j.repo.disk.lock(ctx, j.path("input"))
	if err == nil {
		release(f)
	}
	return err
}

// finish adopts the pack of a job that has ended. If there is none, the old
// packs are still ours, and come up again.
func (j job) finish(ctx context.Context) error {
	output, _ := os.ReadFile(j.path("output"))
	input, _ := os.ReadFile(j.path("input"))
	names := strings.Fields(strings.ReplaceAll(string(input), ".pack", ""))
	text, _ := os.ReadFile(j.path("errors"))
	if checksum := ID(bytes.TrimSpace(output)); j.repo.format.algorithm.valid(checksum) {
		if err := j.adopt(ctx, "pack-"+string(checksum), names); err != nil {
			return err
		}
	} else if len(text) > 0 {
		if overtaken := j.disownUnsound(names); !overtaken {
			failure := fmt.Errorf("git pack-objects: %s", bytes.TrimSpace(text))
			return errors.Join(failure, j.repo.disk.rename(j.path("errors"), j.path("failed")))
		}
	}
	return j.clear()
}

// disownUnsound gives up the packs that would fail every later job too. It
// reports whether one is gone, as it is when git gc has overtaken the job.
func (j job) disownUnsound(names []string) (gone bool) {
	for _, name := range names {
		stem, a := filepath.Join(j.repo.packDir(), name), j.repo.format.algorithm
		if !a.sealed(stem+".pack") || !a.sealed(stem+".idx") {
			j.repo.disk.discard(filepath.Join(j.task.notes(), name))
			gone = gone || !exists(stem+".pack") || !exists(stem+".idx")
		}
	}
	return gone
}

// adopt installs the job's pack, and deletes each old one once it has seen all
// its objects in the new. It may stop with ctx's error, and is then called again.
func (j job) adopt(ctx context.Context, name string, replaced []string) error {
	r := j.repo
	installed := &pack{stem: filepath.Join(r.packDir(), name), algorithm: r.format.algorithm}
	defer func() { _ = installed.close() }()
	if err := r.installPack(j.path(name), name, r.packDir()); err != nil {
		return err
	}
	if installed.open() != nil {
		return nil // it was lost, to a power cut or to git gc between two attempts
	}
	pinned := r.pinned()
	for i, name := range replaced {
		if i >= gatherWidth && ctx.Err() != nil { // every call gets somewhere
			return context.Cause(ctx)
		}
		old := &pack{stem: filepath.Join(r.packDir(), name), algorithm: r.format.algorithm}
		covered := old.stem != installed.stem && !pinned(name) &&
			(!exists(old.stem+".idx") || old.open() == nil && installed.index.covers(old.index))
		if err := old.close(); err != nil {
			return err
		}
		var files []string
		if covered {
			files = []string{old.stem + ".idx", old.stem + ".pack", old.stem + ".rev"}
		}
		for _, file := range append(files, filepath.Join(j.task.notes(), name)) {
			if err := r.disk.remove(file); err != nil {
				return fmt.Errorf("remove a merged pack: %w", err)
			}
		}
	}
	return r.ownPack(filepath.Base(installed.stem))
}

func (j job) clear() error {
	return j.repo.disk.do("remove", j.dir, func() error { return os.RemoveAll(j.dir) })
}
