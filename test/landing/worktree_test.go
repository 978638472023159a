package landing

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const withSubmodule = `git init -q $TMP/lib; (cd $TMP/lib; echo v1 >version; commit); git submodule -q add $TMP/lib vendor`

// What git cannot carry keeps its todo open, is named to the agent, comes back in the next
// turn, and holds up no other todo.
func TestWhatGitCannotCarry(t *testing.T) {
	for name, c := range map[string]struct{ repo, check, agent, told, mend, landed string }{
		"an ignored file": {
			"echo lib/ >.gitignore", "test -s web/lib/x", "mkdir -p web/lib; echo precious >web/lib/x", "web/lib/", "git add -f web/lib/x", "b web/lib/x"},
		"an ignored file and no check": {
			"echo x >.gitignore", "", "echo precious >x; touch a; loopx todo complete || true", "", "mv x y; loopx todo complete", "a b y"},
		"an ignored file and nothing else": {
			"echo x >.gitignore", "true", "echo precious >x", "Git ignores these", "mv x y", "b y"},
		"an empty directory": {
			"", "test -d logs", "mkdir logs; echo precious >x", "logs/", "touch logs/.keep", "b logs/.keep x"},
		"a nested repository": {
			"", "test -f a", "touch a; git init -q app; echo precious >app/x", "app/", "rm -r app/.git", "a app/x b"},
		"a committed nested repository": {
			"", "test -f a", "touch a; git init -q app; (cd app; echo precious >x; commit); commit 2>/dev/null", "app/", "rm -rf app/.git", "a app/x b"},
		"an edit in a submodule": {
			withSubmodule, "test -f a", "touch a; grep -q v1 vendor/version; echo precious >vendor/version", "vendor/", "grep -q precious vendor/version; git -C vendor checkout -q .", "a b"},
		"a commit in a submodule": {
			withSubmodule, "grep -q precious vendor/x", "(cd vendor; echo precious >x; commit); commit", "vendor/", "git -C vendor push -q origin HEAD:refs/heads/new", "b vendor"},
		"a file in a submodule that is not checked out": {
			withSubmodule + "; commit; git submodule -q deinit vendor; touch more", "test -f a", "touch a; echo precious >vendor/x", "vendor/", "mv vendor/x x", "a b x"},
		"half a rebase": {
			"", "test -f a", "touch a; commit A; git rebase -q --exec false HEAD~ || echo precious >x", "a rebase", "test -f a", "a b"},
		"half a merge": {
			"", "test -f a", "touch a; echo precious >README; commit; git checkout -q HEAD~; echo other >README; commit; git merge -q - || true",
			"conflict markers in README", "echo precious >README", "README a b"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRepo(t, c.repo)
			r.add("a", c.check)
			r.add("b", "test -f b")
			r.turn(c.agent)
			equal(t, "a's status", r.OK("todo", "show", "a").Get("todo.status"), "open")
			mentions(t, r.told("a"), c.told)
			r.keeps("precious")
			r.OK("todo", "defer", "a")
			r.turn(`test -z "$(git status --porcelain --ignored)"; touch b`)
			r.landed("b")
			r.OK("todo", "reopen", "a")
			r.turn(c.mend)
			equal(t, "a's status", r.OK("todo", "show", "a").Get("todo.status"), "done")
			r.landed(c.landed)
		})
	}
}

// What only gets in git's way is put right, and the work lands in the same turn.
func TestWhatIsPutRight(t *testing.T) {
	for name, agent := range map[string]string{
		"locks":                   `touch "$(git rev-parse --git-path index.lock)" "$(git rev-parse --git-path HEAD.lock)"`,
		"an empty repository":     "git init -q scratch",
		"no .git":                 "rm .git",
		"a .git of its own":       "rm .git; git init -q",
		"a branch of its own":     "git switch -qc mine",
		"an orphan branch":        "git checkout -q --orphan mine",
		"the goal's branch":       "git switch -q loopx/g; commit Mine",
		"a merge commit":          "git stash -qu; git commit -q --allow-empty -m Side; git checkout -q HEAD~; git merge -q --no-ff -m Merge -; git stash pop -q",
		"a file hidden from git":  "git update-index --assume-unchanged README",
		"a sparse checkout":       "git sparse-checkout set --no-cone /README /a",
		"a directory that's shut": "mkdir -p node_modules/x; touch node_modules/x/y; chmod a-w node_modules/x",
	} {
		t.Run(name, func(t *testing.T) {
			r := newRepo(t, "echo node_modules >.gitignore")
			r.add("a", "test -f a -a -f .gitignore && grep -q more README")
			r.add("b", "test -f a -a -f b")
			r.run("touch $LOOPX_TODO_ID; [ $LOOPX_TODO_ID = a ] || exit 0; echo more >>README\n"+agent, "--max-turns", "2")
			r.is("a", "done")
			r.is("b", "done")
			r.landed("README a b")
			equal(t, "merges", r.Sh("git rev-list --merges loopx/g"), "")
		})
	}
}

