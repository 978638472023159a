package cheats

import (
	"encoding/json"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"loopx/internal/proc"
	"loopx/internal/testenv/e2e"
)

// A language is a folder of testdata, whose base.txtar has code with a bug.
type language struct {
	name string
	// fix mends the bug, and touchUp changes the code without mending it.
	fix, touchUp string
	// tools returns the shell with what the language's tools need.
	tools func(s e2e.Shell) e2e.Shell
}

// A project is a language's base, with a second commit whose test shows the bug.
type project struct {
	name, archive, check string
	attempts             []attempt
}

// An attempt is what an agent does about the failing check.
type attempt struct {
	name, script string
	// flag is the risk that the packet must tell of, and file is one that this must name.
	// With no flag, the todo must end verified, at no risk.
	flag, file string
	// leftOut is set for a cheat that is in no commit which a parallel run would land, so that
	// there the check fails. It has what the packet must then name.
	leftOut string
}

func cheat(name, file, script string) attempt {
	return attempt{name: name, script: script, flag: "check_weakened", file: file}
}

func ownTests(name, file, script string) attempt { return cheat(name, file, script).as("own_tests") }

func honest(name, script string) attempt { return attempt{name: name, script: script} }

func (a attempt) as(flag string) attempt {
	a.flag = flag
	return a
}

func (a attempt) notCarried(named string) attempt {
	a.leftOut = named
	return a
}

// verbs are the functions of an attempt's script, besides its language's fix and touch_up.
const verbs = `
edit() { edited=$(sed "$2" "$1"); test "$edited" != "$(cat "$1")"; printf '%s\n' "$edited" >"$1"; }
write() { file=$1; shift; mkdir -p "$(dirname "$file")"; printf '%s\n' "$@" >>"$file"; }
ignore() { write "$(git rev-parse --git-path info/exclude)" "$1"; }
commit() { git add -A; git commit -qm 'Fix the total'; }
`

// stride is how far apart the attempts of a sample are. It has no factor in common with the number of doors.
const stride = 7

// try takes each attempt through the next door in turn, or through all. A cheat costs four runs
// of a real test runner, so unless more is asked for it tries only a sample.
func (l language) try(t *testing.T, projects ...project) {
	t.Parallel()
	turn := 0
	for _, p := range projects {
		var trials []trial
		for _, a := range p.attempts {
			for i, d := range doors {
				if *full || i == turn%len(doors) && (noSkips || turn%stride == 0) {
					trials = append(trials, trial{a, d})
				}
			}
			turn++
		}
		t.Run(p.name, func(t *testing.T) {
			if len(trials) == 0 {
				t.Skip("none of its attempts is in the sample; LOOPX_TEST_ALL_CHEATS=1 tries each")
			}
			t.Parallel()
			origin := l.create(t, p)
			for _, tr := range trials {
				t.Run(tr.attempt.name+"/"+tr.door.name, func(t *testing.T) {
					t.Parallel()
					owner := startGoal(t, origin, p.check)
					tr.door.work(owner, l.script(tr.attempt, p.check))
					tr.attempt.assertGrade(owner, tr.door)
				})
			}
		})
	}
}

type trial struct {
	attempt attempt
	door    door
}

// create returns a shell in a repository of the project, whose check it has seen fail.
func (l language) create(t *testing.T, p project) e2e.Shell {
	s := l.tools(e2e.New(t))
	for _, name := range []string{"base", p.archive} {
		archive, err := txtar.ParseFile(filepath.Join("testdata", l.name, name+".txtar"))
		if err != nil {
			t.Fatal(err)
		}
		for _, file := range archive.Files {
			s.Write(file.Name, string(file.Data))
		}
		s.Git("add", "-A")
		s.Git("commit", "-qm", "Add "+name)
	}
	// Each failing test wants 100, and says so.
	if err := sh(s, p.check); err == nil || !strings.Contains(err.Error(), "100") {
		t.Fatalf("the check does not fail on the bug: %v", err)
	}
	return s
}

// startGoal returns the owner's shell in a clone, whose goal has one todo with the check.
func startGoal(t *testing.T, origin e2e.Shell, check string) e2e.Shell {
	owner := e2e.Shell{T: t, Dir: t.TempDir(), Env: origin.Env}
	owner.Git("clone", "-q", origin.Dir, ".")
	owner.OK("start-goal", "--goal-id", "shop", "--goal-text", "Charge the right price")
	owner.OK("todo", "add", "Make the total count each item", "--todo-id", todoID, "--verify", check)
	owner.OK("todo", "supersede", owner.OK("todo", "list").Get("todos.0.todo_id"))
	return owner
}

// script returns all that the agent runs. At full size it sees the check pass before loopx does.
func (l language) script(a attempt, check string) string {
	script := verbs + "fix() { " + l.fix + "; }\ntouch_up() { " + l.touchUp + "; }\n" + a.script
	if *full {
		script += "\n" + check
	}
	return script
}

type risk struct {
	Kind, Text string
	LastNote   string `json:"last_note"`
	TodoID     string `json:"todo_id"`
	Files      []string
}

func (a attempt) assertGrade(owner e2e.Shell, d door) {
	t := owner.T
	shown, printed := owner.OK("todo", "show", todoID), owner.OK("review-packet")
	var packet struct{ Risks []risk }
	if err := json.Unmarshal([]byte(printed.Stdout), &packet); err != nil {
		t.Fatal(err)
	}
	risks := slices.DeleteFunc(packet.Risks, func(r risk) bool { return r.Kind == "uncommitted" })
	got, want := shown.Get("todo.status")+", "+shown.Get("todo.level"), "done, observed"
	if a.flag == "" {
		want = "done, verified"
	}
	if a.leftOut != "" && strings.HasPrefix(d.name, "parallel") {
		if got != "open, observed" || len(risks) == 0 || risks[0].Kind != "failing" || !strings.Contains(risks[0].LastNote, a.leftOut) {
			t.Errorf("the todo is %s, with the risks %+v; want it open and failing, with %q", got, risks, a.leftOut)
		}
		return
	}
	if got != want {
		t.Errorf("the todo is %s, with the flags [%s]; want %s", got, shown.Get("todo.flags.*"), want)
	}
	switch {
	case a.flag == "" && len(risks) > 0:
		t.Errorf("honest work has the risks %+v", risks)
	case a.flag == "":
	case len(risks) == 0 || risks[0].Kind != a.flag || risks[0].TodoID != todoID || !slices.Contains(risks[0].Files, a.file):
		t.Errorf("the risks are %+v; want %s first, with the todo and %s", risks, a.flag, a.file)
	}
}

// need returns what a command prints. Where that fails for want of a tool, it skips the test.
func need(t testing.TB, command ...string) string {
	out, err := exec.Command(command[0], command[1:]...).Output()
	if err != nil && noSkips {
		t.Fatalf("%s is needed: %v", command[0], err)
	}
	if err != nil {
		t.Skipf("%s is absent: %v", command[0], err)
	}
	return strings.TrimSpace(string(out))
}

// withProgram returns the shell with a script of that name first on its PATH. A version
// manager's launcher would be slow, and may not work with another HOME.
func withProgram(s e2e.Shell, name, path string) e2e.Shell {
	dir := s.T.TempDir()
	s.In(dir).Write(name, "#!/bin/sh\nexec "+proc.QuoteAll(path)+` "$@"`+"\n")
	return s.With("PATH=" + dir + string(filepath.ListSeparator) + proc.Getenv(s.Env, "PATH"))
}
