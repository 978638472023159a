package sandbox

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"syscall"

	"github.com/landlock-lsm/go-landlock/landlock"
	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"
)

// Go can run no code between fork and exec. So this program starts itself again under
// the name enterName, gives up its rights, and becomes the command. That happens in an
// init function, so that it also works in a program that imports loopx.
const (
	enterName = "loopx-sandbox"
	// exitNotEntered is the status of a command that was not run, as with env and nice.
	exitNotEntered = 125
)

func init() {
	if len(os.Args) > 3 && os.Args[0] == enterName {
		fmt.Fprintln(os.Stderr, "loopx: the command's sandbox could not be made:", enter(os.Args[1], os.Args[2], os.Args[3:]))
		os.Exit(exitNotEntered)
	}
}

// impose makes a command enter the sandbox as it starts.
func (r rules) impose(cmd *exec.Cmd) error {
	encoded, err := json.Marshal(r.withPaths(strconv.Quote)) // a path need not be UTF-8
	cmd.Args = append([]string{enterName, string(encoded), cmd.Path}, cmd.Args...)
	cmd.Path = "/proc/self/exe"
	if r.Namespaces {
		a := cmd.SysProcAttr
		a.Cloneflags = unix.CLONE_NEWUSER
		a.UidMappings = []syscall.SysProcIDMap{{ContainerID: os.Geteuid(), HostID: os.Geteuid(), Size: 1}}
		a.GidMappings = []syscall.SysProcIDMap{{ContainerID: os.Getegid(), HostID: os.Getegid(), Size: 1}}
		a.AmbientCaps = []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN}
	}
	return err
}

// withPaths returns the rules with each path converted.
func (r rules) withPaths(convert func(string) string) rules {
	r.Dir, r.Writable, r.ReadOnly = convert(r.Dir), slices.Clone(r.Writable), slices.Clone(r.ReadOnly)
	for _, paths := range [][]string{r.Writable, r.ReadOnly} {
		for i, path := range paths {
			paths[i] = convert(path)
		}
	}
	return r
}

// enter becomes a program, and returns only if it cannot.
func enter(encoded, program string, argv []string) error {
	runtime.LockOSThread() // rights belong to a thread
	var r rules
	if err := json.Unmarshal([]byte(encoded), &r); err != nil {
		return err
	}
	r = r.withPaths(func(quoted string) string {
		path, _ := strconv.Unquote(quoted) // an empty path fails in what follows
		return path
	})
	if r.Namespaces {
		// They are made here, so that however this was started, it changes no one else's mounts.
		if err := unix.Unshare(unix.CLONE_NEWNS | unix.CLONE_NEWNET); err != nil {
			return os.NewSyscallError("unshare", err)
		}
		if err := errors.Join(r.mount(), raiseLoopback(), os.Chdir(r.Dir)); err != nil {
			return err
		}
	}
	// With no capability and no way to gain one, not even root can undo the mounts.
	var none [2]unix.CapUserData
	err := errors.Join(unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), r.restrict(),
		unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &none[0]))
	if err != nil {
		return err
	}
	return syscall.Exec(program, argv, os.Environ())
}

// mount makes everything read-only, and then puts each path over those above it.
func (r rules) mount() error {
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return os.NewSyscallError("mount", err)
	}
	readOnly := &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY}
	paths := slices.Compact(slices.Sorted(slices.Values(slices.Concat(r.Writable, r.ReadOnly))))
	trees := make([]int, len(paths))
	for i, path := range paths {
		tree, err := unix.OpenTree(unix.AT_FDCWD, path, unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_RECURSIVE)
		if err == nil && !slices.Contains(r.Writable, path) {
			err = unix.MountSetattr(tree, "", unix.AT_EMPTY_PATH|unix.AT_RECURSIVE, readOnly)
		}
		if err != nil {
			return &os.PathError{Op: "bind", Path: path, Err: err}
		}
		trees[i] = tree
	}
	if err := unix.MountSetattr(unix.AT_FDCWD, "/", unix.AT_RECURSIVE, readOnly); err != nil {
		return os.NewSyscallError("mount_setattr", err)
	}
	for i, path := range paths {
		if err := unix.MoveMount(trees[i], "", unix.AT_FDCWD, path, unix.MOVE_MOUNT_F_EMPTY_PATH); err != nil {
			return &os.PathError{Op: "mount", Path: path, Err: err}
		}
	}
	return nil
}

// raiseLoopback lets a test talk to a server that it starts itself.
func raiseLoopback() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return os.NewSyscallError("socket", err)
	}
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP | unix.IFF_LOOPBACK | unix.IFF_RUNNING)
	return os.NewSyscallError("ioctl", unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request))
}

// haveLandlock reports whether the kernel has a Landlock under which files can be moved between directories.
func haveLandlock() bool {
	version, err := ll.LandlockGetABIVersion()
	return err == nil && version >= 2
}

// restrict has Landlock deny as much as this kernel can. Beyond what mounts do, that is
// writing to devices, and reaching other processes by signals and Unix sockets.
func (r rules) restrict() error {
	const (
		fileWrites = ll.AccessFSWriteFile | ll.AccessFSTruncate
		writes     = fileWrites | ll.AccessFSRemoveDir | ll.AccessFSRemoveFile | ll.AccessFSMakeDir | ll.AccessFSMakeReg |
			ll.AccessFSMakeSock | ll.AccessFSMakeFifo | ll.AccessFSMakeSym | ll.AccessFSRefer
	)
	config := landlock.Config{
		HandledAccessFS: writes | ll.AccessFSMakeChar | ll.AccessFSMakeBlock | ll.AccessFSResolveUnix,
		Scoped:          ll.ScopeAbstractUnixSocket | ll.ScopeSignal,
	}
	if !r.Namespaces {
		config.HandledAccessNet = ll.AccessNetBindTCP | ll.AccessNetConnectTCP | ll.AccessNetBindUDP | ll.AccessNetConnectSendUDP
	}
	ruleset, flags, err := config.BestEffort().NewRulesetFD(
		landlock.PathAccess(writes, r.Writable...),
		landlock.PathAccess(fileWrites, "/dev/null", "/dev/zero", "/dev/full", "/dev/ptmx", "/dev/pts").IgnoreIfMissing(),
	)
	if err != nil || ruleset < 0 { // the kernel has no Landlock
		return err
	}
	return os.NewSyscallError("landlock_restrict_self", ll.LandlockRestrictSelf(ruleset, flags))
}
