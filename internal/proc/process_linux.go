package proc

import (
	"hash/fnv"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

// boot returns what differs each time that the machine starts, or "" if that is not known.
func boot() string { return strings.TrimSpace(readProc("/proc/sys/kernel/random/boot_id")) }

// idScope is the same wherever a process id means the same process.
var idScope = sync.OnceValue(func() string {
	namespace, _ := os.Readlink("/proc/self/ns/pid") // a kernel may have none
	return boot() + namespace
})

// readProc returns "" for a file of a process that has ended, or is another user's.
// It is called for every process of the machine, and makes half the calls of os.ReadFile.
func readProc(path string) string {
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return ""
	}
	defer unix.Close(fd)
	var text strings.Builder
	var buf [4096]byte
	for {
		n, _ := unix.Read(fd, buf[:])
		text.Write(buf[:max(n, 0)])
		if n < len(buf) {
			return text.String()
		}
	}
}

func procPath(id int, name string) string { return "/proc/" + strconv.Itoa(id) + "/" + name }

// processes lists the living processes that this one may see, but for those that it is to skip.
func processes(skip func(id int) bool) (all []Process) {
	dir, err := os.Open("/proc")
	if err != nil {
		return nil // a sandbox may have none
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(0)
	for _, name := range names {
		if id, err := strconv.Atoi(name); err == nil && !skip(id) {
			if p, alive := lookUp(id); alive {
				all = append(all, p)
			}
		}
	}
	return all
}

// lookUp returns a process, and whether it lives. One that waits to be reaped does not.
func lookUp(id int) (Process, bool) {
	// These are places in proc_pid_stat(5), counted from after the name, which may hold anything.
	const state, parent, group, threads, started = 0, 1, 2, 17, 19
	stat := readProc(procPath(id, "stat"))
	from, to := strings.IndexByte(stat, '('), strings.LastIndexByte(stat, ')')
	fields := strings.Fields(stat[to+1:])
	if from < 0 || to < from || len(fields) <= started {
		return Process{}, false
	}
	p := Process{ID: id, Name: stat[from+1 : to]}
	p.parent, _ = strconv.Atoi(fields[parent])
	p.group, _ = strconv.Atoi(fields[group])
	p.started, _ = strconv.ParseInt(fields[started], 10, 64)
	return p, fields[state] != "Z" && fields[state] != "X" || fields[threads] != "1"
}

// environment returns the variables with which a process was started, as one text.
func environment(id int) string { return readProc(procPath(id, "environ")) }

// hasOpen reports whether a process has a file open.
func hasOpen(id int, path string) bool {
	path, _ = filepath.EvalSymlinks(path)
	entries, _ := os.ReadDir(procPath(id, "fd")) // another user's cannot be read
	return slices.ContainsFunc(entries, func(fd os.DirEntry) bool {
		target, err := os.Readlink(procPath(id, "fd/"+fd.Name()))
		return err == nil && target == path
	})
}

// startedNow returns no more than the start of any process that is yet to be started.
func startedNow() int64 {
	const ticksPerSecond = 100 // USER_HZ, wherever Go runs
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_BOOTTIME, &now) // zero will do
	since := (int64(now.Sec) - 1) * ticksPerSecond   //nolint:unconvert // it has 32 bits on some machines
	if self, _ := lookUp(os.Getpid()); self.started == 0 {
		return 0 // a sandbox may not tell when processes start
	}
	return since
}

// limitOf makes a limit of a mark. The kernel has not heeded RLIMIT_LOCKS since 2.4.25.
func limitOf(mark string) uint64 {
	sum := fnv.New64a()
	_, _ = sum.Write([]byte(mark))
	return sum.Sum64()>>2 | 1<<62
}

// setLimitMark gives a process a mark that its later children inherit, if the system allows.
func setLimitMark(id int, mark string) {
	_ = unix.Prlimit(id, unix.RLIMIT_LOCKS, &unix.Rlimit{Cur: limitOf(mark), Max: unix.RLIM_INFINITY}, nil)
}

func hasLimitMark(id int, mark string) bool {
	var limit unix.Rlimit
	return unix.Prlimit(id, unix.RLIMIT_LOCKS, nil, &limit) == nil && limit.Cur == limitOf(mark)
}
