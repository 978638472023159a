package proc

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"loopx/internal/text/words"
)

// LongWait is how long a wait for a lock lasts before it is reported.
const LongWait = 2 * time.Second

// lockUser is who takes locks under a context, and where they hear of a long wait.
type lockUser struct {
	name string
	tell func(line string)
}

type lockUserKey struct{}

// WithLockUser returns a context whose locks are held under name, which others who wait
// for them are shown. A long wait of its own is told to tell, in one line.
func WithLockUser(ctx context.Context, name string, tell func(line string)) context.Context {
	return context.WithValue(ctx, lockUserKey{}, lockUser{name, tell})
}

// WithLockPurpose returns a context whose locks also say what they are held for.
func WithLockPurpose(ctx context.Context, purpose string) context.Context {
	user := lockUserOf(ctx)
	return WithLockUser(ctx, user.name+", "+purpose, user.tell)
}

// lockUserOf makes do with the program's name, and is silent, where nothing was set.
func lockUserOf(ctx context.Context) lockUser {
	if user, ok := ctx.Value(lockUserKey{}).(lockUser); ok {
		return user
	}
	return lockUser{filepath.Base(os.Args[0]), func(string) {}}
}

// WaitTeller returns the function that hears of long waits under ctx.
func WaitTeller(ctx context.Context) func(line string) { return lockUserOf(ctx).tell }

// SignLock names this process on the first line of a file that it has just locked. No
// system call tells who holds a flock. The line is only for people, so errors are ignored.
func SignLock(ctx context.Context, file *os.File) {
	_, _ = file.WriteAt(fmt.Appendf(nil, "%d %d %s\n", os.Getpid(), time.Now().UnixMilli(), lockUserOf(ctx).name), 0)
}

// UnsignLock empties that line. Truncating the file would make ext4 flush it.
func UnsignLock(file *os.File) { _, _ = file.WriteAt([]byte("\n"), 0) }

// ReportWait says once who holds the lock at path, unless stop is called within [LongWait].
// It says nothing while that is this process, whose parts wait for each other by design.
func ReportWait(ctx context.Context, path, what string) (stop func()) {
	stopped := make(chan struct{})
	var reporting sync.WaitGroup
	reporting.Go(func() {
		const glance, mostGlances = 50 * time.Millisecond, 4
		for pause, blank := LongWait, 0; ; pause = glance {
			select {
			case <-stopped:
				return
			case <-time.After(pause):
			}
			pid, who := readHolder(path)
			if pid == 0 {
				blank++ // the lock may be changing hands
			}
			if pid != os.Getpid() && (pid != 0 || blank == mostGlances) {
				WaitTeller(ctx)(fmt.Sprintf("waiting for the lock on %s: %s", what, who))
				return
			}
		}
	})
	return func() {
		close(stopped)
		reporting.Wait()
	}
}

// readHolder describes who has signed a lock. The pid is 0 if no one has.
func readHolder(path string) (pid int, who string) {
	data, _ := os.ReadFile(path) // an unreadable line is none
	line, _, _ := strings.Cut(string(data), "\n")
	digits, line, _ := strings.Cut(line, " ")
	since, name, _ := strings.Cut(line, " ")
	pid, _ = strconv.Atoi(digits)
	millis, err := strconv.ParseInt(since, 10, 64)
	if pid <= 0 || err != nil {
		return 0, "a program that has not left its name holds " + path
	}
	who = fmt.Sprintf("process %d (%s)", pid, words.Line(name, 200))
	held := max(time.Since(time.UnixMilli(millis)), 0).Round(100 * time.Millisecond)
	if errors.Is(syscall.Kill(pid, 0), syscall.ESRCH) {
		return pid, fmt.Sprintf("%s took it %s ago, and is in another container or has left it to a program that it started", who, held)
	}
	return pid, fmt.Sprintf("%s has held it for %s", who, held)
}
