package gitdb

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"loopx/internal/proc"
)

// fileRefs keeps refs as git does by default: a file each, over packed-refs.
//
// Reads look at the files first. git pack-refs writes packed-refs before it
// removes them, so in that order a ref is always in one place or the other.
type fileRefs struct{ *Repo }

func (s fileRefs) file(name string) string { return filepath.Join(s.CommonDir, name) }

func (s fileRefs) get(name string) (ID, error) {
	id, err := s.loose(name)
	if id != "" || err != nil {
		return id, err
	}
	return s.packed(name)
}

func (s fileRefs) loose(name string) (ID, error) {
	data, err := os.ReadFile(s.file(name))
	if absent(err) || errors.Is(err, syscall.EISDIR) {
		return "", nil
	}
	if err != nil {
		return "", err
	}
	id := ID(bytes.ToLower(bytes.TrimSpace(data)))
	if !s.format.algorithm.valid(id) {
		return "", fmt.Errorf("%w: the ref %s holds %.70q, not an object name", ErrDamaged, name, data)
	}
	return id, nil
}

func (s fileRefs) list(prefix string) ([]Ref, error) {
	found := map[string]ID{}
	if err := s.listLoose(refDir(prefix), prefix, found); err != nil {
		return nil, err
	}
	err := s.scanPacked(prefix, func(ref Ref) bool {
		if _, shadowed := found[ref.Name]; !shadowed {
			found[ref.Name] = ref.ID
		}
		return true
	})
	if err != nil {
		return nil, err
	}
	var refs []Ref
	for name, id := range found {
		refs = append(refs, Ref{name, id})
	}
	return refs, nil
}

func (s fileRefs) listLoose(dir, prefix string, found map[string]ID) error {
	entries, err := os.ReadDir(s.file(dir))
	if err != nil && !absent(err) {
		return err
	}
	for _, entry := range entries {
		name := dir + entry.Name()
		switch {
		case !strings.HasPrefix(name, prefix):
		case entry.IsDir():
			if err := s.listLoose(name+"/", prefix, found); err != nil {
				return err
			}
		case checkRefName(name) == nil:
			id, err := s.loose(name)
			if id != "" || errors.Is(err, ErrDamaged) {
				found[name] = id
			} else if err != nil {
				return err
			}
		}
	}
	return nil
}

// swap leaves deletion to git, since it may mean rewriting packed-refs.
func (s fileRefs) swap(name string, from, to ID) error {
	if to == "" {
		if err := s.clearOwnLock(name); err != nil {
			return err
		}
		return gitRefs(s).swap(name, from, "")
	}
	return s.set(name, to, func() error {
		if err := expectRef(s, name, from); err != nil || from != "" {
			return err
		}
		return s.checkNameIsFree(name)
	})
}

func (s fileRefs) reset(name string, to ID) error {
	if to != "" {
		return s.set(name, to, func() error { return s.checkNameIsFree(name) })
	}
	if err := s.clearOwnLock(name); err != nil {
		return err
	}
	// git refuses to delete a ref that it cannot parse.
	if _, err := s.loose(name); errors.Is(err, ErrDamaged) {
		if err := s.disk.remove(s.file(name)); err != nil {
			return err
		}
	}
	return gitRefs(s).reset(name, "")
}

// set follows git's protocol: make <ref>.lock exclusively, check the ref, and
// rename the lock over it.
//
// The lock is made as a hard link to a pending file that already holds the new
// value. If we are killed, the link proves to the next writer that the lock is
// ours and not git's. It also keeps the flush outside the time that git waits.
func (s fileRefs) set(name string, to ID, check func() error) error {
	file, pending, value := s.file(name), s.pendingPath(name), []byte(to+"\n")
	if err := s.clearOwnLock(name); err != nil {
		return err
	}
	if err := s.disk.writeFile(pending, value, plainFile, true); err != nil {
		return err
	}
	defer func() { _ = s.clearOwnLock(name) }() // failing that, the next writer does it
	if err := s.takeGitLock(name, pending, value); err != nil {
		return err
	}
	err := check()
	top := filepath.Dir(file)
	if info, statErr := os.Lstat(file); statErr != nil {
		top = s.file("refs") // the directories between may be new too
	} else if info.IsDir() && err == nil {
		err = s.disk.remove(file) // left empty by a ref that was once below it
	}
	if err == nil {
		err = s.disk.rename(file+".lock", file)
	}
	if err != nil {
		return errors.Join(err, s.disk.remove(file+".lock"))
	}
	return s.disk.syncAll(dirsUpTo(top, file)...)
}

func (s fileRefs) pendingPath(name string) string { return s.lockPath(name) + ".pending" }

// takeGitLock makes the lock file, waiting a while if git has made it.
func (s fileRefs) takeGitLock(name, pending string, value []byte) error {
	lock, began, untold := s.file(name)+".lock", time.Now(), s.batches.of(name)
	for pause := time.Millisecond; ; pause = min(2*pause, 50*time.Millisecond) {
		err := s.disk.inDir("link", lock, func() error { return os.Link(pending, lock) })
		if lacksLinks(err) {
			// Without hard links the lock is as safe, but a stale one stays.
			err = s.disk.writeFile(lock, value, plainFile, true)
		}
		if !errors.Is(err, fs.ErrExist) {
			return err
		}
		if time.Since(began) > s.patience {
			return fmt.Errorf("%w: %s exists; if no git command is running, remove it", ErrLocked, lock)
		}
		if untold != nil && time.Since(began) > proc.LongWait {
			untold.tell(fmt.Sprintf("waiting for the lock on %s: a git command holds %s", name, lock))
			untold = nil
		}
		time.Sleep(pause)
	}
}

// clearOwnLock removes the pending file, and the ref's lock if it is a link to
// that file. The caller's flock shows that no other writer is using them.
func (s fileRefs) clearOwnLock(name string) error {
	pending, lock := s.pendingPath(name), s.file(name)+".lock"
	ours, err := os.Lstat(pending)
	if absent(err) {
		return nil
	}
	if err != nil {
		return err
	}
	if info, err := os.Lstat(lock); err == nil && os.SameFile(ours, info) {
		if err := s.disk.remove(lock); err != nil {
			return err
		}
	}
	return s.disk.remove(pending)
}

// checkNameIsFree holds git's rule that no ref's name is a directory of
// another's, which the file system cannot do for refs that are packed.
func (s fileRefs) checkNameIsFree(name string) error {
	others, err := s.list(name + "/")
	if err != nil {
		return err
	}
	for dir := path.Dir(name); dir != "refs"; dir = path.Dir(dir) {
		id, err := s.packed(dir)
		if err != nil {
			return err
		}
		if id != "" {
			others = append(others, Ref{dir, id})
		}
	}
	if len(others) > 0 {
		return fmt.Errorf("cannot create %s while %s exists", name, others[0].Name)
	}
	return nil
}
