package gitdb

import (
	"os"
	"path/filepath"
)

// gatherWidth is how many new packs are worth a merge. Fewer would start git
// more often, and more would give each read more indexes to open.
const gatherWidth = 16

// gatherPacks is the task of merging the small packs that writes and fetches leave.
type gatherPacks struct{ *Repo }

func (t gatherPacks) notes() string { return t.Path("tidy", "new") }

func (t gatherPacks) due() bool {
	dir, err := os.Open(t.notes())
	if err != nil {
		return false
	}
	defer func() { _ = dir.Close() }()
	names, _ := dir.Readdirnames(gatherWidth)
	return len(names) == gatherWidth
}

// choose returns the new packs whose writers are done. It hands a large one
// straight to the tiers.
func (t gatherPacks) choose() (names []string, err error) {
	notes, err := os.ReadDir(t.notes())
	if err != nil && !absent(err) {
		return nil, err
	}
	pinned := t.pinned()
	for _, note := range notes {
		name := note.Name()
		if t.beingWritten(name) {
			continue
		}
		size, ok := t.packSize(name)
		switch {
		case !ok || pinned(name):
		case size < smallestTier:
			names = append(names, name)
			continue
		default:
			if err := t.ownPack(name); err != nil {
				return nil, err
			}
		}
		if err := t.disk.remove(filepath.Join(t.notes(), name)); err != nil {
			return nil, err
		}
	}
	return names, nil
}
