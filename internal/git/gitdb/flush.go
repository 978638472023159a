package gitdb

import (
	"cmp"
	"errors"
	"os"
	"sync"
	"syscall"
)

// syncAll puts files and directories on the drive before anything that is written later. It takes them
// side by side, which lets the file system serve them all with one commit of its journal.
func (d *disk) syncAll(paths ...string) error {
	errs := make([]error, len(paths))
	syncOne := func(i int) { errs[i] = d.do("fsync", paths[i], func() error { return withFile(paths[i], writeOut) }) }
	var wg sync.WaitGroup
	for i := 1; i < len(paths); i++ {
		wg.Go(func() { syncOne(i) })
	}
	syncOne(0)
	wg.Wait()
	if err := cmp.Or(errs...); err != nil {
		return err
	}
	return d.barrier(paths[0])
}

// barrier keeps the drive that has path from reordering what was written out with what follows.
func (d *disk) barrier(path string) error {
	return d.do("barrier", path, func() error { return driveBarrier(path) })
}

func withFile(path string, flush func(*os.File) error) error {
	f, err := os.Open(path)
	if absent(err) {
		return nil // git has packed what was there, or a later rename will fail
	}
	if err != nil {
		return err
	}
	err = flush(f)
	if errors.Is(err, syscall.EINVAL) || errors.Is(err, errors.ErrUnsupported) {
		err = nil // some file systems cannot sync a directory
	}
	return cmp.Or(err, f.Close())
}

// unsettled says whether a repository or its side has writes that wait for [Repo.Settle].
type unsettled struct {
	mu     sync.Mutex
	writes bool
}

func (u *unsettled) note() {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.writes = true
}

// Settle makes the refs that were moved, and the files of [Repo.WriteOrdered], outlast a power cut, here
// and in a side repository. On macOS that flushes the whole drive, so it is done once for many writes.
func (r *Repo) Settle() error {
	r.unsettled.mu.Lock()
	defer r.unsettled.mu.Unlock()
	if !r.unsettled.writes {
		return nil
	}
	err := r.disk.do("flush", r.CommonDir, func() error { return flushDrive(r.CommonDir) })
	r.unsettled.writes = err != nil
	return writeError(err)
}

// Watch has a test's function see each change to the file system first, and lets it fail that. It is
// called before any other use of the repository.
func (r *Repo) Watch(step func(op, path string) error) { r.disk.fault = step }
