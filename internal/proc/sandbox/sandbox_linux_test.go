package sandbox

import (
	"context"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"

	"loopx/internal/proc"
)

// place is a working directory with a .git, and a home beside it.
type place struct {
	*testing.T
	means     Means
	policy    Policy
	dir, home string
}

func newPlace(t *testing.T, means Means) place {
	t.Parallel()
	p := place{T: t, means: means, dir: filepath.Join(t.TempDir(), "a b"), home: t.TempDir()}
	p.policy = Policy{Guarded: []string{".git", ".absent"}, ReadOnly: []string{p.home}, Cache: filepath.Join(p.dir, ".git", "cache")}
	if err := os.MkdirAll(filepath.Join(p.dir, ".git"), 0o777); err != nil {
		t.Fatal(err)
	}
	if !p.policy.works(means, os.Environ()) {
		t.Skip("this system lacks the means")
	}
	return p
}

// run runs a script, and returns how it ended.
func (p place) run(script string) proc.Result {
	p.Helper()
	ran, err := proc.Run(p.Context(), proc.Spec{
		Line: script, Dir: p.dir, Env: []string{"PATH=" + os.Getenv("PATH"), "HOME=" + p.home},
		Wrap: func(cmd *exec.Cmd) (func(), error) { return p.policy.wrap(cmd, p.means) },
	})
	if err != nil {
		p.Fatal(err)
	}
	return ran
}

func (p place) want(passes bool, scripts ...string) {
	p.Helper()
	for _, script := range scripts {
		if ran := p.run(script); ran.Passed() != passes || ran.Exit >= exitNotEntered {
			p.Errorf("%s: exit %d\n%s", script, ran.Exit, ran.Output)
		}
	}
}

func (p place) needs(programs ...string) {
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			p.Skip("needs " + program)
		}
	}
}

// listen returns the address of a server outside the sandbox.
func (p place) listen(network, address string) net.Addr {
	server, err := net.Listen(network, address)
	if err != nil {
		p.Fatal(err)
	}
	p.Cleanup(func() { _ = server.Close() })
	return server.Addr()
}

func (p place) connectToServer() string {
	p.needs("bash")
	return "bash -c ': </dev/tcp/127.0.0.1/" + strconv.Itoa(p.listen("tcp", "127.0.0.1:0").(*net.TCPAddr).Port) + "'"
}

// outside returns a directory that is neither temporary nor named by the policy.
func (p place) outside() string {
	dir, err := os.MkdirTemp("/var/tmp", "loopx-sandbox-")
	if err != nil {
		p.Skip(err)
	}
	p.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

const allowed = `echo 1 >a; mkdir d; mv a d; ln d/a b; rm -r d b; rm "$(mktemp)"; echo 1 >/dev/null; echo 1 >/dev/stderr; ls .git ~; mkdir -p "$GOCACHE"`

func TestNamespacesKeepACommandToItsDirectory(t *testing.T) {
	p := newPlace(t, Namespaces)
	outside := p.outside()
	p.want(true, "set -e; "+allowed, `test "$(id -u)" = `+strconv.Itoa(os.Geteuid()), `grep -q 'CapEff:.0*$' /proc/self/status`)
	p.want(false, "touch .git/x", "mv .git git", "touch .absent/x", "rmdir .absent", "touch ~/x", "ln -s ~ home; touch home/x",
		"touch "+outside+"/x", "chmod 777 "+outside, p.connectToServer())
	if _, err := os.Stat(filepath.Join(p.dir, ".absent")); err == nil {
		t.Error("the stand-in stays")
	}
	if ran := p.run("echo out; exit 7"); ran.Exit != 7 || ran.Output != "out\n" {
		t.Errorf("got %+v", ran)
	}
}

func TestLandlockAloneKeepsACommandToItsDirectory(t *testing.T) {
	p := newPlace(t, Landlock)
	p.want(true, "set -e; "+allowed)
	p.want(false, "touch "+p.outside()+"/x")
	if version, _ := ll.LandlockGetABIVersion(); version >= 4 {
		p.want(false, p.connectToServer())
	}
}

func TestACommandReachesOnlyItsOwnProcesses(t *testing.T) {
	p := newPlace(t, Namespaces)
	if version, _ := ll.LandlockGetABIVersion(); version < 9 {
		t.Skip("this kernel's Landlock does not cover Unix sockets")
	}
	p.needs("node")
	dial := func(path string) string { return `require("net").connect("` + path + `", () => process.exit(0))` }
	p.want(false, "kill -0 "+strconv.Itoa(os.Getpid()), "node -e '"+dial(p.listen("unix", filepath.Join(p.outside(), "s")).String())+"'")
	p.want(true, "sleep 9 & kill $!", `node -e 'require("net").createServer().listen("s", () => `+dial("s")+")'")
}

func TestOrdinaryBuildsWork(t *testing.T) {
	for name, script := range map[string]string{
		// A package with no import, since an empty cache would have to build the standard library.
		"go": `echo 'module m' >go.mod; echo 'package m' >m.go; go build -buildvcs=false ./...; go test -buildvcs=false ./...; test -s "$GOCACHE/README"`,
		"npm": `echo '{"scripts": {"test": "node t.js"}}' >package.json
			echo 's = require("net").createServer().listen(0, "127.0.0.1", () => require("net").connect(s.address().port, "127.0.0.1", () => process.exit(0)))' >t.js
			npm test --offline --no-update-notifier`,
		"pytest": `printf 'def test_it(tmp_path):\n    (tmp_path / "f").touch()\n' >test_it.py; pytest -q --basetemp=tmp; test -d .pytest_cache`,
	} {
		t.Run(name, func(t *testing.T) {
			p := newPlace(t, Namespaces)
			p.needs(name)
			p.want(true, "set -e; "+script)
		})
	}
}

func TestAnInterruptEndsAllThatACommandStarted(t *testing.T) {
	p := newPlace(t, Namespaces)
	ctx, cancel := context.WithCancel(t.Context())
	ran, _ := proc.Run(ctx, proc.Spec{Line: "sleep 600 & echo $!; wait", Dir: p.dir, Wrap: p.policy.Wrap, Stdout: onWrite(cancel)})
	if state, err := os.ReadFile("/proc/" + strings.TrimSpace(ran.Output) + "/stat"); ran.Output == "" || err == nil && !strings.Contains(string(state), ") Z") {
		t.Errorf("it printed %q, and left %s", ran.Output, state)
	}
}

type onWrite func()

func (f onWrite) Write(data []byte) (int, error) {
	f()
	return len(data), nil
}
