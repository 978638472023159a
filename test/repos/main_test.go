// Package repos takes a goal to its end, through the real binary, in each kind of repository.
package repos

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"loopx/internal/testenv"
	"loopx/internal/testenv/e2e"
)

func TestMain(m *testing.M) { e2e.Main(m) }

const goalRef = "refs/loopx/goals/g"

var must = testenv.Check

// expect holds a result to pairs of a JSON path and its value.
func expect(t testing.TB, r e2e.Result, pairs ...string) {
	t.Helper()
	for ; len(pairs) > 0; pairs = pairs[2:] {
		if got := r.Get(pairs[0]); got != pairs[1] {
			t.Fatalf("%s is %q, want %q, in %s%s", pairs[0], got, pairs[1], r.Stdout, r.Stderr)
		}
	}
}

// user runs loopx in a shell, under another uid if it has one.
type user struct {
	e2e.Shell
	binary string
	id     *syscall.Credential
}

func me(sh e2e.Shell) user { return user{Shell: sh, binary: e2e.Binary} }

// staff is the group of every user that [others] makes.
const staff = 54320

// others gives users who are not root, in the shell's directory. Only root can be them.
func others(sh e2e.Shell, n int) []user {
	t, home := sh.T, openDir(sh.T)
	program, err := os.ReadFile(e2e.Binary)
	must(t, err)
	// No process may start while the copy is open, or it inherits the file and makes it busy.
	syscall.ForkLock.RLock()
	err = os.WriteFile(home+"/loopx", program, 0o755)
	syscall.ForkLock.RUnlock()
	must(t, err)
	sh.In(home).Write(".gitconfig", "[safe]\ndirectory = *\n")
	users := make([]user, n)
	for i := range users {
		uid := uint32(staff + 1 + i)
		users[i] = user{sh.With("HOME="+home, "PATH="+home+":"+os.Getenv("PATH")), home + "/loopx", &syscall.Credential{Uid: uid, Gid: uid, Groups: []uint32{staff}}}
	}
	return users
}

// openDir makes a scratch directory that every user can reach.
func openDir(t testing.TB) string {
	dir := t.TempDir()
	must(t, errors.Join(os.Chmod(filepath.Dir(dir), 0o755), os.Chmod(dir, 0o755)))
	return dir
}

func (u user) as(agent string) user {
	u.Shell = u.As(agent)
	return u
}

// try runs loopx with --json.
func (u user) try(args ...string) e2e.Result {
	u.T.Helper()
	var stdout, stderr bytes.Buffer
	cmd := u.Command(append([]string{"--json"}, args...)...)
	cmd.Path, cmd.SysProcAttr = u.binary, &syscall.SysProcAttr{Credential: u.id}
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); !errors.As(err, new(*exec.ExitError)) {
		must(u.T, err)
	}
	return e2e.Result{Exit: cmd.ProcessState.ExitCode(), Stdout: stdout.String(), Stderr: stderr.String()}
}

// ok is try for what must succeed.
func (u user) ok(args ...string) e2e.Result {
	u.T.Helper()
	r := u.try(args...)
	expect(u.T, r, "ok", "true")
	return r
}

func walk(t testing.TB, dir string, visit func(path string, info fs.FileInfo) error) {
	t.Helper()
	must(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err != nil {
			return err
		}
		return visit(path, info)
	}))
}

// theirs describes all that is the project's own: HEAD, the index, the settings, the
// other refs and the working tree, but for the one file that the tests write.
func theirs(sh e2e.Shell) string {
	var all strings.Builder
	add := func(path string) {
		data, _ := os.ReadFile(path) // an absent file is as good as an empty one
		fmt.Fprintf(&all, "%s %x\n", path, sha256.Sum256(data))
	}
	paths := sh.Git("rev-parse", "--path-format=absolute", "--git-path", "HEAD", "--git-path", "index", "--git-path", "config", "--git-path", "shallow")
	for path := range strings.SplitSeq(paths, "\n") {
		add(path)
	}
	all.WriteString(sh.Git("rev-parse", "HEAD", "--symbolic-full-name", "HEAD") + "\n")
	for line := range strings.Lines(sh.Git("for-each-ref") + "\n") {
		if !strings.Contains(line, "\trefs/loopx/") {
			all.WriteString(line)
		}
	}
	if isBare(sh) {
		return all.String()
	}
	walk(sh.T, sh.Dir, func(path string, info fs.FileInfo) error {
		if info.IsDir() && info.Name() == ".git" {
			return filepath.SkipDir
		}
		if info.Name() != made {
			add(path)
		}
		return nil
	})
	return all.String()
}

func isBare(sh e2e.Shell) bool { return sh.Git("rev-parse", "--is-bare-repository") == "true" }
