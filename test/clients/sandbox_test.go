package clients

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"loopx/internal/harness"
	"loopx/internal/proc"
)

// ownServerTest passes where a test can talk to a server that it starts.
const ownServerTest = `package notes

import (
	"net"
	"testing"
)

func TestOwnServer(t *testing.T) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err == nil {
		_, err = net.Dial("tcp", l.Addr().String())
	}
	if err != nil {
		t.Fatal(err)
	}
}

func TestNothing(*testing.T) {}
`

func TestCodexsChecksHaveNoMoreRightsThanCodex(t *testing.T) {
	t.Parallel()
	r := newRig(t, "codex")
	outside, err := os.MkdirTemp("/var/tmp", "loopx-test-") // Codex itself may write in /tmp
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(outside) })
	r.OK("setup", "codex")
	r.Write("go.mod", "module notes\n\ngo 1.24\n")
	r.Write("notes_test.go", ownServerTest)
	// The probe notes in the working tree that it ran, and tries what Codex cannot do.
	r.Write("probe", "#!/bin/sh\necho $1 >>ran; touch "+outside+"/$1 .git/$1 .codex/$1 2>/dev/null; true\n")
	r.Write(".gitignore", "ran\n")
	r.Sh("commit")
	held := func(probes string) {
		t.Helper()
		if got := r.Sh("sort -u ran | xargs; rm ran; find . " + outside + " -name 'by-*'"); got != probes {
			t.Fatalf("what ran, and what it left:\n got %s\nwant %s", got, probes)
		}
	}
	r.OK("start-goal", "--goal-id", "notes", "--goal-text", "Write the notes")

	// Under a runner, the agent plans by its shell.
	r.model.play(
		shell("./probe by-codex; loopx todo add Test --todo-id test --verify './probe by-runner; test -f a && go test -vet=off'; loopx todo complete"), say("It is planned."),
		shell("touch a"), say("I wrote it."),
	)
	want(t, r.OK("run", "--agent", "codex", "--max-turns", "2"), "outcomes.done", "2")
	held("by-codex by-runner")

	// By itself, it has only the server to make moves with.
	r.model.play(
		mcp("todo_add", object{"text": "More", "todo_id": "more", "verify": "./probe by-server; test -f b"}),
		mcp("todo_claim", object{"todo_id": "more"}), shell("touch b"),
		mcp("todo_complete", object{"run": "./probe by-run; go test -vet=off"}), say("It is done."),
	)
	said := r.start(nil, "exec", "--sandbox", "workspace-write", "Write more")
	if status := r.OK("todo", "show", "more").Get("todo.status"); status != "done" {
		t.Fatalf("the todo is %s:\n%s", status, strings.Join(r.model.requests()[len(r.model.requests())-1].results, "\n")+said.Stderr)
	}
	held("by-run by-server")

	want(t, r.OK("verify"), "checks.*.passed", "true,true")
	held("by-runner by-server")

	// This is what loopx falls back on where it can make no namespace.
	cache := filepath.Join(r.Dir, ".git", "loopx", "sandbox-cache")
	program := proc.QuoteAll(harness.Find("codex").Sandbox.Program(cache)...)
	r.With("GOCACHE=" + filepath.Join(cache, "GOCACHE")).Sh(program + " sh -ec './probe by-program; go test -vet=off -run Nothing; touch $GOCACHE/mark'")
	held("by-program")
}
