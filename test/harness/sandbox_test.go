package harness

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"loopx/internal/testenv/e2e"
)

func TestAWriteInsideCodexsSandboxSaysSo(t *testing.T) {
	dir, err := os.MkdirTemp("", "loopx-sandbox-")
	if err != nil {
		t.Fatal(err)
	}
	owner := e2e.New(t).In(dir).With("HOME=" + dir)
	sh := func(line string) {
		t.Helper()
		cmd := exec.Command("sh", "-ec", line, "sh", e2e.Binary)
		if cmd.Dir = dir; cmd.Run() != nil {
			t.Errorf("%s failed", line)
		}
	}
	t.Cleanup(func() { sh("chmod -R u+w . && rm -rf \"$PWD\"") })
	owner.OK("start-goal", "--init", "--goal-text", "Ship")
	sh(`cp "$1" loopx && chmod -R a+rX . && chmod -R a-w .git`)
	// Root may write anywhere, so it runs the agent's commands as nobody.
	var as syscall.SysProcAttr
	if os.Getuid() == 0 {
		as.Credential = &syscall.Credential{Uid: 65534, Gid: 65534}
		sh("chown -R 65534:65534 .")
	}
	inside := func(args ...string) e2e.Result {
		cmd := owner.With("CODEX_THREAD_ID=t1").Command(append(args, "--json")...)
		cmd.Path, cmd.SysProcAttr = filepath.Join(dir, "loopx"), &as
		output, err := cmd.Output()
		if errors.Is(err, syscall.EPERM) {
			t.Skip("root cannot become another user here")
		}
		return e2e.Result{Stdout: string(output)}
	}
	want(t, inside("quota", "should-run"), "should_run", "true")
	refusal := inside("todo", "claim")
	want(t, refusal, "error_code", "read_only")
	wantIn(t, refusal.Get("error"), "Codex's sandbox", "MCP tools")
	wantIn(t, refusal.Get("hint"), "loopx setup codex")
}
