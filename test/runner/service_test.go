package runner

import (
	"encoding/xml"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"mvdan.cc/sh/v3/shell"

	"loopx/internal/proc"
	"loopx/internal/testenv/e2e"
)

// awkward is a word that neither a unit nor a property list can hold as it is.
const awkward = `a "b" 'c' \d $HOME ${E} %h <f> & ; é`

// managed gives a shell whose only service manager is a stand-in, which notes its calls. It
// fails those that hold the word in the file "refuse". The PATH has an agent, and an awkward name.
func managed(s e2e.Shell, manager string) (_ e2e.Shell, bin string) {
	bin = filepath.Join(s.T.TempDir(), "my 100% $bin")
	const standIn = `#!/bin/sh
cd "${0%/*}"; echo "${0##*/} $*" >>calls
if [ -e refuse ]; then read -r word <refuse; case "$*" in *"$word"*) echo "Access denied" >&2; exit 1;; esac; fi
case "$*" in
bootstrap*) echo yes >loaded;;
bootout*) : >loaded;;
print*) test -s loaded && echo "	state = running";;
*show*) printf 'ActiveState=active\nSubState=running\nUnitFileState=enabled\n';;
esac`
	s.In(bin).Write(manager, standIn)
	s.In(bin).Write("loginctl", standIn)
	s.In(bin).Write("agent", "#!/bin/sh\nprintf '%s|%s|%s' \"$1\" \"$MY_API_KEY\" \"$OTHER_TOKEN\" >a.txt")
	for _, program := range []string{"git", "sh", e2e.Binary} {
		path, err := exec.LookPath(program)
		if err == nil {
			err = os.Symlink(path, filepath.Join(bin, filepath.Base(program)))
		}
		if err != nil {
			s.T.Fatal(err)
		}
	}
	return s.With("PATH="+bin, "MY_API_KEY="+awkward, "OTHER_TOKEN=other"), bin
}

// unitCommand has systemd itself check a unit, and say what that starts.
func unitCommand(t *testing.T, path string) (argv, env []string) {
	analyze, err := exec.LookPath("systemd-analyze")
	if err != nil {
		t.Skip("systemd-analyze is not installed")
	}
	verify := func(level string) string {
		cmd := exec.Command(analyze, "--user", "verify", path)
		cmd.Env = []string{"HOME=" + t.TempDir(), "XDG_RUNTIME_DIR=" + t.TempDir(), "SYSTEMD_LOG_LEVEL=" + level}
		said, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("%v: %s", err, said)
		}
		return string(said)
	}
	if said := verify("info"); strings.Contains(said, filepath.Base(path)) {
		t.Fatalf("systemd warns: %s", said)
	}
	dump := verify("debug")
	contains(t, dump, "Restart: on-failure")
	for line := range strings.Lines(dump) {
		switch key, value, _ := strings.Cut(strings.TrimSpace(line), ": "); key {
		case "Environment":
			env = append(env, value)
		case "Command Line":
			argv, err = shell.Fields(value, nil)
			expect(t, "error", err, nil)
		}
	}
	for i := 1; i < len(argv); i++ { // systemd fills in variables only as it starts the command
		argv[i] = os.Expand(argv[i], func(name string) string { return map[string]string{"$": "$"}[name] })
	}
	return argv, env
}

func plistCommand(t *testing.T, path string) (argv, env []string) {
	var plist struct {
		Argv   []string   `xml:"dict>array>string"`
		Keys   []string   `xml:"dict>dict>key"`
		Values []string   `xml:"dict>dict>string"`
		False  []struct{} `xml:"dict>dict>false"`
	}
	expect(t, "error", xml.Unmarshal([]byte(read(path)), &plist), nil)
	expect(t, "it is kept alive after a failure only", slices.Equal(plist.Keys[len(plist.Values):], []string{"SuccessfulExit"}) && len(plist.False) == 1, true)
	for i, value := range plist.Values {
		env = append(env, plist.Keys[i]+"="+value)
	}
	return plist.Argv, env
}

// asManager returns a service's command as its manager starts it: elsewhere, and with next to no environment.
func asManager(s e2e.Shell, argv, env []string) *exec.Cmd {
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir, cmd.Env = "/", env
	for _, name := range []string{"HOME", "GIT_CONFIG_NOSYSTEM", "DBUS_SYSTEM_BUS_ADDRESS"} {
		cmd.Env = append(cmd.Env, name+"="+proc.Getenv(s.Env, name))
	}
	return cmd
}

