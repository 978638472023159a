package checkpoint

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"loopx/internal/git/worktree"
)

// Take keeps the working tree. The snapshot must be fresh, and not one read
// back from JSON. A clean tree costs no write, and no process unless the index
// marks files as assume-unchanged or skip-worktree, which Take looks at too.
func (s *Store) Take(ctx context.Context, now worktree.Snapshot) (Point, error) {
	if len(now.Dirty) > len(now.Listed) {
		return Point{}, errors.New("a checkpoint needs a fresh snapshot")
	}
	listed := map[string]worktree.Listed{}
	maps.Copy(listed, now.Listed)
	unseen, err := s.addHidden(ctx, listed)
	if err != nil || len(listed)+len(unseen) == 0 {
		return Point{Commit: now.Head}, err
	}
	if err := s.create(); err != nil {
		return Point{}, err
	}
	t := s.load(Point{Commit: now.Head})
	// Git gives up if a file goes while it reads, as an editor's or a build's may.
	for range 3 {
		if t.overlay, err = s.workingVersions(ctx, listed, now.Dirty, true); err == nil {
			maps.Copy(t.overlay, unseen)
			defer s.packIfDue(ctx)
			return t.save()
		}
	}
	return Point{}, err
}

// file is a regular file of the working tree that is yet to be hashed.
type file struct {
	path  string
	size  int64
	stamp string // changes whenever the file does; "" if it is too new to tell
}

