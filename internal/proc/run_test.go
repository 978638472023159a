package proc

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
	"unicode/utf8"

	"loopx/internal/testenv"
)

var check = testenv.Check

func path() []string { return []string{"PATH=" + os.Getenv("PATH")} }

func run(t *testing.T, spec Spec) Result {
	t.Helper()
	if spec.Env == nil {
		spec.Env = path()
	}
	result, err := Run(t.Context(), spec)
	check(t, err)
	return result
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(data []byte) (int, error) { return f(data) }

func TestRun(t *testing.T) {
	blocked, unblock := io.Pipe()
	defer func() { check(t, unblock.Close()) }()
	for name, tc := range map[string]struct {
		spec   Spec
		exit   int
		output string
	}{
		"order of streams":  {Spec{Line: "echo a; echo b >&2; echo c; exit 3"}, 3, "a\nb\nc\n"},
		"signal":            {Spec{Line: "kill -KILL $$"}, 137, ""},
		"arguments":         {Spec{Argv: []string{"printf", "%s|", "a b", "$HOME"}}, 0, "a b|$HOME|"},
		"only its own env":  {Spec{Line: `echo "$A-$HOME"`, Env: []string{"A=1"}}, 0, "1-\n"},
		"no input":          {Spec{Line: "cat"}, 0, ""},
		"input":             {Spec{Line: "cat", Stdin: strings.NewReader("hello")}, 0, "hello"},
		"input that blocks": {Spec{Line: "true", Stdin: blocked}, 0, ""},
		"not UTF-8":         {Spec{Line: `printf 'a\377界'`}, 0, "a?界"},
		"a failing copy":    {Spec{Line: "echo a", Stdout: writerFunc(func([]byte) (int, error) { return 0, io.ErrClosedPipe })}, 0, "a\n"},
	} {
		if got := run(t, tc.spec); got.Exit != tc.exit || got.Output != tc.output || got.TimedOut {
			t.Errorf("%s: got %+v, want exit %d and %q", name, got, tc.exit, tc.output)
		}
	}
}

func TestProgramsAreFoundAsAShellInDirWould(t *testing.T) {
	dir := t.TempDir()
	check(t, os.Mkdir(dir+"/bin", 0o755))
	check(t, os.WriteFile(dir+"/bin/tool", []byte("#!/bin/sh\necho found\n"), 0o755))
	check(t, os.WriteFile(dir+"/tool", nil, 0o644))
	for search, name := range map[string]string{dir + ":" + dir + "/bin": "tool", "bin": "tool", "/none": "bin/tool"} {
		if got := run(t, Spec{Argv: []string{name}, Dir: dir, Env: []string{"PATH=" + search}}); got.Output != "found\n" {
			t.Errorf("%s on %s: %+v", name, search, got)
		}
	}
}

func TestCouldNotStart(t *testing.T) {
	for want, spec := range map[error]Spec{
		exec.ErrNotFound: {Argv: []string{"sh"}, Env: []string{"PATH=/none"}},
		fs.ErrNotExist:   {Line: "true", Dir: filepath.Join(t.TempDir(), "none")},
		fs.ErrPermission: {Argv: []string{t.TempDir()}},
	} {
		if got, err := Run(t.Context(), spec); !errors.Is(err, want) || got.Exit != 127 {
			t.Errorf("got %+v, %v; want %v", got, err, want)
		}
	}
	if _, err := Run(t.Context(), Spec{}); err == nil {
		t.Error("ran an empty Spec")
	}
}

func TestTimeout(t *testing.T) {
	got := run(t, Spec{Line: "exec sleep 600", Timeout: 20 * time.Millisecond})
	if !got.TimedOut || got.Exit != 143 || got.Took < 20*time.Millisecond {
		t.Errorf("got %+v", got)
	}
}

// cancelOnOutput runs spec and cancels it once it has printed something.
func cancelOnOutput(t *testing.T, spec Spec) Result {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	spec.Env = path()
	spec.Stdout = writerFunc(func(data []byte) (int, error) { cancel(); return len(data), nil })
	got, err := Run(ctx, spec)
	if !errors.Is(err, context.Canceled) || got.TimedOut {
		t.Errorf("got %+v, %v; want a cancellation", got, err)
	}
	return got
}

func TestCancelLetsTheCommandCleanUp(t *testing.T) {
	got := cancelOnOutput(t, Spec{Line: `trap 'echo bye; exit 5' TERM; echo up; while :; do :; done`, Grace: time.Minute})
	if got.Exit != 5 || got.Output != "up\nbye\n" {
		t.Errorf("got %+v", got)
	}
}

func TestCancelKillsAGrandchildThatIgnoresTERM(t *testing.T) {
	r, w, err := os.Pipe()
	check(t, err)
	got := cancelOnOutput(t, Spec{
		Line:  `(trap '' TERM; echo held >&3; echo up; exec sleep 600) & wait`,
		Grace: 20 * time.Millisecond, ExtraFiles: []*os.File{w},
	})
	// The pipe ends only when all who inherited it are dead.
	check(t, errors.Join(w.Close(), r.SetReadDeadline(time.Now().Add(time.Minute))))
	said, err := io.ReadAll(r)
	check(t, errors.Join(err, r.Close()))
	if got.Exit != 143 || string(said) != "held\n" {
		t.Errorf("got %+v, and %q on descriptor 3", got, said)
	}
}

func TestABackgroundJobIsNeitherAwaitedNorKilled(t *testing.T) {
	pid, err := strconv.Atoi(strings.TrimSpace(run(t, Spec{Line: "sleep 600 & echo $!"}).Output))
	check(t, err)
	check(t, syscall.Kill(pid, syscall.SIGKILL))
}

func TestASlowCopyLosesNothing(t *testing.T) {
	var stdout, stderr strings.Builder
	slow := writerFunc(func(data []byte) (int, error) {
		if stdout.Len() == 0 {
			time.Sleep(3 * linger)
		}
		return stdout.Write(data)
	})
	got := run(t, Spec{Line: "echo oops >&2; printf %50000s x", Stdout: slow, Stderr: &stderr})
	if stdout.Len() != 50000 || stderr.String() != "oops\n" || len(got.Output) != 50005 {
		t.Errorf("copied %d bytes and %q, kept %d", stdout.Len(), &stderr, len(got.Output))
	}
}

func TestLongOutputKeepsItsEnds(t *testing.T) {
	got := run(t, Spec{Line: "seq 100000", Keep: 60}).Output
	if want := "1\n2\n3\n4\n5\n6\n7\n[... 588869 bytes left out ...]\n99999\n100000\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestClipHoldsItsLimitAndSplitsNoCharacter(t *testing.T) {
	text := []byte(strings.Repeat("界a", 50))
	for limit := 1; limit <= len(text)+1; limit++ {
		c := newClip(limit)
		for i := range text {
			c.add(text[i : i+1])
		}
		got := c.String()
		if len(got) > limit || !utf8.ValidString(got) || strings.Contains(got, "?") || limit >= len(text) && got != string(text) {
			t.Fatalf("limit %d: %q", limit, got)
		}
	}
}

func TestJoinSurvivesAShell(t *testing.T) {
	words := []string{"", "a b", "it's", `"`, "$HOME", "`id`", "*", "~", "#", "a\nb", `\`, "{a,b}", "界", "!", "=ls", "a=b"}
	got := run(t, Spec{Line: QuoteAll(append([]string{"printf", "%s|"}, words...)...)}).Output
	if want := strings.Join(words, "|") + "|"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func ExampleJoin() {
	fmt.Println(QuoteAll("loopx", "todo", "add", "--priority=1", "fix Al's bug"))
	fmt.Println(QuoteAll("a=b", "c=d"))
	// Output:
	// loopx todo add --priority=1 'fix Al'\''s bug'
	// 'a=b' c=d
}
