package runner

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"loopx/internal/testenv/e2e"
)

// latest gives some keys of the latest run, with spaces between them.
func latest(s e2e.Shell, keys ...string) string {
	r := s.OK("runs")
	for i, key := range keys {
		keys[i] = r.Get("runs.0." + key)
	}
	return strings.Join(keys, " ")
}

// detach starts a run in the background, which ends with the test at the latest.
func detach(s e2e.Shell, args ...string) e2e.Result {
	s.T.Cleanup(func() { s.Run("stop") })
	return s.OK(append([]string{"run", "--detach"}, args...)...)
}

func contains(t *testing.T, text, part string) {
	t.Helper()
	if !strings.Contains(text, part) {
		t.Fatalf("%q is not in:\n%s", part, text)
	}
}

func TestARunThatDiedNeedsTheOwnerUntilItIsCleared(t *testing.T) {
	s := project(t)
	run := start(s, "run", "--agent-id", "bot", "--", "sh", "-c", "loopx quota spend-slot --cost 0.5; "+stubborn)
	awaitStubborn(t, s)
	expect(t, "the run", latest(s, "state", "goal_id", "agent_id", "todo_id", "pid"), "running g bot a "+strconv.Itoa(run.Process.Pid))
	contains(t, s.Run("status").Stdout, "Next: nothing for you to do")
	expect(t, "error", run.Process.Kill(), nil)
	run.result()

	expect(t, "the run", latest(s, "state", "todo_id", "needs_you"), "died a true")
	expect(t, "the owner is needed", s.OK("status").Get("requires_user_action"), "true")
	contains(t, strings.Split(s.Run("status").Stdout, "\n")[1], "The run of bot died while at work on a.")
	contains(t, s.Run("status").Stdout, "Next: loopx run --goal-id g --agent-id bot -- sh -c ")
	expect(t, "the first need", s.OK("status", "--all").Get("projects.0.goals.0.needs.0.kind"), "run")

	expect(t, "an agent has cleared it", s.As("other").OK("stop").Get("changed"), "false")
	s.OK("stop")
	expect(t, "the run", latest(s, "state", "needs_you"), "died ")
	expect(t, "the owner is needed", s.OK("status").Get("requires_user_action"), "false")
	todo := s.OK("todo", "show", "a")
	expect(t, "the todo", todo.Get("todo.status")+" "+todo.Get("todo.evidence.*.value")+" "+todo.Get("todo.spent.cost"), "open half.txt 0.5")
	expect(t, "open turns", s.OK("quota", "show").Get("open_turns.#"), "0")
}

func TestTheNextRunEndsADeadOnesTurnThoughNoWorkIsLeft(t *testing.T) {
	for name, flags := range map[string][]string{"plain": {"run", "--"}, "parallel": {"run", "--parallel", "1", "--"}} {
		t.Run(name, func(t *testing.T) {
			s := project(t)
			s.Git("commit", "-q", "--allow-empty", "-m", "first")
			start(s, append(flags, "sh", "-c", `loopx quota spend-slot --cost 0.5; touch a.txt; loopx todo complete --no-follow-up; kill -s KILL $PPID`)...).result()
			expect(t, "turns", s.OK(append(flags, "true")...).Get("turns"), "0")
			quota := s.OK("quota", "show")
			expect(t, "the cost, the slots and the open turns", quota.Get("total.cost")+" "+quota.Get("total.slots")+" "+quota.Get("open_turns.#"), "0.5 1 0")
			expect(t, "the todo's turns", s.OK("todo", "show", "a").Get("todo.spent.turns"), "1")
			expect(t, "the runs", s.OK("runs").Get("runs.*.state")+" "+s.OK("runs").Get("runs.*.needs_you"), "stopped,died ,")
		})
	}
}

func TestAClosedTerminalFreesTheTodoAndIsTold(t *testing.T) {
	s := project(t)
	run := start(s, "run", "--", "sh", "-c", stubborn)
	gone := awaitStubborn(t, s)
	expect(t, "error", run.Process.Signal(syscall.SIGHUP), nil)
	expect(t, "the exit code", run.result().Exit, 1)
	await(t, "the grandchild is gone", gone)
	expect(t, "the todo", s.OK("todo", "show", "a").Get("todo.status"), "open")
	expect(t, "the run", latest(s, "state", "needs_you", "reason"), "stopped true Its terminal was closed.")
}

