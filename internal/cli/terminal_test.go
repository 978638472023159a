package cli

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"loopx/internal/cli/app"
	"loopx/internal/testenv"
)

func TestATerminalObeysNothingInAPatch(t *testing.T) {
	env := testenv.Env(t)
	dir := testenv.Repo(t, env)
	onScreen := func(args ...string) string {
		var out strings.Builder
		a := &app.State{Out: &out, Err: &out, Env: append(env, "TERM=xterm", "NO_COLOR="), Screen: true}
		if code := run(t.Context(), a, append(args, "--project", dir, "--agent-id", "ann")); code != 0 {
			t.Fatalf("%q: exit %d\n%s", args, code, &out)
		}
		return out.String()
	}
	onScreen("start-goal", "Hide a line", "--todo", "Hide it")
	onScreen("todo", "claim")
	if err := os.WriteFile(filepath.Join(dir, "a\x1b[2J.sh"), []byte("rm x\r\x1b[2K\u202eok\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	patch, stat := onScreen("todo", "diff"), onScreen("todo", "diff", "--stat")
	if !strings.Contains(patch, "\x1b[32m"+`+rm x\u000d\u001b[2K\u202eok`+"\x1b[0m\n") || !strings.Contains(stat, `a\u001b[2J.sh`) || strings.Contains(patch+stat, "\x1b[2J") {
		t.Errorf("got %q and %q", patch, stat)
	}
}

func TestAPersonSeesEveryGoalAndAScriptIsAskedWhich(t *testing.T) {
	env := testenv.Env(t)
	dir := testenv.Repo(t, env)
	says := func(screen bool, wantExit int, command string, wanted ...string) {
		t.Helper()
		var out strings.Builder
		exit := run(t.Context(), &app.State{Out: &out, Err: &out, Env: append(env, "NO_COLOR=1"), Screen: screen}, append(strings.Fields(command), "--project", dir))
		if exit != wantExit || slices.ContainsFunc(wanted, func(part string) bool { return !strings.Contains(out.String(), part) }) {
			t.Errorf("%s: exit %d, want %d and %q in:\n%s", command, exit, wantExit, wanted, &out)
		}
	}
	says(false, 0, "start-goal Document --goal-id docs")
	says(false, 0, "start-goal Parse --goal-id parser --private")
	says(false, 0, "gate add Which --goal-id parser")
	says(true, 0, "status", "Needs you: 1", "Document", "Parse", "Next: loopx status --goal-id parser")
	says(false, 1, "status", "Say which goal")
	says(true, 1, "status --json", "goal_ambiguous")
	says(true, 1, "status --agent-id ann", "Say which goal")
	says(false, 0, "goal pause --goal-id parser")
	says(true, 0, "status", "Other goals: parser (paused)", "Document")
	says(true, 2, "todo done", "Did you mean loopx todo complete?")
	says(true, 2, "todo clam", "Did you mean loopx todo claim?")
	says(true, 2, "claim", "Did you mean loopx todo claim?")
}
