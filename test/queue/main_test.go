// Package queue tests the queue of issues and `pr open` through the real binary, against a real
// Gitea and against the stand-in for GitHub.
package queue

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"loopx/internal/forge/forgetest"
	"loopx/internal/testenv/e2e"
)

func TestMain(m *testing.M) { e2e.Main(m) }

var seed = flag.Uint64("seed", 1, "the seed of the moments at which runs are killed")

const label = "agent"

// agent does what the todo in hand asks. An issue with a line "run: CMD" is fixed by that, and any other by a file of its own.
const agent = `#!/bin/sh
set -e
cat >/dev/null
case $LOOPX_TODO_ID in
fix)
	how=$(loopx issue-fix status --full | sed -n 's/^ *| run: //p')
	eval "${how:-echo fixed >$LOOPX_GOAL_ID.txt}" ;;
*-conflict) sed '/^[<=>]\{7\}/d' README.md >merged; mv merged README.md ;;
*) if [ -n "$MEND" ]; then eval "$MEND"; else echo "$LOOPX_TODO_ID" >"mend-$LOOPX_TODO_ID.txt"; fi ;;
esac
loopx todo complete --no-follow-up --evidence "I did it"
`

// scene is the owner's clone of a forge's repository.
type scene struct {
	e2e.Shell
	forge  forgetest.Forge
	script string
}

func sceneOn(t *testing.T, f forgetest.Forge) scene {
	s := scene{Shell: f.Clone(), forge: f, script: filepath.Join(t.TempDir(), "agent")}
	s.In(filepath.Dir(s.script)).Write("agent", agent)
	return s
}

// newScene is on the stand-in.
func newScene(t *testing.T) scene {
	t.Parallel()
	return sceneOn(t, forgetest.GitHub(t))
}

func (s scene) with(env ...string) scene {
	s.Shell = s.With(env...)
	return s
}

func (s scene) of(goal string) e2e.Shell { return s.With("LOOPX_GOAL_ID=" + goal) }

// goalOf is the shell for an issue's goal.
func (s scene) goalOf(issue int) e2e.Shell { return s.of(fmt.Sprint("issue-", issue)) }

func (s scene) queue() e2e.Shell { return s.of("issue-queue") }

// issue opens one of the owner's, with the label.
func (s scene) issue(body string, labels ...string) int {
	n := s.forge.OpenIssue(forgetest.Owner, "It is broken", body)
	for _, name := range append(labels, label) {
		s.forge.Label(n, name)
	}
	return n
}

// start starts the preset, or has it read the forge again.
func (s scene) start(settings ...string) e2e.Result {
	s.T.Helper()
	args := []string{"preset", "start", "issue-queue", "--set", "label=" + label}
	for _, setting := range settings {
		if !strings.HasPrefix(setting, "--") {
			args = append(args, "--set")
		}
		args = append(args, setting)
	}
	return s.OK(args...)
}

// approve reads a gate and approves it.
func approve(sh e2e.Shell, gate string) {
	sh.T.Helper()
	sh.OK("gate", "answer", gate, "approve", "--seen", sh.OK("gate", "show", gate).Get("gate.digest"))
}

func (s scene) startApproved(settings ...string) {
	s.T.Helper()
	approve(s.queue(), s.start(settings...).Get("gate_id"))
}

func (s scene) runArgs(flags ...string) []string {
	return slices.Concat([]string{"run", "--all-goals", "--pause", "10ms", "--keep-awake=false"}, flags, []string{"--", s.script})
}

// work runs until nothing is left to do.
func (s scene) work(flags ...string) e2e.Result {
	s.T.Helper()
	return s.OK(s.runArgs(flags...)...)
}

// night is a run that waits, in the background.
type night struct {
	cmd *exec.Cmd
	log string
}

func (s scene) night(flags ...string) *night {
	poll := "LOOPX_POLL=700ms"
	if s.forge.Hub() == nil {
		poll = "LOOPX_POLL=3s"
	}
	n := &night{cmd: s.With(poll).Command(s.runArgs(append(flags, "--wait")...)...), log: s.script + ".log"}
	log, err := os.OpenFile(n.log, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err == nil {
		defer log.Close()
		n.cmd.Stdout, n.cmd.Stderr = log, log
		err = n.cmd.Start()
	}
	if err != nil {
		s.T.Fatal(err)
	}
	s.T.Cleanup(func() { n.end(syscall.SIGTERM) })
	return n
}

func (n *night) end(signal syscall.Signal) {
	if n.cmd.ProcessState == nil {
		_ = n.cmd.Process.Signal(signal) // it may have ended
		_ = n.cmd.Wait()                 // as it was told to
	}
}

// until waits for what a run does in the background, and calls between after each look.
func (s scene) until(what string, done func() bool, between func()) {
	s.T.Helper()
	for end := time.Now().Add(3 * time.Minute); !done(); between() {
		if time.Now().After(end) {
			log, _ := os.ReadFile(s.script + ".log") // there is none without a run
			s.T.Fatalf("waited in vain for %s; the run said:\n%s\n%s", what, log, s.Run("status", "--all").Stdout)
		}
	}
}

func nap() { time.Sleep(200 * time.Millisecond) }

func (s scene) open() []forgetest.Pull {
	return slices.DeleteFunc(s.forge.Pulls(), func(p forgetest.Pull) bool { return p.State != "open" })
}

// pullOf returns the latest pull request for an issue, or the zero one.
func (s scene) pullOf(issue int) (pull forgetest.Pull) {
	for _, p := range s.forge.Pulls() {
		if p.Branch == fmt.Sprint("fix-issue-", issue) {
			pull = p
		}
	}
	return pull
}

// wantOpen fails unless the open pull requests are those for just these issues.
func (s scene) wantOpen(issues ...int) {
	s.T.Helper()
	var got, want []string
	for _, p := range s.open() {
		got = append(got, p.Branch)
	}
	for _, n := range issues {
		want = append(want, fmt.Sprint("fix-issue-", n))
	}
	slices.Sort(got)
	if slices.Sort(want); !slices.Equal(got, want) {
		s.T.Fatalf("open are %q, want %q\n%s", got, want, s.Run("goal", "list").Stdout)
	}
}

// pending returns the id of a goal's only pending gate, once it is known to say those things.
func pending(sh e2e.Shell, parts ...string) string {
	sh.T.Helper()
	id := sh.OK("gate", "show").Get("gate.gate_id")
	holds(sh.T, sh.Run("gate", "show", id).Stdout, parts...)
	return id
}

func holds(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(strings.Join(strings.Fields(text), " "), part) {
			t.Fatalf("no %q in\n%s", part, text)
		}
	}
}

func lacks(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Fatalf("%q is in\n%s", part, text)
		}
	}
}

func same[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s is %v, want %v", what, got, want)
	}
}
