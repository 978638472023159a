package clients

import (
	"strconv"
	"testing"
)

func TestRunTakesATurn(t *testing.T) {
	eachClient(t, func(t *testing.T, r *rig) {
		plan := r.OK("start-goal", "--goal-id", "ship", "--goal-text", "Ship the parser").Get("todo_id")
		r.OK("todo", "add", "Write the note", "--todo-id", "note", "--verify", "grep -q hello note.txt")
		r.OK("todo", "complete", plan, "--evidence", "planned")
		r.model.play(write(r.Dir+"/note.txt", "hello\n"), say("I wrote the note."))
		args := []string{"run", "--agent", r.client, "--max-turns", "1"}
		if r.client == "gemini" {
			args = append(args, "--", "--skip-trust")
		}
		ran := r.OK(args...)
		want(t, ran, "outcomes.done", "1", "tokens", strconv.Itoa(r.model.tokens()))
		wantIn(t, r.model.requests()[0].talk, "Write the note")
	})
}
