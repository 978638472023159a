package cloneid

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// mount mounts a file system that only this test sees, or skips the test.
func mount(t *testing.T, source, kind string, flags uintptr, options string) string {
	runtime.LockOSThread() // the thread ends with the test, and its mounts with it
	dir := t.TempDir()
	err := unix.Unshare(unix.CLONE_NEWNS)
	if err == nil {
		err = unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, "")
	}
	if err == nil {
		err = unix.Mount(source, dir, kind, flags, options)
	}
	if err != nil {
		t.Skipf("nothing can be mounted here: %s", err)
	}
	t.Cleanup(func() { check(t, unix.Unmount(dir, unix.MNT_DETACH)) })
	return dir
}

func TestEachContainerOfAnImageIsAnotherClone(t *testing.T) {
	image, id := newClone(t)
	container := func() string {
		return mount(t, "overlay", "overlay", 0, "lowerdir="+image+",upperdir="+t.TempDir()+",workdir="+t.TempDir())
	}
	areCopies(t, id, container(), container())
}

func TestACloneThatIsMountedElsewhereStaysItself(t *testing.T) {
	dir, id := newClone(t)
	isItself(t, id, mount(t, dir, "", unix.MS_BIND, ""))
	isItself(t, id, dir)
}

func TestAReadOnlyCopyKnowsThatItIsOne(t *testing.T) {
	dir, id := newClone(t)
	other := take(t, dir, t.TempDir(), "cp", "-a")
	view := mount(t, other, "", unix.MS_BIND, "")
	check(t, unix.Mount("", view, "", unix.MS_BIND|unix.MS_REMOUNT|unix.MS_RDONLY, ""))
	read := Read(open(t, view))
	if settled, _ := settle(t, other); read == id || read != settled {
		t.Errorf("the original is %s, and the copy reads as %s and settles as %s", id, read, settled)
	}
}

func TestAMoveToAnotherFileSystemIsNoCopy(t *testing.T) {
	dir, id := newClone(t)
	disk := func() string { return mount(t, "tmpfs", "tmpfs", 0, "") }
	areCopies(t, id, take(t, dir, disk(), "cp", "-a"))
	plain := take(t, dir, disk(), "cp", "-R")
	check(t, os.Chtimes(open(t, plain).Path(File), time.Time{}, time.Now().Add(time.Minute))) // as if it were made later
	isItself(t, id, take(t, dir, disk(), "mv"))
	areCopies(t, id, plain)
}

func TestADiskThatBecameAnotherMachineIsAnotherClone(t *testing.T) {
	defer func(was string) { machineFile = was }(machineFile)
	machineFile = filepath.Join(t.TempDir(), "machine-id")
	become := func(digit string) { check(t, os.WriteFile(machineFile, []byte(strings.Repeat(digit, 32)+"\n"), 0o666)) }
	become("a")
	dir, id := newClone(t)
	isItself(t, id, dir)
	become("b")
	areCopies(t, id, dir)
}
