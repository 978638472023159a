package proc

import "golang.org/x/sys/unix"

// zombie is SZOMB in sys/proc.h.
const zombie = 5

// boot returns what differs each time that the machine starts, or "" if that is not known.
func boot() string {
	id, _ := unix.Sysctl("kern.bootsessionuuid") // a sandbox may forbid it
	return id
}

// idScope is the same wherever a process id means the same process.
func idScope() string { return boot() }

// processes lists the living processes that this one may see, but for those that it is to skip.
func processes(skip func(id int) bool) (all []Process) {
	infos, _ := unix.SysctlKinfoProcSlice("kern.proc.all") // a sandbox may forbid it
	for i := range infos {
		if p, alive := processOf(&infos[i]); alive && !skip(p.ID) {
			all = append(all, p)
		}
	}
	return all
}

// lookUp returns a process, and whether it lives. One that waits to be reaped does not.
func lookUp(id int) (Process, bool) {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", id)
	if err != nil {
		return Process{}, false
	}
	return processOf(info)
}

func processOf(info *unix.KinfoProc) (Process, bool) {
	return Process{
		ID: int(info.Proc.P_pid), Name: unix.ByteSliceToString(info.Proc.P_comm[:]),
		parent: int(info.Eproc.Ppid), group: int(info.Eproc.Pgid), started: info.Proc.P_starttime.Nano(),
	}, info.Proc.P_stat != zombie
}

// environment returns the arguments and variables with which a process was started, as one text.
func environment(id int) string {
	data, _ := unix.SysctlRaw("kern.procargs2", id) // another user's cannot be read
	return string(data)
}

// hasOpen cannot tell without libproc. The trail's lock still shows that such a process lives.
func hasOpen(int, string) bool { return false }

// startedNow returns no more than the start of any process that is yet to be started. Starts
// are by the wall clock, which may be set back, so it takes that of this process.
func startedNow() int64 {
	self, _ := lookUp(unix.Getpid())
	return self.started
}

// There is no limit here that could carry a mark.
func setLimitMark(int, string)      {}
func hasLimitMark(int, string) bool { return false }
