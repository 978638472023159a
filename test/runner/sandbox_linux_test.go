package runner

import (
	"fmt"
	"os"
	"runtime"
	"strings"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

func haveSandbox() bool {
	_, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	return errno == 0
}

// enterSandbox becomes a command that can write only below the given paths. It uses
// Landlock, which holds root too.
func enterSandbox(writable string, argv []string) {
	const writes = unix.LANDLOCK_ACCESS_FS_WRITE_FILE | unix.LANDLOCK_ACCESS_FS_REMOVE_DIR | unix.LANDLOCK_ACCESS_FS_REMOVE_FILE |
		unix.LANDLOCK_ACCESS_FS_MAKE_DIR | unix.LANDLOCK_ACCESS_FS_MAKE_REG | unix.LANDLOCK_ACCESS_FS_MAKE_SYM
	must := func(err error) {
		if err != nil && err != syscall.Errno(0) { //nolint:errorlint // a raw call's zero
			fmt.Fprintln(os.Stderr, "sandbox:", err)
			os.Exit(125)
		}
	}
	runtime.LockOSThread()
	handled := uint64(writes) // the first field of a ruleset, and all that the first kernels know
	rules, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&handled)), unsafe.Sizeof(handled), 0)
	must(errno)
	for path := range strings.SplitSeq(writable, ":") {
		dir, err := unix.Open(path, unix.O_PATH|unix.O_CLOEXEC, 0)
		must(err)
		rule := unix.LandlockPathBeneathAttr{Allowed_access: writes, Parent_fd: int32(dir)}
		_, _, errno = unix.Syscall(unix.SYS_LANDLOCK_ADD_RULE, rules, unix.LANDLOCK_RULE_PATH_BENEATH, uintptr(unsafe.Pointer(&rule)))
		must(errno)
	}
	must(unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
	_, _, errno = unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, rules, 0, 0)
	must(errno)
	must(syscall.Exec(argv[0], argv, os.Environ()))
}
