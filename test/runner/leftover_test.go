package runner

import (
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"loopx/internal/testenv/e2e"
)

// daemon leaves a process in a session of its own, and writes its id to .git/pid.
const daemon = `perl -MPOSIX -e 'setsid; exec @ARGV' sh -c 'echo $$ >.git/pid; exec sleep 600' >/dev/null 2>&1 &
until test -s .git/pid; do sleep 0.01; done; `

func projectWithPerl(t *testing.T) e2e.Shell {
	if _, err := exec.LookPath("perl"); err != nil {
		t.Skip("there is no perl to start a session with")
	}
	return project(t)
}

func TestWhatATurnLeavesCannotAnswerItsCheck(t *testing.T) {
	s := projectWithPerl(t)
	s.OK("todo", "edit", "a", "--verify", `ps -o stat= -p "$(cat .git/pid)" | grep -q '^[RS]'`)
	r := s.OK("run", "--once", "--", "sh", "-c", daemon)
	expect(t, "failed turns", r.Get("outcomes.failed"), "1")
	expect(t, "told", strings.Contains(r.Get("last_failure.notes.*"), "left running: "), true)
	expect(t, "gone", awaitStubborn(t, s)(), true)
}

func TestWhatACheckLeavesEndsWithTheTurn(t *testing.T) {
	s := projectWithPerl(t)
	s.OK("todo", "edit", "a", "--verify", "test -f a.txt || exit 1; "+strings.ReplaceAll(daemon, "\n", " ")+"false")
	s.OK("run", "--once", "--", "touch", "a.txt")
	expect(t, "gone", awaitStubborn(t, s)(), true)
}

func TestAKilledRunnersDaemonEnds(t *testing.T) {
	s := projectWithPerl(t)
	run := start(s, "run", "--", "sh", "-c", daemon+"sleep 600")
	gone := awaitStubborn(t, s)
	expect(t, "error", run.Process.Kill(), nil)
	run.result()
	await(t, "the daemon is gone", gone)
}

func TestAJobThatATurnWaitsForLivesOn(t *testing.T) {
	for name, end := range map[string]string{"the agent exits": "", "the runner is killed": "; kill -s KILL $PPID; sleep 600"} {
		t.Run(name, func(t *testing.T) {
			s := projectWithPerl(t)
			s.OK("todo", "add", "Write b.txt", "--todo-id", "b", "--verify", "test -f b.txt")
			start(s, "run", "--once", "--", "sh", "-c", daemon+"loopx todo update --waiting 1h"+end).result()
			gone := awaitStubborn(t, s)
			id, _ := strconv.Atoi(read(s.Dir, ".git/pid"))
			expect(t, "done", s.OK("run", "--once", "--", "touch", "b.txt").Get("outcomes.done"), "1")
			expect(t, "gone", gone(), false)
			expect(t, "error", syscall.Kill(id, syscall.SIGKILL), nil)
			leashes, err := os.ReadDir(s.Dir + "/.git/loopx/leashes")
			expect(t, "error", err, nil)
			expect(t, "leashes", len(leashes), 0)
		})
	}
}

func TestWhatWouldPromptFails(t *testing.T) {
	s := project(t)
	s.Git("config", "core.editor", "sleep 600;:")
	const agent = `test "$(ps -o pgid= -p $$)" -eq $$ && ps -o stat= -p $$ | grep -q s && ! (: </dev/tty) &&
! git commit --allow-empty && ! printf 'url=https://example.test\n' | git credential fill && touch a.txt`
	expect(t, "done", s.OK("run", "--once", "--", "sh", "-c", agent).Get("outcomes.done"), "1")
}