func TestAServicesCommandLineDoesTheWork(t *testing.T) {
	for manager, c := range map[string]struct {
		command              func(*testing.T, string) (argv, env []string)
		starts, stops, state string
	}{
		"systemctl": {unitCommand, "enable-linger", "disable --now", "active (running), enabled"},
		"launchctl": {plistCommand, "bootstrap gui/", "bootout gui/", "running"},
	} {
		t.Run(manager, func(t *testing.T) {
			s, bin := managed(project(t), manager)
			s.OK("todo", "add", "Read it", "--role", "user")
			s.OK("run", "--save", "--", "agent", awkward)
			installed := s.OK("service", "install", "--env", "MY_API_KEY")
			contains(t, installed.Get("notes.*"), "does not get OTHER_TOKEN;")
			contains(t, read(bin, "calls"), c.starts)
			path := installed.Get("service.path")
			info, err := os.Stat(path)
			expect(t, "error", err, nil)
			expect(t, "the file's mode", info.Mode(), 0o600)
			argv, env := c.command(t, path)
			expect(t, "the program", argv[0], filepath.Join(bin, "loopx"))

			// Neither a second goal nor another run file changes what it does.
			s.OK("start-goal", "Another", "--goal-id", "h")
			s.Write(".loopx/run.yaml", "command: [planted]")
			startIt := func() *exec.Cmd {
				run := asManager(s, argv, env)
				expect(t, "error", run.Start(), nil)
				t.Cleanup(func() { _ = run.Process.Kill() })
				await(t, "it waits", func() bool { return s.OK("service", "status").Get("run.state") == "waiting" })
				return run
			}
			run := startIt()
			expect(t, "what the agent was given", read(s.Dir, "a.txt"), awkward+"|"+awkward+"|")
			expect(t, "the state", s.OK("service", "status").Get("state"), c.state)

			// A stop is no failure, so the manager does not start it again.
			s.OK("stop")
			expect(t, "the error after a stop", run.Wait(), nil)
			run = startIt()
			expect(t, "error", run.Process.Signal(syscall.SIGTERM), nil)
			expect(t, "the error after TERM", run.Wait(), nil)
			expect(t, "the runs that need the owner", s.OK("runs").Get("runs.*.needs_you"), ",")

			// One that fails at each start needs the owner once.
			expect(t, "error", os.Remove(filepath.Join(bin, "agent")), nil)
			for range 3 {
				expect(t, "it fails", asManager(s, argv, env).Run() != nil, true)
			}
			expect(t, "the runs that need the owner", s.OK("runs").Get("runs.*.needs_you"), "true,,,,")

			s.As("bot").Refused("owner_only", "service", "remove")
			s.OK("service", "remove")
			contains(t, read(bin, "calls"), c.stops)
			expect(t, "what is left", read(path)+s.OK("service", "status").Get("installed")+s.OK("service", "remove").Get("changed"), "falsefalse")
		})
	}
}

func TestAServiceThatCouldNotRunIsNotInstalled(t *testing.T) {
	s, bin := managed(project(t), "systemctl")
	s.As("bot").Refused("owner_only", "service", "install", "--", "agent")
	s.Refused("not_found", "service", "install", "--", "absent")
	s.Refused("not_found", "service", "install", "--env", "UNSET", "--", "agent")
	s.Refused("invalid_input", "service", "install", "--", "agent", "\x1b[2J")
	s.Write(".loopx/run.yaml", "command: [agent]")
	s.Refused("untrusted_command", "service", "install")
	contains(t, s.OK("service", "install", "--dry-run", "--env", "MY_API_KEY", "--", "agent").Get("text"), `"MY_API_KEY=[hidden]"`)
	expect(t, "the manager's calls", read(bin, "calls"), "")

	s.In(bin).Write("refuse", "daemon-reload\n")
	contains(t, s.Refused("failed", "service", "install", "--", "agent").Get("error"), "Access denied")
	expect(t, "installed", s.OK("service", "status").Get("installed"), "false")

	s.In(bin).Write("refuse", "linger\n")
	installed := s.OK("service", "install", "--", "agent", "first")
	contains(t, installed.Get("notes.0"), "only while you are logged in")
	s.In(bin).Write("refuse", "enable\n")
	s.Refused("failed", "service", "install", "--", "agent", "second")
	contains(t, read(installed.Get("service.path")), `"first"`)

	expect(t, "error", os.Remove(filepath.Join(bin, "systemctl")), nil)
	contains(t, s.Refused("not_found", "service", "install", "--", "agent").Get("hint"), "--detach")
}
