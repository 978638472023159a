package gitdb

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Packs fall into tiers by size, each mergeWidth times the last, and a tier is
// merged when it has mergeWidth packs. So an object is rewritten once a tier,
// and the packs stay far below the fifty at which git starts a gc.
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

// prepare links the packs into the job's repository. git walks their commits
// to learn each object's path, and there the walk ends where the packs do.
func (t mergePacks) prepare(j job) (input []byte, options []string, err error) {
	if err := t.disk.remove(t.Path("tidy", "merge-due")); err != nil {
		return nil, nil, err
	}
	names, err := t.fullTier()
	if err != nil {
		return nil, nil, err
	}
	for _, name := range names {
		for _, file := range []string{name + ".pack", name + ".idx"} {
			link := j.path("objects", "pack", file)
			if err := t.disk.do("symlink", link, func() error { return os.Symlink(filepath.Join(t.packDir(), file), link) }); err != nil {
				return nil, nil, err
			}
		}
		input = append(input, name+".pack\n"...)
	}
	return input, []string{"--stdin-packs"}, nil
}

// fullTier returns the packs of the lowest tier that is full. On the way it
// disowns packs that are gone, or that git has taken charge of.
func (t mergePacks) fullTier() ([]string, error) {
	owned, err := os.ReadDir(t.Path("tidy", "packs"))
	if err != nil && !absent(err) {
		return nil, err
	}
	var byTier [tiers][]string
	pinned := t.pinned()
	for _, entry := range owned {
		name := entry.Name()
		info, err := os.Stat(filepath.Join(t.packDir(), name+".pack"))
		if err != nil || pinned(name) {
			if err := t.disk.remove(t.Path("tidy", "packs", name)); err != nil {
				return nil, err
			}
			continue
		}
		tier := 0
		for limit := int64(smallestTier); info.Size() >= limit; limit *= mergeWidth {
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

// pinned returns a test for packs that must stay: those marked .keep, and
// those in a multi-pack index, which git fsck would miss.
func (t mergePacks) pinned() func(name string) bool {
	indexes := []string{"multi-pack-index"}
	chain, _ := os.ReadDir(filepath.Join(t.packDir(), "multi-pack-index.d"))
	for _, entry := range chain {
		indexes = append(indexes, filepath.Join("multi-pack-index.d", entry.Name()))
	}
	var listed bytes.Buffer
	for _, index := range indexes {
		if f, err := os.Open(filepath.Join(t.packDir(), index)); err == nil {
			_, _ = io.CopyN(&listed, f, 1<<20) // the names of the packs come first
			_ = f.Close()
		}
	}
	return func(name string) bool {
		return bytes.Contains(listed.Bytes(), []byte(name)) || exists(filepath.Join(t.packDir(), name+".keep"))
	}
}

// retire deletes each old pack once it has seen all its objects in the new one.
func (t mergePacks) retire(_ context.Context, j job, installed *pack) error {
	input, err := os.ReadFile(j.path("input"))
	if err != nil && !absent(err) {
		return err
	}
	pinned := t.pinned()
	names := strings.Fields(strings.ReplaceAll(string(input), ".pack", ""))
	for _, name := range slices.DeleteFunc(names, pinned) {
		old := &pack{stem: filepath.Join(t.packDir(), name), algorithm: t.format.algorithm}
		if old.stem == installed.stem {
			continue // it held everything already
		}
		covered := !exists(old.stem+".idx") || old.open() == nil && installed.index.covers(old.index)
		if err := old.close(); err != nil {
			return err
		}
		var files []string
		if covered {
			files = []string{old.stem + ".idx", old.stem + ".pack", old.stem + ".rev"}
		}
		for _, file := range append(files, t.Path("tidy", "packs", name)) {
			if err := t.disk.remove(file); err != nil {
				return fmt.Errorf("remove a merged pack: %w", err)
			}
		}
	}
	return nil
}

// abandon has nothing to give back: the packs are still ours, and the next new
// one brings them up again.
func (mergePacks) abandon(job) error { return nil }
