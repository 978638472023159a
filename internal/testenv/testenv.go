// Package testenv gives tests a git of their own, so that no result depends on
// the settings of whoever runs them.
package testenv

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Long reports whether LOOPX_TEST_LONG asks for the long form of each test, as CI does.
func Long() bool { return os.Getenv("LOOPX_TEST_LONG") != "" }

// Size returns how often a test repeats itself: a few times, or many in its long form.
func Size(short, long int) int {
	if Long() {
		return long
	}
	return short
}

// gitConfig names a test user and stops git from leaving background work
// behind, which would race with the removal of the test's directories.
const gitConfig = `[user]
	name = Test User
	email = test@example.com
[init]
	defaultBranch = main
[gc]
	auto = 0
[maintenance]
	auto = false
`

// Env returns an environment with a fresh HOME, whose git configuration holds
// a test identity, and which has no system bus. Only PATH is inherited. The directory that
// LOOPX_TEST_GIT_DIR names, if any, goes first on it, to test another git.
func Env(t testing.TB) []string {
	t.Helper()
	home := tempDir(t)
	if err := os.WriteFile(filepath.Join(home, ".gitconfig"), []byte(gitConfig), 0o600); err != nil {
		t.Fatal(err)
	}
	path := os.Getenv("PATH")
	if dir := os.Getenv("LOOPX_TEST_GIT_DIR"); dir != "" {
		path = dir + string(filepath.ListSeparator) + path
	}
	return []string{"HOME=" + home, "PATH=" + path, "GIT_CONFIG_NOSYSTEM=1", "DBUS_SYSTEM_BUS_ADDRESS=unix:path=" + filepath.Join(home, "no-bus")}
}

// Repo runs git init with initArgs in a new temporary directory, and returns
// that directory.
func Repo(t testing.TB, env []string, initArgs ...string) string {
	t.Helper()
	dir := tempDir(t)
	Git(t, env, dir, append([]string{"init", "--quiet"}, initArgs...)...)
	return dir
}

// Git runs the git on env's PATH in dir and returns its trimmed output. It
// ends the test if git fails.
func Git(t testing.TB, env []string, dir string, args ...string) string {
	t.Helper()
	var stderr bytes.Buffer
	cmd := exec.Command(findGit(env), args...)
	cmd.Dir, cmd.Env, cmd.Stderr = dir, env, &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("git %s: %v\n%s%s", strings.Join(args, " "), err, out, &stderr)
	}
	return strings.TrimSpace(string(out))
}

// findGit searches env's PATH, where os/exec would search this process's.
func findGit(env []string) string {
	var path string
	for _, pair := range env {
		if value, ok := strings.CutPrefix(pair, "PATH="); ok {
			path = value
		}
	}
	for _, dir := range filepath.SplitList(path) {
		if git, err := exec.LookPath(filepath.Join(dir, "git")); err == nil {
			return git
		}
	}
	return "git"
}

// tempDir resolves symbolic links, as git does in the paths that it reports.
func tempDir(t testing.TB) string {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	return dir
}
