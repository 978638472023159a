package runner

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"loopx/internal/testenv/e2e"
)

// stubborn is an agent that starts a process which ignores TERM, and never ends.
const stubborn = `echo half >half.txt; sh -c 'trap "" TERM; echo $$ >.git/pid; exec sleep 600' & wait`

func awaitStubborn(t *testing.T, s e2e.Shell) (gone func() bool) {
	await(t, "the agent runs", func() bool { return read(s.Dir, ".git/pid") != "" })
	return func() bool {
		if stat := read("/proc", read(s.Dir, ".git/pid"), "stat"); read("/proc/self/stat") != "" {
			return stat == "" || strings.Contains(stat, ") Z ")
		}
		return exec.Command("kill", "-0", read(s.Dir, ".git/pid")).Run() != nil
	}
}

func TestAnInterruptEndsTheWholeGroupAndCountsAsNothing(t *testing.T) {
	s := project(t)
	run := start(s, "run", "--", "sh", "-c", stubborn)
	gone := awaitStubborn(t, s)
	expect(t, "error", run.Process.Signal(os.Interrupt), nil)
	expect(t, "the code", run.result().Get("error_code"), "interrupted")
	await(t, "the grandchild is gone", gone)
	todo := s.OK("todo", "show", "a")
	expect(t, "the todo", todo.Get("todo.status")+todo.Get("todo.attempts.turns")+todo.Get("todo.evidence.*.value"), "open0half.txt")
	expect(t, "open turns", s.OK("quota", "show").Get("open_turns.#"), "0")
}

func TestALostLeaseEndsTheChild(t *testing.T) {
	s := project(t)
	run := start(s, "run", "--once", "--", "sh", "-c", stubborn)
	gone := awaitStubborn(t, s)
	s.OK("todo", "release", "a")
	expect(t, "lost turns", run.result().Get("outcomes.lease_lost"), "1")
	await(t, "the grandchild is gone", gone)
	expect(t, "the late write-back", s.OK("todo", "show", "a", "--private").Get("private.*.kind"), "late")
}

func TestAKilledRunnerTakesItsChildAlongAndTheNextResumes(t *testing.T) {
	s := project(t)
	run := start(s, "run", "--", "sh", "-c", stubborn)
	gone := awaitStubborn(t, s)
	s.Refused("already_claimed", "run", "--", "true")
	expect(t, "error", run.Process.Signal(syscall.SIGKILL), nil)
	run.result()
	await(t, "the grandchild is gone", gone)
	expect(t, "done", s.OK("run", "--", "touch", "a.txt").Get("outcomes.done"), "1")
	expect(t, "the evidence", s.OK("todo", "show", "a").Get("todo.evidence.*.value"), "a.txt,half.txt,test -f a.txt")
	expect(t, "that the log names what was taken over", strings.Contains(s.OK("logs").Stdout, "counts as its work: half.txt"), true)
}

func TestAKilledPeersWorkReachesTheBranch(t *testing.T) {
	s := project(t)
	s.Git("commit", "-q", "--allow-empty", "-m", "first")
	flags, mark := []string{"run", "--parallel", "1", "--setup", "echo private >.env", "--"}, filepath.Join(t.TempDir(), "mark")
	run := start(s, append(flags, "sh", "-c", `echo half >half.txt; echo began >"$0"; sleep 600`, mark)...)
	await(t, "the agent runs", func() bool { return read(mark) != "" })
	expect(t, "error", run.Process.Kill(), nil)
	run.result()
	expect(t, "done", s.OK(append(flags, "touch", "a.txt")...).Get("outcomes.done"), "1")
	expect(t, "the branch", s.Git("ls-tree", "--name-only", "loopx/g"), "a.txt\nhalf.txt")
}

func TestAnUnreachableRemoteIsAWait(t *testing.T) {
	s, remote := project(t), filepath.Join(t.TempDir(), "remote.git")
	s.Git("init", "-q", "--bare", remote)
	s.Git("remote", "add", "origin", remote)
	s.OK("share", "--yes")
	expect(t, "error", os.Rename(remote, remote+".away"), nil)
	r := s.OK("run", "--", "touch", "a.txt")
	expect(t, "the stop", r.Get("stopped")+r.Get("turns"), "remote_unreachable0")
	expect(t, "error", os.Rename(remote+".away", remote), nil)
	expect(t, "done", s.OK("run", "--", "sh", "-c", "touch a.txt && loopx todo update").Get("outcomes.done"), "1")
	expect(t, "the remote's head", s.Git("-C", remote, "rev-parse", "refs/loopx/goals/g"), s.Git("rev-parse", "refs/loopx/goals/g"))
}

func TestATimeoutIsRecordedAndTheRunGoesOn(t *testing.T) {
	s := project(t)
	r := s.OK("run", "--max-turns", "2", "--timeout", "200ms", "--pause", "10ms", "--", "sleep", "600")
	expect(t, "turns that timed out", r.Get("outcomes.timed_out"), "2")
	todo := s.OK("todo", "show", "a")
	expect(t, "the record", todo.Get("todo.status")+todo.Get("todo.attempts.failed")+todo.Get("todo.evidence.0.value"), "open2timed out after 200ms")
}

func TestTheLeaseIsRenewedWhileTheChildWorks(t *testing.T) {
	s := project(t)
	s.OK("goal", "edit", "--lease", "3s")
	r := s.OK("run", "--", "sh", "-c", `until loopx history | grep -q 'renew a'; do sleep 0.3; done; touch a.txt`)
	expect(t, "done", r.Get("outcomes.done"), "1")
}

