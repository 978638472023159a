package gitstate

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"loopx/internal/git/gitdb"
	"loopx/internal/testenv"
	"loopx/kernel"
)

func TestAfterALargeFetchOnlyTheFirstReadRunsGit(t *testing.T) {
	g := openGoal(t)
	written := g.lastWrittenHead()
	for i := range 70 {
		makeMove(t, g, kernel.Remember{Text: fmt.Sprint("Lesson ", i)})
	}
	g.noteHead(written) // as if the others had come by a fetch
	head, err := g.head()
	if err != nil {
		t.Fatal(err)
	}

	repo, err := gitdb.Discover(g.repo.WorkTree, append(testenv.Env(t), "PATH="+filepath.Join(t.TempDir(), "no-git")))
	if err != nil {
		t.Fatal(err)
	}
	store := New(repo, kernel.Moves())
	defer store.Close()
	again := store.goalIn(repo, g.ID)
	if got, err := again.head(); got != head {
		t.Fatalf("without git the head is %q: %v", got, err)
	}

	// What was kept vouches for those two commits alone.
	g.noteHead(head)
	if err := os.WriteFile(filepath.Join(repo.CommonDir, g.Ref()), []byte(written+"\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	if _, err := g.head(); err == nil || !strings.Contains(err.Error(), "rewound") {
		t.Fatalf("a rewind gives %v", err)
	}
}
