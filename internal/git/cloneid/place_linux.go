package cloneid

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

const zfsMagic = 0x2fc12fc1

// machineFile has the id that a system gives itself when it first boots.
var machineFile = "/etc/machine-id"

// placeOf returns the zero place on a file system that may give a directory another
// number each time that it is mounted, as FAT, FUSE and a VM's shared folders do.
func placeOf(dir string) place {
	var system unix.Statfs_t
	if unix.Statfs(dir, &system) != nil {
		return place{}
	}
	switch uint32(system.Type) {
	case unix.OVERLAYFS_SUPER_MAGIC:
		// The containers of one image share its directory, until a file in it is opened for writing.
		if file, err := os.OpenFile(filepath.Join(dir, File), os.O_WRONLY, 0); err == nil {
			_ = file.Close()
		}
	case unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.F2FS_SUPER_MAGIC,
		unix.BCACHEFS_SUPER_MAGIC, zfsMagic, unix.TMPFS_MAGIC, unix.NFS_SUPER_MAGIC:
	default:
		return place{}
	}
	var stat unix.Stat_t
	if unix.Stat(dir, &stat) != nil {
		return place{}
	}
	p := place{Inode: stat.Ino, Machine: machineOn(stat.Dev)}
	var more unix.Statx_t
	if unix.Statx(unix.AT_FDCWD, dir, 0, unix.STATX_BTIME, &more) == nil && more.Mask&unix.STATX_BTIME != 0 {
		p.Born = more.Btime.Sec*1e9 + int64(more.Btime.Nsec)
	}
	return p
}

// machineOn returns a hash of the machine's id, if that is kept on the device. One that
// lies elsewhere says nothing of the device, which several machines or containers may mount.
func machineOn(device uint64) string {
	var stat unix.Stat_t
	if unix.Stat(machineFile, &stat) != nil || stat.Dev != device {
		return ""
	}
	const length = 32 // an image has none yet, or the word "uninitialized"
	id, _ := os.ReadFile(machineFile)
	if len(id) < length {
		return ""
	}
	sum := sha256.Sum256(append([]byte("loopx "), id[:length]...))
	return fmt.Sprintf("%x", sum[:8])
}