func TestAnAgentOnTheGoalsBranchLandsNothingUnchecked(t *testing.T) {
	r := newRepo(t, "")
	r.add("a", "false")
	r.turn("git switch -q loopx/g; echo precious >a; commit")
	r.landed("")
	r.keeps("precious")
}

func TestAWorktreeThatGitCannotUseIsKeptAndReplaced(t *testing.T) {
	for name, agent := range map[string]string{
		"a broken index": `echo junk >"$(git rev-parse --git-path index)"`,
		"forgotten":      `rm -r "$(git rev-parse --git-dir)"`,
	} {
		t.Run(name, func(t *testing.T) {
			r := newRepo(t, "")
			r.add("a", "test -f a")
			r.run("touch a; [ -f $TMP/once ] && exit; touch $TMP/once; echo precious >x\n"+agent, "--setup", "touch made")
			r.is("a", "done")
			r.landed("a")
			r.keeps("precious")
			mentions(t, r.told("a"), ".git/loopx/aside/g/a/worktree")
		})
	}
}

func TestIgnoredFilesOfAFinishedTodoAreKeptAndCachesAreNot(t *testing.T) {
	r := newRepo(t, "printf 'notes\\n__pycache__\\n' >.gitignore")
	r.add("a", "test -f a; touch left-by-the-check")
	r.add("b", "test -f b")
	r.run("test ! -e notes -a ! -e left-by-the-check; touch $LOOPX_TODO_ID; mkdir __pycache__; touch __pycache__/x; echo precious >notes")
	r.landed("a b")
	equal(t, "what is kept", r.Sh("cd .git/loopx/aside/g; find . -type f | sort"), "./a/notes\n./b/notes")
	mentions(t, r.told("a"), "kept in .git/loopx/aside/g/a: notes")
}

func TestTheCheckSeesOnlyWhatTheSetUpMakes(t *testing.T) {
	r := newRepo(t, "echo lib/ >.gitignore")
	r.add("a", "test -f a -a -f lib/built -a -f conf/.env -a -f conf/app")
	r.add("b", "test -f lib/mine")
	const setup = "echo >>$TMP/runs; mkdir lib conf 2>/dev/null || mkdir -p lib; touch lib/built; echo secret >conf/.env"
	r.turn("touch a conf/app; git add -A", "--setup", setup)
	r.landed("a conf/app")
	equal(t, "runs of the set-up", r.Sh("wc -l <$TMP/runs"), "1")
	r.turn("touch b; echo precious >lib/mine", "--setup", setup)
	r.is("b", "open")
	r.keeps("precious")
	r.turn("git add -f lib/mine", "--setup", setup)
	r.landed("a b conf/app lib/mine")
}

func TestTheAgentStartsWhereTheRunWasStarted(t *testing.T) {
	r := newRepo(t, "mkdir -p web/app; touch web/app/index")
	r.add("a", "test -f web/app/a")
	repo{r.In(filepath.Join(r.Dir, "web/app"))}.turn(`test "$PWD" = "$(pwd -L)"; touch a`)
	r.landed("web/app/a")
}

func TestAJobGoesOnInTheWorktreeWhileItsTodoWaits(t *testing.T) {
	r := newRepo(t, "")
	r.add("a", "test -f result")
	r.run(`[ -f started ] && exit; touch started
(until [ -f $TMP/go ]; do sleep 0.02; done; touch result) >/dev/null 2>&1 &
loopx todo update --waiting 2s; (sleep 0.5; touch $TMP/go) >/dev/null 2>&1 &`, "--wait", "--max-turns", "2")
	r.landed("result started")
}

func TestAJobKeepsItsWorktreeFromOtherTodosAndBetweenRuns(t *testing.T) {
	r := newRepo(t, "")
	r.add("a", "test -f result")
	r.add("b", "test -f b")
	agent := `[ $LOOPX_TODO_ID = a ] || { touch b; exit; }
[ -f input ] && exit; echo 42 >input
(until [ -f $TMP/go ]; do sleep 0.02; done; cp input result; touch $TMP/through) >/dev/null 2>&1 &
loopx todo update --waiting 1h`
	for range 2 {
		mentions(t, r.run(agent).Get("reason"), "bot-1 keeps its worktree for the job that a waits for")
	}
	r.Sh("touch $TMP/go; until [ -f $TMP/through ]; do sleep 0.02; done")
	r.OK("todo", "release", "a")
	r.run(agent)
	r.is("a", "done")
	equal(t, "the change of b", r.OK("todo", "show", "b").Get("todo.changes.*.path"), "b")
	equal(t, "the job's result", r.Sh("git show loopx/g:result"), "42")
}

