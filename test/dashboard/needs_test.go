package dashboard

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"loopx/internal/testenv"
)

func TestARejectedApprovalCanStillBeGiven(t *testing.T) {
	t.Parallel()
	s := project(t)
	s.OK("todo", "add", "Write the terms", "--todo-id", "terms", "--review")
	s.OK("gate", "add", "May I charge cards?", "--gate-id", "cards", "--approval", "--blocks", "pay")
	d := serve(t, s)
	goal := d.goal()
	shows(t, d.post(http.StatusOK, "answer", "gate", "cards", "option", "reject", "text", "Not yet"), "You rejected")
	shows(t, d.get("/"), "Nothing needs you")
	shows(t, d.get(goal), "Approve after all", "Your reason: Not yet")
	shows(t, d.get(goal+"/graph"), "You said no", "Waits for: May I charge cards?")
	page := d.get(goal + "/todos/pay")
	d.post(http.StatusOK, "answer", "gate", "cards", "option", "approve", "seen", field(t, page, "seen"), "status", field(t, page, "status"))

	// A no to the whole goal also holds up a review, so its card is there beside that one.
	s.As("alice").OK("todo", "complete", "terms", "--evidence", "A draft")
	s.OK("gate", "add", "May I go on?", "--gate-id", "all", "--approval")
	s.OK("gate", "answer", "all", "reject")
	shows(t, d.get("/"), "2 things", "Approve after all", "It cannot be accepted while")
}

func TestAStalePageOverturnsNoRejection(t *testing.T) {
	s := project(t)
	s.OK("gate", "add", "May I deploy?", "--gate-id", "deploy", "--approval")
	b := openTab(t, serve(t, s))
	b.eval(`window.fetch = (send => (address, options) => options ? send(address, options) : new Promise(() => {}))(fetch.bind(window))`) // it refreshes no more
	s.OK("gate", "answer", "deploy", "reject")
	b.click("[value=approve]")
	b.sees("has been answered since it was shown")
	want(t, s.OK("gate", "show", "deploy"), "gate.answer", "reject")
}

func TestABrakeSaysWhyAndTakesPlainWords(t *testing.T) {
	t.Parallel()
	s := project(t)
	s.Write("agent", "#!/bin/sh\necho 'cards.db: permission denied'\necho 'Giving up'\n")
	s.Run("run", "--agent-id", "alice", "--", "./agent")
	d := serve(t, s)
	goal := d.goal()
	shows(t, d.get("/"), "Stalled", "cards.db: permission denied", "Its last words: Giving up", `href="`+goal+`/todos/pay"`)
	shows(t, d.get(goal+"/timeline"), "!slot")
	shows(t, d.post(http.StatusOK, "answer", "gate", "stalled-pay", "text", "drop it"), "Dropped.")
	want(t, s.OK("todo", "show", "pay"), "todo.status", "superseded")
}

func TestWhatHoldsUpTheGoalComesFirst(t *testing.T) {
	t.Parallel()
	s := project(t)
	for i := range 5 {
		s.OK("gate", "add", fmt.Sprintf("Colour %d?", i), "--non-blocking")
	}
	s.OK("gate", "add", "May I deploy?", "--gate-id", "deploy", "--approval")
	home := serve(t, s).get("/")
	if shows(t, home, "6 things", "2 more in"); field(t, home, "gate") != "deploy" {
		t.Error("the approval is not the first card")
	}
	want(t, s.OK("status"), "gates.0.gate_id", "deploy")
}

func TestThePageSaysWhyNoOneGoesOn(t *testing.T) {
	t.Parallel()
	s := project(t)
	alice, d := s.As("alice"), serve(t, s)
	goal := d.goal()
	s.OK("goal", "edit", "--idle-turns", "1", "--stalls", "1")
	s.OK("todo", "add", "Write the terms", "--todo-id", "terms", "--review")
	alice.OK("todo", "claim", "pay")
	alice.OK("goal", "pause", "--reason", "The key has expired")
	shows(t, d.get("/"), "Paused", "The key has expired")
	shows(t, d.get(goal), "The key has expired", "Nothing, for now.", "!is at work")
	s.OK("goal", "resume")

	alice.OK("quota", "spend-slot")
	shows(t, d.get(goal), "alice is stopped until", "Nothing, for now.", "!Ready")
	s.OK("gate", "answer", "stopped-alice", "continue")
	s.OK("gate", "answer", "stalled-pay", "retry")

	// That bob once worked here makes him no reviewer.
	s.As("bob").OK("todo", "complete", "pay", "--evidence", "Cards work")
	alice.OK("todo", "complete", "terms", "--evidence", "A draft")
	shows(t, d.get("/"), "1 thing", "alice says that this is done", "Waiting for your review", "!Ready")
	s.OK("todo", "add", "Print labels", "--todo-id", "labels")
	shows(t, d.get(goal), "Ready", "!Waiting for your review")
	s.OK("todo", "supersede", "labels")
	refusal := d.post(http.StatusConflict, "complete", "todo", "terms")
	shows(t, refusal, "awaits review", "!--reject")

	s.OK("goal", "pause", "--all-goals")
	shows(t, d.get(goal), "Resume all goals", "!loopx goal resume")
	d.post(http.StatusOK, "resume-all")
	shows(t, d.get(goal), "Waiting for your review")
}

func TestNoDollarsIsNoSpending(t *testing.T) {
	t.Parallel()
	s := project(t)
	s.OK("quota", "set", "--cost", "1000000")
	d := serve(t, s)
	shows(t, d.get(d.goal()), `value="1000000"`, "!e&#43;06")
	shows(t, d.post(http.StatusOK, "quota", "slots", "100", "window", "24h", "cost", "0"), "Nothing more is spent")
	want(t, s.As("bot").Run("quota", "should-run", "--json"), "state", "throttled", "quota.allowed_cost", "1000000")
	shows(t, d.get("/"), "0 of 0 turns", "! slots")
}

func TestProjectsOfOneNameAreToldApart(t *testing.T) {
	t.Parallel()
	s := project(t)
	top := t.TempDir()
	for _, parent := range []string{"work", "play"} {
		dir := filepath.Join(top, parent, "api")
		if err := os.Mkdir(filepath.Dir(dir), 0o700); err != nil || os.Rename(testenv.Repo(t, s.Env), dir) != nil {
			t.Fatal("there is no repository at " + dir)
		}
		s.In(dir).OK("start-goal", "--goal-text", "Ship it")
	}
	shows(t, serve(t, s).get("/"), ">work/api<", ">play/api<")
	shows(t, s.OK("status", "--all").Get("projects.*.name"), "play/api,work/api")
}

func TestLongWordsFitAPhone(t *testing.T) {
	s := project(t)
	agent := s.As(strings.Repeat("w", 60))
	agent.OK("todo", "claim", "pay")
	agent.OK("todo", "update", "--evidence", "Half of it")
	agent.OK("gate", "add", "Which one?\n"+strings.Repeat("Another thing to weigh.\n", 26), "--non-blocking", "--evidence", "A list")
	agent.OK("message", "send", "Hello")
	b := openTab(t, serve(t, s))
	b.narrow()
	if got := b.eval(`document.querySelector(".need h3").textContent`); got != "Which one?" {
		t.Errorf("the heading is %q", got)
	}
	goal := b.goal()
	for _, path := range []string{"/", goal, goal + "/todos", goal + "/todos/pay", goal + "/timeline", goal + "/messages"} {
		b.visit(path)
		b.fits()
	}
}