func TestADetachedRunWaitsWorksAndStops(t *testing.T) {
	s := project(t)
	s.Refused("not_found", "run", "--detach", "--", "./absent")
	s.OK("gate", "add", "Go ahead?", "--gate-id", "go")
	started := detach(s, "--wait", "--", "sh", "-c", "loopx stop --json >.git/stop; "+stubborn)
	s.Refused("already_claimed", "run", "--detach", "--", "true")
	state := func() string { return s.OK("status").Get("runs.*.state") }
	await(t, "it waits", func() bool { return state() == "waiting" })

	s.OK("gate", "answer", "go", "yes")
	gone := awaitStubborn(t, s)
	contains(t, read(s.Dir, ".git/stop"), `"error_code":"turn_open"`)
	expect(t, "the state", state(), "running")
	s.Refused("not_found", "stop", "run_absent")
	expect(t, "the run", s.OK("stop", started.Get("run_id")).Get("runs.*.state"), "stopped")
	expect(t, "the todo", s.OK("todo", "show", "a").Get("todo.status")+state(), "open")
	await(t, "the grandchild is gone", gone)
	contains(t, read(started.Get("output")), "a: Write a.txt")
}

func TestAStopAfterTheTurnLetsThatFinish(t *testing.T) {
	s := project(t)
	s.OK("todo", "add", "Later", "--todo-id", "b")
	run := start(s, "run", "--", "sh", "-c", `echo yes >.git/began; until [ -e .git/go ]; do sleep 0.02; done; touch a.txt`)
	await(t, "the agent runs", func() bool { return read(s.Dir, ".git/began") != "" })
	s.OK("stop", "--after-turn")
	s.Write(".git/go", "")
	r := run.result()
	expect(t, "the end", r.Get("stopped")+" "+r.Get("turns")+" "+r.Get("outcomes.done"), "stop 1 1")
}

func TestTheRecordTellsNothingOfAPrivateGoal(t *testing.T) {
	t.Parallel()
	s := e2e.New(t)
	s.OK("start-goal", "Merge with Initech", "--goal-id", "p", "--private", "--todo", "Call Initech")
	s.OK("gate", "add", "Tell Initech?")
	detach(s, "--wait", "--", "true")
	await(t, "it waits", func() bool { return latest(s, "state") == "waiting" })
	expect(t, "the secret is in the record", strings.Contains(s.Sh("cat .git/loopx/runners/*.json"), "Initech"), false)
}

func TestARecordThatAPowerCutEmptiedIsADeath(t *testing.T) {
	s := project(t)
	s.Write(".git/loopx/runners/run_x.json", "")
	expect(t, "the run", s.OK("status").Get("runs.*.state"), "died")
	s.OK("run", "--all-goals", "--", "touch", "a.txt")
	expect(t, "the runs that need the owner", s.OK("runs").Get("runs.*.needs_you"), ",")
}

func TestTheMachineIsKeptAwakeOnlyWhileThereIsWork(t *testing.T) {
	s := project(t)
	s.OK("todo", "add", "Read it", "--role", "user")
	for _, program := range []string{"systemd-inhibit", "caffeinate"} {
		s.Write(".git/bin/"+program, "#!/bin/sh\nf=$(dirname \"$0\")/../awake; echo yes >\"$f\"; cat; echo no >\"$f\"")
	}
	s.Write(".git/bus", "")
	s = s.With("PATH="+filepath.Join(s.Dir, ".git/bin")+":"+os.Getenv("PATH"), "DBUS_SYSTEM_BUS_ADDRESS=unix:path="+filepath.Join(s.Dir, ".git/bus"))
	run := start(s, "run", "--wait", "--", "sh", "-c", `until grep -qs yes .git/awake; do sleep 0.02; done; touch a.txt; [ $LOOPX_TODO_ID = a ] || sleep 600`)
	await(t, "it lets the machine sleep", func() bool { return read(s.Dir, ".git/awake") == "no" })
	expect(t, "the todo", s.OK("todo", "show", "a").Get("todo.status"), "done")

	s.OK("todo", "add", "Take long")
	await(t, "it keeps the machine awake", func() bool { return read(s.Dir, ".git/awake") == "yes" })
	expect(t, "error", run.Process.Kill(), nil)
	await(t, "that ends with the runner", func() bool { return read(s.Dir, ".git/awake") == "no" })
}

func TestAStopIsHeardDuringTheFirstSetUp(t *testing.T) {
	s := project(t)
	s.Git("commit", "-q", "--allow-empty", "-m", "first")
	run := start(s, "run", "--parallel", "1", "--setup", `echo yes >"$LOOPX_MAIN_ROOT/.git/began"; sleep 600`, "--", "true")
	await(t, "the set-up runs", func() bool { return read(s.Dir, ".git/began") != "" })
	s.OK("stop")
	expect(t, "the end", run.result().Get("stopped"), "stop")
	expect(t, "the worktrees", strings.Count(s.Git("worktree", "list", "--porcelain"), "worktree "), 1)
}

func TestARunThatHasEndedSetsNoGoalAside(t *testing.T) {
	s := project(t)
	s.Git("commit", "-q", "--allow-empty", "-m", "first")
	contains(t, s.Run("run", "--all-goals", "--parallel", "1", "--setup", "false", "--", "true").Stdout+s.Run("logs").Stdout, "is set aside")
	expect(t, "what is set aside", latest(s, "state", "problems.g"), "stopped ")
}
