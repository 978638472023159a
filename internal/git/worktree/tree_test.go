package worktree

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"loopx/internal/git/gitdb"
	"loopx/internal/testenv"
)

// repo is a real repository that a test drives with shell lines.
type repo struct {
	Tree
	t         testing.TB
	env       []string
	processes int // started through Tree
}

func newRepo(t testing.TB, initArgs ...string) *repo {
	r := &repo{t: t, env: testenv.Env(t)}
	opened, err := gitdb.Discover(testenv.Repo(t, r.env, initArgs...), r.env)
	check(t, err)
	t.Cleanup(func() { check(t, opened.Close()) })
	r.Tree = Of(opened)
	r.Git = func(ctx context.Context, args ...string) *exec.Cmd {
		r.processes++
		cmd := exec.CommandContext(ctx, "git", args...)
		cmd.Dir, cmd.Env = r.Root, r.env
		return cmd
	}
	return r
}

var check = testenv.Check

// sh runs a script, in which "save SUBJECT" commits everything.
func (r *repo) sh(script string) string {
	r.t.Helper()
	cmd := exec.Command("sh", "-ec", `save() { git add -A; git commit -q --allow-empty -m "$1"; }; `+script)
	cmd.Dir, cmd.Env = r.Root, r.env
	out, err := cmd.CombinedOutput()
	if err != nil {
		r.t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return strings.TrimSpace(string(out))
}

// longAgo runs a script whose commits are dated in the past.
func (r *repo) longAgo(script string) {
	r.t.Helper()
	r.sh("export GIT_AUTHOR_DATE=2020-01-01T00:00:00Z GIT_COMMITTER_DATE=2020-01-01T00:00:00Z; " + script)
}

// snapshot takes one and passes it through JSON, as a claim's is.
func (r *repo) snapshot() (s Snapshot) {
	r.t.Helper()
	taken, err := r.Snapshot(r.t.Context())
	check(r.t, err)
	data, err := json.Marshal(taken)
	check(r.t, errors.Join(err, json.Unmarshal(data, &s)))
	return s
}

func (r *repo) since(before Snapshot, limit int) Changes {
	r.t.Helper()
	changes, err := r.Since(r.t.Context(), before, r.snapshot(), limit)
	check(r.t, err)
	return changes
}

func (r *repo) hash(path string) string {
	r.t.Helper()
	hash, err := r.Hash(path)
	check(r.t, err)
	return hash
}

// describe spells changes as "[commit] [empty commit?] file -deleted", and
// checks on the way that each file has the hash that Hash gives.
func (r *repo) describe(c Changes) string {
	r.t.Helper()
	var parts []string
	for _, commit := range c.Commits {
		if commit.Empty {
			commit.Subject += "?"
		}
		parts = append(parts, "["+commit.Subject+"]")
	}
	for _, file := range c.Files {
		if file.Hash == "" {
			file.Path = "-" + file.Path
		} else if want := r.hash(file.Path); file.Hash != want {
			r.t.Errorf("%s has hash %s, want %s", file.Path, file.Hash, want)
		}
		parts = append(parts, file.Path)
	}
	return strings.Join(parts, " ")
}

func TestSince(t *testing.T) {
	const (
		base      = "echo 1 >a; echo 1 >b; save base; "
		side      = base + "git checkout -qb side; echo 2 >b; save side; git checkout -q main; "
		diverged  = side + "echo 2 >a; save mine; "
		nested    = "git init -q sub; (cd sub; echo 1 >x; save inner); "
		submodule = base + nested + "git submodule -q add ./sub sub; save module; "
	)
	for _, tc := range []struct{ name, setup, work, want string }{
		{"nothing", base, "", ""},
		{"edit, add, delete", base, "echo 2 >a; rm b; mkdir d; echo 1 >'d/新 file'", "a -b d/新 file"},
		{"edit again", base + "echo 2 >a", "echo 3 >a", "a"},
		{"touch", base + "echo 2 >a; echo 1 >c; touch -t 202001010000 a c", "touch a b c", ""},
		{"stage", base + "echo 2 >a; rm b; echo 1 >c", "git add -A", ""},
		{"change the mode", base, "chmod +x a", ""},
		{"untrack", base, "git rm -q --cached a", ""},
		{"stage an edit and undo it", base, "echo 2 >a; git add a; echo 1 >a", ""},
		{"stage a file and delete it", base, "echo 1 >c; git add c; rm c", ""},
		{"revert", base + "echo 2 >a; rm b; echo 1 >c", "git checkout -q a b; rm c", "a b -c"},
		{"rename", base, "git mv a c", "-a c"},
		{"ignored", base + "echo c >.gitignore", "echo 1 >c", ""},
		{"file becomes a directory", base, "rm a; mkdir a; echo 1 >a/x", "-a a/x"},
		{"links", base + "ln -s a l; ln -s none m", "ln -sf b l", "l"},
		{"FIFO", base, "rm a; mkfifo a", "a"},
		{"commit", base, "echo 2 >a; save one; rm b; save '二 two'", "[one] [二 two] a -b"},
		{"commit what stood", base + "echo 2 >a; rm b; echo 1 >c", "save old", "[old]"},
		{"commit and edit", base, "echo 2 >a; save one; echo 3 >a", "[one] a"},
		{"commit and undo", base, "echo 2 >a; save do; echo 1 >a; save undo", "[do] [undo]"},
		{"empty commit", base, "save none", "[none?]"},
		{"log settings", base + "git config log.showRoot false; git config color.ui always; git config i18n.logOutputEncoding UTF-16", "echo 2 >a; save é", "[é] a"},
		{"no commit yet", "echo 1 >a", "echo 1 >b", "b"},
		{"first commit", "echo 1 >a", "echo 1 >b; save first", "[first] b"},
		{"new branch", base, "git checkout -qb new; echo 2 >a; save one", "[one] a"},
		{"other branch", side, "git checkout -q side", ""},
		{"older commit", diverged, "git checkout -q HEAD~", ""},
		{"other branch, then work", side, "git checkout -q side; echo 2 >a; save one", "[one] a"},
		{"fast-forward", side, "git merge -q side", ""},
		{"merge", diverged, "git merge -q -m merge side", "[merge?]"},
		{"resolve a conflict", side + "echo 3 >b; save mine", "git merge side || echo 4 >b; save merge", "[merge] b"},
		{"in a conflict", side + "echo 3 >b; save mine", "git merge side || true", "b"},
		{"rebase", diverged, "git rebase -q side", "[mine?]"},
		{"reword", diverged, "git commit -q --amend -m better", "[better?]"},
		{"amend", diverged, "echo 3 >b; git commit -qa --amend -m more", "[more] b"},
		{"soft reset", base + "echo 2 >a; rm b; echo 1 >c; save two", "git reset -q --soft HEAD~", ""},
		{"old head pruned", diverged, "echo 3 >a; git commit -qa --amend -m more; git reflog expire --expire=now --all; git prune", "[more] a"},
		{"nested repository", base + nested, "echo 2 >sub/x", "sub"},
		{"nested repository at rest", base + nested, "touch sub/x; git -C sub gc -q", ""},
		{"a peer's worktree inside", base + "git worktree add -q peer", "echo 2 >peer/a", ""},
		{"submodule edited", submodule, "echo 2 >sub/x", "sub"},
		{"submodule advanced", submodule, "(cd sub; echo 2 >x; save two); save bump", "[bump] sub"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			t.Parallel()
			r := newRepo(t)
			r.longAgo(tc.setup)
			before := r.snapshot()
			r.sh(tc.work)
			if got := r.describe(r.since(before, 10)); got != tc.want {
				t.Errorf("got %q, want %q", got, tc.want)
			}
		})
	}
}

