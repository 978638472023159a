package core

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/storage/filesystem"

	"loopx/internal/testenv/e2e"
)

func TestGoGitReadsAGoalAsGitDoes(t *testing.T) {
	t.Parallel()
	sh := e2e.New(t)
	start(sh, "work")
	var many strings.Builder // enough to be written as a pack
	for i := range 120 {
		fmt.Fprintln(&many, "Chore", i)
	}
	sh.Write("chores.txt", many.String())
	alice := sh.As("alice")
	alice.OK("todo", "claim", "work")
	alice.OK("todo", "update", "--note", "Halfway: 目标\n\nand a second paragraph", "--private-note", "for this clone alone")
	alice.OK("todo", "complete", "--run", "echo checked")
	alice.OK("gate", "add", "Go on?", "--non-blocking")
	sh.OK("todo", "add", "--from", "chores.txt")
	sh.OK("start-goal", "--private", "--goal-id", "hidden", "--goal-text", "Stay here")
	if packs, _ := filepath.Glob(filepath.Join(sh.Dir, ".git/objects/pack/*.pack")); len(packs) == 0 {
		t.Fatal("no pack was written")
	}

	for dir, mentions := range map[string][]string{
		".git":                   {"refs/loopx/goals/", "Halfway: 目标", "Chore 119"},
		".git/loopx/private.git": {"refs/loopx/kept/", "refs/loopx/goals/hidden", "for this clone alone", "checked"},
	} {
		dir = filepath.Join(sh.Dir, dir)
		got, want := readWithGoGit(t, dir), readWithGit(sh.With("GIT_DIR="+dir))
		if !slices.Equal(got, want) {
			t.Errorf("in %s, go-git reads\n%s\nand git reads\n%s", dir, strings.Join(got, "\n"), strings.Join(want, "\n"))
		}
		for _, text := range mentions {
			if !strings.Contains(strings.Join(got, "\n"), text) {
				t.Errorf("go-git does not find %q in %s", text, dir)
			}
		}
	}
}

// readWithGit returns each ref, each commit, each commit's files and each file's text, sorted.
func readWithGit(sh e2e.Shell) []string {
	facts := strings.Split(sh.Git("for-each-ref", "--format=%(refname) %(objectname)"), "\n")
	blobs := map[string]bool{}
	for id := range strings.FieldsSeq(sh.Git("rev-list", "--all")) {
		facts = append(facts, sh.Git("log", "-1", "--format=%H %T [%P] %an <%ae> %at %cn <%ce> %ct%n%B", id))
		for file := range strings.SplitSeq(sh.Git("ls-tree", "-r", id), "\n") {
			facts = append(facts, id+" "+file)
			blobs[strings.Fields(file)[2]] = true
		}
	}
	for id := range blobs {
		facts = append(facts, id+" "+sh.Git("cat-file", "blob", id))
	}
	slices.Sort(facts)
	return facts
}

// readWithGoGit returns what readWithGit does.
func readWithGoGit(t *testing.T, gitDir string) (facts []string) {
	t.Helper()
	store := filesystem.NewStorage(osfs.New(gitDir), cache.NewObjectLRUDefault())
	defer store.Close()
	readCommit := func(c *object.Commit) error {
		facts = append(facts, fmt.Sprintf("%s %s %s %s %d %s %d\n%s", c.Hash, c.TreeHash, c.ParentHashes,
			&c.Author, c.Author.When.Unix(), &c.Committer, c.Committer.When.Unix(), strings.TrimSpace(c.Message)))
		files, err := c.Files()
		if err != nil {
			return err
		}
		return files.ForEach(func(f *object.File) error {
			text, err := f.Contents()
			facts = append(facts, fmt.Sprintf("%s %06o blob %s\t%s", c.Hash, uint32(f.Mode), f.Hash, f.Name), f.Hash.String()+" "+strings.TrimSpace(text))
			return err
		})
	}
	refs, err := store.IterReferences()
	if err != nil {
		t.Fatal(err)
	}
	err = refs.ForEach(func(ref *plumbing.Reference) error {
		if ref.Name() == plumbing.HEAD {
			return nil
		}
		facts = append(facts, ref.Name().String()+" "+ref.Hash().String())
		head, err := object.GetCommit(store, ref.Hash())
		if err != nil {
			return err
		}
		return object.NewCommitPreorderIter(head, nil, nil).ForEach(readCommit)
	})
	if err != nil {
		t.Fatal(err)
	}
	slices.Sort(facts)
	return slices.Compact(facts)
}

func TestOnlyTestsPayForGoGitsObjects(t *testing.T) {
	t.Parallel()
	inits := e2e.New(t).With("GODEBUG=inittrace=1").Run("version").Stderr
	if !strings.Contains(inits, "go-git/v5/plumbing/format/packfile") {
		t.Fatalf("the trace does not name go-git's packfile:\n%s", inits)
	}
	for _, costly := range []string{"go-git/v5/plumbing/object", "openpgp"} {
		if strings.Contains(inits, costly) {
			t.Errorf("every command initializes %s", costly)
		}
	}
}
