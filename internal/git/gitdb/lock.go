package gitdb

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"sync"
	"syscall"

	"loopx/internal/proc"
)

// Lock waits its turn among the writers of a ref, in this process and in
// others. The kernel keeps the queue, and frees the lock if its holder dies. A
// long wait is reported as [proc.ReportWait] says. Calling unlock more than
// once is harmless.
func (r *Repo) Lock(ctx context.Context, ref string) (unlock func(), err error) {
	if err := errors.Join(checkRefName(ref), r.Writable()); err != nil {
		return nil, err
	}
	lock, err := r.disk.signedLock(ctx, r.lockPath(ref), ref)
	if err != nil {
		return nil, fmt.Errorf("lock %s: %w", ref, writeError(err))
	}
	r.batches.begin(ref, proc.WaitTeller(ctx))
	return sync.OnceFunc(func() {
		r.batches.end(ref)
		lock.Release()
	}), nil
}

// lockPath hashes the ref's name, which may be too long or deep for one file.
func (r *Repo) lockPath(ref string) string {
	sum := sha256.Sum256([]byte(ref))
	return r.Path("locks", string(idOf(sum[:12])))
}

// signedLock is lock for a file that has no other use, and so can name its holder.
func (d *disk) signedLock(ctx context.Context, path, what string) (proc.Lock, error) {
	if ctx.Err() != nil {
		return proc.Lock{}, context.Cause(ctx)
	}
	f, err := d.tryLock(path)
	if errors.Is(err, proc.ErrLockHeld) {
		defer proc.ReportWait(ctx, path, what)()
		f, err = d.lock(ctx, path)
	}
	if err == nil {
		proc.SignLock(ctx, f)
	}
	return proc.Lock{File: f}, err
}

// tryLock takes the flock on path, or returns [proc.ErrLockHeld].
func (d *disk) tryLock(path string) (*os.File, error) {
	f, err := d.openOrCreate(path, os.O_RDWR)
	if err != nil {
		return nil, err
	}
	if err := proc.Flock(f, syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		release(f)
		return nil, err
	}
	return f, nil
}

// lock takes the flock on path, waiting for as long as ctx allows.
func (d *disk) lock(ctx context.Context, path string) (*os.File, error) {
	f, err := d.openOrCreate(path, os.O_RDWR)
	if err != nil {
		return nil, err
	}
	// Nothing can interrupt flock, so an abandoned wait keeps its place in the
	// queue and passes the lock straight on.
	got := make(chan error)
	go func() {
		select {
		case got <- proc.Flock(f, syscall.LOCK_EX):
		case <-ctx.Done():
			release(f)
		}
	}()
	select {
	case err := <-got:
		if err != nil {
			release(f)
			return nil, err
		}
		return f, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// release unlocks before it closes, because a child process shares the
// descriptor, and so the lock, between its fork and its exec.
func release(f *os.File) {
	_ = proc.Flock(f, syscall.LOCK_UN)
	_ = f.Close()
}
