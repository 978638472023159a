package repos

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"
)

func TestAReadOnlyGitDirectoryCanBeRead(t *testing.T) {
	t.Parallel()
	sh := project(t)
	gitDir := filepath.Join(sh.Dir, ".git")
	index, stale, current := filepath.Join(gitDir, "loopx/index"), t.TempDir(), t.TempDir()
	sh.OK("start-goal", "--goal-id", "g", "--goal-text", "Be read")
	sh.OK("todo", "add", "Work", "--todo-id", "work")
	must(t, os.CopyFS(stale, os.DirFS(index)))
	sh.As("bob").Refused("gate_pending", "effect", "run", "--key", "k", "--gate", "ship", "--", "true")
	sh.As("alice").OK("todo", "claim", "work", "--lease", "24h")
	sh.OK("todo", "add", "Urgent", "--todo-id", "urgent", "--priority", "P0")
	must(t, os.CopyFS(current, os.DirFS(index)))
	sh.Write(made, "42")
	head := sh.Git("rev-parse", goalRef)

	reader := me(sh)
	if os.Geteuid() == 0 { // whom no mode stops
		reader = others(sh, 1)[0]
	}
	setWritable := func(bit fs.FileMode) {
		walk(t, gitDir, func(path string, info fs.FileInfo) error { return os.Chmod(path, info.Mode()&^0o222|bit) })
	}
	defer setWritable(0o200)

	for name, from := range map[string]string{"current": current, "stale": stale, "missing": ""} {
		t.Logf("with the index %s", name)
		setWritable(0o200)
		must(t, os.RemoveAll(index))
		if from != "" {
			must(t, os.CopyFS(index, os.DirFS(from)))
		}
		setWritable(0)
		expect(t, reader.as("bob").ok("quota", "should-run"), "should_run", "true", "selected_todo.todo_id", "urgent")
		expect(t, reader.ok("gate", "show", "ship"), "gate.status", "pending")
		expect(t, reader.ok("status"), "objective", "Be read")
		expect(t, reader.ok("history", "--limit", "2"), "events.*.move", "todo.add,todo.claim")
		expect(t, reader.as("alice").ok("refresh-state"), "objective", "Be read")
		expect(t, reader.try("todo", "add", "More"), "error_code", "read_only")
	}
	for _, args := range [][]string{
		{"todo", "claim", "urgent", "--agent-id", "bob"},
		{"todo", "update", "work", "--agent-id", "alice", "--private-note", "hush"},
		{"start-goal", "--goal-id", "h", "--goal-text", "Another"},
		{"start-goal", "--goal-id", "h", "--goal-text", "Another", "--private"},
	} {
		expect(t, reader.try(args...), "error_code", "read_only")
	}
	reader.ok("doctor")
	if sh.Git("rev-parse", goalRef) != head {
		t.Error("the goal has moved")
	}
}
