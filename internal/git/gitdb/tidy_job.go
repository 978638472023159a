package gitdb

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

// retryPause is how long Tidy leaves a job alone after git has failed at it.
const retryPause = 10 * time.Minute

// task is a reason to make a pack.
type task interface {
	// due reports, cheaply, whether there may be enough to do.
	due() bool
	// prepare fills a job's directory. It returns the input of git
	// pack-objects and its options, or no input if there is nothing to do.
	prepare(j job) (input []byte, options []string, err error)
	// retire deletes what an installed pack has made redundant. It may stop
	// with ctx's error, and is then called again.
	retire(ctx context.Context, j job, installed *pack) error
	// abandon returns the work of a job that made no pack.
	abandon(j job) error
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
	if err := j.wait(wait); err != nil {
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
	if err := d.initBare(j.dir, j.repo.format.algorithm); err != nil {
		return false, err
	}
	input, options, err := j.task.prepare(j)
	if err != nil {
		return false, err
	}
	if len(input) == 0 {
		return false, j.clear()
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
	if err := flock(stdio[0], syscall.LOCK_EX); err != nil {
		return false, err
	}
	// Short chains of deltas keep reads quick, and one thread spares the user.
	args := append([]string{"pack-objects", "--quiet", "--delta-base-offset", "--depth=20", "--threads=1"}, options...)
	cmd := j.repo.scratchGit(context.Background(), j.dir, append(args, j.path("pack"))...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = stdio[0], stdio[1], stdio[2]
	if err := cmd.Start(); err != nil {
		return false, errors.Join(err, d.touch(j.path("failed")))
	}
	go func() { _ = cmd.Wait() }() // only to reap it: the result is on disk
	return true, nil
}

func (j job) running() bool {
	unlock, err := j.repo.disk.tryLock(j.path("input"))
	if err == nil {
		unlock()
	}
	return errors.Is(err, errBusy)
}

func (j job) wait(ctx context.Context) error {
	unlock, err := j.repo.disk.lock(ctx, j.path("input"))
	if err == nil {
		unlock()
	}
	return err
}

// finish adopts the pack of a job that has ended, or gives its work back.
func (j job) finish(ctx context.Context) error {
	output, _ := os.ReadFile(j.path("output"))
	if checksum := ID(bytes.TrimSpace(output)); j.repo.format.algorithm.valid(checksum) {
		if adopted, err := j.adopt(ctx, "pack-"+string(checksum)); err != nil {
			return err
		} else if adopted {
			return j.clear()
		}
	} else if text, _ := os.ReadFile(j.path("errors")); len(text) > 0 {
		failure := fmt.Errorf("git pack-objects: %s", bytes.TrimSpace(text))
		return errors.Join(failure, j.repo.disk.rename(j.path("errors"), j.path("failed")))
	}
	if err := j.task.abandon(j); err != nil {
		return err
	}
	return j.clear()
}

// adopt installs the job's pack and retires what it replaces. It reports false
// if the pack has been lost, to a power cut or to git gc between two attempts.
func (j job) adopt(ctx context.Context, name string) (bool, error) {
	r := j.repo
	installed := &pack{stem: filepath.Join(r.packDir(), name), algorithm: r.format.algorithm}
	defer func() { _ = installed.close() }()
	if err := r.installPack(j.path(name), name); err != nil {
		return false, err
	}
	if installed.open() != nil {
		return false, nil
	}
	// git gc ages unreachable objects by their pack's time, and some of these
	// may belong to a commit that is about to be published.
	_ = os.Chtimes(installed.stem+".pack", time.Time{}, time.Now())
	return true, j.task.retire(ctx, j, installed)
}

func (j job) clear() error {
	return j.repo.disk.do("remove", j.dir, func() error { return os.RemoveAll(j.dir) })
}
