package checkpoint

import (
	"context"
	"fmt"
	"os/exec"
	"strings"
	"testing"
	"time"

	"loopx/internal/git/gitdb"
	"loopx/internal/git/worktree"
	"loopx/internal/testenv"
)

// project is a real repository that a test drives with shell lines.
type project struct {
	*Store
	t    testing.TB
	ctx  context.Context
	env  []string
	root string
}

// newProject runs a script in a new repository, with its commits dated long ago.
func newProject(t testing.TB, script string, initArgs ...string) *project {
	p := &project{t: t, ctx: t.Context(), env: append(testenv.Env(t), "TMPDIR="+t.TempDir())}
	p.root = testenv.Repo(t, p.env, append(initArgs, "--initial-branch=main")...)
	p.sh(longAgo + script)
	return p.in(".")
}

const longAgo = "export GIT_AUTHOR_DATE=2020-01-01T00:00:00Z GIT_COMMITTER_DATE=2020-01-01T00:00:00Z; "

// in opens the working tree at dir, as a new process would.
func (p *project) in(dir string) *project {
	repo := must(gitdb.Discover(p.root+"/"+dir, p.env))
	other := &project{Open(repo, "goal"), p.t, p.ctx, p.env, repo.WorkTree}
	p.t.Cleanup(func() { _, _ = other.Close(), repo.Close() })
	return other
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

var check = testenv.Check

func equal[T any](t testing.TB, what string, got T, want string) {
	t.Helper()
	if fmt.Sprint(got) != want {
		t.Errorf("%s:\n got %v\nwant %v", what, got, want)
	}
}

// shell runs a script in which "save" commits everything, and "line N TEXT FILE" replaces a line.
func shell(t testing.TB, dir string, env []string, script string) string {
	t.Helper()
	cmd := exec.Command("sh", "-ec", `save() { git add -A; git commit -q --allow-empty -m saved; }
		line() { sed "$1s/.*/$2/" "$3" >"$3.new"; mv "$3.new" "$3"; }; `+script)
	cmd.Dir, cmd.Env = dir, env
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", script, err, out, &stderr)
	}
	return strings.TrimSpace(string(out))
}

func (p *project) sh(script string) string {
	p.t.Helper()
	return shell(p.t, p.root, p.env, script)
}

func (p *project) snapshot() worktree.Snapshot {
	return must(worktree.Of(p.repo).Snapshot(p.ctx))
}

func (p *project) take() Point { return must(p.Take(p.ctx, p.snapshot())) }

// turn returns the edits that a script makes.
func (p *project) turn(script string) []Edit {
	p.t.Helper()
	from, since := p.take(), time.Now()
	p.sh(script)
	return must(p.Between(p.ctx, from, p.take(), since))
}

// addedTree returns the tree that git add -A would give.
func (p *project) addedTree() string {
	return p.sh(`dir=$(mktemp -d); index=$(git rev-parse --git-path index); [ ! -f $index ] || cp -p $index $dir/index
		export GIT_ALTERNATE_OBJECT_DIRECTORIES=$(git rev-parse --path-format=absolute --git-path objects) GIT_OBJECT_DIRECTORY=$dir GIT_INDEX_FILE=$dir/index
		git add -A; git write-tree`)
}

// changes returns the changed lines of the edits' patch, after the name of each file.
func (p *project) changes(edits []Edit) string {
	patch, _, err := p.Patch(p.ctx, edits)
	check(p.t, err)
	var words []string
	for line := range strings.SplitSeq(string(patch), "\n") {
		switch {
		case strings.HasPrefix(line, "diff "):
			words = append(words, strings.Fields(line)[2][2:]+":")
		case strings.HasPrefix(line, "+++"), strings.HasPrefix(line, "---"):
		case strings.HasPrefix(line, "+"), strings.HasPrefix(line, "-"):
			words = append(words, line)
		}
	}
	return strings.Join(words, " ")
}

// gitFiles fingerprints the git directory, but for what is ours.
func (p *project) gitFiles() string {
	return p.sh("find .git -path .git/loopx -prune -o -type f -exec cksum {} + | sort")
}
