package checkpoint

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"loopx/internal/git/worktree"
)

// For each kind of change, the checkpoint is the tree that git add gives, git
// apply takes the patch, and Apply goes back.
func TestRoundTrip(t *testing.T) {
	t.Parallel()
	const base = "mkdir d; echo 1 >a; echo 2 >d/b; echo 3 >d.c; ln -s a link; echo '*.log' >.gitignore; save; "
	for name, c := range map[string]struct{ setup, change, format string }{
		"plain":        {base, "echo x >>a; echo n >d/new; rm d.c; : >empty; echo x >x.log", "sha1"},
		"sha256":       {base, "echo x >>a; rm d/b; ln -sf d link", "sha256"},
		"unborn":       {":", "mkdir d; echo 1 >d/a", "sha1"},
		"first commit": {"echo 0 >z", "echo 1 >a; save; echo 2 >b", "sha1"},
		"modes":        {base, "chmod +x a; rm link; echo f >link; rm d.c; ln -s a d.c", "sha1"},
		"swaps":        {base, "rm -r a d; mkdir a; echo 1 >a/x; echo f >d", "sha1"},
		"dir to link":  {base, "mv d e; ln -s e d", "sha1"},
		"staged":       {base, "echo s >a; echo n >n; git add a n; echo t >a; rm n; git rm -q --cached d/b; git mv d.c e; echo i >i; git add -N i", "sha1"},
		"names":        {base, `for n in '"q' 'a b' 'b\c' '*' ':(top)x' -n é "$(printf 'n\nl')" "$(printf 't\tr\r')"; do echo 1 >"./$n"; done`, "sha1"},
		"binary":       {base + "printf 'a\\0b' >bin; save", "printf 'a\\0c' >bin; printf x >a", "sha1"},
		"diff config":  {base + "git config diff.noprefix true; git config diff.external false; git config color.ui always; echo '* -diff' >.gitattributes; save", "echo x >>a", "sha1"},
		"autocrlf":     {"printf '1\\r\\n' >old; save; git config core.autocrlf true; git config core.safecrlf false; printf '1\\r\\n' >a; save", "printf '2\\r\\n' | tee -a a old >new", "sha1"},
		"filter":       {"git config filter.r.clean 'tr a-z A-Z'; git config filter.r.smudge 'tr A-Z a-z'; echo '*.r filter=r' >.gitattributes; echo a >a.r; save", "echo b | tee -a a.r >b.r", "sha1"},
		"no file mode": {base + "git config core.fileMode false", "echo x | tee a >n; chmod +x a n", "sha1"},
		"conflict":     {base + "git checkout -qb o; echo o >a; save; git checkout -q main; echo m >a; save", "git merge o || :", "sha1"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, c.setup, "--object-format="+c.format)
			from, fromTree := p.take(), p.addedTree()
			p.sh(c.change)
			toTree, untouched := p.addedTree(), p.gitFiles()
			to := p.take()
			equal(t, "tree", must(p.Tree(to)), toTree)
			patch, missing, err := p.Patch(p.ctx, must(p.Diff(from, to)))
			check(t, err)
			equal(t, "missing", missing, "[]")

			copied := must(p.Copy(p.ctx, from, nil))
			check(t, os.WriteFile(copied.gitPath("patch"), patch, 0o600))
			equal(t, "patched", shell(t, copied.Dir, copied.Env(p.env), "git apply --cached .git/patch; git write-tree"), toTree)
			check(t, copied.Close())

			check(t, p.Apply(p.ctx, to, from))
			equal(t, "git directory", p.gitFiles(), untouched)
			equal(t, "applied", p.addedTree(), fromTree)
		})
	}
}

func TestCleanTreeCostsNothing(t *testing.T) {
	t.Parallel()
	for _, version := range []string{"2", "3", "4"} {
		p := newProject(t, "mkdir d; for n in a bb ccc d/dddd d/eeeee ffffffff; do echo 1 >$n; done; save; git update-index --index-version "+version)
		now, tree := p.snapshot(), p.addedTree()
		p.env = append(p.env, "PATH=/nowhere")
		blind := p.in(".")
		point := must(blind.Take(p.ctx, now))
		equal(t, "point", point, fmt.Sprint(Point{Commit: now.Head}))
		equal(t, "edits", must(blind.Between(p.ctx, point, point, now.Taken)), "[]")
		equal(t, "tree", must(blind.Tree(point)), tree)
		equal(t, "wrote", exists(p.repo.Path()), "false")
	}
}

