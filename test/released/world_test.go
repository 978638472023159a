package released

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"loopx/internal/forge/github/standin"
	"loopx/internal/testenv/e2e"
)

// world is a folder of repositories that name each other by relative paths, and a stand-in for GitHub:
//
//	work        the owner's clone, with every goal
//	laptop      a second clone, with the shared goal
//	state.git   the remote of the shared goal
//	github.git  the repository that the stand-in serves
type world struct {
	t            *testing.T
	root         string
	hub          *standin.Server
	work, laptop player
	replies      surface
}

func newWorld(t *testing.T) *world {
	root, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	w := &world{t: t, root: root, hub: standin.Start(t), replies: surface{}}
	w.hub.Change(func(hub *standin.World) { hub.Remote = filepath.Join(root, "github.git") })
	s := e2e.Shell{T: t, Env: e2e.Env(t)}.With(w.hub.Env()...).With("TZ=UTC")
	w.work = player{s.In(filepath.Join(root, "work")), w.replies}
	w.laptop = player{s.In(filepath.Join(root, "laptop")), w.replies}
	return w
}

// in returns a player in a folder of the world, which it makes if need be.
func (w *world) in(folder string) player {
	dir := filepath.Join(w.root, folder)
	must(w.t, os.MkdirAll(dir, 0o755))
	return player{w.work.In(dir), w.replies}
}

// offline runs do while the shared goal's remote is away.
func (w *world) offline(do func()) {
	remote := filepath.Join(w.root, "state.git")
	must(w.t, os.Rename(remote, remote+".away"))
	do()
	must(w.t, os.Rename(remote+".away", remote))
}

// player runs commands, and notes the codes and keys of their replies.
type player struct {
	e2e.Shell
	replies surface
}

// on returns the player at work on a goal.
func (p player) on(goal string) player { return player{p.With("LOOPX_GOAL_ID=" + goal), p.replies} }

// commit commits a file, and returns the commit's id.
func (p player) commit(name, content string) string {
	p.Write(name, content)
	p.Git("add", name)
	p.Git("commit", "-q", "-m", "Change "+name)
	return p.Git("rev-parse", "HEAD")
}

// do runs a script, and returns its last reply. Each line has the arguments of one command,
// where single quotes keep spaces. It must succeed, unless it ends in "=> ERROR_CODE".
func (p player) do(script string) (last e2e.Result) {
	p.T.Helper()
	for _, line := range lines(script) {
		line, code, _ := strings.Cut(strings.TrimSpace(line), " => ")
		last = p.try(line)
		if last.Get("error_code") != code || (last.Exit == 0) != (code == "") {
			p.T.Fatalf("loopx %s: want the code %q, got exit %d\n%s%s", line, code, last.Exit, last.Stdout, last.Stderr)
		}
	}
	return last
}

// try runs one command for its JSON, however it ends.
func (p player) try(line string) e2e.Result {
	p.T.Helper()
	args := split(line)
	r := p.Run(append([]string{"--json"}, args...)...)
	if r.Stdout == "" {
		p.T.Fatalf("loopx %s: exit %d, and no JSON\n%s", line, r.Exit, r.Stderr)
	}
	command := commandOf(args)
	p.replies.add(command, strings.TrimSpace(fmt.Sprintf("exits %d %s", r.Exit, r.Get("error_code"))))
	p.replies.addKeys(command, "", decode(p.T, r.Stdout))
	return r
}

// groups are the commands that hold others.
var groups = strings.Fields("agent connector effect gate goal issue-fix message monitor pr preset quota research todo")

// commandOf returns the command that the arguments name, as in "loopx todo add".
func commandOf(args []string) string {
	if slices.Contains(groups, args[0]) {
		return "loopx " + args[0] + " " + args[1]
	}
	return "loopx " + args[0]
}

var argument = regexp.MustCompile(`'[^']*'|\S+`)

func split(line string) []string {
	args := argument.FindAllString(line, -1)
	for i, arg := range args {
		args[i] = strings.Trim(arg, "'")
	}
	return args
}

// want fails the test unless the reply has each value at the path before it.
func want(t *testing.T, r e2e.Result, pairs ...string) {
	t.Helper()
	for pair := range slices.Chunk(pairs, 2) {
		if got := r.Get(pair[0]); got != pair[1] {
			t.Errorf("%s is %q, want %q, in %s", pair[0], got, pair[1], r.Stdout)
		}
	}
}
