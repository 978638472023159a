package harness

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"loopx/internal/proc/sandbox"
	"loopx/internal/testenv/e2e"
)

// probe notes under a name whether it could write in the user's home or in .git, and where it ran.
const probe = `#!/bin/sh
rights=held
if touch "$HOME/mark" || touch "$(git rev-parse --git-common-dir)/mark"; then rights=free; fi 2>/dev/null
case $PWD in */tmp/*/tree/*) place=-copy ;; esac
echo "$1$place:$rights" >>"$TMPDIR/probes"
`

// probed is a repository in which commands can tell their rights.
type probed struct {
	e2e.Shell
	tmp string
}

func newProbed(t *testing.T, start ...string) probed {
	t.Parallel()
	p := probed{tmp: t.TempDir()}
	if (sandbox.Policy{Cache: p.tmp}).Means(nil) != sandbox.Namespaces {
		t.Skip("this system has no user namespaces")
	}
	p.Shell = e2e.New(t).With("TMPDIR=" + p.tmp)
	p.Write("probe", probe)
	p.Write("test_a.sh", "true\n")
	p.Sh("commit")
	p.OK(append([]string{"start-goal", "--goal-id", "g", "--goal-text", "Ship"}, start...)...)
	return p
}

// run has a stand-in for Codex take turns. It is in no sandbox, so only the runner can know of one.
func (p probed) run(script string, args ...string) e2e.Result {
	p.In(p.tmp).Write("codex", "#!/bin/sh -e\n"+script)
	return p.OK(append([]string{"run"}, append(args, "--", filepath.Join(p.tmp, "codex"), "exec")...)...)
}

// ran requires that just these probes have run since it was last asked.
func (p probed) ran(probes string) {
	p.T.Helper()
	if got := p.Sh(`sort -u "$TMPDIR/probes" | xargs; rm "$TMPDIR/probes"`); got != probes {
		p.T.Fatalf("the probes:\n got %s\nwant %s", got, probes)
	}
}

const plansAndWorks = `case $LOOPX_TODO_ID in
a) echo true >>test_a.sh; touch a ;;
b) touch b; loopx todo complete ;;
own) touch own ;;
*)
  loopx todo add A --todo-id a --verify './probe a; sh test_a.sh && test -f a'
  loopx todo add B --todo-id b --verify './probe b; test -f b'
  loopx todo complete ;;
esac`

func TestASandboxedAgentsChecksStayInASandbox(t *testing.T) {
	for name, c := range map[string]struct{ start, run []string }{
		"plain": {}, "parallel": {run: []string{"--parallel", "2"}}, "private": {start: []string{"--private"}},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProbed(t, c.start...)
			p.OK("todo", "add", "The owner's", "--todo-id", "own", "--priority", "P4", "--verify", "./probe own; test -f own")
			want(t, p.run(plansAndWorks, c.run...), "outcomes.done", "4")
			p.ran("a-copy:held a:held b:held own:free")
			if name == "parallel" {
				p.Git("merge", "-q", "loopx/g")
			}
			p.OK("verify")
			p.ran("a:held b:held own:free")
		})
	}
}

func TestASandboxedAgentsOtherCommandsStayInASandbox(t *testing.T) {
	p := newProbed(t)
	p.run(`loopx monitor add Watch --todo-id watch --every 1h --check './probe monitor'
loopx gate add Ready? --gate-id ready --non-blocking --clears-when './probe gate'
loopx connector add n --command './probe connector; echo "{\"n\":1}"' --value n=n
loopx connector add web --url http://127.0.0.1:1/ --value n=n`, "--once")
	p.OK("run")
	p.OK("connector", "sync", "n")
	p.ran("connector:held gate:held monitor:held")
	p.Refused("untrusted_command", "connector", "sync", "web")

	inside := p.With("CLAUDECODE=1", "SANDBOX_RUNTIME=1")
	inside.OK("research", "start", "Score", "--goal-id", "study", "--maximize", "score", "--replicates", "3", "--evaluator", "./probe study; echo score=1")
	p.OK("research", "evaluate", "--goal-id", "study")
	wantIn(t, p.Sh(`sort -u "$TMPDIR/probes" | sed s/-copy// | xargs -I{} echo "<{}>"`), "<study:held>")
}

