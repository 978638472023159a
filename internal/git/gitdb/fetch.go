package gitdb

import (
	"path/filepath"
	"slices"
)

// Fetch runs git fetch through run, which puts options before the subcommand and
// returns the commit that it brought. They make git store even a few objects as a
// pack, which it keeps until its ref is written, and not as loose objects, which
// git prune could take. That pack is then ours to merge.
func (r *Repo) Fetch(run func(options ...string) (ID, error)) (ID, error) {
	if r.format.precious {
		return run()
	}
	r.packs.scan()
	before, _ := r.packs.known()
	id, err := run("-c", "fetch.unpackLimit=1")
	if err != nil || id == "" {
		return id, err
	}
	r.packs.scan()
	after, _ := r.packs.known()
	for _, p := range after {
		if !slices.Contains(before, p) && filepath.Dir(p.stem) == r.packDir() && p.has(id) {
			_ = r.disk.touch(r.Path("tidy", "new", filepath.Base(p.stem))) // at worst it waits for git gc
		}
	}
	return id, nil
}
