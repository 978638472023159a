package gitdb

import (
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// writeOut hands a file to the drive, which may keep it in its cache. Go's Sync would flush all of that.
func writeOut(f *os.File) error { return unix.Fsync(int(f.Fd())) }

func driveBarrier(path string) error {
	return withFile(filepath.Dir(path), func(dir *os.File) error {
		if _, err := unix.FcntlInt(dir.Fd(), unix.F_BARRIERFSYNC, 0); err == nil {
			return nil
		}
		return dir.Sync() // only APFS and HFS+ have barriers
	})
}

func flushDrive(path string) error { return withFile(path, (*os.File).Sync) }
