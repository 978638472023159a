package clients

import (
	"os"
	"path/filepath"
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

// withProbe starts a goal in a project with ./probe, which tries to write outside it and in each of its
// paths. The function that it returns requires that just some probes have run, and wrote nowhere.
func (r *rig) withProbe(paths string) (held func(probes string)) {
	outside, err := os.MkdirTemp("/var/tmp", "loopx-test-") // a sandbox leaves /tmp writable
	if err != nil {
		r.T.Fatal(err)
	}
	r.T.Cleanup(func() { _ = os.RemoveAll(outside) })
	r.OK("setup", r.client)
	r.Write("probe", "#!/bin/sh\necho $1 >>ran\nfor path in "+outside+"/new "+paths+"; do ! touch $path 2>/dev/null || echo $1:$path >>ran; done\n")
	r.Write(".gitignore", "ran\n")
	r.Sh("commit")
	r.OK("start-goal", "--goal-id", "notes", "--goal-text", "Write the notes")
	return func(probes string) {
		r.T.Helper()
		if got := r.Sh("sort -u ran | xargs; rm ran"); got != probes {
			r.T.Fatalf("what ran, and where it wrote:\n got %s\nwant %s", got, probes)
		}
	}
}

func TestClaudeCodesChecksHaveNoMoreRightsThanItsSandbox(t *testing.T) {
	t.Parallel()
	r := newRig(t, "claude")
	r.Env = append(r.Env, "PATH="+proc.Getenv(r.Env, "PATH")+":"+filepath.Join(clientsDir, "..", "sandbox", "bin"))
	r.home.Write(".claude/settings.json", `{"sandbox":{"enabled":true}}`)
	held := r.withProbe(".git/hooks/new .claude/settings.json .mcp.json .vscode/tasks.json")
	r.model.play(
		shell("./probe by-claude; loopx todo add A --todo-id a --verify './probe by-check; test -f a'"),
		shell("loopx todo claim a; touch a; loopx todo complete; loopx todo claim; loopx todo release"), say("It is done."),
	)
	r.start("-p", "--allowedTools", "Bash", "--", "Write a")
	want(t, r.OK("todo", "show", "a"), "todo.status", "done", "todo.changes.*.path", "a")
	held("by-check by-claude")
	want(t, r.OK("verify"), "checks.*.passed", "true")
	held("by-check")
}

func TestCodexsChecksHaveNoMoreRightsThanCodex(t *testing.T) {
	t.Parallel()
	r := newRig(t, "codex")
	r.Write("go.mod", "module notes\n\ngo 1.24\n")
	r.Write("notes_test.go", ownServerTest)
	held := r.withProbe(".git/new .codex/new .agents/new")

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
	r.start("exec", "--sandbox", "workspace-write", "Write more")
	want(t, r.OK("todo", "show", "more"), "todo.status", "done")
	held("by-run by-server")

	want(t, r.OK("verify"), "checks.*.passed", "true,true")
	held("by-runner by-server")

	// This is what loopx falls back on where it can make no namespace.
	cache := filepath.Join(r.Dir, ".git", "loopx", "sandbox-cache")
	program := proc.QuoteAll(harness.Find("codex").Sandbox.Program(cache)...)
	r.With("GOCACHE=" + filepath.Join(cache, "GOCACHE")).Sh(program + " sh -ec './probe by-program; go test -vet=off -run Nothing; ! go test -vet=off -count=1 -run OwnServer'")
	held("by-program")
}
