package proc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"
)

const (
	defaultKeep  = 64 << 10
	defaultGrace = 2 * time.Second

	// exitNotStarted is what a shell reports for a command it cannot find.
	exitNotStarted = 127
)

// Spec describes a command. Exactly one of Line and Argv is set.
type Spec struct {
	Line string   // run by sh -c
	Argv []string // run directly; Argv[0] is looked up on Env's PATH, relative to Dir
	Dir  string
	Env  []string // nil inherits this process's

	// Stdin is nil for no input. It should not be the terminal, which the
	// command's process group is not allowed to read.
	Stdin io.Reader

	Timeout time.Duration // zero for none
	Grace   time.Duration // between TERM and KILL; zero for 2 seconds
	Keep    int           // the most bytes in Result.Output; zero for 64 KiB

	// Stdout and Stderr, if set, get whole copies as the output comes, one
	// write at a time. Their errors do not disturb the command.
	Stdout, Stderr io.Writer

	ExtraFiles []*os.File // inherited as descriptors 3 and up

	// Wrap, if set, makes the last change to the command before it starts. done is called once that has ended.
	Wrap func(cmd *exec.Cmd) (done func(), err error)
}

// Result is how a command ended.
type Result struct {
	Exit     int    // 128 plus the signal if it was killed; 127 if it did not start
	Output   string // stdout and stderr as valid UTF-8; if too long, the head and tail with a mark between
	TimedOut bool   // Spec.Timeout passed; Exit can still be 0, if the command caught TERM
	Took     time.Duration
}

// Run runs the command in a process group of its own. On a timeout, or when
// ctx ends, the whole group gets TERM and then KILL. What a command that ends
// by itself leaves in the background is neither waited for nor killed.
//
// A failing command is no error. Run returns one only if the command could not
// start or ctx ended, and fills the Result even then.
func Run(ctx context.Context, spec Spec) (Result, error) {
	notStarted := Result{Exit: exitNotStarted}
	if err := ctx.Err(); err != nil {
		return notStarted, err
	}
	defer DelayExit()()
	cmd, err := command(spec)
	if err != nil {
		return notStarted, err
	}
	tracer := tracerOf(ctx)
	tracer.prepare(cmd)
	if spec.Wrap != nil {
		done, err := spec.Wrap(cmd)
		if err != nil {
			return notStarted, err
		}
		defer done()
	}
	output := newClip(cmp.Or(max(spec.Keep, 0), defaultKeep))
	streams, err := connect(cmd, spec, output)
	if err != nil {
		return notStarted, err
	}
	began := time.Now()
	if err := cmd.Start(); err != nil {
		streams.close()
		return notStarted, err
	}
	tracer.noteStart(cmd.Process.Pid)
	streams.start()

	exited := make(chan struct{})
	var waitErr error
	go func() {
		waitErr = cmd.Wait()
		close(exited)
	}()
	var timeout <-chan time.Time
	if spec.Timeout > 0 {
		timeout = time.After(spec.Timeout)
	}
	var result Result
	select {
	case <-exited:
	case <-timeout:
		result.TimedOut = true
	case <-ctx.Done():
		err = ctx.Err()
	}
	if result.TimedOut || err != nil {
		tracer.noteAll()
		stopGroup(cmd.Process.Pid, cmp.Or(spec.Grace, defaultGrace))
		_ = cmd.Process.Kill() // in case it moved to another group
		<-exited
	}
	result.Took = time.Since(began)
	streams.finish()
	result.Output = output.String()
	if cmd.ProcessState == nil {
		result.Exit = exitNotStarted
		return result, errors.Join(err, waitErr)
	}
	result.Exit = exitCode(cmd.ProcessState)
	return result, err
}

func command(spec Spec) (*exec.Cmd, error) {
	if (spec.Line == "") == (len(spec.Argv) == 0) {
		return nil, errors.New("a command needs either a line or arguments")
	}
	// Left to exec, a missing directory would read as a missing program.
	if _, err := os.Stat(cmp.Or(spec.Dir, ".")); err != nil {
		return nil, fmt.Errorf("working directory: %w", err)
	}
	cmd := &exec.Cmd{
		Path:        "/bin/sh",
		Args:        []string{"sh", "-c", spec.Line},
		Dir:         spec.Dir,
		Env:         spec.Env,
		ExtraFiles:  spec.ExtraFiles,
		SysProcAttr: &syscall.SysProcAttr{Setpgid: true},
	}
	if len(spec.Argv) > 0 {
		path, err := lookPath(spec.Argv[0], spec.Dir, cmd.Environ())
		if err != nil {
			return nil, err
		}
		cmd.Path, cmd.Args = path, spec.Argv
	}
	return cmd, nil
}

// stopGroup asks a process group to end, and kills what is left after grace.
func stopGroup(id int, grace time.Duration) {
	signal := func(s syscall.Signal) bool { return syscall.Kill(-id, s) == nil }
	signal(syscall.SIGTERM)
	signal(syscall.SIGCONT) // a stopped process cannot act on TERM
	for asked := time.Now(); signal(0); time.Sleep(5 * time.Millisecond) {
		if graceIsOver(asked, grace) {
			signal(syscall.SIGKILL)
			return
		}
	}
}

func exitCode(state *os.ProcessState) int {
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return 128 + int(status.Signal())
	}
	return state.ExitCode()
}

// Passed reports whether the command ended in time, with status 0.
func (r Result) Passed() bool { return r.Exit == 0 && !r.TimedOut }
