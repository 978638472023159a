package proc

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// boot returns what differs each time that the machine starts, or "" if that is not known.
func boot() string { return strings.TrimSpace(readProc("/proc/sys/kernel/random/boot_id")) }

// idScope is the same wherever a process id means the same process.
func idScope() string {
	namespace, _ := os.Readlink("/proc/self/ns/pid") // a kernel may have none
	return boot() + namespace
}

// readProc returns "" for a file of a process that has ended, or is another user's.
func readProc(path string) string {
	data, _ := os.ReadFile(path)
	return string(data)
}

func procPath(id int, name string) string { return "/proc/" + strconv.Itoa(id) + "/" + name }

// processes lists the living processes that this one may see.
func processes() (all []Process) {
	entries, _ := os.ReadDir("/proc") // a sandbox may have none
	for _, entry := range entries {
		if id, err := strconv.Atoi(entry.Name()); err == nil {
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
