package repos

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"loopx/internal/testenv/e2e"
)

const (
	sha256Names = "--object-format=sha256"
	reftable    = "--ref-format=reftable"
	made        = "made 成果.txt"
)

// project is a repository with two commits, made by git init with these options.
func project(t *testing.T, options ...string) e2e.Shell {
	sh := e2e.Shell{T: t, Dir: openDir(t), Env: e2e.Env(t)}
	// A git that does not know an option of rev-parse prints it back.
	if slices.Contains(options, reftable) && e2e.New(t).Git("rev-parse", "--show-ref-format") != "files" {
		t.Skip("this git has no reftable; name one that has in LOOPX_TEST_GIT_DIR")
	}
	sh.Git(append([]string{"init", "--quiet"}, options...)...)
	sh.Git("config", "uploadpack.allowFilter", "true")
	for _, text := range []string{"first", "second"} {
		sh.Write("README", text)
		sh.Git("add", ".")
		sh.Git("commit", "--quiet", "--message", text)
	}
	return sh
}

func clone(origin e2e.Shell, name string, options ...string) e2e.Shell {
	dir := filepath.Join(origin.T.TempDir(), name)
	origin.Git(append([]string{"clone", "--quiet", origin.Dir, dir}, options...)...)
	return origin.In(dir)
}

func TestAGoalRunsToItsEnd(t *testing.T) {
	t.Parallel()
	for name, layout := range map[string]func(t *testing.T) e2e.Shell{
		"bare":               func(t *testing.T) e2e.Shell { return clone(project(t), "c.git", "--bare") },
		"shallow":            func(t *testing.T) e2e.Shell { return clone(project(t), "c", "--no-local", "--depth=1") },
		"partial":            func(t *testing.T) e2e.Shell { return clone(project(t), "c", "--no-local", "--filter=tree:0") },
		"alternates":         func(t *testing.T) e2e.Shell { return clone(project(t), "c", "--shared") },
		"spaces and Chinese": func(t *testing.T) e2e.Shell { return clone(project(t), `我的 项目 'a: b' #1`) },
		"separate git dir":   func(t *testing.T) e2e.Shell { return project(t, "--separate-git-dir="+t.TempDir()+"/elsewhere") },
		"SHA-256":            func(t *testing.T) e2e.Shell { return project(t, sha256Names) },
		"reftable":           func(t *testing.T) e2e.Shell { return project(t, reftable) },
		"linked worktree": func(t *testing.T) e2e.Shell {
			sh, dir := project(t), t.TempDir()+"/linked"
			sh.Git("worktree", "add", "--quiet", dir)
			return sh.In(dir)
		},
		"submodule": func(t *testing.T) e2e.Shell {
			sh := project(t)
			sh.Git("-c", "protocol.file.allow=always", "submodule", "add", "--quiet", project(t).Dir, "sub")
			return sh.In(sh.Dir + "/sub")
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			sh := layout(t)
			workAGoal(sh, me(sh), me(sh))
		})
	}
	t.Run("group-shared", func(t *testing.T) {
		t.Parallel()
		sh := project(t, "--shared=group")
		if os.Geteuid() != 0 {
			workAGoal(sh, me(sh), me(sh))
			return
		}
		walk(t, sh.Dir, func(path string, _ fs.FileInfo) error { return os.Chown(path, -1, staff) })
		users := others(sh, 2)
		workAGoal(sh, users[0], users[1])
	})
}

