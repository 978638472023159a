// Package runner tests unattended loops through the real binary.
package runner

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"loopx/internal/testenv/e2e"
)

func TestMain(m *testing.M) {
	if len(os.Args) > 2 && os.Args[1] == sandboxWord {
		enterSandbox(os.Args[2], os.Args[3:])
	}
	e2e.Main(m)
}

func TestScripts(t *testing.T) { e2e.Scripts(t) }

// project gives a repository with the goal g, whose one todo, a, is done once a.txt exists.
func project(t *testing.T) e2e.Shell {
	t.Parallel()
	s := e2e.New(t)
	s.OK("start-goal", "--goal-id", "g", "--goal-text", "Ship it")
	s.OK("todo", "add", "Write a.txt", "--todo-id", "a", "--verify", "test -f a.txt")
	s.OK("todo", "supersede", s.OK("todo", "list").Get("todos.0.todo_id"))
	return s
}

func expect[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s is %v, want %v", what, got, want)
	}
}

func await(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// read gives a file's text, or "" if there is none.
func read(path ...string) string {
	data, _ := os.ReadFile(filepath.Join(path...))
	return strings.TrimSpace(string(data))
}

// background is a loopx process that has been started.
type background struct {
	*exec.Cmd
	stdout bytes.Buffer
}

func start(s e2e.Shell, args ...string) *background {
	b := &background{Cmd: s.Command(append([]string{"--json"}, args...)...)}
	b.Stdout = &b.stdout
	if err := b.Start(); err != nil {
		s.T.Fatal(err)
	}
	s.T.Cleanup(func() { _ = b.Process.Kill() })
	return b
}

func (b *background) result() e2e.Result {
	_ = b.Wait()
	return e2e.Result{Exit: b.ProcessState.ExitCode(), Stdout: b.stdout.String()}
}