func TestOnlyTheOwnerTakesACommandOutOfItsSandbox(t *testing.T) {
	p := newProbed(t)
	remote := t.TempDir()
	p.Git("init", "-q", "--bare", remote)
	p.Git("remote", "add", "origin", remote)
	p.Git("push", "-q", "origin", "main")
	p.OK("share", "--yes")
	p.run(`loopx todo add A --todo-id a --verify './probe a; false'`, "--once")
	fails := func(s e2e.Shell) string {
		return s.Refused("verify_failed", "todo", "complete", "a", "--evidence", "Done").Get("output")
	}
	wantIn(t, fails(p.Shell), "ran in a sandbox", "loopx trust")
	p.ran("a:held")

	// Another clone knows nothing of the sandbox, and so runs nothing.
	other := p.In(t.TempDir())
	other.Git("clone", "-q", remote, ".")
	other.OK("sync")
	other.Refused("untrusted_command", "todo", "complete", "a", "--evidence", "Done")

	p.As("runner").OK("todo", "add", "The same, from outside", "--verify", "./probe a; false")
	p.OK("sync")
	fails(p.Shell)
	p.ran("a:held")

	p.OK("setup", "--allow-commands")
	fails(p.Shell)
	p.ran("a:free")
	p.OK("setup", "--allow-commands=false")
	want(t, p.OK("trust"), "commands.0.sandboxed", "true")
	if output := fails(p.Shell); strings.Contains(output, "sandbox") {
		t.Error(output)
	}
	p.ran("a:free")
}

func TestTheServerTakesCommandsFromAnAgentInASandbox(t *testing.T) {
	p := newProbed(t)
	p.OK("todo", "add", "The owner's", "--todo-id", "own", "--verify", "./probe own")
	p.As("ann").OK("todo", "add", "Another's", "--todo-id", "free", "--verify", "./probe free")
	c := serve(t, p.Shell, "--harness", "codex")
	in := func(mode string) {
		c.meta = sdk.Meta{"threadId": "t1", "x-codex-turn-metadata": fields{"sandbox_mode": mode}}
	}
	add := fields{"text": "A", "todo_id": "a", "verify": "./probe a"}
	in("read-only")
	c.call("untrusted_command", "todo_add", add)
	in("workspace-write")
	c.call("", "todo_add", add)
	c.call("", "todo_complete", fields{"todo_id": "a", "run": "./probe run"})
	c.call("", "todo_complete", fields{"todo_id": "own"})
	c.call("untrusted_command", "todo_complete", fields{"todo_id": "free"})
	p.ran("a:held own:free run:held")
}

func TestAnAgentWithoutASandboxKeepsItsRights(t *testing.T) {
	p := newProbed(t)
	p.In(p.tmp).Write("codex", "#!/bin/sh -e\n"+plansAndWorks)
	p.OK("run", "--", filepath.Join(p.tmp, "codex"), "exec", "--sandbox", "danger-full-access")
	p.ran("a-copy:free a:free b:free")
}

func TestTheRunnerRunsNoCommandThatAChildSendsIt(t *testing.T) {
	p := newProbed(t)
	p.run(`cd "$LOOPX_RELAY"
printf 'name: todo.update\nmove: {}\nrequest: {runs: [./probe sent]}\n' >q; echo q >bell
until test -f q.answer; do sleep 0.01; done; cp q.answer "$TMPDIR"`, "--once")
	wantIn(t, read(t, filepath.Join(p.tmp, "q.answer")), "runs no command")
	if _, err := os.Stat(filepath.Join(p.tmp, "probes")); err == nil {
		t.Error("it ran")
	}
}

func TestASystemWithoutNamespacesIsNamedOnce(t *testing.T) {
	p := newProbed(t)
	p.In(p.tmp).Write("codex", "#!/bin/sh -e\ntest $1 = exec\n"+plansAndWorks)
	// Inside a namespace of its own, the test may forbid further ones.
	without := func(command string) string {
		return p.Sh(`PATH=$TMPDIR:$PATH unshare -Ur sh -ec 'echo 0 >/proc/sys/user/max_user_namespaces; ` + command + `' 2>&1`)
	}
	said := without("loopx run --max-turns 2 -- codex exec; loopx run -- codex exec; loopx verify")
	if strings.Count(said, "This system gives loopx no") != 1 {
		t.Errorf("it is not said once in:\n%s", said)
	}
	wantIn(t, p.Run("doctor").Stdout, "This system gives loopx no")

	// It is also said where a check that was stored with no runner is first run.
	for id, door := range map[string]string{"by-hand": "loopx todo complete by-hand --evidence Done", "by-run": "loopx run --once -- true"} {
		p.Sh("rm .git/loopx/sandbox-told")
		p.With("CLAUDECODE=1", "SANDBOX_RUNTIME=1").OK("todo", "add", id, "--todo-id", id, "--verify", "true "+id)
		wantIn(t, without(door), "This system gives loopx no")
	}
}
