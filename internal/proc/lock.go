package proc

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

const lockRetry = 10 * time.Millisecond

// ErrLockHeld says that another held the lock for all the time that was allowed.
var ErrLockHeld = errors.New("the lock is held")

// Lock is a lock that is held. File is the descriptor to hand to a child, which then
// holds it even after its parent was killed. gofrs/flock does not give that out.
type Lock struct{ File *os.File }

// TakeLock waits at most patience for the lock at path.
func TakeLock(ctx context.Context, path string, patience time.Duration) (Lock, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return Lock{}, err
	}
	file, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o666)
	if err != nil {
		return Lock{}, err
	}
	defer ReportWait(ctx, path, path)()
	for deadline := time.Now().Add(patience); ; time.Sleep(lockRetry) {
		switch err = Flock(file, syscall.LOCK_EX|syscall.LOCK_NB); {
		case err == nil:
			SignLock(ctx, file)
			return Lock{file}, nil
		case !errors.Is(err, ErrLockHeld):
		case ctx.Err() != nil:
			err = ctx.Err()
		case time.Now().Before(deadline):
			continue
		}
		_ = file.Close()
		return Lock{}, err
	}
}

// ID is the same only for locks that exclude each other. It differs in a copy or a snapshot
// of the file, and once the machine has started again.
func (l Lock) ID() string {
	var stat syscall.Stat_t
	_ = syscall.Fstat(int(l.File.Fd()), &stat) // it is open
	return fmt.Sprint(boot(), " ", stat.Dev, " ", stat.Ino)
}

// Release frees the lock, also for any child that has the descriptor.
func (l Lock) Release() {
	UnsignLock(l.File)
	_ = Flock(l.File, syscall.LOCK_UN) // at worst it ends with its last holder
	_ = l.File.Close()
}

// Flock is flock(2). It goes on after a signal, and returns [ErrLockHeld] where it may not wait.
func Flock(file *os.File, how int) error {
	for {
		switch err := syscall.Flock(int(file.Fd()), how); {
		case err == nil:
			return nil
		case errors.Is(err, syscall.EWOULDBLOCK):
			return ErrLockHeld
		case !errors.Is(err, syscall.EINTR):
			return &fs.PathError{Op: "flock", Path: file.Name(), Err: err}
		}
	}
}
