package runner

import (
	"strings"
	"testing"

	"loopx/internal/testenv/e2e"
)

// deniedMake is a stand-in for Claude Code that notes its arguments, and is denied a command.
const deniedMake = `printf '%s\n' "$@" >.git/args
echo '{"type":"assistant","message":{"content":[{"id":"1","name":"Bash","input":{"command":"make lint && git commit -am x"}}]}}'
echo '{"type":"result","permission_denials":[{"tool_use_id":"1"}]}'`

// permitted takes a turn, and returns the rules that the agent got for anything but loopx.
func permitted(s e2e.Shell, flags ...string) string {
	standIn(s, deniedMake).OK(append([]string{"run", "--agent", "claude", "--once"}, flags...)...)
	var rules []string
	for arg := range strings.SplitSeq(read(s.Dir, ".git/args"), "\n") {
		if strings.HasPrefix(arg, "Bash(") && !strings.HasPrefix(arg, "Bash(loopx ") {
			rules = append(rules, arg)
		}
	}
	return strings.Join(rules, " ")
}

func TestOnlyTheOwnersWordInThisClonePermitsACommand(t *testing.T) {
	s := project(t)
	s.OK("goal", "edit", "--max-attempts", "20", "--idle-turns", "20", "--keep-passing", "git status")
	s.As("claude").OK("todo", "add", "Mine", "--todo-id", "mine", "--priority", "P0", "--verify", "sh mine.sh")
	expect(t, "with an agent's check", permitted(s), "Bash(git status)")
	expect(t, "the question", s.OK("gate", "show", "allow-1").Get("gate.question"), "May unattended agents run `make lint`, with any further arguments?")
	s.OK("gate", "answer", "allow-1", "approve")
	s.OK("trust")
	expect(t, "once trusted and approved", permitted(s, "--allow", "go  test"), "Bash(go test:*) Bash(sh mine.sh) Bash(git status) Bash(make lint:*)")
	expect(t, "in a command line of the user's", permitted(s, "--", "claude", "-p"), "")

	other := e2e.New(t)
	other.Git("fetch", "-q", s.Dir, "refs/loopx/goals/*:refs/loopx/goals/*")
	if hint := standIn(other, deniedMake).Refused("untrusted_command", "run", "--agent", "claude", "--once").Get("hint"); !strings.HasPrefix(hint, "loopx trust") {
		t.Errorf("the owner is told to run %s", hint)
	}
	other.OK("goal", "edit", "--keep-passing", "true")
	other.OK("todo", "edit", "mine", "--verify", "false")
	expect(t, "in another clone", permitted(other), "Bash(false) Bash(true)")
	other.OK("trust")
	expect(t, "once that trusts it", permitted(other), "Bash(false) Bash(true) Bash(make lint:*)")

	s.OK("gate", "answer", "allow-1", "reject")
	expect(t, "once taken back", permitted(s), "Bash(sh mine.sh) Bash(git status)")
	expect(t, "questions", s.OK("gate", "list").Get("gates.*.gate_id"), "allow-1")
	expect(t, "a pattern's exit code", s.Run("run", "--agent", "claude", "--allow", "go *").Exit, 2)
}

func TestAnAgentGainsNoRightByWritingACheck(t *testing.T) {
	s := project(t)
	agent := `cat >.git/prompt
loopx todo add Mine --todo-id mine --verify 'touch .git/by-check'
loopx todo add Allowed --todo-id allowed --verify 'touch .git/allowed'
loopx todo update --run 'touch .git/by-run'
touch a.txt`
	standIn(s, agent).OK("run", "--agent", "claude", "--once", "--allow", "touch .git/allowed")
	if !strings.Contains(read(s.Dir, ".git/prompt"), "in a sandbox") {
		t.Skip("this system has no sandbox that keeps .git from a command")
	}
	s.OK("todo", "complete", "allowed")
	s.Refused("verify_failed", "todo", "complete", "mine")
	expect(t, "what was made", s.Sh("ls .git | grep -e by- -e allowed"), "allowed")
}

func TestAYesThatIsTakenBackPutsTheAgentsChecksInASandbox(t *testing.T) {
	s := project(t)
	s.Write("Makefile", "lint:\n\ttouch .git/by-$(BY)\n")
	asked := standIn(s, deniedMake).Run("run", "--agent", "claude", "--once")
	if hint := "see `loopx gate show allow-1 --goal-id " + s.OK("status").Get("goal_id") + "`"; !strings.Contains(asked.Stdout+asked.Stderr, hint) {
		t.Errorf("the owner is not told to %s:\n%s%s", hint, asked.Stdout, asked.Stderr)
	}
	s.OK("gate", "answer", "allow-1", "approve")
	agent := `cat >.git/prompt
for id in early late kept; do loopx todo add $id --todo-id $id --verify "make lint BY=$id | tail -1; test -f .git/by-$id"; done`
	standIn(s, agent).OK("run", "--agent", "claude", "--once", "--allow", "make lint BY=kept")
	if !strings.Contains(read(s.Dir, ".git/prompt"), "in a sandbox") {
		t.Skip("this system has no sandbox that keeps .git from a command")
	}
	s.OK("todo", "complete", "early")
	s.OK("gate", "answer", "allow-1", "reject")
	s.Refused("verify_failed", "todo", "complete", "late")
	s.OK("todo", "complete", "kept")
	expect(t, "what was made", s.Sh("ls .git | grep by- | xargs"), "by-early by-kept")
	s.OK("trust")
	s.OK("todo", "complete", "late")
}

func TestClaudeIsHandedWhatTheTightestCapHasLeft(t *testing.T) {
	s := project(t)
	s.OK("quota", "set", "--cost", "5")
	s.OK("quota", "set", "--all-goals", "--cost", "2")
	agent := `for last; do :; done; echo "$last" >>.git/caps; echo '{"type":"result","total_cost_usd":0.75}'`
	standIn(s, agent).OK("run", "--agent", "claude", "--max-turns", "2")
	expect(t, "the caps", read(s.Dir, ".git/caps"), "2\n1.25")
}
