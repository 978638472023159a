package core

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"loopx/internal/testenv"
	"loopx/internal/testenv/e2e"
)

// running is a loopx whose streams a test reads as they come.
type running struct {
	*exec.Cmd
	in       io.WriteCloser
	out, err *bufio.Reader
}

func begin(sh e2e.Shell, args ...string) running {
	cmd := sh.Command(args...)
	in, _ := cmd.StdinPipe() // these fail only for a command that has started
	stdout, _ := cmd.StdoutPipe()
	stderr, _ := cmd.StderrPipe()
	if err := cmd.Start(); err != nil {
		sh.T.Fatal(err)
	}
	sh.T.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	return running{cmd, in, bufio.NewReader(stdout), bufio.NewReader(stderr)}
}

func nextLine(r *bufio.Reader) string {
	line, _ := r.ReadString('\n') // the caller judges what came
	return line
}

func TestAWriterThatWaitsSaysForWhom(t *testing.T) {
	t.Parallel()
	sh := e2e.New(t)
	remote := testenv.Repo(t, sh.Env, "--bare")
	sh.Git("remote", "add", "origin", remote)
	start(sh, "work")
	sh.OK("share", "--yes")

	// The remote's hook holds up a push, and so the writer's lock, until the gate opens.
	sh.In(remote).Write("hooks/pre-receive", "#!/bin/sh\necho >arrived\nwhile [ -e HEAD ] && [ ! -e gate ]; do sleep 0.05; echo >&2; done\n")
	if output, err := exec.Command("mkfifo", filepath.Join(remote, "arrived")).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	holder := begin(sh.As("alice"), "todo", "add", "A private thought")
	if _, err := os.ReadFile(filepath.Join(remote, "arrived")); err != nil {
		t.Fatal(err)
	}
	command, server := begin(sh, "todo", "add", "Second", "--json"), begin(sh.As("bob"), "mcp")
	fmt.Fprintln(server.in, `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"test","version":"1"}}}`)
	nextLine(server.out)
	fmt.Fprintln(server.in, `{"jsonrpc":"2.0","method":"notifications/initialized"}`)
	fmt.Fprintln(server.in, `{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"todo_add","arguments":{"text":"Third"}}}`)

	want := fmt.Sprintf("loopx: waiting for the lock on %s: process %d (loopx todo add, todo.add by alice) has held it for ", goalRef, holder.Process.Pid)
	for _, waiter := range []running{command, server} {
		if line := nextLine(waiter.err); !strings.HasPrefix(line, want) {
			t.Fatalf("%q said %q, want %q", waiter.Args, line, want)
		}
	}
	if err := os.Remove(filepath.Join(remote, "hooks/pre-receive")); err != nil {
		t.Fatal(err)
	}
	sh.In(remote).Write("gate", "")
	expect(t, e2e.Result{Stdout: nextLine(command.out)}, "ok", "true")
	expect(t, e2e.Result{Stdout: nextLine(server.out)}, "id", "2", "result.isError", "")
	expect(t, sh.OK("todo", "list", "--status", "open"), "total", "4")
}
