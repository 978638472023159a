package checkpoint

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"loopx/internal/git/worktree"
	"loopx/internal/proc"
)

// Hidden returns the files of the working tree that git status does not look at.
func (s *Store) Hidden(ctx context.Context) ([]string, error) {
	listed := map[string]worktree.Listed{}
	_, err := s.addHidden(ctx, listed)
	return slices.Sorted(maps.Keys(listed)), err
}

// addHidden adds to listed the files that git status does not look at. Those
// that a sparse checkout leaves out are not deleted but as the index has them:
// any that were listed, it takes from there and returns.
func (s *Store) addHidden(ctx context.Context, listed map[string]worktree.Listed) (map[string]Version, error) {
	if !s.hasHidden(ctx) {
		return nil, nil
	}
	out, err := run(s.userGit(ctx, nil, "ls-files", "-v", "--stage", "-z"), "")
	unseen, sparse := map[string]Version{}, s.isSparse(ctx)
	for _, record := range records(out) {
		// The tag is S for skip-worktree, and in lower case for assume-unchanged.
		tag := record[0]
		path, v := parseEntry(record[2:])
		v.ID, _, _ = strings.Cut(v.ID, " ")
		_, wasListed := listed[path]
		switch {
		case tag != 'S' && tag != 's' && tag != 'h':
		case tag == 'h' || !sparse || exists(s.abs(path)):
			listed[path] = worktree.Listed{Mode: v.Mode, ID: v.ID}
		case wasListed:
			delete(listed, path)
			unseen[path] = v
		}
	}
	return unseen, err
}

// hasHidden reports, without a process, whether git status may be passing over files.
func (s *Store) hasHidden(ctx context.Context) bool {
	indexes := []string{cmp.Or(proc.Getenv(s.repo.Git(ctx).Env, "GIT_INDEX_FILE"), filepath.Join(s.repo.GitDir, "index"))}
	entries, _ := os.ReadDir(s.repo.GitDir)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), "sharedindex.") {
			indexes = append(indexes, filepath.Join(s.repo.GitDir, entry.Name()))
		}
	}
	return slices.ContainsFunc(indexes, s.mayHideFiles)
}

// mayHideFiles reports whether an index file marks an entry as assume-unchanged
// or skip-worktree, or is of a form that only git can read.
func (s *Store) mayHideFiles(index string) bool {
	const assumeUnchanged, extended, skipWorktree = 0x80, 0x40, 0x40 // in the first bytes of two words of flags
	data, err := mapFile(index)
	if err != nil {
		return !absent(err)
	}
	defer func(mapped []byte) { _ = unix.Munmap(mapped) }(data)
	if len(data) < 12 {
		return true
	}
	version, count := binary.BigEndian.Uint32(data[4:]), binary.BigEndian.Uint32(data[8:])
	flags := 40 + s.newHash().Size()
	for data = data[12:]; count > 0; count-- {
		if version > 4 || len(data) < flags+4 || data[flags]&assumeUnchanged != 0 {
			return true
		}
		name := flags + 2
		if data[flags]&extended != 0 {
			if data[name]&skipWorktree != 0 {
				return true
			}
			name += 2
		}
		if version == 4 { // a varint says how much of the last name to drop
			_, n := binary.Uvarint(data[name:])
			name += max(n, 0)
		}
		end := name + bytes.IndexByte(data[name:], 0) + 1
		if version < 4 {
			end = (end + 7) &^ 7
		}
		data = data[min(end, len(data)):]
	}
	return false
}

// mapFile maps a file into memory, which for a large index costs far less than a copy.
// Git maps an index too, and so replaces one and never cuts it short.
func mapFile(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	return unix.Mmap(int(f.Fd()), 0, int(info.Size()), unix.PROT_READ, unix.MAP_PRIVATE)
}
