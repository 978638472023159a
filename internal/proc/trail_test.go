package proc

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

// Each child keeps one sign alone of where it came from. It writes its id once it has shed the others.
func TestATrailFindsAChildByAnyOneSign(t *testing.T) {
	if _, err := exec.LookPath("perl"); err != nil {
		t.Skip("there is no perl to start a session with")
	}
	const (
		newSession = `perl -MPOSIX -e 'setsid; exec @ARGV' `
		noMark     = `env -i PATH="$PATH" `
		child      = `sh -c 'echo $$ >id.new; mv id.new id; exec sleep 600' >/dev/null 2>&1 `
		noFile     = `3<&- `
	)
	for sign, line := range map[string]string{
		"mark":       newSession + child + noFile + "&",
		"descriptor": newSession + noMark + child + "&",
		"group":      noMark + child + noFile + "&",
		"parent":     newSession + noMark + child + noFile + "& wait",
	} {
		t.Run(sign, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			trail, other := Trail(filepath.Join(dir, "trail")), Trail(filepath.Join(dir, "other"))
			check(t, other.Follow(t.Context(), func(context.Context) {}))
			ctx, interrupt := context.WithCancel(t.Context())
			ended := make(chan error)
			go func() {
				ended <- trail.Follow(ctx, func(ctx context.Context) {
					_, _ = Run(ctx, Spec{Line: line, Dir: dir, Env: path(), Grace: time.Millisecond})
				})
			}()
			id := 0
			for ; id == 0; time.Sleep(5 * time.Millisecond) {
				text, _ := os.ReadFile(filepath.Join(dir, "id"))
				id, _ = strconv.Atoi(strings.TrimSpace(string(text)))
			}
			if sign == "parent" {
				interrupt()
			}
			defer interrupt()
			check(t, <-ended)

			_, _, _ = trail.Await(t.Context(), 0) // a look must leave the trail as it was
			seen, alive, err := trail.Await(t.Context(), 0)
			_, wronglyAlive, _ := other.Await(t.Context(), time.Minute)
			check(t, syscall.Kill(id, syscall.SIGKILL))
			named := slices.ContainsFunc(seen, func(p Process) bool { return p.ID == id })
			if err != nil || !alive || wronglyAlive || !named && (sign != "descriptor" || runtime.GOOS == "linux") {
				t.Errorf("of child %d the trail shows %v, %t, %v, and another trail %t", id, seen, alive, err, wronglyAlive)
			}
			if seen, alive, err := trail.Await(t.Context(), time.Minute); alive || err != nil {
				t.Errorf("after its end the trail shows %v, %v", seen, err)
			}
		})
	}
}

func TestATrailDoesNotTakeALaterProcessForOneThatHadItsID(t *testing.T) {
	cmd := exec.Command("sleep", "600")
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	check(t, cmd.Start())
	defer func() { _, _ = cmd.Process.Kill(), cmd.Wait() }()
	p, _ := lookUp(cmd.Process.Pid)
	for _, c := range []struct {
		scope   string
		started int64
		alive   bool
	}{{idScope(), p.started, true}, {idScope(), p.started - 1, false}, {"an earlier boot", p.started, false}} {
		trail := filepath.Join(t.TempDir(), "trail")
		check(t, os.WriteFile(trail, fmt.Appendf(nil, "%s %s\n%d %d\n", rand.Text(), c.scope, p.ID, c.started), 0o666))
		if _, alive, err := Trail(trail).Await(t.Context(), 0); alive != c.alive || err != nil {
			t.Errorf("%+v gave %t, %v", c, alive, err)
		}
	}
}
