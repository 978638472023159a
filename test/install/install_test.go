// Package install tests the release files and install.sh.
package install

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"loopx/internal/testenv"
)

const nobody = 65534

// account is a user who is not root, with a home of their own.
type account struct {
	t    *testing.T
	home string
	user *syscall.Credential
}

func newAccount(t *testing.T) account {
	a := account{t: t, home: openDir(t)}
	if os.Geteuid() == 0 {
		a.user = &syscall.Credential{Uid: nobody, Gid: nobody}
		must(t, os.Chown(a.home, nobody, nobody))
	}
	return a
}

// openDir makes a scratch directory that every user can reach.
func openDir(t *testing.T) string {
	dir, err := os.MkdirTemp("", "loopx install ")
	must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	must(t, os.Chmod(dir, 0o755))
	return dir
}

func must(t *testing.T, err error) {
	if t.Helper(); err != nil {
		t.Fatal(err)
	}
}

func (a account) run(script string, args ...string) (string, error) {
	cmd := exec.Command("sh", append([]string{"-ec", script, "sh"}, args...)...)
	cmd.Dir, cmd.SysProcAttr = a.home, &syscall.SysProcAttr{Credential: a.user}
	cmd.Env = []string{"HOME=" + a.home, "PATH=/usr/local/bin:/usr/bin:/bin", "SHELL=/bin/bash", "GIT_CONFIG_NOSYSTEM=1"}
	output, err := cmd.CombinedOutput()
	return string(output), err
}

// worksAGoal takes a goal to its end with the loopx in a directory.
func (a account) worksAGoal(bin string) {
	a.t.Helper()
	output, err := a.run(`PATH=$1:$PATH; test "$(id -u)" != 0; mkdir project; cd project
		loopx start-goal --init --goal-text "Make a file" --todo "Make it" --done-when "test -f made"
		loopx todo claim; touch made; loopx todo complete; loopx doctor; loopx version; loopx status --json`, bin)
	if err != nil || !strings.Contains(output, `"goal_state":"complete"`) || !strings.Contains(output, "schema 1.") {
		a.t.Errorf("%v\n%s", err, output)
	}
}

// build runs a command that compiles, and so needs this machine's Go and its caches.
func build(t *testing.T, env []string, argv ...string) {
	t.Helper()
	settings, err := exec.Command("go", "env", "GOCACHE", "GOMODCACHE", "GOFLAGS").Output()
	must(t, err)
	values := strings.Split(string(settings), "\n")
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir = "../.."
	cmd.Env = append(testenv.Env(t), "GOCACHE="+values[0], "GOMODCACHE="+values[1], "GOFLAGS="+values[2], "GOPROXY=off", "GOTOOLCHAIN=local")
	cmd.Env = append(cmd.Env, env...)
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%q: %v\n%s", argv, err, output)
	}
}

func TestRelease(t *testing.T) {
	if testing.Short() {
		t.Skip("it compiles loopx again")
	}
	dist := openDir(t)
	// Without -trimpath, the build shares the cache of every other.
	build(t, nil, "make", "dist", "DIST="+dist, "VERSION=1.2.3", "BUILDFLAGS=", "TARGETS="+runtime.GOOS+"/"+runtime.GOARCH)
	script, name := filepath.Join(dist, "install.sh"), "loopx_1.2.3_"+runtime.GOOS+"_"+runtime.GOARCH+".tar.gz"
	server := httptest.NewServer(http.FileServer(http.Dir(dist)))
	defer server.Close()

	for kind, source := range map[string]string{"archive": filepath.Join(dist, name), "URL": server.URL + "/" + name} {
		t.Run(kind, func(t *testing.T) {
			a := newAccount(t)
			output, err := a.run(`"$@"; test -s .local/share/man/man1/loopx-todo-claim.1.gz; test -s .local/share/bash-completion/completions/loopx`, script, source)
			if err != nil || !strings.Contains(output, "Installed loopx 1.2.3") || !strings.Contains(output, ">> ~/.bashrc") {
				t.Fatalf("%v\n%s", err, output)
			}
			a.worksAGoal(a.home + "/.local/bin")
		})
	}

	t.Run("what cannot be verified is not installed", func(t *testing.T) {
		a := newAccount(t)
		for says, line := range map[string]string{
			"no SHA256SUMS":               `cp "$2/$3" .; "$1" "$3"`,
			"does not match its checksum": `cp "$2/$3" .; cp "$2/SHA256SUMS" .; echo >>"$3"; trap 'rm SHA256SUMS' EXIT; "$1" "$3"`,
		} {
			output, err := a.run(line, script, dist, name)
			if _, absent := os.Stat(a.home + "/.local"); err == nil || !strings.Contains(output, says) || !errors.Is(absent, os.ErrNotExist) {
				t.Errorf("want %q and nothing installed, got %v\n%s", says, err, output)
			}
		}
	})

	t.Run("deb", func(t *testing.T) {
		if _, err := exec.LookPath("dpkg-deb"); err != nil {
			t.Skip(err)
		}
		a := newAccount(t)
		output, err := a.run(`dpkg-deb --field "$1" Version Depends; dpkg-deb --extract "$1" root`, filepath.Join(dist, "loopx_1.2.3_"+runtime.GOARCH+".deb"))
		if err != nil || !strings.Contains(output, "Version: 1.2.3\nDepends: git") {
			t.Fatalf("%v\n%s", err, output)
		}
		a.worksAGoal(a.home + "/root/usr/bin")
	})

	t.Run("git", func(t *testing.T) {
		checkout, err := filepath.Abs("../..")
		must(t, err)
		if _, err := os.Stat(checkout + "/.git"); err != nil {
			t.Skip(err)
		}
		prefix := openDir(t)
		build(t, []string{"PREFIX=" + prefix}, script, "file://"+checkout)
		newAccount(t).worksAGoal(prefix + "/bin")
	})
}
