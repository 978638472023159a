package gitdb

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"slices"
)

// Packs fall into tiers by size, each mergeWidth times the last, and a tier is
// merged when it has mergeWidth packs. So an object is rewritten once a tier,
// and the packs stay below the fifty at which git starts a gc.
const (
	mergeWidth   = 4
	smallestTier = 128 << 10 // packs below this size are the first tier
	tiers        = 6         // larger packs, from 128 MiB, are left alone
)

// ownPack notes that a pack is ours to merge.
func (r *Repo) ownPack(name string) error {
	if err := r.disk.touch(r.Path("tidy", "packs", name)); err != nil {
		return err
	}
	return r.disk.touch(r.Path("tidy", "merge-due"))
}

// mergePacks is the task of merging our packs of like size.
type mergePacks struct{ *Repo }

func (t mergePacks) due() bool { return exists(t.Path("tidy", "merge-due")) }

func (t mergePacks) notes() string { return t.Path("tidy", "packs") }

// choose returns the packs of the lowest tier that is full. On the way it
// disowns packs that are gone, or that git has taken charge of.
func (t mergePacks) choose() ([]string, error) {
	if err := t.disk.remove(t.Path("tidy", "merge-due")); err != nil {
		return nil, err
	}
	owned, err := os.ReadDir(t.notes())
	if err != nil && !absent(err) {
		return nil, err
	}
	var byTier [tiers][]string
	pinned := t.pinned()
	for _, entry := range owned {
		name := entry.Name()
		size, ok := t.packSize(name)
		if !ok || pinned(name) {
			if err := t.disk.remove(filepath.Join(t.notes(), name)); err != nil {
				return nil, err
			}
			continue
		}
		tier := 0
		for limit := int64(smallestTier); size >= limit; limit *= mergeWidth {
			tier++
		}
		if tier < tiers {
			byTier[tier] = append(byTier[tier], name)
		}
	}
	for _, names := range byTier {
		if len(names) >= mergeWidth {
			return names, nil
		}
	}
	return nil, nil
}

// packSize returns the size of a pack, and false if it or its index is gone.
func (r *Repo) packSize(name string) (int64, bool) {
	stem := filepath.Join(r.packDir(), name)
	info, err := os.Stat(stem + ".pack")
	if err != nil {
		return 0, false
	}
	return info.Size(), exists(stem + ".idx")
}

// pinned returns a test for packs that must stay: those in a multi-pack index,
// which git fsck would miss, and those of which git has noted something that a
// merged pack would lack.
func (r *Repo) pinned() func(name string) bool {
	indexes := []string{"multi-pack-index"}
	chain, _ := os.ReadDir(filepath.Join(r.packDir(), "multi-pack-index.d"))
	for _, entry := range chain {
		indexes = append(indexes, filepath.Join("multi-pack-index.d", entry.Name()))
	}
	var listed bytes.Buffer
	for _, index := range indexes {
		if f, err := os.Open(filepath.Join(r.packDir(), index)); err == nil {
			_, _ = io.CopyN(&listed, f, 1<<20) // the names of the packs come first
			_ = f.Close()
		}
	}
	return func(name string) bool {
		return bytes.Contains(listed.Bytes(), []byte(name)) || slices.ContainsFunc([]string{".keep", ".promisor", ".bitmap"}, func(suffix string) bool {
			return exists(filepath.Join(r.packDir(), name+suffix))
		})
	}
}
