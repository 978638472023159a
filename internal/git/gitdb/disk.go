package gitdb

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
)

// Modes of new files, before the umask and core.sharedRepository.
const (
	plainFile  fs.FileMode = 0o666
	objectFile fs.FileMode = 0o444
)

// tempPrefix does not start with "tmp_", or git prune would take a file in use.
const tempPrefix = ".tmp_loopx_"

func tempPath(dir string) string {
	return filepath.Join(dir, tempPrefix+strconv.FormatUint(rand.Uint64(), 36))
}

// disk makes every change to the file system, so that one place knows about
// permissions and about directories that git removes under us.
type disk struct {
	sharing func() sharing
	// fault, which only tests set, sees each step first and may fail it.
	fault func(op, path string) error
}

func (d *disk) do(op, path string, step func() error) error {
	if d.fault != nil {
		if err := d.fault(op, path); err != nil {
			return &fs.PathError{Op: op, Path: path, Err: err}
		}
	}
	return step()
}

// inDir runs a step that makes path, and makes its directory if that is
// missing. It tries again because gc and pack-refs remove empty directories.
func (d *disk) inDir(op, path string, step func() error) error {
	const attempts = 10
	err := d.do(op, path, step)
	for i := 0; i < attempts && errors.Is(err, fs.ErrNotExist); i++ {
		if err = d.mkdirAll(filepath.Dir(path)); err == nil {
			err = d.do(op, path, step)
		}
	}
	return err
}

func (d *disk) mkdirAll(dir string) error {
	mkdir := func() error { return os.Mkdir(dir, 0o777) }
	err := d.do("mkdir", dir, mkdir)
	if errors.Is(err, fs.ErrNotExist) {
		if err = d.mkdirAll(filepath.Dir(dir)); err == nil {
			err = d.do("mkdir", dir, mkdir)
		}
	}
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	if err != nil {
		return err
	}
	return d.share(dir)
}

// share applies core.sharedRepository to a path that this process has made.
func (d *disk) share(path string) error {
	s := d.sharing()
	if s.bits == 0 {
		return nil
	}
	info, err := os.Stat(path)
	if err != nil || s.apply(info.Mode()) == info.Mode() {
		return err
	}
	return d.do("chmod", path, func() error { return os.Chmod(path, s.apply(info.Mode())) })
}

// create makes a file that must not exist yet.
func (d *disk) create(path string, flag int, mode fs.FileMode) (f *os.File, err error) {
	err = d.inDir("create", path, func() (err error) {
		f, err = os.OpenFile(path, flag|os.O_CREATE|os.O_EXCL, mode)
		return err
	})
	if err != nil {
		return nil, err
	}
	if err := d.share(path); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

// openOrCreate opens a file that several processes may race to make.
func (d *disk) openOrCreate(path string, flag int) (*os.File, error) {
	for {
		f, err := os.OpenFile(path, flag|syscall.O_NOFOLLOW, 0)
		if !errors.Is(err, fs.ErrNotExist) {
			return f, err
		}
		if f, err = d.create(path, flag, plainFile); !errors.Is(err, fs.ErrExist) {
			return f, err
		}
	}
}

// writeStream makes a new file from what fill writes, or leaves none.
func (d *disk) writeStream(path string, mode fs.FileMode, ordered bool, fill func(io.Writer) error) error {
	f, err := d.create(path, os.O_WRONLY, mode)
	if err != nil {
		return err
	}
	err = d.do("write", path, func() error { return fill(f) })
	if err == nil && ordered {
		err = d.do("fsync", path, func() error { return writeOut(f) })
	}
	if err == nil && ordered {
		err = d.barrier(path)
	}
	if err = cmp.Or(err, f.Close()); err != nil {
		d.discard(path)
	}
	return err
}

func (d *disk) writeFile(path string, data []byte, mode fs.FileMode, ordered bool) error {
	return d.writeStream(path, mode, ordered, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}

func (d *disk) rename(from, to string) error {
	return d.inDir("rename", to, func() error { return os.Rename(from, to) })
}

// remove removes a file or an empty directory, if it is there.
func (d *disk) remove(path string) error {
	if err := d.do("remove", path, func() error { return os.Remove(path) }); !absent(err) {
		return err
	}
	return nil
}

// discard removes scratch files. What it cannot remove is swept later.
func (d *disk) discard(paths ...string) {
	for _, path := range paths {
		_ = os.RemoveAll(path)
	}
}

// dirsUpTo lists the directories above path, as far as top.
func dirsUpTo(top, path string) []string {
	var dirs []string
	for len(path) > len(top) {
		path = filepath.Dir(path)
		dirs = append(dirs, path)
	}
	return dirs
}
