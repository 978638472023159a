package gitdb

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"
)

// packSet tracks the packs and the alternates of an object directory. It knows
// of none until the first scan, so a command that reads no object never pays for them.
type packSet struct {
	root      string
	algorithm algorithm

	mu         sync.Mutex
	packs      []*pack // replaced whole, never changed in place
	alternates []string
	bases      baseCache
}

func (s *packSet) known() (packs []*pack, alternates []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.packs, s.alternates
}

// scan catches up with the disk. It puts the newest packs first, as the
// likeliest to hold what is current.
func (s *packSet) scan() {
	s.mu.Lock()
	defer s.mu.Unlock()
	dirs := withAlternates(nil, s.root)
	written := map[string]time.Time{}
	for _, dir := range dirs {
		// git, the last resort of a read, reports a directory it cannot list.
		entries, _ := os.ReadDir(filepath.Join(dir, "pack"))
		for _, entry := range entries {
			if name, ok := strings.CutSuffix(entry.Name(), ".idx"); ok {
				if info, err := entry.Info(); err == nil {
					written[filepath.Join(dir, "pack", name)] = info.ModTime()
				}
			}
		}
	}
	var packs []*pack
	unseen := maps.Clone(written)
	for _, p := range s.packs {
		if _, ok := written[p.stem]; ok {
			packs = append(packs, p)
			delete(unseen, p.stem)
		} else {
			_ = p.close() // it was only read
		}
	}
	for stem := range unseen {
		packs = append(packs, &pack{stem: stem, algorithm: s.algorithm, bases: &s.bases})
	}
	slices.SortFunc(packs, func(a, b *pack) int { return written[b.stem].Compare(written[a.stem]) })
	s.packs, s.alternates = packs, dirs[1:]
	s.bases.clear() // it serves one long read, and would only fill up in a process that goes on writing
}

func (s *packSet) close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	var err error
	for _, p := range s.packs {
		err = errors.Join(err, p.close())
	}
	s.packs = nil
	return err
}

// withAlternates appends dir and the object directories that it borrows from.
func withAlternates(dirs []string, dir string) []string {
	if slices.Contains(dirs, dir) {
		return dirs
	}
	dirs = append(dirs, dir)
	data, _ := os.ReadFile(filepath.Join(dir, "info", "alternates"))
	for line := range strings.SplitSeq(string(data), "\n") {
		if line != "" && line[0] != '#' {
			dirs = withAlternates(dirs, resolve(dir, line))
		}
	}
	return dirs
}
