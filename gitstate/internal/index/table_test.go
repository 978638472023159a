package index

import (
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	// The same cases on every run, unless the command line says otherwise.
	if err := errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.nofailfile", "true")); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

// fataler is what testing.TB and rapid.T have in common.
type fataler interface {
	Helper()
	Fatal(args ...any)
}

func check(t fataler, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func key(i int) string { return fmt.Sprintf("todo/%08d", i) }

// numbered returns n rows of about 60 bytes, whose values start with tag.
func numbered(n int, tag string) map[string]*string {
	rows := make(map[string]*string, n)
	for i := range n {
		rows[key(i)] = new(fmt.Sprintf("%s %040d", tag, i))
	}
	return rows
}

func open(t testing.TB, dir string) *Table {
	t.Helper()
	table, err := Open(dir)
	check(t, err)
	t.Cleanup(func() { check(t, table.Close()) })
	return table
}

// saved returns a directory with a table of n rows in it.
func saved(t testing.TB, n int) string {
	t.Helper()
	dir := t.TempDir()
	check(t, Empty().With("first", numbered(n, "first")).Save(dir, 0o644))
	return dir
}

func scan(table *Table, from string, limit int) (rows []row, err error) {
	err = table.Scan(from, func(key, value string) bool {
		rows = append(rows, row{key: key, value: value})
		return len(rows) != limit
	})
	return rows, err
}

func all(t testing.TB, table *Table) []row {
	t.Helper()
	rows, err := scan(table, "", -1)
	check(t, err)
	return rows
}

func TestTableAgreesWithAMap(t *testing.T) {
	keys := rapid.Custom(func(t *rapid.T) string {
		// Long keys make a tall tree of few rows.
		padding := rapid.SampledFrom([]int{0, 0, 2 * blockSize}).Draw(t, "padding")
		return rapid.StringOfN(rapid.SampledFrom([]rune("ab\x00界")), 0, 3, -1).Draw(t, "key") + strings.Repeat("k", padding)
	})
	values := rapid.Ptr(rapid.Custom(func(t *rapid.T) string {
		return strings.Repeat(rapid.StringN(0, 2, -1).Draw(t, "text"), rapid.SampledFrom([]int{1, 500, 9000}).Draw(t, "times"))
	}), true)

	rapid.Check(t, func(rt *rapid.T) {
		dir, table, model, label := t.TempDir(), Empty(), map[string]string{}, ""
		defer func() { check(rt, table.Close()) }()
		expect := func(from string, limit int) {
			var want []row
			for _, k := range slices.Sorted(maps.Keys(model)) {
				if k >= from && len(want) != limit {
					want = append(want, row{key: k, value: model[k]})
				}
			}
			if got, err := scan(table, from, limit); err != nil || !slices.Equal(got, want) {
				rt.Fatalf("Scan from %.9q gave %d rows and %v, want %d", from, len(got), err, len(want))
			}
		}
		rt.Repeat(map[string]func(*rapid.T){
			"change": func(rt *rapid.T) {
				rows := rapid.MapOfN(keys, values, 0, 20).Draw(rt, "rows")
				label = rapid.String().Draw(rt, "label")
				next := table.With(label, rows)
				expect("", -1) // the older table is as it was
				table = next
				for k, v := range rows {
					if delete(model, k); v != nil {
						model[k] = *v
					}
				}
			},
			"save": func(rt *rapid.T) { check(rt, table.Save(dir, 0o600)) },
			"reopen": func(rt *rapid.T) {
				check(rt, errors.Join(table.Save(dir, 0o600), table.Close()))
				reopened, err := Open(dir)
				check(rt, err)
				table = reopened
			},
			"": func(rt *rapid.T) {
				k := keys.Draw(rt, "probe")
				want, wantOK := model[k]
				if got, ok, err := table.Get(k); got != want || ok != wantOK || err != nil {
					rt.Fatalf("Get(%.9q) = %.9q, %v, %v; want %.9q, %v", k, got, ok, err, want, wantOK)
				}
				if table.Label() != label {
					rt.Fatalf("label %q, want %q", table.Label(), label)
				}
				expect(k, rapid.IntRange(1, 9).Draw(rt, "limit"))
			},
		})
	})
}

func TestOpenWithoutATable(t *testing.T) {
	for _, dir := range []string{t.TempDir(), t.TempDir() + "/none"} {
		if _, err := Open(dir); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("Open = %v, want fs.ErrNotExist", err)
		}
	}
}

func TestScanIsReentrant(t *testing.T) {
	const n = 20_000 // more blocks than the cache holds
	table, visited := open(t, saved(t, n)), 0
	check(t, table.Scan("", func(k, _ string) bool {
		if k != key(visited) {
			t.Fatalf("visited %s, want %s", k, key(visited))
		}
		visited++
		rows, err := scan(table, key(n-visited), 1)
		return err == nil && rows[0].key == key(n-visited)
	}))
	if visited != n {
		t.Errorf("visited %d rows, want %d", visited, n)
	}
}

func TestSaveForgetsManyDeletions(t *testing.T) {
	for _, kept := range []int{0, 1} {
		dir, gone := saved(t, 10_000), map[string]*string{}
		for i := range 10_000 - kept {
			gone[key(i)] = nil
		}
		check(t, open(t, dir).With("", gone).Save(dir, 0o644))
		table := open(t, dir)
		if got := len(all(t, table)); got != kept || len(table.overlay) != 0 || table.base.root.height != 0 {
			t.Errorf("%d rows, %d deletions to skip, height %d; want %d, 0, 0", got, len(table.overlay), table.base.root.height, kept)
		}
	}
}

func TestCloseIsSharedAndIdempotent(t *testing.T) {
	table := open(t, saved(t, 2000))
	derived := table.With("", nil)
	check(t, errors.Join(derived.Close(), table.Close(), Empty().Close()))
	if _, _, err := table.Get(key(1)); !errors.Is(err, fs.ErrClosed) {
		t.Errorf("Get after Close = %v, want fs.ErrClosed", err)
	}
}

// BenchmarkTable measures what one command does, with an overlay half full.
func BenchmarkTable(b *testing.B) {
	for _, n := range []int{5000, 500_000} {
		dir := saved(b, n)
		check(b, open(b, dir).With("", numbered(500, "newer")).Save(dir, 0o644))
		run := func(name string, use func(*Table) error) {
			b.Run(fmt.Sprintf("%s/%d", name, n), func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					table, err := Open(dir)
					check(b, err)
					check(b, errors.Join(use(table), table.Close()))
				}
			})
		}
		run("get", func(t *Table) error { _, _, err := t.Get(key(n / 2)); return err })
		few, many := numbered(5, "few"), map[string]*string{}
		for i := range 1200 {
			many[key(i*n/1200)] = few[key(0)]
		}
		run("save", func(t *Table) error { return t.With("", few).Save(dir, 0o644) })
		run("merge", func(t *Table) error { return t.With("", many).Save(dir, 0o644) })
	}
}
