package runner

import (
	"os"
	"path/filepath"
	"testing"

	"loopx/internal/testenv/e2e"
)

// sandboxWord makes the test program start a command in a sandbox.
const sandboxWord = "enter-sandbox"

func TestAChildThatCannotWriteGitPlansAsksAndCompletes(t *testing.T) {
	if t.Parallel(); !haveSandbox() {
		t.Skip("this system has no Landlock")
	}
	scratch := t.TempDir()
	s := e2e.New(t).With("TMPDIR=" + scratch)
	s.Write("src/mine.txt", "the user's own, uncommitted")
	s.Write("agent.sh", `set -e
if touch .git/probe || git commit --allow-empty -m probe; then exit 9; fi
case $LOOPX_TODO_ID in
write)
  echo code >src/code.txt
  if loopx todo update --run 'touch .git/escaped' --json | grep -q '"failed":true'; then loopx todo complete; fi ;;
release) loopx gate add "Release it?" --gate-id ship --approval --blocks release ;;
*)
  loopx todo add Write --todo-id write --verify 'test -f src/code.txt'
  loopx todo add Release --todo-id release --after write
  loopx todo complete ;;
esac`)
	s.OK("start-goal", "--goal-id", "g", "--goal-text", "Ship it")
	self, err := os.Executable()
	expect(t, "error", err, nil)

	r := s.OK("run", "--", self, sandboxWord, scratch+":/dev:"+filepath.Join(s.Dir, "src"), "/bin/sh", "agent.sh")
	expect(t, "turns, done and the gate", r.Get("turns")+" "+r.Get("outcomes.done")+" "+r.Get("decision.gate_id"), "3 2 ship")
	expect(t, "the evidence", s.OK("todo", "show", "write").Get("todo.evidence.*.type"), "commit,file,command,check")
	expect(t, "the commit", s.Git("log", "--format=%an: %s", "--name-only"), "runner: Write\n\nsrc/code.txt")
}
