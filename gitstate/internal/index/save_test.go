package index

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

func names(t *testing.T, dir string) (names []string) {
	t.Helper()
	entries, err := os.ReadDir(dir)
	check(t, err)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

// age makes every file in dir look long unused.
func age(t *testing.T, dir string) {
	t.Helper()
	then := time.Now().Add(-2 * sweepAge)
	for _, name := range names(t, dir) {
		check(t, os.Chtimes(filepath.Join(dir, name), then, then))
	}
}

func TestDamageIsNeverAWrongAnswer(t *testing.T) {
	dir := saved(t, 2000)
	check(t, open(t, dir).With("second", numbered(20, "second")).Save(dir, 0o644))
	want := all(t, open(t, dir))
	expectDamaged := func(what string) {
		t.Helper()
		table, err := Open(dir)
		if err == nil {
			var got []row
			if got, err = scan(table, "", -1); !slices.Equal(got, want[:len(got)]) {
				t.Fatalf("%s: wrong rows", what)
			}
			next := want[len(got)%len(want)]
			if value, _, err := table.Get(next.key); value != next.value && !errors.Is(err, ErrDamaged) {
				t.Fatalf("%s: Get = %q, %v", what, value, err)
			}
			if err := table.With("", numbered(2000, "third")).Save(dir, 0o644); !errors.Is(err, ErrDamaged) {
				t.Fatalf("%s: a merge gave %v", what, err)
			}
			check(t, table.Close())
		}
		if !errors.Is(err, ErrDamaged) {
			t.Fatalf("%s: %v, want ErrDamaged", what, err)
		}
	}

	random, files := rand.New(rand.NewPCG(1, 2)), names(t, dir)
	for _, name := range files {
		path := filepath.Join(dir, name)
		whole, err := os.ReadFile(path)
		check(t, err)
		damage := func(what string, data []byte) {
			check(t, errors.Join(os.Remove(path), os.WriteFile(path, data, 0o644)))
			expectDamaged(name + " " + what)
		}
		for range 60 {
			at, flipped := random.IntN(len(whole)), slices.Clone(whole)
			flipped[at] ^= 1 << random.IntN(8)
			damage(fmt.Sprint("flipped at ", at), flipped)
			damage(fmt.Sprint("cut at ", at), whole[:at])
		}
		damage("emptied", nil)
		damage("zeroed", make([]byte, len(whole)))
		damage("doubled", slices.Repeat(whole, 2))
		if name == overlayName {
			damage("of another version", []byte(strings.Replace(string(whole), "index 1", "index 2", 1)))
		} else {
			check(t, os.Remove(path))
			expectDamaged("no base")
		}
		check(t, os.WriteFile(path, whole, 0o644))
	}
	if left := names(t, dir); !slices.Equal(left, files) {
		t.Errorf("failed saves left %v", left)
	}
}

func TestAMergeKeepsTheRowsAroundItsChanges(t *testing.T) {
	dir, random := saved(t, 10_000), rand.New(rand.NewPCG(1, 2))
	for range 10 {
		rows := map[string]*string{key(random.IntN(10_000)): new(strings.Repeat("v", overlayLimit))}
		for range 20 {
			rows[key(random.IntN(10_000))] = nil
			rows[key(random.IntN(11_000))+"+"] = new("added")
		}
		table := open(t, dir).With("", rows)
		check(t, table.Save(dir, 0o644))
		merged, want := open(t, dir), all(t, table)
		if len(merged.overlay) != 0 || !slices.Equal(all(t, merged), want) {
			t.Fatal("the new base differs from the table that was saved")
		}
		for i := 0; i < len(want); i += 7 {
			if value, _, err := merged.Get(want[i].key); value != want[i].value || err != nil {
				t.Fatalf("Get(%s) = %.20q, %v", want[i].key, value, err)
			}
		}
	}
}

func TestSaveSweepsOnlyWhatIsOldAndUnused(t *testing.T) {
	dir := saved(t, 2000)
	check(t, open(t, dir).With("second", numbered(2000, "second")).Save(dir, 0o644))
	check(t, errors.Join(os.WriteFile(dir+"/temp-killed", nil, 0o644), os.WriteFile(dir+"/stranger", nil, 0o644)))
	age(t, dir)
	check(t, os.WriteFile(dir+"/temp-writing", nil, 0o644))

	table := open(t, dir)
	check(t, table.With("third", nil).Save(dir, 0o644))
	if got, want := names(t, dir), []string{table.base.name, overlayName, "stranger", "temp-writing"}; !slices.Equal(got, want) {
		t.Errorf("left %v, want %v", got, want)
	}
}

func TestATableOutlivesItsSweptBase(t *testing.T) {
	dir := saved(t, 2000)
	old := open(t, dir)
	age(t, dir)
	check(t, Empty().Save(dir, 0o644))
	if left := names(t, dir); len(left) != 1 {
		t.Fatalf("left %v", left)
	}
	check(t, old.Save(dir, 0o644))
	if got := all(t, open(t, dir)); len(got) != 2000 {
		t.Errorf("%d rows, want 2000", len(got))
	}
}

func TestSavesAtOnceNeverMix(t *testing.T) {
	dir := saved(t, 1500)
	// Each save checks that what it read is one whole save: the first row is
	// in the overlay and always has the label, and the rest share one tag.
	step := func(label string, rewritten int) error {
		table, err := Open(dir)
		if err != nil {
			return err
		}
		rows, err := scan(table, "", -1)
		tag := func(i int) string { return strings.Fields(rows[i].value)[0] }
		if err != nil || len(rows) != 1500 || tag(0) != table.Label() || tag(1) != tag(1499) {
			return errors.Join(errors.New("read a mixture"), err, table.Close())
		}
		return errors.Join(table.With(label, numbered(rewritten, label)).Save(dir, 0o644), table.Close())
	}
	var savers sync.WaitGroup
	for saver := range 4 {
		savers.Go(func() {
			for i := range 20 {
				if err := step(fmt.Sprint(saver, "-", i), []int{1, 1, 1500}[i%3]); err != nil {
					t.Error(err)
				}
			}
		})
	}
	savers.Wait()
}

func TestSaveSetsModesDespiteTheUmask(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0o077))
	for perm, dirPerm := range map[fs.FileMode]fs.FileMode{0o600: 0o700, 0o644: 0o755, 0o660: 0o770 | fs.ModeSetgid} {
		top := filepath.Join(t.TempDir(), "a")
		check(t, Empty().With("", numbered(2000, "")).Save(top+"/b", perm))
		check(t, filepath.Walk(top, func(path string, info fs.FileInfo, err error) error {
			if err == nil && info.Mode() != perm && info.Mode() != fs.ModeDir|dirPerm {
				t.Errorf("with %v, %s has mode %v", perm, path, info.Mode())
			}
			return err
		}))
	}
}
