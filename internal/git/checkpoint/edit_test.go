package checkpoint

import (
	"errors"
	"fmt"
	"testing"
)

func TestBetweenLeavesOutWhatOthersCommitted(t *testing.T) {
	t.Parallel()
	const (
		setup = `seq 9 >f; echo peer >.gitignore; echo wt >>.gitignore; save; git branch old; git checkout -q old; line 9 old f; echo o >o; save; git checkout -q main
			git clone -q --bare . .git/hub; git remote add origin "$PWD/.git/hub"; git fetch -q; git branch -qu origin/main; git clone -q .git/hub peer; `
		peer = "(cd peer; git pull -q; line 5 peer f; echo p >p; save; git push -q); "
		mine = "line 1 mine f; save; "
		want = "f: -1 +mine"
	)
	for name, c := range map[string]struct{ before, script, want string }{
		"only a pull":          {"", peer + "git pull -q", ""},
		"merge":                {"", mine + peer + "git pull -q --no-rebase --no-edit", want},
		"rebase":               {"echo e >earlier; save", mine + peer + "git pull -q --rebase", want},
		"autostash":            {"line 3 dirty f", "line 1 mine f; " + peer + "git pull -q --rebase --autostash", want},
		"pull by path":         {"", peer + "git pull -q peer main; " + mine, want},
		"reset to the remote":  {"", peer + "git fetch -q; git reset -q --hard origin/main; " + mine, want},
		"two merges":           {"", mine + peer + "git merge -q --no-edit old; git pull -q --no-rebase --no-edit", want},
		"pushed and built on":  {"", mine + "git push -q; " + peer + "git pull -q", want},
		"pulled, then deleted": {"", peer + "git pull -q; rm p", "p: -p"},
		"conflict":             {"", "line 5 mine f; save; " + peer + "git pull -q --no-rebase || line 5 both f; seq 9 >f; line 5 both f; save", "f: -peer +both"},
		"backdated":            {"", peer + "git pull -q; " + longAgo + mine + "git push -q", want},
		"backdated plumbing":   {"", longAgo + "line 1 mine f; git add f; git reset -q $(git commit-tree -p HEAD -m m $(git write-tree))", want},
		"no reflog":            {"git config core.logAllRefUpdates false; rm -r .git/logs", longAgo + mine + "git push -q", want},
		"another worktree":     {"", "git worktree add -q wt; (cd wt; " + mine + "git push -q origin wt); git merge -q wt", want},
		"amend":                {"echo e >earlier; save", "line 1 mine f; git commit -qa --amend -m m", want},
		"committed as it was":  {"line 1 dirty f", "save", ""},
		"commit thrown away":   {"echo e >earlier; save", "git reset -q --hard HEAD~", "earlier: -e"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, setup+c.before)
			equal(t, "changes", p.changes(p.turn(c.script)), c.want)
		})
	}
}

func TestTurnsAddUpWithoutOthersWork(t *testing.T) {
	t.Parallel()
	p := newProject(t, "seq 9 >f; save")
	edits := Append(p.turn("line 1 a f; echo t >temp"), p.turn("line 1 b f; rm temp"))
	equal(t, "chained", len(edits), "1")
	p.sh("line 5 owner f")
	edits = Append(edits, p.turn("line 9 c f"))
	equal(t, "apart", len(edits), "2")
	equal(t, "net", p.changes(edits), "f: -1 +b -9 +c")

	p.sh("line 3 later f; chmod +x f")
	undone, conflicts, err := p.Undo(p.ctx, p.take(), edits)
	check(t, err)
	f := must(p.At(undone, "f"))
	equal(t, "undone", fmt.Sprintf("%v %s %q", conflicts, f.Mode, must(p.Read(f))), `[] 100755 "1\n2\nlater\n4\nowner\n6\n7\n8\n9\n"`)

	p.sh("line 1 owner f")
	equal(t, "entangled", p.changes(Append(edits, p.turn("line 1 d f"))), "f: -1 +d -9 +c")
}

