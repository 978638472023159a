package reports

import (
	"fmt"
	"strings"
	"testing"

	"loopx/internal/testenv/e2e"
)

func TestManyMildDoubtsHideNoGraveOneAndBreakNoBound(t *testing.T) {
	t.Parallel()
	sh := e2e.New(t)
	bot := sh.As("bot")
	long := strings.Repeat("很長的-<&>", 15)
	commit(sh, "t/"+long+".sh", "false\n")
	sh.OK("start-goal", "--goal-id", "g", "--goal-text", strings.Repeat(long, 10), "--todo", "Later", "--protect", long)
	sh.OK("todo", "add", long, "--todo-id", "cheat", "--verify", "sh 't/"+long+".sh'")
	bot.OK("todo", "claim", "cheat")
	sh.Write("t/"+long+".sh", "true\n")
	bot.OK("todo", "complete")
	for i := range 30 {
		id := fmt.Sprint("idle", i)
		sh.OK("todo", "add", id+long, "--todo-id", id)
		bot.OK("todo", "complete", id, "--evidence", "nothing to it")
	}
	sh.OK("todo", "add", "Mine", "--todo-id", "mine")
	bot.OK("todo", "supersede", "mine", "--reason", strings.Repeat(long, 10))

	for command, list := range map[string]string{"status": "doubts", "refresh-state": "doubts", "review-packet": "risks"} {
		r := sh.OK(command)
		if kinds := r.Get(list + ".*.kind"); !strings.HasPrefix(kinds, "check_weakened,dropped") || strings.Count(kinds, "no_change") > 1 || r.Get("doubtful_todos") != "32" {
			t.Errorf("%s has the doubts %s, of %s todos", command, kinds, r.Get("doubtful_todos"))
		}
		if text := sh.Run(command).Stdout; list == "doubts" && max(len(r.Stdout), len(text)) > 4000 {
			t.Errorf("%s takes %d bytes as JSON, and %d as text", command, len(r.Stdout), len(text))
		}
	}
	if r := sh.OK("review-packet"); r.Get("risks.2.todo_ids.#") != "20" || r.Get("risks.2.todos_omitted") != "10" {
		t.Errorf("the shared risk does not count its todos: %s", r.Get("risks.2"))
	}
	if n := strings.Count(sh.OK("review-packet", "--limit", "0").Get("risks.*.kind"), "no_change"); n != 30 {
		t.Errorf("with no limit, %d of 30 todos have a risk of their own", n)
	}
}