// workAGoal has an owner and an agent take turns at a goal until it is complete.
func workAGoal(sh e2e.Shell, owner, agent user) {
	t, before := sh.T, theirs(sh)
	agent = agent.as("alice")
	first := owner.ok("start-goal", "--goal-id", "g", "--goal-text", "Make a file", "--done-when", "true").Get("todo_id")
	owner.ok("todo", "add", "Make it", "--todo-id", "work", "--verify", "cat '"+made+"'")
	owner.ok("todo", "supersede", first)
	expect(t, agent.ok("quota", "should-run"), "should_run", "true", "selected_todo.todo_id", "work")
	agent.ok("todo", "claim")
	expect(t, agent.try("todo", "complete"), "error_code", "verify_failed")

	sh.Write(made, "42")
	observed := made
	if isBare(sh) {
		observed = "" // there is no working tree to look at
	}
	expect(t, agent.ok("todo", "update", "--private-note", "for-my-eyes"), "evidence.0.value", observed)
	agent.ok("gate", "add", "Is 42 right?", "--gate-id", "sure", "--non-blocking")
	owner.ok("gate", "answer", "sure", "yes")
	owner.ok("doctor", "--fix") // which packs
	expect(t, agent.ok("todo", "complete"), "status", "done", "evidence.0.level", "verified")
	agent.ok("quota", "spend-slot")
	expect(t, owner.ok("status"), "goal_state", "complete")
	if shown := owner.ok("todo", "show", "work", "--private").Stdout; !strings.Contains(shown, "for-my-eyes") {
		t.Errorf("the private note is not in %s", shown)
	}
	moves := owner.ok("history", "--limit", "50").Get("events.*.move")
	if log := sh.Git("log", "--format=%(trailers:key=Loopx-Move,valueonly,separator=)", goalRef); strings.ReplaceAll(log, "\n", ",") != moves || !strings.HasSuffix(moves, ",goal.start") {
		t.Errorf("history has %s, and git has\n%s", moves, log)
	}
	if checks := agent.ok("doctor"); strings.Contains(checks.Get("checks.*.ok"), "false") {
		t.Errorf("doctor warns: %s", checks.Stdout)
	}

	if strings.Contains(sh.Git("log", "--patch", "--glob=refs/loopx/*"), "for-my-eyes") {
		t.Error("the private note is in public history")
	}
	sh.Git("fsck", "--strict")
	sh.Git("--git-dir", sh.Git("rev-parse", "--git-common-dir")+"/loopx/private.git", "fsck", "--strict")
	if after := theirs(sh); after != before {
		t.Errorf("the project was\n%s\nand is\n%s", before, after)
	}
}

func TestTwoClonesShareAGoal(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ init, clone []string }{
		"SHA-256":  {init: []string{sha256Names}},
		"reftable": {init: []string{reftable}, clone: []string{reftable}},
		"shallow":  {clone: []string{"--no-local", "--depth=1"}},
		"partial":  {clone: []string{"--no-local", "--filter=tree:0"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			origin := project(t, c.init...)
			a, b := clone(origin, "a", c.clone...), clone(origin, "b", c.clone...)
			before := theirs(b)
			a.OK("start-goal", "--goal-id", "g", "--goal-text", "Ship it")
			a.OK("todo", "add", "Work", "--todo-id", "work")
			a.OK("share", "--yes")
			b.OK("connect")
			b.As("bob").OK("todo", "claim", "work")
			a.As("alice").Refused("already_claimed", "todo", "claim", "work")

			// Each moves while the remote is away, so that one queue is replayed.
			must(t, os.Rename(origin.Dir, origin.Dir+".away"))
			expect(t, a.OK("todo", "add", "More", "--todo-id", "more"), "queued", "true")
			expect(t, b.As("bob").OK("todo", "complete", "--run", "true"), "queued", "true")
			must(t, os.Rename(origin.Dir+".away", origin.Dir))
			for _, sh := range []e2e.Shell{a, b, a} {
				sh.OK("sync")
			}
			for _, sh := range []e2e.Shell{a, b} {
				expect(t, sh.OK("todo", "show", "work"), "todo.status", "done")
				expect(t, sh.OK("todo", "show", "more"), "todo.status", "open")
				sh.OK("audit")
				sh.Git("fsck", "--strict")
				if sh.Git("rev-parse", goalRef) != origin.Git("rev-parse", goalRef) {
					t.Errorf("%s is not where the remote is", sh.Dir)
				}
			}
			if after := theirs(b); after != before {
				t.Errorf("the project was\n%s\nand is\n%s", before, after)
			}
		})
	}
}
