package core

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"loopx/internal/testenv/e2e"
)

// fifo makes a named pipe. To open one end is to wait until the other is opened.
func fifo(t *testing.T) string {
	path := filepath.Join(t.TempDir(), "pipe")
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// interrupt sends a signal, and returns how the command ends.
func (r running) interrupt(t *testing.T, signal os.Signal) e2e.Result {
	if err := r.Process.Signal(signal); err != nil {
		t.Fatal(err)
	}
	state, err := r.Process.Wait()
	if err != nil {
		t.Fatal(err)
	}
	stdout, _ := io.ReadAll(r.out) // the caller judges what came
	stderr, _ := io.ReadAll(r.err)
	return e2e.Result{Exit: state.ExitCode(), Stdout: string(stdout), Stderr: string(stderr)}
}

func TestAnInterruptEndsACommandThatIsBlocked(t *testing.T) {
	t.Parallel()
	sh := e2e.New(t)
	start(sh, "work")
	for signal, args := range map[os.Signal][]string{os.Interrupt: {"todo", "add", "--json", "--from"}, syscall.SIGTERM: {"import", "--json"}} {
		pipe := fifo(t)
		reader := begin(sh, append(args, pipe)...)
		list, err := os.OpenFile(pipe, os.O_WRONLY, 0)
		if err != nil {
			t.Fatal(err)
		}
		defer list.Close()
		fmt.Fprintln(list, "- [ ] half a list")
		r := reader.interrupt(t, signal)
		expect(t, r, "ok", "false", "error_code", "interrupted", "hint", "loopx status")
		if r.Exit != 1 {
			t.Errorf("%q exits %d after %v", args, r.Exit, signal)
		}
	}
	expect(t, sh.OK("todo", "list"), "counts.open", "1")
}

func TestAnInterruptAddsNothingToAnAnswerThatHasBegun(t *testing.T) {
	t.Parallel()
	sh := e2e.New(t)
	long := strings.Repeat("word ", 12_000)
	sh.OK("start-goal", "--goal-text", long, "--scope", long, "--authority", long, "--todo", long)
	export := begin(sh, "export", "--json")
	if _, err := export.out.Peek(1); err != nil { // no more is read, and so the pipe fills
		t.Fatal(err)
	}
	if r := export.interrupt(t, os.Interrupt); r.Exit != 1 || strings.Contains(r.Stdout, "nterrupted") || !strings.Contains(r.Stderr, "Interrupted") {
		t.Errorf("exit %d, and %q", r.Exit, r.Stderr)
	}
}

func TestAnInterruptEndsACheckThatIgnoresTERM(t *testing.T) {
	t.Parallel()
	sh := e2e.New(t)
	start(sh, "work")
	sh.OK("todo", "claim")
	pipe := fifo(t)
	complete := begin(sh.With("PIPE="+pipe), "todo", "complete", "--json", "--run", `trap "" TERM; echo $$ >"$PIPE"; exec sleep 600`)
	text, err := os.ReadFile(pipe)
	if err != nil {
		t.Fatal(err)
	}
	expect(t, complete.interrupt(t, os.Interrupt), "error_code", "interrupted")
	if check, err := strconv.Atoi(strings.TrimSpace(string(text))); err != nil || syscall.Kill(check, 0) == nil {
		t.Errorf("the check %q outlives the command", text)
	}
	expect(t, sh.OK("status"), "counts.claimed", "1")
}

func TestAnInterruptWaitsForWhatMustBeSeenThrough(t *testing.T) {
	t.Parallel()
	sh := e2e.New(t)
	start(sh, "work")
	pipe, sent := fifo(t), filepath.Join(t.TempDir(), "sent")
	sh.OK("notify", "echo >"+pipe+"; sleep 1; touch "+sent) // for longer than any other work is given
	ask := begin(sh.As("alice"), "gate", "add", "Which one?")
	if _, err := os.ReadFile(pipe); err != nil {
		t.Fatal(err)
	}
	r := ask.interrupt(t, os.Interrupt)
	if _, err := os.Stat(sent); err != nil || r.Exit != 0 {
		t.Errorf("the command ended with %+v before its notice was sent: %v", r, err)
	}
}
