// Package e2e runs the real loopx binary in scratch repositories, for the tests under test/.
package e2e

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"loopx/internal/testenv"
)

// Binary is the path of the program under test, once [Main] has begun.
var Binary string

// Main is the TestMain of a package that runs loopx. It builds the program, unless
// LOOPX_TEST_BINARY names one.
func Main(m *testing.M) {
	if signal.Ignored(syscall.SIGHUP) { // as under nohup. Children would ignore it too, unless it is caught here.
		signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP)
	}
	if Binary = os.Getenv("LOOPX_TEST_BINARY"); Binary != "" {
		m.Run()
		return
	}
	dir, err := os.MkdirTemp("", "loopx-test-")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	Binary = filepath.Join(dir, "loopx")
	Build(Binary)
	m.Run()
}

// Build builds the program at a path, or panics.
func Build(path string) {
	build := exec.Command("go", "build", "-o", path, "loopx/cmd/loopx")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		panic(fmt.Sprintf("building loopx: %v\n%s", err, output))
	}
}

// Env is a hermetic environment with loopx first on its PATH.
func Env(t testing.TB) []string {
	env := testenv.Env(t)
	for i, entry := range env {
		if path, found := strings.CutPrefix(entry, "PATH="); found {
			env[i] = "PATH=" + filepath.Dir(Binary) + string(os.PathListSeparator) + path
		}
	}
	return env
}

// Shell is a directory and an environment to run commands in.
type Shell struct {
	T   testing.TB
	Dir string
	Env []string
}

// New gives a shell in a new repository that has no commit.
func New(t testing.TB) Shell {
	env := Env(t)
	return Shell{T: t, Dir: testenv.Repo(t, env), Env: env}
}

// With gives the shell with more variables set.
func (s Shell) With(env ...string) Shell {
	s.Env = slices.Concat(s.Env, env)
	return s
}

// As gives the shell of an agent.
func (s Shell) As(agent string) Shell { return s.With("LOOPX_AGENT_ID=" + agent) }

// In gives the shell in another directory.
func (s Shell) In(dir string) Shell {
	s.Dir = dir
	return s
}

// Command gives a loopx command that has not been started.
func (s Shell) Command(args ...string) *exec.Cmd {
	cmd := exec.Command(Binary, args...)
	cmd.Dir, cmd.Env = s.Dir, s.Env
	return cmd
}

// Result is how a command ended.
type Result struct {
	Exit           int
	Stdout, Stderr string
}

// Run runs loopx. It may be called from any goroutine.
func (s Shell) Run(args ...string) Result {
	var stdout, stderr bytes.Buffer
	cmd := s.Command(args...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	var exit *exec.ExitError
	if err := cmd.Run(); err != nil && !errors.As(err, &exit) {
		return Result{Exit: -1, Stderr: err.Error()}
	}
	return Result{cmd.ProcessState.ExitCode(), stdout.String(), stderr.String()}
}

// OK runs loopx with --json, and fails the test unless it succeeds.
func (s Shell) OK(args ...string) Result {
	s.T.Helper()
	r := s.Run(append([]string{"--json"}, args...)...)
	if r.Exit != 0 || r.Get("ok") != "true" {
		s.T.Fatalf("loopx %q: exit %d\n%s%s", args, r.Exit, r.Stdout, r.Stderr)
	}
	return r
}

// Refused runs loopx with --json, and fails the test unless it is refused with the code.
func (s Shell) Refused(code string, args ...string) Result {
	s.T.Helper()
	r := s.Run(append([]string{"--json"}, args...)...)
	if r.Exit != 1 || r.Get("error_code") != code || r.Get("hint") == "" {
		s.T.Fatalf("loopx %q: want %s, got exit %d\n%s%s", args, code, r.Exit, r.Stdout, r.Stderr)
	}
	return r
}

// Git runs git and gives what it printed.
func (s Shell) Git(args ...string) string {
	s.T.Helper()
	return testenv.Git(s.T, s.Env, s.Dir, args...)
}

// ShFunctions starts a script in which "commit [MESSAGE]" commits everything.
const ShFunctions = "commit() { git add -A; git commit -qm \"${1:-More}\"; }\n"

// Sh runs such a script, which must succeed, and gives what it printed.
func (s Shell) Sh(script string) string {
	s.T.Helper()
	cmd := exec.Command("sh", "-ec", ShFunctions+script)
	cmd.Dir, cmd.Env = s.Dir, s.Env
	out, err := cmd.CombinedOutput()
	if err != nil {
		s.T.Fatalf("%s: %v\n%s", script, err, out)
	}
	return strings.TrimSpace(string(out))
}

// Write writes a file below the shell's directory. One that starts with #! can be run.
func (s Shell) Write(name, content string) {
	s.T.Helper()
	path, mode := filepath.Join(s.Dir, name), os.FileMode(0o644)
	if strings.HasPrefix(content, "#!") {
		mode = 0o755
	}
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), mode)); err != nil {
		s.T.Fatal(err)
	}
}

// Get gives the value at a path such as "todo.evidence.0.level" in the JSON that
// was printed, as text. A last step of "#" gives a list's length; a step of "*"
// takes every item, and the values are joined by commas. What is absent is "".
func (r Result) Get(path string) string {
	decoder := json.NewDecoder(strings.NewReader(r.Stdout))
	decoder.UseNumber()
	var root any
	if decoder.Decode(&root) != nil {
		return ""
	}
	return lookUp(root, strings.Split(path, "."))
}

func lookUp(value any, steps []string) string {
	if value == nil {
		return ""
	}
	if len(steps) == 0 {
		return fmt.Sprint(value)
	}
	if object, ok := value.(map[string]any); ok {
		return lookUp(object[steps[0]], steps[1:])
	}
	list, _ := value.([]any)
	switch i, err := strconv.Atoi(steps[0]); {
	case steps[0] == "#":
		return strconv.Itoa(len(list))
	case steps[0] == "*":
		values := make([]string, len(list))
		for i, item := range list {
			values[i] = lookUp(item, steps[1:])
		}
		return strings.Join(values, ",")
	case err == nil && i < len(list):
		return lookUp(list[i], steps[1:])
	}
	return ""
}

// Shared gives the path of reference data that lies beside the checkout, and skips
// the test where that is absent.
func Shared(t testing.TB, elem ...string) string {
	t.Helper()
	dir, _ := os.Getwd() // without it, nothing is found
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			break
		}
	}
	path := filepath.Join(append([]string{dir, "..", "shared"}, elem...)...)
	if _, err := os.Stat(path); err != nil {
		t.Skipf("no reference data: %v", err)
	}
	return path
}
