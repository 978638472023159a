package cloneid

import (
	"slices"

	"golang.org/x/sys/unix"
)

// placeOf returns the zero place on a file system that may give a directory another number
// each time that it is mounted. It leaves out the time of birth, which a copy keeps here.
func placeOf(dir string) place {
	var system unix.Statfs_t
	var stat unix.Stat_t
	if unix.Statfs(dir, &system) != nil || unix.Stat(dir, &stat) != nil {
		return place{}
	}
	if !slices.Contains([]string{"apfs", "hfs", "nfs"}, unix.ByteSliceToString(system.Fstypename[:])) {
		return place{}
	}
	return place{Inode: stat.Ino}
}
