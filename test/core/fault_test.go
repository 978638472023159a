package core

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"loopx/internal/engine"
	"loopx/internal/engine/wiring"
	"loopx/internal/testenv/e2e"
	"loopx/kernel"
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
	cutObject(sh, "", blob)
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

func TestATruncatedCommitIsFoundByDoctor(t *testing.T) {
	t.Parallel()
	sh := e2e.New(t)
	start(sh, "work")
	commit := sh.Git("rev-parse", goalRef+"~1")
	cutObject(sh, "", commit)
	expect(t, sh.Refused("state_damaged", "history"), "hint", "loopx doctor --fix")
	if r := sh.Refused("state_damaged", "doctor", "--fix"); !strings.Contains(r.Get("error"), commit) || r.Get("hint") != "git fsck" {
		t.Errorf("doctor does not name the commit and a next step: %s", r.Stdout)
	}
}

func TestAGoalThatGitPrunedIsNotPromisedBack(t *testing.T) {
	t.Parallel()
	sh := e2e.New(t)
	start(sh, "work")
	bundle := filepath.Join(t.TempDir(), "goal.bundle")
	sh.Git("bundle", "create", "--quiet", bundle, goalRef)
	sh.Git("update-ref", "-d", goalRef)
	sh.Git("gc", "--quiet", "--prune=now")
	if r := sh.Refused("state_damaged", "doctor", "--fix"); !strings.Contains(r.Get("error"), "Fetch the goal") {
		t.Errorf("doctor does not say what is left to do: %s", r.Stdout)
	}
	sh.Git("fetch", "--quiet", bundle, goalRef+":"+goalRef)
	sh.OK("todo", "claim")
}

func TestPrivateNotesOutliveTheirRef(t *testing.T) {
	t.Parallel()
	sh := e2e.New(t)
	start(sh, "work")
	sh.OK("todo", "update", "work", "--private-note", "first")
	sh.Git("--git-dir=.git/loopx/private.git", "update-ref", "-d", "refs/loopx/kept/g")
	expect(t, sh.OK("todo", "show", "work", "--private"), "private.*.text", "first")
	sh.OK("todo", "update", "work", "--private-note", "second")
	cut(sh, "loopx/private.git/refs/loopx/kept/g", 0)
	sh.OK("todo", "update", "work", "--private-note", "third")
	expect(t, sh.OK("todo", "show", "work", "--private"), "private.*.text", "first,second,third")
}

func TestAMoveIsNotDisownedWhenOnlyItsPrivateNoteFails(t *testing.T) {
	t.Parallel()
	sh := e2e.New(t)
	start(sh, "work")
	sh.OK("todo", "update", "work", "--private-note", "first")
	commit := sh.Git("--git-dir=.git/loopx/private.git", "rev-parse", "refs/loopx/kept/g")
	cutObject(sh, "loopx/private.git", commit)
	r := sh.Refused("state_damaged", "todo", "update", "work", "--note", "public", "--private-note", "second")
	if !strings.Contains(r.Get("error"), "The move was made") {
		t.Errorf("the error hides that the move stands: %s", r.Stdout)
	}
	expect(t, sh.OK("todo", "show", "work"), "todo.evidence.*.value", "public")
}

// cutObject turns the packs of a git directory under .git into loose objects, and truncates one.
func cutObject(sh e2e.Shell, gitDir, id string) {
	sh.T.Helper()
	cmd := exec.Command("sh", "-ec", `mv objects/pack old; for p in old/*.pack; do git --git-dir=. unpack-objects -q <"$p"; done; rm -r old`)
	cmd.Dir, cmd.Env = filepath.Join(sh.Dir, ".git", gitDir), sh.Env
	if output, err := cmd.CombinedOutput(); err != nil {
		sh.T.Fatalf("cannot unpack: %v\n%s", err, output)
	}
	cut(sh, filepath.Join(gitDir, "objects", id[:2], id[2:]), 20)
}

// cut truncates the one file under .git that a pattern matches, and gives its path.
func cut(sh e2e.Shell, pattern string, size int64) string {
	sh.T.Helper()
	paths, _ := filepath.Glob(filepath.Join(sh.Dir, ".git", pattern))
	if len(paths) != 1 || os.Chmod(paths[0], 0o644) != nil || os.Truncate(paths[0], size) != nil {
		sh.T.Fatalf("cannot truncate %s, which is %q", pattern, paths)
	}
	return paths[0]
}

func TestATruncatedPackIsNamedAndItsIndexIsMended(t *testing.T) {
	t.Parallel()
	sh := e2e.New(t)
	start(sh, "work")
	sh.Git("gc", "--quiet")
	want := sh.OK("history").Stdout

	cut(sh, "objects/pack/*.idx", 300)
	sh.Refused("state_damaged", "todo", "claim")
	sh.OK("doctor", "--fix")
	if got := sh.OK("history").Stdout; got != want {
		t.Errorf("the history is\n%s\nwant\n%s", got, want)
	}
	sh.Git("fsck", "--strict")

	pack := cut(sh, "objects/pack/*.pack", 300)
	for _, args := range [][]string{{"status"}, {"todo", "claim"}, {"doctor", "--fix"}} {
		if r := sh.Refused("state_damaged", args...); !strings.Contains(r.Get("error"), filepath.Base(pack)) || !strings.Contains(r.Get("error"), "cut short") {
			t.Errorf("%q does not name the pack and its fault: %s", args, r.Stdout)
		}
	}
}

func TestATruncatedGitIndexComesWithItsCure(t *testing.T) {
	t.Parallel()
	sh := e2e.New(t)
	sh.Write("README", "text")
	sh.Git("add", ".")
	sh.Git("commit", "--quiet", "--message", "First")
	start(sh, "work")
	sh.OK("todo", "claim")
	sh.Write("README", "better text")
	cut(sh, "index", 20)
	sh.OK("status")
	sh.Refused("failed", "doctor")
	_, cure, _ := strings.Cut(sh.Refused("failed", "todo", "update").Get("error"), "changes no file: ")
	cmd := exec.Command("sh", "-c", cure)
	cmd.Dir, cmd.Env = sh.Dir, sh.Env
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", cure, err, output)
	}
	expect(t, sh.OK("todo", "update"), "evidence.*.value", "README")
}

func TestEmptiedLocalFilesLoseNoMove(t *testing.T) {
	t.Parallel()
	sh := e2e.New(t)
	start(sh, "work")
	sh.OK("todo", "claim")
	sh.OK("todo", "update", "--note", "public", "--private-note", "private")
	for _, pattern := range []string{"heads/g", "index/g/*", "baselines/*/g/*", "locks/*", "catalog", "private.git/HEAD"} {
		paths, _ := filepath.Glob(filepath.Join(sh.Dir, ".git/loopx", pattern))
		for _, path := range paths {
			if err := os.Truncate(path, 0); err != nil {
				t.Fatal(err)
			}
		}
	}
	expect(t, sh.OK("todo", "show", "--private"), "todo.evidence.*.value", "public", "private.*.text", "private")
	sh.OK("todo", "complete", "--run", "true")
	sh.OK("doctor", "--fix")
	sh.Git("--git-dir=.git/loopx/private.git", "fsck", "--strict")
}

func TestAClockThatJumpsLosesNothing(t *testing.T) {
	t.Parallel()
	sh := e2e.New(t)
	start(sh, "work", "more")
	at := func(agent string, jump time.Duration, move kernel.Move) error {
		t.Helper()
		project, err := wiring.Open(engine.Options{Dir: sh.Dir, Env: sh.Env, AgentID: agent, Clock: func() time.Time { return time.Now().Add(jump) }})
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