func TestFilesHiddenFromStatus(t *testing.T) {
	t.Parallel()
	for _, option := range []string{"--index-version 2", "--index-version 4", "--split-index"} {
		p := newProject(t, "for n in a b c z; do echo 1 >$n; done; save; git update-index "+option)
		equal(t, option, p.changes(p.turn("git update-index --assume-unchanged z; echo 2 >z")), "z: -1 +2")
		p.sh("git update-index --no-assume-unchanged z")
		equal(t, option, p.changes(p.turn("git update-index --skip-worktree b c; echo 2 >b; rm c")), "b: -1 +2 c: -1")
	}
}

func TestSparseCheckoutInLinkedWorktree(t *testing.T) {
	t.Parallel()
	main := newProject(t, "mkdir in out; echo 1 | tee in/a >out/b; save; git worktree add -q linked; git -C linked sparse-checkout set in")
	p := main.in("linked")
	equal(t, "overlay", p.take().Overlay, "")
	edits := p.turn("echo 2 >in/a; mkdir other; echo 3 >other/c")
	equal(t, "seen from the main tree", main.changes(edits), "in/a: -1 +2 other/c: +3")
	c := must(p.Copy(p.ctx, p.take(), nil))
	defer c.Close()
	equal(t, "copy", shell(t, c.Dir, p.env, "echo */*"), "in/a other/c")
}

func TestLeftOutByNewPatternsOnly(t *testing.T) {
	t.Parallel()
	main := newProject(t, `mkdir a b c; touch a/f b/f c/f; save; git sparse-checkout set a b
		touch -t 202001010000 .git/info/sparse-checkout; git worktree add -q linked`)
	since, linked := time.Now().Add(-time.Hour), main.in("linked")
	equal(t, "old patterns", must(main.LeftOut(main.ctx, since)), "[]")
	equal(t, "copied patterns", must(linked.LeftOut(main.ctx, since)), "[]")
	linked.sh("git sparse-checkout set a")
	equal(t, "new patterns", must(linked.LeftOut(main.ctx, since)), "[b/f c/f]")
}

func TestLargeFilesAreNamedNotKept(t *testing.T) {
	t.Parallel()
	p := newProject(t, "save")
	edits := p.turn("head -c 17000000 /dev/zero >big; echo 1 >small")
	equal(t, "id", edits[0].After.ID, p.sh("git hash-object big"))
	equal(t, "stat", must(p.Stat(p.ctx, edits)), "[{small 1 0 false false} {big 0 0 false true}]")
	patch, _, _ := p.Patch(p.ctx, edits)
	equal(t, "named", strings.Contains(string(patch), `"big"`), "true")
	with := p.take()
	c := must(p.Copy(p.ctx, with, nil))
	defer c.Close()
	equal(t, "copied", must(os.Stat(c.Dir+"/big")).Size(), "17000000")
	equal(t, "the only copy", changedPaths(p.Apply(p.ctx, with, Point{Commit: with.Commit})), "[big]")
	gone := p.turn("rm big")
	_, conflicts, _ := p.Undo(p.ctx, p.take(), gone)
	equal(t, "conflicts", conflicts, "[big]")
	equal(t, "reset", errors.Is(c.Reset(p.ctx, with), ErrMissing), "true")
}

func TestAFullStoreKeepsOnlySmallFiles(t *testing.T) {
	t.Parallel()
	p := newProject(t, "save")
	equal(t, "with room", must(p.Stat(p.ctx, p.turn("yes 1 | head -c 300000 >first"))), "[{first 150000 0 false false}]")
	full := filepath.Join(p.keptDir(), "pack", "full.keep")
	check(t, errors.Join(os.WriteFile(full, nil, 0o600), os.Truncate(full, maxStoreSize)))
	edits := p.turn("yes 2 | head -c 300000 >second; echo 1 >small")
	equal(t, "when full", must(p.Stat(p.ctx, edits)), "[{small 1 0 false false} {second 0 0 false true}]")
}

func TestContentIsPrivateAndOutlivesGC(t *testing.T) {
	t.Parallel()
	p := newProject(t, "echo old >a; save")
	edits := p.turn("echo committed >a; save; echo staged >b; git add b; echo secret >c")
	p.sh("! git cat-file -e " + edits[2].After.ID)
	p.sh("git checkout -q --orphan new; git rm -qrf .; rm c; save; git branch -D main; git reflog expire --expire=now --all; git gc -q --prune=now")
	p.sh("! git cat-file -e " + edits[0].Before.ID + "; mkdir moved; mv .git moved")
	p = p.in("moved")
	equal(t, "changes", p.changes(edits), "a: -old +committed b: +staged c: +secret")
	check(t, filepath.Walk(filepath.Dir(p.dir), func(path string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode()&0o077 != 0 {
			t.Errorf("%s is %v", path, info.Mode())
		}
		return err
	}))
	list := must(List(p.repo))
	if len(list) != 1 || list[0].Name != "goal" || list[0].Bytes == 0 || list[0].LastUse.IsZero() {
		t.Errorf("List: %v", list)
	}
	check(t, p.Remove())
	equal(t, "list", must(List(p.repo)), "[]")
	_, missing, _ := p.Patch(p.ctx, edits)
	equal(t, "missing", missing, "[a b c]")
}

