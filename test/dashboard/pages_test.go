package dashboard

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"loopx/internal/testenv/e2e"
)

func TestEveryButtonIsAnOrdinaryMove(t *testing.T) {
	s := project(t)
	d := serve(t, s)
	const ok = http.StatusOK
	d.post(ok, "add", "text", "Print labels", "priority", "P1")
	labels := s.OK("todo", "list").Get("todos.0.todo_id")
	d.post(ok, "move", "todo", "pay", "before", labels)
	want(t, s.OK("todo", "list", "--status", "open"), "todos.*.text", "Take payments,Print labels")

	d.post(ok, "defer", "todo", labels, "for", "24h")
	if r := s.OK("todo", "show", labels); r.Get("todo.status") != "deferred" || r.Get("todo.until") == "" {
		t.Errorf("it is not deferred for a day: %s", r.Stdout)
	}
	d.post(ok, "reopen", "todo", labels)
	d.post(ok, "drop", "todo", labels)
	want(t, s.OK("todo", "show", labels), "todo.status", "superseded")

	d.post(ok, "state", "state", "paused")
	want(t, s.OK("quota", "should-run"), "state", "paused")
	d.post(ok, "state", "state", "active")
	d.post(ok, "quota", "slots", "7", "window", "12h", "cost", "2.50")
	want(t, s.OK("quota", "show"), "quota.allowed_slots", "7", "quota.window", "12h", "quota.allowed_cost", "2.5")

	d.post(ok, "message", "text", "One\r\ntwo")
	want(t, s.OK("message", "list"), "messages.0.text", "One\ntwo", "messages.0.by", "owner")

	s.OK("todo", "add", "Write the terms", "--todo-id", "terms", "--review")
	s.As("alice").OK("todo", "complete", "terms", "--evidence", "A draft")
	shows(t, d.get("/"), "alice says that this is done", "A draft")
	d.post(http.StatusBadRequest, "reject", "todo", "terms")
	d.post(ok, "reject", "todo", "terms", "text", "Too long")
	s.As("alice").OK("todo", "complete", "terms", "--evidence", "A shorter draft")
	d.post(ok, "accept", "todo", "terms")
	want(t, s.OK("todo", "show", "terms"), "todo.status", "done", "todo.level", "verified")

	s.OK("todo", "add", "Sign the lease", "--todo-id", "sign", "--role", "user")
	d.post(ok, "complete", "todo", "sign")
	want(t, s.OK("history", "--limit", "1"), "events.0.move", "todo.complete", "events.0.actor", "owner")
}

func TestBadInputChangesNothing(t *testing.T) {
	s := project(t)
	s.OK("gate", "add", "Which colour?", "--gate-id", "colour")
	d, head := serve(t, s), s.Git("rev-parse", "refs/loopx/goals/shop")
	for _, fields := range [][]string{
		{"add", "text", " "}, {"add", "text", "x", "priority", "P9"}, {"message", "text", ""}, {"answer", "text", "No gate named"},
		{"answer", "gate", "colour"}, {"drop"}, {"defer", "todo", "pay", "for", "soon"}, {"state", "state", "gone"},
		{"quota", "slots", "many"}, {"quota", "slots", "-1"}, {"quota", "slots", "1", "cost", "NaN"}, {"quota", "slots", "1", "window", "x"},
	} {
		shows(t, d.post(http.StatusBadRequest, fields[0], fields[1:]...), `"ok":false`)
	}
	const secret = "ghp_0123456789abcdefghijABCDEFGHIJ012345"
	shows(t, d.post(http.StatusConflict, "message", "text", "Use "+secret), "credential", "!"+secret)
	d.post(http.StatusNotFound, "drop", "todo", "nothing")
	d.post(http.StatusNotFound, "unheard-of")
	if s.Git("rev-parse", "refs/loopx/goals/shop") != head {
		t.Error("bad input made a move")
	}
	goal := d.goal()
	for _, path := range []string{"/nothing", "/p/nothing/shop", strings.TrimSuffix(goal, "op"), goal + "/todos/nothing"} {
		if r := d.ask(d.client, path, nil, nil); r.status != http.StatusNotFound {
			t.Errorf("%s: status %d", path, r.status)
		}
	}
}

