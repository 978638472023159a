package runner

import (
	"path/filepath"
	"strings"
	"testing"

	"loopx/internal/testenv/e2e"
)

// What claude prints at each kind of trouble.
const (
	limit       = `echo '{"type":"rate_limit_event","rate_limit_info":{"status":"rejected","resetsAt":4102444800}}'; ` + shortLimit
	shortLimit  = `echo '{"type":"result","is_error":true,"api_error_status":429,"result":"Limit"}'; exit 1`
	outage      = `echo '{"type":"result","is_error":true,"api_error_status":529,"result":"Overloaded"}'; exit 1`
	loginNeeded = `echo '{"type":"result","is_error":true,"api_error_status":401,"result":"Please run /login"}'; exit 1`
)

// both gives a shell whose claude and codex are scripts. Each notes its turns in $TURNS, and keeps its last brief.
func both(s e2e.Shell, claude, codex string) e2e.Shell {
	const note = `case "$*" in *--help*) exit;; esac; printf '%s ' $LOOPX_AGENT_ID:$LOOPX_TODO_ID >>"$TURNS"; cat >"$TURNS.brief"` + "\n"
	s.Write(".git/bin/codex", "#!/bin/sh\n"+note+codex)
	return standIn(s, note+claude).With("TURNS="+filepath.Join(s.Dir, ".git/turns"), "CLAUDECODE=")
}

func TestTheNextAgentTakesTheSameTodoWithAHandoff(t *testing.T) {
	for name, trouble := range map[string]string{"limit": limit, "outage": outage, "login": loginNeeded} {
		t.Run(name, func(t *testing.T) {
			s := project(t)
			s.OK("todo", "add", "Later", "--todo-id", "b")
			r := both(s, "echo half >half.txt; "+trouble, "touch a.txt").OK("run", "--agent", "claude,codex", "--once", "--pause", "1m")
			expect(t, "the turns", read(s.Dir, ".git/turns"), "claude:a codex:a")
			expect(t, "the outcomes", r.Get("outcomes.excused")+" "+r.Get("outcomes.done"), "1 1")
			_, handover, _ := strings.Cut(read(s.Dir, ".git/turns.brief"), "Handed over")
			contains(t, handover, "half.txt")
			contains(t, handover, "cut short")
			todo := s.OK("todo", "show", "a")
			expect(t, "the todo", todo.Get("todo.level")+" "+todo.Get("todo.ended_by")+" "+todo.Get("todo.attempts.failed"), "verified codex 0")
		})
	}
}

func TestAPeersHalfDoneWorkGoesToTheNextAgent(t *testing.T) {
	s := project(t)
	s.Git("commit", "-q", "--allow-empty", "-m", "first")
	both(s, "echo half >half.txt; "+limit, "cp half.txt a.txt").OK("run", "--agent", "claude,codex", "--parallel", "1")
	expect(t, "the turns", read(s.Dir, ".git/turns"), "claude-1:a codex-1:a")
	expect(t, "the work", s.Git("show", "loopx/g:a.txt"), "half")
}

func TestTheFirstAgentComesBackWhenItsLimitEnds(t *testing.T) {
	s := project(t)
	s.OK("todo", "add", "Write b.txt", "--todo-id", "b", "--verify", "test -f b.txt")
	// A limit that names no end is tried again after a second, which has passed when codex is through.
	both(s, "test -e .git/back || { touch .git/back; "+shortLimit+"; }; touch $LOOPX_TODO_ID.txt", "sleep 1; touch $LOOPX_TODO_ID.txt").
		OK("run", "--agent", "claude,codex", "--pause", "1ms")
	expect(t, "the turns", read(s.Dir, ".git/turns"), "claude:a codex:a claude:b")
}

func TestWhenAllAgentsAreOutTheRunNamesTheFirstToReturn(t *testing.T) {
	s := project(t)
	r := both(s, limit, `echo '{"type":"turn.failed","error":{"message":"You have hit your usage limit."}}'; exit 1`).
		OK("run", "--agent", "claude,codex", "--pause", "1m")
	expect(t, "the turns", read(s.Dir, ".git/turns"), "claude:a codex:a")
	expect(t, "the stop", r.Get("stopped"), "provider_limit")
	contains(t, r.Get("reason"), "codex: ")
	todo := s.OK("todo", "show", "a")
	expect(t, "the todo", todo.Get("todo.status")+todo.Get("todo.handed_to")+todo.Get("todo.attempts.turns"), "open0")
}

func TestTheOwnersShareIsLeftAlsoByLaterRuns(t *testing.T) {
	t.Parallel()
	s := e2e.New(t)
	addGoal(s, "g", 5)
	const does = "touch g-$LOOPX_TODO_ID; "
	s = both(s, does+`echo '{"type":"rate_limit_event","rate_limit_info":{"status":"allowed_warning","rateLimitType":"seven_day","utilization":0.'$((78 + ${LOOPX_TODO_ID#t}))',"resetsAt":4102444800}}'`, does)
	expect(t, "the exit code without a harness", s.Run("run", "--keep-share", "20", "--", "true").Exit, 2)
	for _, turns := range []string{"2", "0"} {
		r := s.OK("run", "--agent", "claude", "--keep-share", "20%")
		expect(t, "the stop", r.Get("turns")+" "+r.Get("stopped")+" "+r.Get("wake_at"), turns+" provider_limit 2100-01-01T00:00:00Z")
		expect(t, "the reason", r.Get("reason"), "claude has used 80% of its seven_day window, and 20% is kept for you.")
	}
	s.OK("run", "--agent", "claude,codex", "--keep-share", "19")
	expect(t, "the turns", read(s.Dir, ".git/turns"), "claude:t1 claude:t2 claude:t3 codex:t4 codex:t5")
}