// workingVersions returns what git add would record for the listed paths, and
// keeps the content if told to. dirty is what a fresh snapshot knows of them, if anything.
func (s *Store) workingVersions(ctx context.Context, listed map[string]worktree.Listed, dirty map[string]worktree.Entry, keep bool) (map[string]Version, error) {
	seenFile := filepath.Join(s.dir, "seen-"+s.objectID("blob", []byte(s.repo.WorkTree))[:12])
	seen, stillSeen := map[string]string{}, []byte{}
	if keep {
		data, _ := os.ReadFile(seenFile)
		for _, record := range records(string(data)) {
			id, stamp, _ := strings.Cut(record, " ")
			seen[stamp] = id
		}
	}
	settled := time.Now().Add(-2 * time.Second).UnixNano() // some file systems tell time no better

	versions := make(map[string]Version, len(listed))
	var unread []file
	for path, l := range listed {
		var stat unix.Stat_t
		var v Version
		err := unix.Lstat(s.abs(path), &stat)
		switch kind := stat.Mode & unix.S_IFMT; {
		case l.Deleted || absent(err):
			err = nil
		case kind == unix.S_IFDIR:
			v = s.nestedRepo(ctx, path, l)
		case kind == unix.S_IFLNK:
			v, err = s.symlinkVersion(path, keep)
		case kind == unix.S_IFREG:
			f := file{path, stat.Size, fmt.Sprintf("%x %x %x %x %s", stat.Size, stat.Mtim.Nano(), stat.Ctim.Nano(), stat.Ino, path)}
			trusted := stat.Ctim.Nano() <= settled
			// The times of a new file may stay as it changes again, but its hash does not.
			if e := dirty[path]; e.Hash != "" && e.Size == stat.Size && e.ModTime == stat.Mtim.Nano() {
				f.stamp, trusted = e.Hash+" "+f.stamp, true
			}
			v = Version{s.fileMode(stat.Mode&0o100 != 0, l.Mode), seen[f.stamp]}
			switch {
			case v.ID != "":
				stillSeen = append(stillSeen, v.ID+" "+f.stamp+"\x00"...)
			case unix.Access(s.abs(path), unix.R_OK) != nil:
				v.ID = s.objectID("blob", []byte(f.stamp)) // a name for content that cannot be had
			case !trusted:
				unread = append(unread, file{path: path, size: stat.Size})
			default:
				unread = append(unread, f)
			}
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		versions[path] = v
	}

	ids, err := s.hashFiles(ctx, unread, keep)
	if err == nil {
		err = s.spareCRLF(ctx, ids, listed, keep)
	}
	if err != nil {
		return nil, err
	}
	known := len(stillSeen)
	for _, f := range unread {
		versions[f.path] = Version{versions[f.path].Mode, ids[f.path]}
		if f.stamp != "" {
			stillSeen = append(stillSeen, ids[f.path]+" "+f.stamp+"\x00"...)
		}
	}
	if keep && len(stillSeen) > known {
		err = writeFile(seenFile, stillSeen)
	}
	return versions, err
}

func (s *Store) abs(path string) string { return filepath.Join(s.repo.WorkTree, path) }

// fileMode returns the mode of a regular file, or the index's where the file system cannot show it.
func (s *Store) fileMode(executable bool, indexed string) string {
	switch {
	case indexed == modeSymlink && !s.repo.Enabled("core.symlinks", true):
		return modeSymlink
	case !s.repo.Enabled("core.filemode", true):
		executable = indexed == modeExecutable
	}
	if executable {
		return modeExecutable
	}
	return modeFile
}

func (s *Store) symlinkVersion(path string, keep bool) (Version, error) {
	target, err := os.Readlink(s.abs(path))
	if err == nil && keep {
		_, err = s.Put([]byte(target))
	}
	return Version{modeSymlink, s.objectID("blob", []byte(target))}, err
}

// nestedRepo returns the version of a directory, which has one only as a repository.
func (s *Store) nestedRepo(ctx context.Context, path string, l worktree.Listed) Version {
	if !exists(s.abs(path + "/.git")) {
		if l.Mode == modeSubmodule { // not checked out
			return Version{l.Mode, l.ID}
		}
		return Version{}
	}
	cmd := s.plainGit(ctx, s.abs(path+"/.git"), "rev-parse", "--verify", "--quiet", "HEAD")
	cmd.Dir = s.abs(path)
	id, _ := run(cmd, "")
	// Before its first commit, any fixed name will do.
	return Version{modeSubmodule, cmp.Or(strings.TrimSpace(id), s.objectID("commit", nil))}
}

// hashFiles returns each file's id, after git's filters.
func (s *Store) hashFiles(ctx context.Context, files []file, keep bool) (map[string]string, error) {
	slices.SortFunc(files, func(a, b file) int { return cmp.Compare(a.size, b.size) })
	var kept int
	var total int64
	for keep && kept < len(files) && s.keeps(files[kept].size) && total*blockSize < maxTakeSize {
		total += blocks(files[kept].size + 1)
		kept++
	}
	ids := make(map[string]string, len(files))
	hash := func(files []file, options ...string) error {
		if len(files) == 0 {
			return nil
		}
		var paths strings.Builder
		for _, f := range files {
			paths.WriteString(quotePath(f.path) + "\n")
		}
		cmd := s.userGit(ctx, nil, append([]string{"-c", "core.sharedRepository=0600", "hash-object", "--stdin-paths"}, options...)...)
		if keep {
			cmd.Env = append(cmd.Env, "GIT_OBJECT_DIRECTORY="+s.keptDir())
		}
		out, err := run(cmd, paths.String())
		for i, id := range strings.Fields(out) {
			ids[files[i].path] = id
		}
		return err
	}
	err := errors.Join(hash(files[:kept], "-w"), hash(files[kept:]))
	if err == nil && kept > 0 {
		err = s.tally(total)
	}
	return ids, err
}

// quotePath quotes a path as git reads it from a line.
func quotePath(path string) string {
	quoted := []byte{'"'}
	for _, c := range []byte(path) {
		if c < ' ' || c == '"' || c == '\\' {
			quoted = fmt.Appendf(quoted, `\%03o`, c)
		} else {
			quoted = append(quoted, c)
		}
	}
	return string(append(quoted, '"'))
}

// spareCRLF corrects ids where hash-object and add disagree: under automatic
// conversion, add leaves the line endings of a file alone if the index has CRLF in it.
func (s *Store) spareCRLF(ctx context.Context, ids map[string]string, listed map[string]worktree.Listed, keep bool) error {
	doubtful, contents := map[string]Version{}, map[string][]byte{}
	for path, id := range ids {
		indexed := Version{listed[path].Mode, listed[path].ID}
		if !indexed.isFile() || indexed.ID == "" {
			continue
		}
		if info, err := os.Lstat(s.abs(path)); err != nil || info.Size() > maxFileSize {
			continue
		}
		raw, _ := os.ReadFile(s.abs(path))
		if !bytes.Contains(raw, []byte("\r\n")) || s.objectID("blob", raw) == id {
			continue
		}
		if old, _ := s.Read(indexed); bytes.Contains(old, []byte("\r\n")) {
			doubtful[path], contents[path] = indexed, raw
		}
	}
	if len(doubtful) == 0 {
		return nil
	}
	temp, err := s.scratchRepo()
	if err != nil {
		return err
	}
	defer temp.Close()
	if _, err := run(s.userGit(ctx, temp.env(), "update-index", "-z", "--index-info"), s.indexInfo(doubtful)); err != nil {
		return err
	}
	paths := strings.Join(slices.Collect(maps.Keys(doubtful)), "\x00") + "\x00"
	if _, err := run(s.userGit(ctx, temp.env(), "update-index", "--info-only", "-z", "--stdin"), paths); err != nil {
		return err
	}
	added, err := s.indexEntries(ctx, temp.env())
	for path, v := range added {
		ids[path] = v.ID
		if keep && err == nil && v.ID == s.objectID("blob", contents[path]) {
			_, err = s.Put(contents[path])
		}
	}
	return err
}