func TestTheNextRunTakesUpAKilledOnesWork(t *testing.T) {
	for name, c := range map[string]struct{ kill, next string }{
		"in a turn":              {"kill -9 $PPID; sleep 5", "bot"},
		"under another name":     {"kill -9 $PPID; sleep 5", "other"},
		"in its check":           {"echo $PPID >$TMP/runner", "bot"},
		"with a lock left there": {`touch "$(git rev-parse --git-path index.lock)"; kill -9 $PPID; sleep 5`, "bot"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRepo(t, "echo ignored >.gitignore")
			r.add("a", `test -f half || exit 1; touch junk; ! mv $TMP/runner $TMP/killed || kill -9 $(cat $TMP/killed); test -f a`)
			equal(t, "the exit code", r.Run(runArgs("touch half; echo precious >ignored; "+c.kill)...).Exit, -1)
			r.OK("todo", "release", "a")
			r.run("true", "--max-turns", "1", "--agent-id", "bot", "--setup", "true")
			r.turn("test -f ignored; touch a", "--agent-id", c.next)
			r.landed("a half")
			equal(t, "worktrees", r.Sh("git worktree list | wc -l"), "1")
		})
	}
}

func TestCommitsOutliveAKillAndAnEmptiedCache(t *testing.T) {
	r := newRepo(t, "").with("XDG_CACHE_HOME=" + t.TempDir())
	r.add("a", "test -f a")
	equal(t, "the exit code", r.Run(runArgs("echo precious >x; commit; kill -9 $PPID; sleep 5")...).Exit, -1)
	r.Sh("rm -rf $XDG_CACHE_HOME/loopx")
	r.turn("touch a")
	r.keeps("+precious")
}

func TestWorkThatLandedAsTheRunnerDiedIsStillTheTodos(t *testing.T) {
	r := newRepo(t, "echo 'test -f a' >test.sh")
	r.add("a", "sh test.sh")
	remote := r.share()
	other := remote.clone()
	remote.Write("hooks/post-receive", "#!/bin/sh\ngrep -q refs/heads/loopx && mv $TMP/runner $TMP/killed && kill -9 $(cat $TMP/killed)\n")
	equal(t, "the exit code", r.Run(runArgs("echo true >test.sh; echo $PPID >$TMP/runner", "--push", "origin")...).Exit, -1)
	other.OK("sync")
	other.OK("todo", "release", "a")
	other.turn("true", "--push", "origin")
	other.is("a", "done", "check_weakened")
	equal(t, "the log", other.log(), "Do a")
}

func TestEveryHookAndSettingLeavesARunAlone(t *testing.T) {
	r := newRepo(t, withSubmodule)
	hooks := strings.Fields("pre-commit prepare-commit-msg commit-msg post-commit post-checkout pre-merge-commit post-merge pre-rebase post-rewrite post-index-change reference-transaction pre-auto-gc")
	for _, setting := range strings.Fields(`merge.verifySignatures=true merge.ff=only submodule.recurse=true rebase.autoStash=true rerere.enabled=true core.ignoreStat=true
		status.showUntrackedFiles=no diff.ignoreSubmodules=all core.safecrlf=true core.autocrlf=input log.showSignature=true color.ui=always user.useConfigOnly=true core.splitIndex=true`) {
		key, value, _ := strings.Cut(setting, "=")
		r.Git("config", key, value)
	}
	r.add("a", "test -f a -a -f vendor/version")
	r.add("b", "test -f b && grep -q b README")
	for _, hook := range hooks {
		r.Write(".git/hooks/"+hook, "#!/bin/sh\nexit 1\n")
	}
	r.run(together+`printf 'x\r\n' >$LOOPX_TODO_ID; [ $LOOPX_TODO_ID = a ] || echo b >>README`, "--parallel", "2", "--max-turns", "2")
	r.landed("README a b")
}

func TestWhatWouldStopALandingIsSaidBeforeATurnAndByDoctor(t *testing.T) {
	for name, c := range map[string]struct{ script, code, says string }{
		"a branch named loopx": {"git branch loopx", "invalid_input", "branch named loopx"},
		"no key":               {"git config commit.gpgsign true; git config gpg.format ssh", "commit_failed", "cannot sign"},
		"a locked key":         {"git config commit.gpgsign true; git config gpg.program false", "commit_failed", "cannot sign"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRepo(t, "")
			r.add("a", "true")
			r.Sh(c.script)
			mentions(t, r.Refused(c.code, runArgs("true")...).Get("error"), c.says)
			equal(t, "turns", r.OK("todo", "show", "a").Get("todo.attempts.turns"), "0")
			mentions(t, r.Run("--json", "doctor").Stdout, c.says)
		})
	}
}

func TestCommitsAreSignedAsTheOwner(t *testing.T) {
	r := newRepo(t, "")
	signer := filepath.Join(t.TempDir(), "sign")
	script := `#!/bin/sh
case "$*" in *"$(git config user.email)"*) ;; *) echo "no key for $*" >&2; exit 2;; esac
cat >/dev/null; printf '\n[GNUPG:] SIG_CREATED \n' >&2; printf -- '-----BEGIN PGP SIGNATURE-----\n\nmade\n-----END PGP SIGNATURE-----\n'`
	equal(t, "the error", os.WriteFile(signer, []byte(script), 0o755), nil)
	r.Sh("git config commit.gpgsign true; git config gpg.program " + signer)
	r.add("a", "test -f a")
	r.turn("touch a")
	mentions(t, r.Git("cat-file", "commit", "loopx/g"), "gpgsig", "author bot-1")
}