func TestUnchangedFilesAreNotReadAgain(t *testing.T) {
	t.Parallel()
	p := newProject(t, "git config filter.n.clean 'echo >>.git/reads; cat'; echo 'a filter=n' >.git/info/attributes; echo 1 >a; cp -p a .git/time; sleep 2.1")
	equal(t, "point", p.take(), fmt.Sprint(p.take()))
	equal(t, "reads", p.sh("wc -l <.git/reads"), "1")
	equal(t, "same size and time", p.changes(p.turn("echo 2 >a; touch -r .git/time a")), "a: -1 +2")
}

func TestWritersShareAStoreThatIsBeingPacked(t *testing.T) {
	t.Parallel()
	p := newProject(t, "save; for n in 0 1 2; do git worktree add -q w$n; done")
	var wg sync.WaitGroup
	var points [3][4]Point
	for w := range points {
		tree := p.in(fmt.Sprint("w", w))
		wg.Go(func() {
			for round := range points[w] {
				tree.sh(fmt.Sprintf("for n in $(seq 20); do echo %d %d $n >$n; done", w, round))
				points[w][round] = tree.take()
				if err := tree.tally(maxLooseSize / blockSize); err != nil {
					t.Error(err)
				}
			}
		})
	}
	wg.Wait()
	p.packIfDue(p.ctx)
	for w := range points {
		for round, point := range points[w] {
			for n := 1; n <= 20; n++ {
				equal(t, "content", string(must(p.Read(must(p.At(point, fmt.Sprint(n)))))), fmt.Sprintln(w, round, n))
			}
		}
	}
	equal(t, "packs", len(must(filepath.Glob(p.keptDir()+"/pack/*.pack"))), "1")
	equal(t, "loose", must(filepath.Glob(p.keptDir()+"/??/*")), "[]")
}

func TestBadInputIsRefused(t *testing.T) {
	t.Parallel()
	p := newProject(t, "echo 1 >a")
	var stored worktree.Snapshot
	check(t, json.Unmarshal(must(json.Marshal(p.snapshot())), &stored))
	if _, err := p.Take(p.ctx, stored); err == nil {
		t.Error("Take accepted a snapshot from JSON")
	}
	file := Version{modeFile, must(p.Put([]byte("x")))}
	for path, v := range map[string]Version{"../a": file, ".GIT/config": file, "/a": file, "a": {modeFile, "--all"}, "b": {modeDir, file.ID}} {
		_, withErr := p.With(Point{}, map[string]Version{path: v})
		_, _, undoErr := p.Undo(p.ctx, Point{}, []Edit{{Path: path, Before: v}})
		if withErr == nil || undoErr == nil {
			t.Errorf("%s %v: With %v, Undo %v", path, v, withErr, undoErr)
		}
	}
	_, err := p.Tree(Point{Commit: strings.Repeat("1", 40)})
	equal(t, "unknown commit", errors.Is(err, ErrMissing), "true")
}

func TestNewFilesAreReadAgainOnlyIfChanged(t *testing.T) {
	t.Parallel()
	p := newProject(t, "save; git config filter.count.clean 'echo >>.git/reads; cat'; echo 'f filter=count' >.git/info/attributes; echo 1 >f")
	first := p.take()
	reads := p.sh("wc -l <.git/reads")
	equal(t, "point", p.in(".").take(), fmt.Sprint(first))
	equal(t, "reads", p.sh("wc -l <.git/reads"), reads)
	p.sh("cp -p f .git/old; echo 2 >f; touch -r .git/old f")
	equal(t, "content", string(must(p.Read(must(p.At(p.take(), "f"))))), "2\n")
}

func TestGitReadsWhatIsPut(t *testing.T) {
	t.Parallel()
	p := newProject(t, "save")
	const header = len("blob 16373\x00")
	for _, size := range []int{0, 1, maxPlainSize - header, maxPlainSize - header + 1} {
		content := strings.Repeat("x", size)
		id := must(p.Put([]byte(content)))
		equal(t, fmt.Sprint(size, " bytes"), must(run(p.plainGit(p.ctx, p.dir, "cat-file", "blob", id), "")) == content, "true")
	}
}
