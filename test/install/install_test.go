// Package install tests the release files and install.sh.
package install

import (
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

const (
	nobody = 65534
	// oddPrefix is relative, and has what a shell would not take as it is.
	oddPrefix = `o'b "$x" 工具`
)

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

var must = testenv.Check

func (a account) run(script string, args ...string) (string, error) {
	cmd := exec.Command("sh", append([]string{"-ec", script, "sh"}, args...)...)
	cmd.Dir, cmd.SysProcAttr = a.home, &syscall.SysProcAttr{Credential: a.user}
	cmd.Env = []string{"HOME=" + a.home, "PATH=/usr/local/bin:/usr/bin:/bin", "SHELL=/bin/bash", "GIT_CONFIG_NOSYSTEM=1"}
	output, err := cmd.CombinedOutput()
	return string(output), err
}

// mentions ends the test unless a script succeeded, and printed each part.
func mentions(t *testing.T, err error, output string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err != nil || !strings.Contains(output, part) {
			t.Fatalf("want %q, got %v\n%s", part, err, output)
		}
	}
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
	const version = "1.2.3-rc1-4-gabc"
	dist := openDir(t)
	// Without -trimpath, the build shares the cache of every other.
	build(t, nil, "make", "dist", "DIST="+dist, "VERSION="+version, "BUILDFLAGS=", "TARGETS="+runtime.GOOS+"/"+runtime.GOARCH)
	script, name := filepath.Join(dist, "install.sh"), "loopx_"+version+"_"+runtime.GOOS+"_"+runtime.GOARCH+".tar.gz"
	archive := filepath.Join(dist, name)
	server := httptest.NewServer(http.FileServer(http.Dir(dist)))
	t.Cleanup(server.Close)

	t.Run("archive", func(t *testing.T) {
		t.Parallel()
		a := newAccount(t)
		output, err := a.run(`mkdir .local elsewhere; ln -s ../elsewhere .local/share; "$@"; cd elsewhere
			test -s bash-completion/completions/loopx; grep -c spf13/cobra doc/loopx/THIRD-PARTY; gzip -dc man/man1/loopx-todo-claim.1.gz`, script, archive)
		mentions(t, err, output, "Installed loopx 1.2.3", ">> ~/.bashrc", `\-\-lease D`, ".SH EXAMPLE")
		a.worksAGoal(a.home + "/.local/bin")
	})

	t.Run("URL", func(t *testing.T) {
		t.Parallel()
		a := newAccount(t)
		// The advice about PATH is followed to the letter, and a running loopx is then replaced.
		output, err := a.run(`export PREFIX=$3; "$1" "$2" | tail -n 1 | sh; . ./.bashrc; cd /; loopx version; cd
			: >"$3/share/man/man1/loopx-gone.1.gz"; mkfifo in out; loopx mcp <in >out & exec 3>in 4<out
			echo '{"jsonrpc":"2.0","id":1,"method":"ping"}' >&3; read -r pong <&4
			PATH=$PWD/$3/bin/:$PATH "$1" "$2"; test ! -e "$3/share/man/man1/loopx-gone.1.gz"`, script, server.URL+"/"+name+"?from=test", oddPrefix)
		if mentions(t, err, output, "Installed loopx 1.2.3"); strings.Contains(output, "Your PATH") {
			t.Errorf("PATH is right, and yet:\n%s", output)
		}
		a.worksAGoal(filepath.Join(a.home, oddPrefix, "bin"))
	})

	t.Run("a slip is named, and nothing is installed", func(t *testing.T) {
		t.Parallel()
		const listed = `tar -czf x.tgz x; sum=$(sha256sum x.tgz || shasum -a 256 x.tgz); echo "$sum" >SHA256SUMS; "$1" x.tgz`
		for says, line := range map[string]string{
			"cannot get":                   `"$1" x.tgz`,
			"no SHA256SUMS":                `: >x.tgz; "$1" x.tgz`,
			"does not list x.tgz":          `: >x.tgz; : >SHA256SUMS; "$1" x.tgz`,
			"does not match its checksum":  `"$1" "$2" 1234`,
			"is not a release of loopx":    `mkdir x; ` + listed,
			"does not run on this system":  `mkdir -p x/bin; printf '\177ELF\0' >x/bin/loopx; chmod +x x/bin/loopx; ` + listed,
			"cannot write to":              `mkdir -p .local/bin; chmod 555 .local/bin; "$1" "$2"`,
			"nor a git repository":         `"$1" .`,
			"does not hold loopx's source": `git init -q 'c#'; "$1" 'c#'`,
		} {
			a := newAccount(t)
			output, err := a.run(line, script, archive)
			if left, _ := os.ReadDir(a.home + "/.local/bin"); err == nil || !strings.Contains(output, says) || len(left) > 0 {
				t.Errorf("want %q and nothing installed, got %v and %v\n%s", says, err, left, output)
			}
		}
	})

	t.Run("deb", func(t *testing.T) {
		t.Parallel()
		if _, err := exec.LookPath("dpkg-deb"); err != nil {
			t.Skip(err)
		}
		a := newAccount(t)
		output, err := a.run(`dpkg-deb --field "$1" Version Depends; dpkg-deb --extract "$1" root`, filepath.Join(dist, "loopx_"+version+"_"+runtime.GOARCH+".deb"))
		mentions(t, err, output, "Version: 1.2.3~rc1+4.gabc\nDepends: git")
		a.worksAGoal(a.home + "/root/usr/bin")
	})

	t.Run("git", func(t *testing.T) {
		t.Parallel()
		checkout, err := filepath.Abs("../..")
		must(t, err)
		if _, err := os.Stat(checkout + "/.git"); err != nil {
			t.Skip(err)
		}
		prefix := openDir(t)
		env := []string{"PREFIX=" + prefix}
		if !testenv.Long() { // in a new clone every package is compiled again, so this go unpacks what was built above
			unpack := filepath.Join(t.TempDir(), "go")
			must(t, os.WriteFile(unpack, []byte("#!/bin/sh\ntar -xzf \"$ARCHIVE\" --strip-components 1\n"), 0o755))
			env = append(env, "GO="+unpack, "ARCHIVE="+archive)
		}
		build(t, env, script, "file://"+checkout)
		newAccount(t).worksAGoal(prefix + "/bin")
	})
}
