package index

import (
	"maps"
	"slices"
	"sync"
	"testing"
)

func TestALoadGivesTheTableThatChangesWould(t *testing.T) {
	for _, n := range []int{0, 1, 5000} {
		rows := numbered(n, "loaded")
		var load Load
		var adders sync.WaitGroup
		for keys := range slices.Chunk(slices.Collect(maps.Keys(rows)), 1500) {
			adders.Go(func() {
				_ = load.Add(func(add func(key, value string)) error {
					for _, key := range keys {
						add(key, *rows[key])
					}
					return nil
				})
			})
		}
		adders.Wait()
		changes := map[string]*string{key(0): nil, "later": new("row")}
		loaded, dir := load.Table().With("label", changes), t.TempDir()
		check(t, loaded.Save(dir, 0o644))
		want, err := scan(Empty().With("", rows).With("label", changes), "", -1)
		check(t, err)
		for name, table := range map[string]*Table{"in memory": loaded, "saved": open(t, dir)} {
			if got, err := scan(table, "", -1); err != nil || !slices.Equal(got, want) {
				t.Errorf("%s, a load of %d has %d rows, want %d: %v", name, n, len(got), len(want), err)
			}
		}
	}
}
