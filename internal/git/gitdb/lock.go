package gitdb

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync"
	"syscall"
)

// Lock waits its turn among the writers of a ref, in this process and in
// others. The kernel keeps the queue, and frees the lock if its holder dies.
// Calling unlock more than once is harmless.
func (r *Repo) Lock(ctx context.Context, ref string) (unlock func(), err error) {
	if err := errors.Join(checkRefName(ref), r.Writable()); err != nil {
		return nil, err
	}
	if unlock, err = r.disk.lock(ctx, r.lockPath(ref)); err != nil {
		return nil, fmt.Errorf("lock %s: %w", ref, writeError(err))
	}
	return unlock, nil
}

// lockPath hashes the ref's name, which may be too long or deep for one file.
func (r *Repo) lockPath(ref string) string {
	sum := sha256.Sum256([]byte(ref))
	return r.Path("locks", string(idOf(sum[:12])))
}

// errBusy means that another holds a lock that we chose not to wait for.
var errBusy = errors.New("the lock is held")

// tryLock takes the flock on path, or returns errBusy.
func (d *disk) tryLock(path string) (unlock func(), err error) {
	f, err := d.openOrCreate(path, os.O_RDWR)
	if err != nil {
		return nil, err
	}
	if err := flock(f, syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		release(f)
		return nil, err
	}
	return sync.OnceFunc(func() { release(f) }), nil
}

// lock takes the flock on path, waiting for as long as ctx allows.
func (d *disk) lock(ctx context.Context, path string) (unlock func(), err error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if unlock, err := d.tryLock(path); !errors.Is(err, errBusy) {
		return unlock, err
	}
	f, err := d.openOrCreate(path, os.O_RDWR)
	if err != nil {
		return nil, err
	}
	// Nothing can interrupt flock, so an abandoned wait keeps its place in the
	// queue and passes the lock straight on.
	got := make(chan error)
	go func() {
		select {
		case got <- flock(f, syscall.LOCK_EX):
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
		return sync.OnceFunc(func() { release(f) }), nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

func flock(f *os.File, how int) error {
	for {
		switch err := syscall.Flock(int(f.Fd()), how); {
		case err == nil:
			return nil
		case errors.Is(err, syscall.EWOULDBLOCK):
			return errBusy
		case !errors.Is(err, syscall.EINTR):
			return &fs.PathError{Op: "flock", Path: f.Name(), Err: err}
		}
	}
}

// release unlocks before it closes, because a child process shares the
// descriptor, and so the lock, between its fork and its exec.
func release(f *os.File) {
	_ = flock(f, syscall.LOCK_UN)
	_ = f.Close()
}