func TestAWaitingRunStartsNoAgentUntilTheAnswer(t *testing.T) {
	s := project(t)
	s.OK("gate", "add", "Go ahead?", "--gate-id", "go")
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	expect(t, "error", err, nil)
	run := s.Command("run", "--wait", "--", "touch", "a.txt")
	run.Stdout = log
	expect(t, "error", run.Start(), nil)
	defer func() { _ = run.Process.Kill() }()
	await(t, "it waits", func() bool { return strings.Contains(read(log.Name()), "Go ahead?") })
	expect(t, "the fence", s.OK("todo", "show", "a").Get("todo.fence"), "")

	s.OK("todo", "defer", "a", "--for", "1s")
	s.OK("gate", "answer", "go", "yes")
	expect(t, "error", run.Wait(), nil)
	expect(t, "the status", s.OK("todo", "show", "a").Get("todo.status"), "done")
}

func TestACommandThatWasFetchedStartsNoAgent(t *testing.T) {
	from, s := project(t), e2e.New(t)
	s.Git("fetch", "-q", from.Dir, "refs/loopx/goals/*:refs/loopx/goals/*")
	s.Refused("untrusted_command", "run", "--", "touch", "started")
	expect(t, "the tree", s.Git("status", "--porcelain"), "")
	s.OK("trust")
	expect(t, "done", s.OK("run", "--", "touch", "a.txt").Get("outcomes.done"), "1")
}

// standIn gives a shell whose claude is a script.
func standIn(s e2e.Shell, script string) e2e.Shell {
	s.Write(".git/bin/claude", "#!/bin/sh\n"+script)
	return s.With("PATH="+filepath.Join(s.Dir, ".git/bin")+":"+filepath.Dir(e2e.Binary)+":/usr/bin:/bin", "CLAUDECODE=1")
}

func TestAProvidersTroubleIsNoFailedAttempt(t *testing.T) {
	s := project(t)
	fails := func(status, text string) string {
		return `echo '{"type":"result","is_error":true,"api_error_status":` + status + `,"result":"` + text + `"}'; exit 1`
	}
	r := standIn(s, `echo '{"rate_limit_info":{"status":"rejected","resetsAt":4102444800}}'; `+fails("429", "Limit")).OK("run", "--agent", "claude")
	expect(t, "the stop", r.Get("stopped")+" "+r.Get("wake_at"), "provider_limit 2100-01-01T00:00:00Z")

	r = standIn(s, fails("529", "Overloaded")).Refused("failed", "run", "--agent", "claude", "--pause", "1ms")
	expect(t, "the cause is named", strings.Contains(r.Get("error"), "Overloaded"), true)

	r = standIn(s, fails("401", "Please run /login")).OK("run", "--agent", "claude")
	expect(t, "the question", r.Get("turns")+" "+r.Get("decision.gate_id"), "1 stopped-claude")
	expect(t, "turns counted", s.OK("todo", "show", "a").Get("todo.attempts.turns"), "0")

	// The harness's own conversation does not part it from its runner.
	s.OK("gate", "answer", "stopped-claude", "continue")
	standIn(s, `test -z "$CLAUDECODE" || exit 1
touch a.txt; CLAUDECODE=1 CLAUDE_CODE_SESSION_ID=x LOOPX_RELAY= loopx todo update || exit 1
echo '{"type":"result","total_cost_usd":0.25,"usage":{"input_tokens":30,"output_tokens":12}}'`).OK("run", "--agent", "claude")
	quota := s.OK("quota", "show")
	expect(t, "the spending", quota.Get("total.slots")+" "+quota.Get("total.tokens")+" "+quota.Get("total.cost"), "1 42 0.25")
	expect(t, "the evidence", s.OK("todo", "show", "a").Get("todo.evidence.*.type"), "file,commit,check")
}

func TestAPeersWorktreeStaysInTheCache(t *testing.T) {
	s := project(t)
	s.Git("commit", "-q", "--allow-empty", "-m", "first")
	home := t.TempDir()
	s = s.With("HOME="+home, "XDG_CACHE_HOME=relative")
	s.In(home).Write("work-1/file", "mine")
	s.Refused("invalid_input", "run", "--parallel", "1", "--agent-id", "../../../../work", "--", "true")
	expect(t, "a file that the bad id leads to", read(home, "work-1", "file"), "mine")
	expect(t, "the branch of a run that was refused", s.Git("branch", "--list", "loopx/g"), "")

	s.OK("run", "--parallel", "1", "--", "sh", "-c", "pwd -P >a.txt")
	expect(t, "the peer's worktree is in HOME", strings.Contains(s.Git("show", "loopx/g:a.txt"), "/.cache/loopx/worktrees/"), true)
}

func TestWhatAKilledRunnersTurnCostCountsOnce(t *testing.T) {
	s := project(t)
	start(s, "run", "--", "sh", "-c", `loopx quota spend-slot --tokens 70 --cost 0.5; cp .git/loopx/runs/g/owed-* .git; kill -s KILL $PPID`).result()
	spent := func() string {
		return s.OK("todo", "show", "a").Get("todo.spent.cost") + " " + s.OK("quota", "show", "--since", "1h").Get("period.tokens")
	}
	s.OK("run", "--", "sh", "-c", "loopx quota spend-slot --tokens 5 --cost 0.25; touch a.txt")
	expect(t, "spent", spent(), "0.75 75")
	s.Sh("cp .git/owed-* .git/loopx/runs/g") // as if it had been killed between the move and the file's removal
	s.OK("run", "--", "true")
	expect(t, "spent", spent(), "0.75 75")
}