func TestALostLoginIsAskedAboutOnceForAllGoals(t *testing.T) {
	t.Parallel()
	s := e2e.New(t)
	addGoal(s, "a", 1)
	addGoal(s, "b", 1)
	s = both(s, "test -e .git/login || { "+loginNeeded+"; }; touch $LOOPX_GOAL_ID-$LOOPX_TODO_ID", "false")
	detach(s, "--agent", "claude", "--all-goals", "--wait")
	await(t, "it waits", func() bool { return latest(s, "state") == "waiting" })
	expect(t, "the turns", read(s.Dir, ".git/turns"), "claude:t1")
	s.Write(".git/login", "")
	s.OK("gate", "answer", "stopped-claude", "continue", "--goal-id", "a")
	await(t, "the other goal is done", func() bool { return s.OK("todo", "show", "t1", "--goal-id", "b").Get("todo.status") == "done" })
}

func TestALoginWakesAllGoalsWhileAnotherAgentHasALimit(t *testing.T) {
	t.Parallel()
	s := e2e.New(t)
	addGoal(s, "a", 1)
	addGoal(s, "b", 1)
	for _, idle := range []string{"c", "d", "e", "f", "g", "h"} { // with these, no revisit comes while the test waits
		s.OK("start-goal", "Idle", "--goal-id", idle, "--todo", "Later")
	}
	s = both(s, "test -e .git/login || { "+loginNeeded+"; }; touch $LOOPX_GOAL_ID-$LOOPX_TODO_ID; [ $LOOPX_GOAL_ID = a ] || { echo yes >.git/other; sleep 600; }",
		`echo '{"type":"turn.failed","error":{"message":"You have hit your usage limit."}}'; exit 1`)
	detach(s, "--agent", "claude,codex", "--all-goals", "--wait", "--pause", "1m")
	await(t, "it waits", func() bool { return latest(s, "state") == "waiting" })
	s.Write(".git/login", "")
	s.OK("gate", "answer", "stopped-claude", "continue", "--goal-id", "a")
	await(t, "another goal has a turn", func() bool { return read(s.Dir, ".git/other") != "" })
}

func TestATodoWhoseWaitIsOverGoesToTheNextAgent(t *testing.T) {
	const (
		waits = `echo half >half.txt; loopx todo update --waiting 2s; `
		full  = `echo '{"type":"rate_limit_event","rate_limit_info":{"status":"allowed_warning","rateLimitType":"seven_day","utilization":0.9,"resetsAt":4102444800}}'`
	)
	for name, c := range map[string]struct{ claude, flags, tree string }{
		"limit":          {waits + limit, "", "HEAD"},
		"login":          {waits + loginNeeded, "", "HEAD"},
		"a peer's limit": {waits + limit, "--parallel 1", "loopx/g"},
		// Here the result reaches the worktree after the turn was saved: see codex's script.
		"a peer's share": {`pwd >"$TURNS.tree"; loopx todo update --waiting 3s; ` + full, "--parallel 1 --keep-share 20", "loopx/g"},
	} {
		t.Run(name, func(t *testing.T) {
			s := project(t)
			s.Git("commit", "-q", "--allow-empty", "-m", "first")
			s.OK("todo", "add", "Write b.txt", "--todo-id", "b", "--verify", "test -f b.txt")
			// On a slow machine the wait may be over before b's turn, and the job's result then comes with a's.
			s = both(s, c.claude, `job() { [ ! -e "$TURNS.tree" ] || echo half >"$1/half.txt"; }
				if [ $LOOPX_TODO_ID = b ]; then touch b.txt; job "$(cat "$TURNS.tree")"; else [ -e b.txt ] || job .; cp half.txt a.txt; fi`)
			detach(s, strings.Fields("--agent claude,codex --wait "+c.flags)...)
			await(t, "it is done", func() bool { return s.OK("todo", "show", "a").Get("todo.status") == "done" })
			expect(t, "the work", s.Git("show", c.tree+":a.txt"), "half")
			contains(t, s.OK("todo", "show", "a").Get("todo.ended_by"), "codex")
		})
	}
}

func TestTheUseThatAStoppedTurnToldIsKept(t *testing.T) {
	s := both(project(t), `echo '{"type":"rate_limit_event","rate_limit_info":{"status":"allowed_warning","rateLimitType":"seven_day","utilization":0.9,"resetsAt":4102444800}}'
		[ -e .git/began ] || { echo yes >.git/began; sleep 600; }`, "false")
	detach(s, "--agent", "claude", "--keep-share", "20")
	await(t, "the agent runs", func() bool { return read(s.Dir, ".git/began") != "" })
	s.OK("stop")
	r := s.OK("run", "--agent", "claude", "--keep-share", "20")
	expect(t, "the next run", r.Get("turns")+" "+r.Get("stopped"), "0 provider_limit")
}

func TestTheRunWakesWhenAStoppedAgentsWaitIsOver(t *testing.T) {
	s := both(project(t), "loopx todo update --waiting 1h; "+loginNeeded, "false")
	wake := s.OK("run", "--agent", "claude,codex").Get("wake_at")
	expect(t, "it would wake before the lease ends", wake != "" && wake < s.OK("todo", "show", "a").Get("todo.lease_expires_at"), true)
}
