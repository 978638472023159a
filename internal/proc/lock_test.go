package proc

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestALongWaitNamesTheHolderAndGoesOn(t *testing.T) {
	t.Parallel()
	ended := exec.Command("true")
	if err := ended.Run(); err != nil {
		t.Fatal(err)
	}
	var checks []func()
	for signed, want := range map[string]string{
		fmt.Sprint(os.Getppid(), " 0 loopx \x1b[2Jrun\nan older line\n"): fmt.Sprintf("process %d (loopx ", os.Getppid()),
		fmt.Sprint(ended.Process.Pid, " 0 loopx effect run\n"):           "has left it to a program that it started",
		"\n1 0 a holder that has let go\n":                               "has not left its name",
	} {
		path := filepath.Join(t.TempDir(), "lock")
		held, err := TakeLock(t.Context(), path, 0)
		if err = errors.Join(err, os.WriteFile(path, []byte(signed), 0o666)); err != nil {
			t.Fatal(err)
		}
		told, taken := make(chan string, 2), make(chan error)
		go func() {
			lock, err := TakeLock(WithLockUser(t.Context(), "waiter", func(line string) { told <- line }), path, time.Minute)
			if err == nil {
				if pid, who := readHolder(path); pid != os.Getpid() || !strings.Contains(who, "(waiter)") {
					t.Errorf("the new holder is %s", who)
				}
				lock.Release()
			}
			taken <- err
		}()
		checks = append(checks, func() {
			if line := <-told; !strings.Contains(line, want) || strings.Contains(line, "\x1b") || strings.Contains(line, "an older") {
				t.Errorf("%q was told as %q", signed, line)
			}
			held.Release()
			if err := <-taken; err != nil || len(told) > 0 {
				t.Errorf("the wait ended with %v, and %d more lines", err, len(told))
			}
			if pid, who := readHolder(path); pid != 0 {
				t.Errorf("a free lock is held: %s", who)
			}
		})
	}
	for _, check := range checks {
		check()
	}
}