// busy gives a project with one of everything that a page can show.
func busy(t *testing.T) e2e.Shell {
	s := project(t)
	alice := s.As("alice")
	s.OK("todo", "add", "整理术语表", "--todo-id", "terms", "--verify", "true")
	s.OK("todo", "add", "Deploy", "--todo-id", "deploy", "--after", "pay", "--after", "terms")
	s.OK("todo", "add", "Order stock", "--todo-id", "stock")
	s.OK("todo", "add", "Sign the lease", "--role", "user")
	s.OK("quota", "set", "--cost", "10")
	alice.OK("todo", "claim", "terms")
	alice.OK("todo", "complete", "--private-note", "A PRIVATE NOTE")
	alice.OK("quota", "spend-slot", "--cost", "1.25")
	alice.OK("todo", "claim", "stock")
	s.Write("stock.txt", "Apples\n")
	alice.OK("todo", "update", "--evidence", "Apples are ordered", "--run", "echo No pears; exit 1")
	alice.OK("todo", "update", "--blocked", "The supplier is closed")
	alice.OK("todo", "claim", "pay")
	s.Write("plan.md", "one")
	alice.OK("gate", "add", "May I deploy?", "--gate-id", "go", "--approval", "--blocks", "deploy", "--file", "plan.md", "--url", "https://example.com/plan")
	s.Write("plan.md", "two")
	alice.OK("gate", "add", "Which colour?", "--gate-id", "colour", "--option", "Red", "--option", "Blue", "--non-blocking")
	s.OK("message", "send", "Cards first")
	alice.OK("message", "send", "Will do")
	return s
}

func TestPagesTellHowAGoalStands(t *testing.T) {
	s := busy(t)
	d := serve(t, s)
	goal := d.goal()
	shows(t, d.get("/"), "4 things", "Holds up “Deploy”", "Out of date", `href="https://example.com/plan"`, "1 verified", "$1.25", "The supplier is closed")
	shows(t, d.get(goal), "alice is at work", "<b>alice</b> for ", "Cost by the hour", "$1.25 of $10.00", "Will do", "Waits for your answer")
	shows(t, d.get(goal+"?spend=month"), "Cost by the day")
	shows(t, d.get(goal+"/graph"), "Waits for: 整理术语表", "Waits for: May I deploy?", "!Order stock")
	shows(t, d.get(goal+"/timeline"), "got stuck on", "started the goal")
	shows(t, d.get(goal+"/todos/terms"), "Check passed", "!PRIVATE")

	s.OK("todo", "add", "A late idea")
	shows(t, d.get(goal), "added <a", "“Will do”")

	// A damaged goal says what to do, and hides no other.
	s.OK("start-goal", "--goal-id", "blog", "--goal-text", "Move the blog")
	s.Git("update-ref", "-d", "refs/loopx/goals/shop")
	shows(t, d.get("/"), "Goal shop is damaged", "Move the blog")
	shows(t, d.ask(d.client, goal, nil, nil).body, "loopx doctor --fix")
}

func TestALargeGoalHasASmallPage(t *testing.T) {
	s := project(t)
	var list strings.Builder
	for i := range 1200 {
		fmt.Fprintf(&list, "Label box %d\n", i)
	}
	s.Write("todos.txt", list.String())
	s.OK("todo", "add", "--from", "todos.txt")
	d := serve(t, s)
	goal := d.goal()
	shows(t, d.get(goal), "0 of 1,201 done", "1,196 more", "!Label box 4<")
	shows(t, d.get(goal+"/todos"), "Show more", "!Label box 49<")
	shows(t, d.get(goal+"/todos?q=BOX+1199"), "Label box 1199<", "!Show more")
}
