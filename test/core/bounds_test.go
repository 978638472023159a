package core

import (
	"fmt"
	"strings"
	"testing"

	"loopx/internal/testenv/e2e"
)

func TestOutputIsBoundedHoweverLargeTheGoal(t *testing.T) {
	t.Parallel()
	sh := e2e.New(t)
	long := strings.Repeat(`很長的 "text" <&> `, 60)
	sh.OK("start-goal", "--goal-id", "g", "--goal-text", long, "--scope", long, "--authority", long, "--todo", long)
	var list strings.Builder
	for i := range 999 {
		fmt.Fprintf(&list, "case %d: %s\n", i, long)
	}
	sh.Write(".git/todos.txt", list.String())
	sh.OK("todo", "add", "--from", ".git/todos.txt")
	sh.OK("todo", "claim")
	for i := range 7 {
		sh.OK("remember", fmt.Sprint(i, long))
		sh.OK("gate", "add", fmt.Sprint(i, long), "--non-blocking", "--option", long, "--option", "no")
		sh.OK("todo", "update", "--evidence", fmt.Sprint(i, long), "--note", long)
		sh.OK("message", "send", fmt.Sprint(i, long))
		sh.Write(fmt.Sprint(i, strings.Repeat("很長的", 20)), "uncommitted")
		sh.As(fmt.Sprint("peer", i)).OK("todo", "claim")
	}
	for command, limit := range map[string]int{"quota should-run": 1000, "status": 4000, "refresh-state": 4000, "todo list": 10_000} {
		for _, format := range []string{"text", "json"} {
			r := sh.Run(append(strings.Fields(command), "--format", format)...)
			if r.Exit != 0 || len(r.Stdout) > limit || !strings.Contains(r.Stdout, "…") {
				t.Errorf("%s as %s: exit %d, %d bytes of at most %d, or no mark of a cut:\n%s", command, format, r.Exit, len(r.Stdout), limit, r.Stdout)
			}
		}
	}
	expect(t, sh.OK("todo", "list"), "total", "1000", "omitted", "980", "counts.open", "992")
	expect(t, sh.OK("status"), "pending_gates", "7", "counts.claimed", "8")
	if out := sh.Run("todo", "list").Stdout; !strings.Contains(out, "980 more todos; --limit 0") {
		t.Errorf("the list does not say how to see the rest:\n%s", out)
	}

	// A todo far beyond any shortened list is like any other.
	far := sh.OK("todo", "list", "--search", "CASE 998:").Get("todos.*.todo_id")
	sh.As("alice").OK("todo", "claim", far)
	expect(t, sh.As("alice").OK("todo", "complete", "--run", "true"), "todo_id", far, "status", "done")
}
