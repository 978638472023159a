package proc

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

// sleeper writes its id once it has shed its signs.
const sleeper = `sh -c 'echo $$ >id.new; mv id.new id; exec sleep 600' >/dev/null 2>&1 `

func awaitSleeper(t *testing.T, dir string) Process {
	for ; ; time.Sleep(5 * time.Millisecond) {
		text, _ := os.ReadFile(filepath.Join(dir, "id"))
		if id, _ := strconv.Atoi(strings.TrimSpace(string(text))); id != 0 {
			p, _ := lookUp(id)
			t.Cleanup(func() { p.signal(syscall.SIGKILL) })
			return p
		}
	}
}

// leave runs a line that leaves a sleeper. It first reads its input, as an agent does.
func leave(ctx context.Context, t *testing.T, line string) Process {
	dir := t.TempDir()
	_, err := Run(ctx, Spec{Line: "read -r _; " + line, Dir: dir, Env: path(), Stdin: strings.NewReader("\n")})
	check(t, err)
	return awaitSleeper(t, dir)
}

func newTestLeash(t *testing.T, dir string) *Leash {
	l, err := NewLeash(dir)
	check(t, err)
	return l
}

func TestALeashEndsItsOwnAndNoOthers(t *testing.T) {
	if _, err := exec.LookPath("perl"); err != nil {
		t.Skip("there is no perl to start a session with")
	}
	const newSession, noMark = `perl -MPOSIX -e 'setsid; exec @ARGV' `, `env -i PATH="$PATH" `
	lines := map[string]string{
		"in the group":    noMark + sleeper + "&",
		"in a session":    newSession + sleeper + "&",
		"deaf to TERM":    `trap "" TERM; ` + newSession + sleeper + "&",
		"by a supervisor": newSession + `sh -c 'while :; do "$@"; done' sh ` + sleeper + "&",
	}
	if runtime.GOOS == "linux" {
		lines["as a daemon"] = newSession + noMark + sleeper + "&"
	}
	for name, line := range lines {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			ours, peers := newTestLeash(t, dir), newTestLeash(t, dir)
			ctx := ours.Hold(t.Context())
			own := leave(ctx, t, line)
			others := []Process{
				leave(peers.Hold(t.Context()), t, sleeper+"&"), leave(Unleashed(ctx), t, sleeper+"&"),
				leave(t.Context(), t, sleeper+"3<"+Quote(string(ours.trail))+" &"),
			}
			EndAbandoned(dir)
			if !own.isAlive() {
				t.Error("it was ended while its holder lived")
			}
			if ended := ours.Close(); own.isAlive() || len(ended) == 0 {
				t.Errorf("%v lives, after the end of %v", own, ended)
			}
			if left := (signs{mark: ours.mark, limit: true}).find(); len(left) > 0 {
				t.Errorf("%v are left", left)
			}
			for i, p := range others {
				if !p.isAlive() {
					t.Errorf("stranger %d was ended", i)
				}
			}
		})
	}
}

func TestAnAbandonedLeashIsEndedOnlyWhereItsHolderIsKnownDead(t *testing.T) {
	for name, c := range map[string]struct{ spared, foreign, lives bool }{
		"dead": {}, "spared": {spared: true, lives: true}, "in another container": {foreign: true, lives: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l, dir := newTestLeash(t, t.TempDir()), t.TempDir()
			p := leave(l.Hold(t.Context()), t, sleeper+"&")
			text, err := os.ReadFile(string(l.trail))
			check(t, err)
			if c.foreign {
				text = []byte(strings.Replace(string(text), " ", " other", 1))
			}
			// The holder had this process's id, at another time.
			abandoned := filepath.Join(dir, fmt.Sprintf("%d-1-x", os.Getpid()))
			check(t, os.WriteFile(abandoned, text, 0o666))
			(&Leash{tracer: tracer{trail: Trail(abandoned)}}).Spare(c.spared)
			EndAbandoned(dir)
			if left, _ := os.ReadDir(dir); p.isAlive() != c.lives || len(left) > 0 != c.foreign {
				t.Errorf("the process lives: %t, and the files are %v", p.isAlive(), left)
			}
		})
	}
}

func BenchmarkEndOfALeashWithNothingOnIt(b *testing.B) {
	l, _ := NewLeash(b.TempDir())
	for b.Loop() {
		l.Mark(nil)
		l.End()
	}
}
