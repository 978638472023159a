package share

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"loopx/internal/testenv/e2e"
)

// copyOf copies a clone with cp. A twin cannot tell that it is a copy, like a snapshot of
// a machine: with no note of its home it keeps the id.
func copyOf(sh e2e.Shell, twin bool) e2e.Shell {
	// A git that has outlived a killed loopx may still be renaming files.
	for tries := 1; ; tries++ {
		dir := filepath.Join(sh.T.TempDir(), "copy")
		output, err := exec.Command("cp", "-a", sh.Dir, dir).CombinedOutput()
		if err == nil && twin {
			err = os.Remove(filepath.Join(dir, ".git/loopx/clone-home"))
		}
		if err != nil && tries < 5 {
			continue
		} else if err != nil {
			sh.T.Errorf("%s: %s", err, output)
		}
		return sh.In(dir)
	}
}

func TestACopyInheritsTheQueueAndTheTrustButNoClaim(t *testing.T) {
	s, a, b := pair(t, "a")
	a.OK("todo", "add", "Checked", "--todo-id", "checked", "--verify", "true")
	alice := a.As("alice")
	alice.OK("todo", "claim", "a")
	s.apart(func() { a.OK("remember", "Queued before the copy") })
	other := copyOf(alice, false)
	other.Refused("already_claimed", "todo", "complete", "a", "--evidence", "From the copy")

	moved := alice.In(filepath.Join(t.TempDir(), "moved"))
	check(t, os.Rename(a.Dir, moved.Dir))
	b.OK("remember", "Makes both replay the queue")
	moved.OK("todo", "release", "a")

	// What is edited in the copy is no part of the original's turn.
	other.Write("mine.txt", "the copy's own")
	other.OK("sync")
	other.OK("todo", "claim", "checked")
	expect(t, other.OK("todo", "show", "a"), "todo.changes.*.path", "")
	other.OK("todo", "complete", "checked")
	converge(s, moved, other, b)
	equal(t, "times that the queued move was made", strings.Count(s.log(), "Queued before the copy"), 1)
}

func TestNoCopyRunsAnEffectThatTheOriginalMayBeRunning(t *testing.T) {
	_, a, _ := pair(t, "a")
	out := newOutbox(t)
	a.Refused("effect_failed", out.run("k", "exit 1")...)
	earlier := copyOf(a, true)
	a.Run(out.run("k", "kill -9 $PPID")...)
	for _, other := range []e2e.Shell{earlier, copyOf(a, true), copyOf(a, false)} {
		other.Refused("effect_unknown", out.send("k")...)
	}
	out.holds("")
	a.OK(out.send("k")...)
	out.holds("k")
}

func TestACopyOfAPrivateGoalDoesNotTakeOverItsOpenEffect(t *testing.T) {
	t.Parallel()
	a, out := e2e.New(t), newOutbox(t)
	a.OK("start-goal", "--goal-text", "Ship it", "--private")
	a.Run(out.run("k", "kill -9 $PPID")...)
	copyOf(a, false).Refused("effect_unknown", out.send("k")...)
	a.OK(out.send("k")...)
	out.holds("k")
}

func TestNoCloneRunsAFailedEffectAgainWhileItsChildLives(t *testing.T) {
	_, a, b := pair(t, "a")
	out := newOutbox(t)
	hasty := func(args []string) []string { return append([]string{"effect", "run", "--timeout", "1s"}, args[2:]...) }
	no := a.Refused("effect_failed", hasty(out.run("k", "sleep 600 & exit 3"))...)
	named := regexp.MustCompile(`exit 3.*still lives: sleep \(pid (\d+)\)`).FindStringSubmatch(no.Get("error"))
	if named == nil {
		t.Fatalf("the refusal does not name the child: %s", no.Stdout)
	}
	child, _ := strconv.Atoi(named[1])
	stop := sync.OnceFunc(func() { check(t, syscall.Kill(child, syscall.SIGKILL)) })
	defer stop()
	b.Refused("effect_unknown", out.send("k")...)
	expect(t, a.Refused("effect_failed", hasty(out.send("k"))...), "hint", "ps -fp "+named[1])
	stop()
	// The failure is reported once it is over, which withdraws the question.
	a.Refused("effect_failed", "effect", "run", "--key", "k", "--", "true")
	equal(t, "the pending gate", pendingGate(a), "")
	out.holds("")
	b.OK(out.send("k")...)
	out.holds("k")
}
