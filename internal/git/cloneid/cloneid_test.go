package cloneid

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"loopx/internal/git/gitdb"
	"loopx/internal/testenv"
)

var check = testenv.Check

func open(t testing.TB, dir string) *gitdb.Repo {
	repo, err := gitdb.Discover(dir, testenv.Env(t))
	check(t, err)
	check(t, repo.Close())
	return repo
}

// settle returns a clone's id, which its first write must not change, and whether it found itself a copy.
func settle(t testing.TB, dir string) (id string, copied bool) {
	t.Helper()
	repo := open(t, dir)
	before := Read(repo)
	id, err := Settle(t.Context(), repo, func() { copied = true })
	check(t, err)
	if stored, _ := os.ReadFile(repo.Path(File)); before != "" && before != id || Read(repo) != id || string(stored) != id+"\n" {
		t.Fatalf("the id was %q, was settled as %q, is %q, and is stored as %q", before, id, Read(repo), stored)
	}
	return id, copied
}

func newClone(t testing.TB) (dir, id string) {
	dir = testenv.Repo(t, testenv.Env(t))
	if placeOf(dir) == (place{}) {
		t.Skip("this file system does not tell a copy")
	}
	id, _ = settle(t, dir)
	return dir, id
}

// take runs cp or mv on a directory, and returns the new one.
func take(t *testing.T, from, into string, command ...string) string {
	to := filepath.Join(into, "clone")
	if output, err := exec.Command(command[0], append(command[1:], from, to)...).CombinedOutput(); err != nil {
		t.Fatalf("%s: %s", err, output)
	}
	return to
}

// areCopies checks that each clone has an id of its own, and finds that out once.
func areCopies(t *testing.T, original string, dirs ...string) {
	t.Helper()
	ids := map[string]bool{original: true}
	for i, dir := range dirs {
		id, copied := settle(t, dir)
		if ids[id] || !copied {
			t.Errorf("copy %d has the id %s, which is taken: %t", i, id, ids[id])
		}
		ids[id] = true
		isItself(t, id, dir)
	}
}

func isItself(t *testing.T, want, dir string) {
	t.Helper()
	if id, copied := settle(t, dir); id != want || copied {
		t.Errorf("the clone %s became %s", want, id)
	}
}

func TestACopyIsAnotherCloneAndAMovedOneIsNot(t *testing.T) {
	dir, id := newClone(t)
	plain, exact, linked := take(t, dir, t.TempDir(), "cp", "-R"), take(t, dir, t.TempDir(), "cp", "-a"), take(t, dir, t.TempDir(), "cp", "-al")
	second := take(t, exact, t.TempDir(), "cp", "-a")
	moved := take(t, dir, t.TempDir(), "mv")
	areCopies(t, id, plain, exact, linked, second)
	check(t, exec.Command("chmod", "-R", "g+w", moved).Run())
	isItself(t, id, moved)
}

func TestACloneOfTheFirstReleaseKeepsItsID(t *testing.T) {
	dir, id := newClone(t)
	check(t, os.Remove(open(t, dir).Path(homeFile)))
	isItself(t, id, dir)
	areCopies(t, id, take(t, dir, t.TempDir(), "cp", "-a"))
}

func TestADamagedHomeOrADeletedIDIsMadeAgain(t *testing.T) {
	dir, id := newClone(t)
	check(t, os.WriteFile(open(t, dir).Path(homeFile), []byte(`{"id":`), 0o666))
	isItself(t, id, dir)
	check(t, os.Remove(open(t, dir).Path(File)))
	if again, _ := settle(t, dir); again == id || again == "" {
		t.Errorf("the new id is %q", again)
	}
}

func BenchmarkRead(b *testing.B) {
	dir, _ := newClone(b)
	repo := open(b, dir)
	for b.Loop() {
		Read(repo)
	}
}