func TestSinceWithSHA256(t *testing.T) {
	r := newRepo(t, "--object-format=sha256")
	r.longAgo("echo 1 >a; echo 1 >b; save base")
	before := r.snapshot()
	r.sh("echo 2 >a; save one; chmod +x b")
	if got := r.describe(r.since(before, 10)); got != "[one] a" {
		t.Errorf("got %q", got)
	}
}

func TestSinceSeesCommitsAfterTheClockWentBack(t *testing.T) {
	r := newRepo(t)
	r.longAgo("echo 1 >a; save base")
	before := r.snapshot()
	before.Taken = before.Taken.Add(time.Hour)
	r.sh("echo 2 >a; save one")
	if got := r.describe(r.since(before, 10)); got != "[one] a" {
		t.Errorf("got %q", got)
	}
}

func TestSinceCountsWhatItLeavesOut(t *testing.T) {
	r := newRepo(t)
	before := r.snapshot()
	r.sh("for f in c b a; do echo 1 >$f; save $f; done")
	first := r.since(before, 2)
	if got := r.describe(first); got != "[b] [a] a b" || first.MoreCommits != 1 || first.MoreFiles != 1 {
		t.Errorf("got %q from %+v", got, first)
	}
	again := r.since(before, 2)
	r.sh("echo 2 >c")
	if changed := r.since(before, 2); again.Digest != first.Digest || changed.Digest == first.Digest {
		t.Errorf("digest %q, then %q, and after a change %q", first.Digest, again.Digest, changed.Digest)
	}
}