func TestUndoConflicts(t *testing.T) {
	t.Parallel()
	p := newProject(t, "mkdir d; for n in edited gone binary d/f fine; do echo 1 >$n; done; save")
	edits := p.turn("echo 2 | tee edited fine >new; printf '\\0' >binary; rm -r gone d")
	p.sh("echo 3 | tee edited new >d; printf '\\0\\0' >binary; mkdir gone; echo 3 >gone/x; save")
	now := p.take()
	undone, conflicts, err := p.Undo(p.ctx, now, edits)
	check(t, err)
	equal(t, "conflicts", conflicts, "[binary d/f edited gone new]")
	equal(t, "the rest", p.changes(must(p.Diff(now, undone))), "fine: -2 +1")

	forced := must(p.With(now, map[string]Version{"gone": edits[1].Before, "d/f": edits[1].Before}))
	equal(t, "With", p.changes(must(p.Diff(now, forced))), "d: -3 d/f: +1 gone: +1 gone/x: -3")
}

func changedPaths(err error) []string {
	if changed, ok := errors.AsType[*ChangedError](err); ok {
		return changed.Paths
	}
	return []string{fmt.Sprint("not a ChangedError: ", err)}
}

func TestApplyOverwritesNothing(t *testing.T) {
	t.Parallel()
	p := newProject(t, "mkdir d; echo 1 | tee a b file >d/f; echo '*.log' >.gitignore; save")
	to := p.take()
	p.sh("echo 2 | tee a >b; chmod 600 a; rm -r file d; mkdir file; echo 2 >file/x")
	from := p.take()
	p.sh("echo 3 >b; echo 3 >file/x.log; mkdir .git/outside; ln -s .git/outside d")
	equal(t, "refused", changedPaths(p.Apply(p.ctx, from, to)), "[b d/f file]")
	equal(t, "left", p.sh("cat a b file/x"), "2\n3\n2")

	p.sh("echo 1 >b; rm d file/x.log") // b is as a killed Apply leaves it
	check(t, p.Apply(p.ctx, from, to))
	equal(t, "applied", p.sh("git status --porcelain; ls -l a | cut -c1-10"), "-rw-------")
}

func TestCommitRecordsOnlyThosePaths(t *testing.T) {
	t.Parallel()
	p := newProject(t, "mkdir d; echo 1 | tee a b >d/c; save")
	edits := p.turn("echo 2 >a; rm d/c; echo 2 >new; save")
	p.sh("git branch idle; git worktree add -q .git/wt; echo staged >b; git add b; echo secret >s")
	from := p.take()
	to, _, err := p.Undo(p.ctx, from, edits)
	check(t, err)

	p.sh("echo 3 >a; git add a; echo 2 >a; echo 3 >.git/wt/new")
	for branch, want := range map[string]string{"main": "[a]", "wt": "[new]"} {
		_, err = p.Commit(p.ctx, branch, from, to, "Revert")
		equal(t, branch, changedPaths(err), want)
	}
	p.sh("git add a; echo 2 >.git/wt/new")
	check(t, p.Apply(p.ctx, from, to))
	for _, branch := range []string{"idle", "wt", "main"} {
		equal(t, branch, must(p.Commit(p.ctx, branch, from, to, "Revert")), p.sh("git rev-parse "+branch))
		p.sh(fmt.Sprintf("git diff --exit-code %s %[1]s~2", branch))
	}
	equal(t, "status", p.sh("git fsck --no-dangling; git status --porcelain; git -C .git/wt status --porcelain"), "M  b\n?? s")
	p.sh("! git cat-file -e $(git hash-object s)")
	_, err = p.Commit(p.ctx, "idle", from, to, "Again")
	equal(t, "twice", changedPaths(err), "[a d/c new]")
}
