package core

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"loopx/internal/testenv"
	"loopx/internal/testenv/e2e"
)

// killAfter starts a command and kills it after a while. It reports whether the
// command had said that it succeeded, and whether the kill found it still running.
func killAfter(sh e2e.Shell, wait time.Duration, args ...string) (acknowledged, killed bool) {
	sh.T.Helper()
	var out bytes.Buffer
	cmd := sh.Command(append(args, "--json")...)
	cmd.Stdout = &out
	if err := cmd.Start(); err != nil {
		sh.T.Fatal(err)
	}
	timer := time.AfterFunc(wait, func() { _ = cmd.Process.Kill() })
	defer timer.Stop()
	err := cmd.Wait()
	killed = cmd.ProcessState.Sys().(syscall.WaitStatus).Signaled()
	if err != nil && !killed {
		sh.T.Fatalf("%q failed after an earlier kill: %s", args, &out)
	}
	return strings.HasPrefix(out.String(), `{"ok":true`), killed
}

func TestKillsLoseNoAcknowledgedMove(t *testing.T) {
	t.Parallel()
	owner := e2e.New(t)
	start(owner, "work")
	owner.OK("goal", "edit", "--max-turns", "1000", "--idle-turns", "1000")
	sh := owner.As("alice")
	began := time.Now()
	sh.OK("todo", "claim", "work")

	random := rand.New(rand.NewPCG(2, 200))
	var notes, todos []string
	// The span follows how long a write takes here, so that kills fall all through one.
	span, kills, landed := time.Since(began), 0, 0
	for i := 0; kills < testenv.Size(60, 200) || len(notes) == 0; i++ {
		name := fmt.Sprint("n", i)
		args := [][]string{
			{"todo", "update", "work", "--evidence", name}, {"todo", "update", "work", "--evidence", name},
			{"todo", "add", name, "--todo-id", name}, {"todo", "claim", "work", "--resume"},
		}[i%4]
		before := sh.Git("rev-parse", "refs/loopx/goals/g")
		acknowledged, killed := killAfter(sh, time.Duration(random.Int64N(int64(span))), args...)
		if killed {
			kills, span = kills+1, span*103/100
		} else {
			span = span * 85 / 100
		}
		if killed && sh.Git("rev-parse", "refs/loopx/goals/g") != before {
			landed++
		}
		if acknowledged && args[1] == "update" {
			notes = append(notes, name)
		} else if acknowledged && args[1] == "add" {
			todos = append(todos, name)
		}
		brief := sh.OK("refresh-state")
		expect(t, brief, "goal_id", "g", "todo.todo_id", "work", "in_hand", "true")
		if acknowledged && args[1] == "update" && !strings.HasSuffix(brief.Get("todo.evidence.*.value"), name) {
			t.Fatalf("a fresh process does not see the last evidence %s: %s", name, brief.Stdout)
		}
	}
	t.Logf("%d kills, %d of them after the ref had moved; %d moves acknowledged", kills, landed, len(notes)+len(todos))

	stored := sh.OK("todo", "show", "work", "--limit", "0").Get("todo.evidence.*.value") + "," + sh.OK("todo", "list", "--limit", "0").Get("todos.*.todo_id")
	for _, name := range slices.Concat(notes, todos) {
		if !slices.Contains(strings.Split(stored, ","), name) {
			t.Errorf("the acknowledged move %s is lost", name)
		}
	}
	sh.OK("todo", "complete", "--evidence", "survived")
	owner.OK("doctor")
	sh.Git("fsck", "--strict")
	sh.Git("gc", "--quiet") // no lock or empty ref is in git's way
}
