package gitdb

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"loopx/internal/proc"
)

// keep is a pack's .keep file, which stops git repack from deleting the pack.
//
// It is a hard link to the note that makes the pack ours, and its writer holds
// a flock on that. So after a kill, anyone can prove that the file is ours and
// that its writer is gone. A .keep file of another's is never removed.
type keep struct {
	disk *disk
	path string
	note *os.File
}

// keepPack notes a new pack as ours, and keeps it. That comes before the pack
// is installed, so git never sees it unkept.
func (r *Repo) keepPack(name string) (keep, error) {
	k, note := keep{disk: &r.disk, path: filepath.Join(r.packDir(), name+".keep")}, r.Path("tidy", "new", name)
	var err error
	if k.note, err = r.disk.openOrCreate(note, os.O_RDWR); err != nil {
		return k, err
	}
	if err = proc.Flock(k.note, syscall.LOCK_SH); err == nil {
		err = r.disk.inDir("link", k.path, func() error { return os.Link(note, k.path) })
	}
	if lacksLinks(err) { // it is as safe, but a stale one stays
		release(k.note)
		k.note, err = r.disk.create(k.path, os.O_RDWR, plainFile)
	}
	if err != nil && !errors.Is(err, fs.ErrExist) {
		release(k.note)
		return k, err
	}
	return k, nil
}

// release removes the .keep file if it is ours. What it cannot remove, a later merge does.
func (k keep) release() {
	if k.note == nil {
		return
	}
	ours, err := k.note.Stat()
	if info, statErr := os.Lstat(k.path); err == nil && statErr == nil && os.SameFile(ours, info) {
		_ = k.disk.remove(k.path)
	}
	release(k.note)
}

// beingWritten reports whether the writer of a new pack still needs it kept. If
// not, it clears the .keep file that a kill may have left.
func (r *Repo) beingWritten(name string) bool {
	note, err := r.disk.tryLock(r.Path("tidy", "new", name))
	if err != nil {
		return true
	}
	keep{&r.disk, filepath.Join(r.packDir(), name+".keep"), note}.release()
	return false
}

// lacksLinks reports whether err says that a hard link cannot be made there.
func lacksLinks(err error) bool {
	return errors.Is(err, syscall.EPERM) || errors.Is(err, syscall.EXDEV) || errors.Is(err, errors.ErrUnsupported)
}
