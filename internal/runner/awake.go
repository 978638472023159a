package runner

import (
	"context"
	"os"
	"runtime"
	"strings"

	"loopx/internal/proc"
	"loopx/internal/text/words"
)

// wakeCommand returns the program that keeps the machine from sleeping, or nil where there is none
// to ask. It does so until its input ends, and so cannot outlive a runner that is killed.
func wakeCommand(env []string) []string {
	if runtime.GOOS == "darwin" {
		return []string{"caffeinate", "-i", "cat"}
	}
	bus := "/run/dbus/system_bus_socket"
	if address := proc.Getenv(env, "DBUS_SYSTEM_BUS_ADDRESS"); address != "" {
		bus, _, _ = strings.Cut(strings.TrimPrefix(address, "unix:path="), ",")
	}
	if _, err := os.Stat(bus); err != nil { // as in a container
		return nil
	}
	return []string{"systemd-inhibit", "--what=idle:sleep", "--who=loopx", "--why=An agent is at work", "cat"}
}

// keepAwake starts that program, unless it runs. The caller holds the run's lock.
func (r *run) keepAwake() {
	if !r.KeepAwake || r.awake != nil {
		return
	}
	argv := wakeCommand(r.Project.Env)
	if argv == nil {
		return
	}
	output, input, err := os.Pipe()
	if err != nil { // the turn will fail for the same want
		return
	}
	r.awake = input
	go func() {
		defer output.Close()
		ran, err := proc.Run(context.Background(), proc.Spec{Argv: argv, Env: r.project.Env(), Stdin: output})
		if ran.Exit == 0 {
			return
		}
		if err != nil {
			ran.Output = err.Error()
		}
		r.withLock(func() { r.KeepAwake = false })
		r.tell(Event{Kind: Problem, Text: "the machine may sleep in mid-turn, since " + argv[0] + " failed: " + words.Line(ran.Output, 200)})
	}()
}

// letSleep ends that program. The caller holds the run's lock.
func (r *run) letSleep() {
	if r.awake != nil {
		_ = r.awake.Close() // nothing was written
		r.awake = nil
	}
}
