package core

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"loopx/internal/e2e"
	"loopx/internal/engine"
	"loopx/internal/kernel"
)

func TestAFullDiskLosesNothing(t *testing.T) {
	t.Parallel()
	sh := e2e.New(t)
	// The small disk is mounted in a namespace of the script's own, and goes with it.
	if output, err := exec.Command("unshare", "-rm", "mount", "-t", "tmpfs", "none", sh.Dir).CombinedOutput(); err != nil {
		t.Skipf("cannot mount a small disk: %v %s", err, output)
	}
	script := exec.Command("unshare", "-rm", "sh", "-c", `
		mount -t tmpfs -o size=1m none "$1" && cd "$1" && git init -q && loopx start-goal --goal-id g --goal-text Fill >/dev/null || exit 1
		for room in 0 1 2 3 4 5 6 7 8 9 10 11 12; do
			head -c $((room * 4096)) /dev/zero >room
			cat /dev/zero >filler 2>/dev/null
			rm room
			loopx todo add "Try $room" --todo-id "try-$room" --json
			loopx status >/dev/null || exit 1
			rm filler
		done
		loopx todo add After --json && loopx doctor >/dev/null && git fsck --strict --no-dangling 2>/dev/null && loopx todo list --json`, "sh", sh.Dir)
	script.Env = sh.Env
	output, err := script.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	lines := strings.Split(strings.TrimSpace(string(output)), "\n")
	stored, refusals := e2e.Result{Stdout: lines[len(lines)-1]}.Get("todos.*.todo_id")+",", 0
	for room, line := range lines[:13] {
		r := e2e.Result{Stdout: line}
		acknowledged := r.Get("ok") == "true"
		if acknowledged != strings.Contains(stored, fmt.Sprintf("try-%d,", room)) || !acknowledged && !strings.Contains(r.Get("error"), "The disk is full") {
			t.Errorf("with room for %d blocks: %s\nand the todos are %s", room, line, stored)
		}
		if !acknowledged {
			refusals++
		}
	}
	if refusals == 0 || refusals == 13 {
		t.Errorf("%d of 13 writes were refused, so the disk did not fill in mid-write", refusals)
	}
}

func TestATruncatedObjectIsNamed(t *testing.T) {
	t.Parallel()
	sh := e2e.New(t)
	start(sh, "work")
	blob := sh.Git("rev-parse", goalRef+":goal.yaml")
	path := filepath.Join(sh.Dir, ".git/objects", blob[:2], blob[2:])
	if err := os.Chmod(path, 0o644); err != nil || os.Truncate(path, 20) != nil {
		t.Fatal("cannot truncate ", path)
	}
	head := sh.Git("rev-parse", goalRef)
	for _, args := range [][]string{{"status"}, {"todo", "claim"}, {"doctor"}, {"doctor", "--fix"}} {
		if r := sh.Refused("state_damaged", args...); !strings.Contains(r.Get("error"), blob) || !strings.Contains(r.Get("error"), "goal.yaml") {
			t.Errorf("%q does not name the object and its file: %s", args, r.Stdout)
		}
	}
	if sh.Git("rev-parse", goalRef) != head {
		t.Error("a move was made on damaged state")
	}
}

func TestAClockThatJumpsLosesNothing(t *testing.T) {
	t.Parallel()
	sh := e2e.New(t)
	start(sh, "work", "more")
	at := func(agent string, jump time.Duration, move kernel.Move) error {
		t.Helper()
		project, err := engine.Open(engine.Options{Dir: sh.Dir, Env: sh.Env, AgentID: agent, Clock: func() time.Time { return time.Now().Add(jump) }})
		if err != nil {
			t.Fatal(err)
		}
		defer project.Close()
		goal, err := project.Goal(engine.Selector{})
		if err == nil {
			_, err = goal.Apply(t.Context(), move)
		}
		return err
	}
	const year = 365 * 24 * time.Hour
	note := func(text string) kernel.Move { return kernel.Update{Report: kernel.Report{Note: text}} }
	for _, err := range []error{at("alice", 0, kernel.Claim{}), at("alice", -year, note("back")), at("alice", year, note("ahead"))} {
		if err != nil {
			t.Fatal(err)
		}
	}
	// The lease now runs for a year. Its holder sets that right by going on; the owner can end it.
	sh.As("bob").Refused("already_claimed", "todo", "claim", "work")
	sh.As("alice").OK("todo", "update", "--note", "now")
	if at("bob", time.Hour, kernel.Claim{Todo: "work"}) != nil {
		t.Error("the lease from the future still holds")
	}
	expect(t, sh.OK("todo", "show", "work"), "todo.evidence.*.value", "back,ahead,now")
	sh.OK("doctor")
	sh.Git("fsck", "--strict")
}
