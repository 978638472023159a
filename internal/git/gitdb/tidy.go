package gitdb

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"loopx/internal/proc"
)

const (
	// tidyWait is how long Tidy waits for git before it leaves it to run on.
	tidyWait = 120 * time.Millisecond
	// tidyLimit is when Tidy stops deleting what git has packed.
	tidyLimit = 180 * time.Millisecond
	// leftoverAge is the age at which a temporary file has no live writer.
	leftoverAge = 10 * time.Minute
)

// Tidy merges the packs that [Repo.Write] and [Repo.Fetch] have left, once
// enough have gathered, and then the packs that result. Nothing else would,
// since no git command need ever run here. It touches no other pack, and is safe
// to kill and to run beside writers and git gc.
//
// Merging needs git 2.32. After git has failed, which is reported once, Tidy
// leaves that work alone for ten minutes.
//
// Call it after each write, outside [Repo.Lock]. It reads one small directory
// when nothing is due, and takes about 200 ms at most: git does the work, detached, and
// what it has not finished by then a later call adopts.
func (r *Repo) Tidy(ctx context.Context) error {
	if r.format.precious || !r.tidyDue() || r.gcRunning() {
		return nil
	}
	if err := r.Writable(); err != nil {
		return err
	}
	lock, err := r.disk.tryLock(r.Path("tidy", "lock"))
	if errors.Is(err, proc.ErrLockHeld) {
		return nil
	}
	if err != nil {
		return writeError(err)
	}
	defer release(lock)
	wait, stopWaiting := context.WithTimeout(ctx, tidyWait)
	defer stopWaiting()
	limit, stop := context.WithTimeout(ctx, tidyLimit)
	defer stop()
	for _, j := range r.jobs() {
		err = errors.Join(err, j.advance(wait, limit))
	}
	return writeError(err)
}

// PackNow does all of [Repo.Tidy]'s work, however little is due and however
// long it takes, and removes temporary files that killed writers have left. First
// it makes again any pack's index that is missing or damaged.
func (r *Repo) PackNow(ctx context.Context) error {
	if err := r.Writable(); err != nil {
		return err
	}
	lock, err := r.disk.signedLock(ctx, r.Path("tidy", "lock"), "packing")
	if err != nil {
		return writeError(err)
	}
	defer lock.Release()
	r.sweep()
	unmended := r.mend(ctx) // a pack that is past repair does not stop the packing
	if r.format.precious {
		return writeError(unmended)
	}
	for _, j := range r.jobs() {
		if err := j.complete(ctx); err != nil {
			return writeError(errors.Join(unmended, err))
		}
	}
	return writeError(unmended)
}

// jobs are independent, so that a long merge does not hold up new packs.
func (r *Repo) jobs() []job {
	return []job{
		{r, r.Path("tidy", "gather"), gatherPacks{r}},
		{r, r.Path("tidy", "merge"), mergePacks{r}},
	}
}

func (r *Repo) tidyDue() bool {
	for _, j := range r.jobs() {
		if j.task.due() || exists(j.dir) {
			return true
		}
	}
	return false
}

// gcRunning reports whether git gc is at work, by git's own test, or git
// maintenance is. Tidying then would lose nothing, but a file deleted under
// either can make it fail.
func (r *Repo) gcRunning() bool {
	// This lock does not name its process, and a kill leaves it for good.
	if lock := filepath.Join(r.objectDir(), "maintenance.lock"); exists(lock) && !olderThan(lock, leftoverAge) {
		return true
	}
	path := filepath.Join(r.CommonDir, "gc.pid")
	data, err := os.ReadFile(path)
	if err != nil || olderThan(path, 12*time.Hour) {
		return false
	}
	digits, _, _ := strings.Cut(string(data), " ")
	pid, err := strconv.Atoi(digits)
	return err == nil && pid > 0 && !errors.Is(syscall.Kill(pid, 0), syscall.ESRCH)
}

// sweep removes old temporary files, and those of earlier releases, which had no dot.
func (r *Repo) sweep() {
	for _, dir := range []string{r.objectDir(), r.Path("tmp")} {
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			path := filepath.Join(dir, entry.Name())
			if strings.Contains(entry.Name(), tempPrefix[1:]) && olderThan(path, leftoverAge) {
				r.disk.discard(path)
			}
		}
	}
}

// olderThan counts a time far in the future as old, in case the clock jumped.
func olderThan(path string, age time.Duration) bool {
	info, err := os.Lstat(path)
	return err == nil && time.Since(info.ModTime()).Abs() > age
}

// touch makes sure that an empty file exists.
func (d *disk) touch(path string) error {
	f, err := d.openOrCreate(path, os.O_RDONLY)
	if err != nil {
		return fmt.Errorf("note for tidying: %w", err)
	}
	return f.Close()
}
