package harness

import "testing"

func TestAWakeIsRepliedToOverMCP(t *testing.T) {
	owner := withGoal(t, "a")
	owner.OK("todo", "defer", "a")
	todo := owner.OK("message", "send", "What is left?", "--wake").Get("todo_id")
	c := serve(t, owner.As("alice"))
	want(t, c.call("", "should_run", nil), "should_run", "true", "selected_todo.todo_id", todo)
	c.call("", "todo_claim", nil)
	want(t, c.call("", "refresh_state", nil), "todo.reply", "true", "messages.0.text", "What is left?", "messages.0.reply_todo", "")
	want(t, owner.As("bob").OK("refresh-state"), "should_run", "false", "messages.0.reply_todo", todo)
	c.call("evidence_required", "todo_complete", nil)
	c.call("", "message_send", fields{"text": "Only a."})
	c.call("", "todo_complete", nil)
	want(t, c.call("", "should_run", nil), "should_run", "false")
}

func TestAWakeContinuesAConversationThatWouldStop(t *testing.T) {
	owner := withGoal(t, "a")
	s := converse(owner, "claude", "s1")
	s.run("todo", "claim")
	s.run("gate", "add", "Which parser?", "--blocks", "a")
	owner.OK("message", "send", "Why do you ask?", "--wake")
	wantIn(t, s.finish(t), "is claimed for you", "Why do you ask?", "Reply with `loopx message send")
	s.run("message", "send", "There are two.")
	s.run("todo", "complete")
	s.letGo(t)
}
