package dashboard

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
)

func TestDoThisNextMakesItNextOrSaysWhyNot(t *testing.T) {
	t.Parallel()
	s := project(t)
	s.OK("todo", "add", "Fix the till", "--todo-id", "till", "--priority", "P0")
	s.OK("todo", "add", "Print labels", "--todo-id", "labels")
	s.OK("todo", "add", "Deploy", "--todo-id", "deploy", "--after", "pay")
	d := serve(t, s)
	todos := d.goal() + "/todos/"
	d.post(http.StatusOK, "defer", "todo", "till", "for", "200ms")
	await(t, "it is due again", func() bool { return strings.Contains(d.get(todos+"till"), "Due again") })
	shows(t, d.get(todos+"pay"), "Do this next")
	shows(t, d.post(http.StatusOK, "next", "todo", "labels"), "It is next.", "from Normal to Urgent")
	want(t, s.As("bot").OK("quota", "should-run"), "selected_todo.todo_id", "labels")
	want(t, s.OK("todo", "list"), "todos.0.todo_id", "labels")

	shows(t, d.get(todos+"deploy"), "It cannot be next: it waits for “Take payments”", "!Do this next")
	d.post(http.StatusConflict, "next", "todo", "deploy")
	d.post(http.StatusOK, "priority", "todo", "labels", "priority", "P3")
	shows(t, d.get(todos+"labels"), `value="P3" selected`)
}

func TestADoubleClickIsOneAction(t *testing.T) {
	s := project(t)
	s.OK("todo", "add", "Fix the till", "--todo-id", "till")
	s.OK("todo", "add", "Print labels", "--todo-id", "labels")
	s.OK("todo", "defer", "labels")
	b := openTab(t, serve(t, s))
	todos := b.goal() + "/todos/"
	for _, c := range []struct{ todo, button, then, move string }{
		{"till", `[formaction$="/next"]`, "!Do this next", "todo.move"},
		{"labels", `[formaction$="/reopen"]`, "Set aside for a day", "todo.reopen"},
		{"till", "#state button", "Resume", "goal.state"},
	} {
		b.visit(todos + c.todo)
		// The clock stands still, and the second click comes once another button has taken the place.
		b.eval(`performance.now = () => 1000, window.sent = 0, document.addEventListener("submit", () => sent++)`)
		x, y := b.middleOf(c.button)
		b.clickAt(x, y, 1)
		b.sees(c.then)
		b.clickAt(x, y, 1)
		b.eval(`performance.now = () => 2000`)
		b.clickAt(x, y, 2)
		if sent := b.eval("sent"); sent != "1" {
			t.Errorf("%s sent %s forms", c.button, sent)
		}
		want(t, s.OK("history", "--limit", "1"), "events.0.move", c.move)
	}
}

func TestDroppingWarnsOfWhatFollows(t *testing.T) {
	s := project(t)
	s.OK("todo", "add", "Back up the database", "--todo-id", "backup")
	s.OK("todo", "add", "Wipe the database", "--todo-id", "wipe", "--after", "backup")
	s.As("alice").OK("todo", "claim", "pay")
	b := openTab(t, serve(t, s))
	goal := b.goal()
	b.visit(goal + "/todos/backup")
	b.click(`[formaction$="/drop"]`)
	b.sees("“Wipe the database” waits for this todo")
	b.keys("\r") // the focus is on Cancel
	b.sees("!Drop it anyway")
	want(t, s.OK("todo", "show", "backup"), "todo.status", "open")
	b.click(`[formaction$="/drop"]`)
	b.sees("Drop it anyway")
	b.click("#warning-go")
	b.sees("Dropped.")

	// Without scripts, the warning is a page.
	plain := func(r *http.Request) { r.Header.Del("Accept") }
	page := b.ask(b.client, goal+"/do/drop", url.Values{"todo": {"pay"}, "warned": {""}}, plain).body
	shows(t, page, "alice is at work on it")
	b.post(http.StatusOK, "drop", "todo", "pay", "warned", field(t, page, "warned"))
}

func TestATodoIsFoundByWordsInAnyOrder(t *testing.T) {
	t.Parallel()
	s := project(t)
	s.OK("todo", "add", "Move the Billing of customer 1999")
	s.OK("todo", "add", "Move the billing of customer 2000")
	d := serve(t, s)
	shows(t, d.get(d.goal()+"/todos?q=1999+billing"), "customer 1999", "!customer 2000")
	want(t, s.OK("todo", "list", "--search", "1999 billing"), "total", "1")
}

func TestANewTodoIsLinkedAndAThreadKeepsItsPlace(t *testing.T) {
	s := project(t)
	d := serve(t, s)
	goal := d.goal()
	for i := range 55 {
		d.ask(d.client, goal+"/do/message", url.Values{"text": {fmt.Sprintf("Message %d.", i)}}, nil)
	}
	b := openTab(t, d)
	b.visit(goal)
	b.write("#message-text", "A draft")
	b.write("#add-text", "Print labels\r")
	b.sees("Open it")
	b.click("#toast a")
	b.sees("Evidence")
	b.sees("Print labels")

	b.visit(goal + "/messages")
	const state = `[document.querySelector("#message-text").value, document.querySelector("#thread > :last-child").getBoundingClientRect().bottom < innerHeight]`
	if got := b.eval(state); got != "A draft,true" {
		t.Errorf("the draft, and whether the last message is in view: %s", got)
	}
	b.click("#earlier a")
	b.sees("Message 0.")
	if got := b.eval(state); !strings.HasPrefix(got, "A draft,") {
		t.Errorf("with earlier messages the draft is %q", got)
	}
}