func TestLookingTakesOneProcessAndWritesNothing(t *testing.T) {
	r := newRepo(t)
	r.sh("echo 1 >a; save base; touch -t 202001010000 a; echo 1 >b")
	index := r.hash(".git/index")
	before := r.snapshot()
	r.since(before, 10)
	if r.processes != 2 || r.hash(".git/index") != index {
		t.Errorf("two snapshots took %d processes, or wrote the index", r.processes)
	}
	if before.Branch != "main" || before.Head != r.sh("git rev-parse HEAD") {
		t.Errorf("got %+v", before)
	}
}

func TestSnapshotDoesNotReadPastItsBudget(t *testing.T) {
	r := newRepo(t)
	r.sh("touch small data")
	check(t, os.Truncate(filepath.Join(r.Root, "data"), 5<<30))
	before := r.snapshot()
	if before.Dirty["data"].Hash != "" || before.Dirty["small"].Hash == "" {
		t.Errorf("got %+v", before.Dirty)
	}
	if got := r.describe(r.since(before, 10)); got != "" {
		t.Errorf("at rest, got %q", got)
	}
	r.sh("echo more >>data")
	if got := r.since(before, 10); r.describe(got) != "data" || !strings.HasPrefix(got.Files[0].Hash, "size:5368709125:") {
		t.Errorf("got %+v", got)
	}
}

func TestAFileThatFallsOutOfTheBudgetHasNotChanged(t *testing.T) {
	r := newRepo(t)
	r.sh("echo 1 >a; touch -t 202001010000 a")
	before := r.snapshot()
	r.sh(fmt.Sprintf("touch -t 202101010000 a; seq -f z%%g %d | xargs touch", fileBudget))
	if got := r.since(before, 1); r.describe(got) != "z1" || got.MoreFiles != fileBudget-1 {
		t.Errorf("got %+v", got)
	}
}

func TestKeysCarryAnyName(t *testing.T) {
	for _, path := range []string{"a", "界", "\xff", `"a"`, "'a'", "`a`"} {
		if key := toKey(path); fromKey(strings.ToValidUTF8(key, "?")) != path {
			t.Errorf("%q does not survive as %q", path, key)
		}
	}
}

func TestHash(t *testing.T) {
	r := newRepo(t)
	r.sh("mkdir d e; printf hello >d/a; cp d/a e; mkdir e/.git; touch e/.git/x; ln -s hello link; mkfifo fifo")
	want := fmt.Sprintf("sha256:%x", sha256.Sum256([]byte("hello")))
	for _, path := range []string{"d/a", filepath.Join(r.Root, "d/a"), "link"} {
		if got := r.hash(path); got != want {
			t.Errorf("Hash(%s) = %s, want %s", path, got, want)
		}
	}
	if r.hash("d") != r.hash("e/") {
		t.Error("equal directories differ")
	}
	if r.sh("mv e/a e/b"); r.hash("d") == r.hash("e") {
		t.Error("a directory's hash ignores names")
	}
	if got := r.hash("fifo"); !strings.HasPrefix(got, "size:") {
		t.Errorf("a FIFO has %s", got)
	}
	for _, path := range []string{"none", "d/a/below"} {
		if _, err := r.Hash(path); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("Hash(%s) = %v, want fs.ErrNotExist", path, err)
		}
	}
}

func TestHasCommit(t *testing.T) {
	r := newRepo(t)
	r.sh("save one; git checkout -qb side; save side; git checkout -q main; save two")
	id := func(name string) string { return r.sh("git rev-parse " + name) }
	want := map[string]Reach{
		id("HEAD"): InHead, id("HEAD~")[:10]: InHead, id("side"): Elsewhere,
		id("HEAD^{tree}"): Missing, strings.Repeat("1", 40): Missing, "main": Missing, "--all": Missing, "a\nb": Missing, "": Missing,
	}
	got, err := r.HasCommit(t.Context(), slices.Collect(maps.Keys(want))...)
	if err != nil || !maps.Equal(got, want) || r.processes != 2 {
		t.Errorf("got %v, %v in %d processes; want %v", got, err, r.processes, want)
	}

	r.sh("git checkout -q --orphan unborn")
	if got, err := r.HasCommit(t.Context(), id("main")); err != nil || got[id("main")] != Elsewhere {
		t.Errorf("with no HEAD, got %v, %v", got, err)
	}
}

func TestErrorsSayWhatGitSaid(t *testing.T) {
	r := newRepo(t)
	r.sh("echo nonsense >.git/index")
	if _, err := r.Snapshot(t.Context()); err == nil || !strings.Contains(err.Error(), ".git/index") {
		t.Errorf("got %v", err)
	}
}

func BenchmarkSnapshot(b *testing.B) {
	for _, untracked := range []int{10, 50_000} {
		b.Run(fmt.Sprint(untracked), func(b *testing.B) {
			r := newRepo(b)
			r.sh(fmt.Sprintf("seq %d | xargs touch", untracked))
			for b.Loop() {
				_, err := r.Snapshot(b.Context())
				check(b, err)
			}
		})
	}
}
