package worktree

import (
	"crypto/sha1"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

const (
	// hashLimit is the most bytes that Hash reads.
	hashLimit = 256 << 20
	// walkLimit is the most entries of one directory tree that are looked at.
	walkLimit = 20_000
)

// Hash returns "sha256:<hex>" for the content of path, which is absolute or
// relative to Root. For a file that is what sha256sum prints. A symbolic link
// is not followed: its content is its target. A directory's is the names and
// contents of all below it, .git apart.
//
// What is too costly or unsafe to read gets "size:<bytes>:<mtime>" instead:
// more than 256 MiB or 20,000 entries, a FIFO or device, or a file that may
// not be read. A missing path is fs.ErrNotExist.
func (t Tree) Hash(path string) (string, error) {
	path = t.abs(path)
	e, entries, err := measure(path)
	if err != nil {
		return "", err
	}
	if e.Size <= hashLimit && entries <= walkLimit {
		e.Hash = contentHash(path)
	}
	return e.mark(), nil
}

func (t Tree) abs(path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(t.Root, path)
}

// measure returns the size and time of path without opening any file, and the
// number of entries that it looked at. A directory has the total size and the
// latest time of what it holds.
func measure(path string) (e Entry, entries int, err error) {
	err = walk(path, func(_ string, info fs.FileInfo) error {
		if !info.IsDir() {
			e.Size += info.Size()
		}
		e.ModTime = max(e.ModTime, info.ModTime().UnixNano(), 1)
		if entries++; entries > walkLimit {
			return fs.SkipAll
		}
		return nil
	})
	if errors.Is(err, syscall.ENOTDIR) {
		err = &fs.PathError{Op: "lstat", Path: path, Err: fs.ErrNotExist}
	}
	return e, entries, err
}

// walk visits root and all below it in lexical order, except .git and what
// cannot be listed.
func walk(root string, visit func(path string, info fs.FileInfo) error) error {
	return filepath.Walk(root, func(path string, info fs.FileInfo, err error) error {
		switch {
		case path == root && info == nil:
			return err
		case info == nil:
			return nil
		case path == root || info.Name() != ".git":
			return visit(path, info)
		case info.IsDir():
			return fs.SkipDir
		}
		return nil
	})
}

// contentHash returns the hash of path, or "" if it cannot be read.
func contentHash(path string) string {
	hash, _ := hashAgainst(path, "")
	return hash
}

// isBlob reports whether path holds the bytes of the git blob with that id.
func isBlob(path, id string) bool {
	if info, err := os.Lstat(path); id == "" || err != nil || info.IsDir() || info.Size() > hashLimit {
		return false
	}
	_, same := hashAgainst(path, id)
	return same
}

// hashAgainst gives what contentHash and isBlob do, from one reading.
func hashAgainst(path, blob string) (hash string, same bool) {
	info, err := os.Lstat(path)
	if err != nil {
		return "", false
	}
	h, asBlob := sha256.New(), sha1.New()
	if len(blob) == 2*sha256.Size {
		asBlob = sha256.New()
	}
	switch {
	case info.IsDir():
		err = walk(path, func(child string, info fs.FileInfo) error {
			if info.IsDir() {
				return nil
			}
			_, err := fmt.Fprintf(h, "%s\x00%s\x00", child[len(path):], contentHash(child))
			return err
		})
	case blob == "":
		err = copyContent(h, path, info)
	default:
		_, _ = fmt.Fprintf(asBlob, "blob %d\x00", info.Size())
		err = copyContent(io.MultiWriter(h, asBlob), path, info)
	}
	if err != nil {
		return "", false
	}
	return sum(h), fmt.Sprintf("%x", asBlob.Sum(nil)) == blob
}

func sum(h hash.Hash) string { return fmt.Sprintf("sha256:%x", h.Sum(nil)) }

// copyContent writes a regular file's bytes or a link's target to w.
func copyContent(w io.Writer, path string, info fs.FileInfo) error {
	if info.Mode()&fs.ModeSymlink != 0 {
		target, err := os.Readlink(path)
		if err != nil {
			return err
		}
		_, err = io.Copy(w, strings.NewReader(target))
		return err
	}
	if !info.Mode().IsRegular() {
		return fs.ErrInvalid
	}
	// The flags and the limit hold if the path is replaced or grows meanwhile.
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	_, err = io.Copy(w, io.LimitReader(file, info.Size()))
	return errors.Join(err, file.Close())
}
