package cli

import (
	"os"
	"path/filepath"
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
