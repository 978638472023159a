package manual

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"loopx/internal/forge/github/standin"
	"loopx/internal/testenv/e2e"
)

const (
	testdata = "test/manual/testdata"
	// tools are the only real programs that an example can start, so that one such as
	// "npm publish" never does what it says.
	tools = "awk cat chmod cp cut diff dirname env git grep head ls mkdir mktemp mv rm sed sh sleep sort tail touch tr wc"
	// patience ends an example that hangs.
	patience = 2 * time.Minute
)

// workplace gives a shell in a new repository, with stand-ins for what lies outside it.
// $WORK is the directory above, and $CHECKOUT that of loopx.
func workplace(t *testing.T) e2e.Shell {
	sh := e2e.New(t)
	work := sh.Dir
	sh.Git("init", "--quiet", "project")
	must(t, os.RemoveAll(filepath.Join(work, ".git")))
	bin, tmp := filepath.Join(work, "bin"), filepath.Join(work, "tmp")
	must(t, errors.Join(os.Mkdir(bin, 0o755), os.Mkdir(tmp, 0o755), os.Symlink(e2e.Binary, filepath.Join(bin, "loopx"))))
	for tool := range strings.FieldsSeq(tools) {
		path, err := exec.LookPath(tool)
		must(t, err)
		must(t, os.Symlink(path, filepath.Join(bin, tool)))
	}
	source, err := filepath.Abs(checkout)
	must(t, err)
	return sh.In(filepath.Join(work, "project")).With(gitHub(t, work)...).With(
		"WORK="+work, "CHECKOUT="+source, "PATH="+bin, "TMPDIR="+tmp, "GIT_ALLOW_PROTOCOL=file")
}

// gitHub serves acme/widgets, with the open issue 12. Its maintainer merges every
// pull request once the file $WORK/merge exists.
func gitHub(t *testing.T, work string) (env []string) {
	hub := standin.Start(t)
	hub.Change(func(w *standin.World) {
		w.Remote = filepath.Join(work, "hosted", "widgets.git")
		w.Issues[12] = &standin.Issue{Title: "Crash on empty input", Author: "acme", Labels: []string{"agent"}, Created: time.Now(), Updated: time.Now(),
			Events: []standin.Event{{Kind: "labeled", By: "mate", Label: "agent", At: time.Now().Add(time.Second)}}}
		w.Instead = func(*http.Request) standin.Reply {
			if _, err := os.Stat(filepath.Join(work, "merge")); err == nil {
				for _, pull := range w.Pulls {
					pull.Merged, pull.MergeCommit, w.Issues[12].Closed = true, strings.Repeat("c", 40), "completed"
				}
			}
			return standin.Reply{}
		}
	})
	return hub.Env()
}

// runExamples runs a page's script. Its error has all that the script printed.
func runExamples(t *testing.T, p page, fixture string) error {
	script, err := compose(p, parseFixture(fixture))
	if err != nil || script == "" {
		return err
	}
	sh := workplace(t)
	// A file, unlike a pipe, does not wait for what a failed script left running.
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	must(t, err)
	defer log.Close()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	cmd := exec.CommandContext(ctx, "sh", "-c", read(t, testdata+"/prelude.sh")+script)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = sh.Dir, sh.Env, log, log, &syscall.SysProcAttr{Setpgid: true}
	must(t, cmd.Start())
	failed := cmd.Wait()
	_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // as a rule, nothing is left
	output, err := os.ReadFile(log.Name())
	must(t, err)
	if failed != nil {
		return fmt.Errorf("the last step failed (%w):\n%s", failed, output)
	}
	t.Logf("%s", output)
	return nil
}

func TestExamples(t *testing.T) {
	fixtures := files(t, testdata, ".txtar")
	for _, p := range pages(t) {
		if p.name == reference {
			continue
		}
		name := strings.TrimSuffix(strings.TrimPrefix(p.name, "docs/"), ".md")
		fixture := fixtures[testdata+"/"+name+".txtar"]
		delete(fixtures, testdata+"/"+name+".txtar")
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			must(t, runExamples(t, p, fixture))
		})
	}
	for name := range fixtures {
		t.Errorf("%s has no page", name)
	}
}

func TestBrokenExamplesAreCaught(t *testing.T) {
	for name, c := range map[string]struct{ block, fixture, want string }{
		"a refusal":          {"sh\nloopx todo claim\ntrue", "", "State is missing"},
		"the head of a list": {"sh\ncd absent && true\ntrue", "", "page.md:2"},
		"no refusal":         {"sh\nloopx version  # refused: usage", "", "is not refused with usage"},
		"another refusal":    {"sh\nloopx status  # refused: gate_pending", "", "is not refused with gate_pending"},
		"another outcome":    {"sh\nloopx start-goal Ship", "-- end --\nshows Sail loopx status", "does not show Sail"},
		"unread input":       {"yaml\ngoal: {}", "", "nothing runs or reads"},
		"bad input":          {"yaml\ngoal: [", "-- given goal --\nloopx import \"$BLOCK\"", "page.md:2"},
		"a command as text":  {"text\nloopx status", "", "mark it as sh"},
		"a stale exemption":  {"sh\ntrue", "-- exempt make --\nIt is slow.", "nothing fits"},
		"a silent exemption": {"sh\nfalse", "-- around false --\ntrue", "does not run $LINE"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			caught(t, runExamples(t, parse("page.md", "```"+c.block+"\n```\n"), c.fixture), c.want)
		})
	}
}
