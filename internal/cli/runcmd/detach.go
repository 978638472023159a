package runcmd

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/sys/unix"

	"loopx/internal/cli/app"
	"loopx/internal/cli/page"
	"loopx/internal/engine/runs"
)

// A run is detached by starting it again in a session of its own. Until it is set up it prints
// where its starter does, so a refusal reads as it would in the foreground. Then it says that it
// has started, turns its output to a file, and writes to a pipe for which the starter waits.
const (
	detachedFlag    = "detached"
	serviceFlag     = "service"
	readyDescriptor = 3
)

func startDetached(ctx context.Context, a *app.State, f *runFlags) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	ready, theirs, err := os.Pipe()
	if err != nil {
		return err
	}
	defer ready.Close()
	flags := []string{"--" + detachedFlag}
	if a.WantsJSON() {
		flags = append(flags, "--json")
	}
	run := exec.Command(self, f.given.args(flags...)...)
	run.Env, run.Stderr = a.Env, a.Err
	answer, err := run.StdoutPipe()
	if err != nil {
		return errors.Join(err, theirs.Close())
	}
	run.ExtraFiles, run.SysProcAttr = []*os.File{theirs}, &syscall.SysProcAttr{Setsid: true}
	if err := errors.Join(run.Start(), theirs.Close()); err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { _ = run.Process.Signal(os.Interrupt) })()
	_, _ = io.Copy(a.Out, answer) // all of it, before this process exits; the run goes on though no one reads
	if n, _ := ready.Read(make([]byte, 1)); n == 1 {
		return nil
	}
	if err := run.Wait(); run.ProcessState == nil || !run.ProcessState.Exited() {
		return err
	}
	return app.ExitCode(run.ProcessState.ExitCode()) // it has said why
}

// letGo is the detached run's side of that.
func letGo(a *app.State, id string) error {
	path := runs.OutputPath(a.Project.Repo(), id)
	output, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer output.Close()
	v := struct {
		RunID  string `json:"run_id"`
		PID    int    `json:"pid"`
		Output string `json:"output"`
	}{id, os.Getpid(), path}
	_ = a.Show(v, func(p *page.Page) { // the run goes on though its starter has gone
		p.Done("started " + id + " in the background; end it with `loopx stop`")
		p.Term("output", path)
		p.Next("loopx runs")
	})
	a.JSON, a.Format = false, ""
	if err := cmp.Or(unix.Dup2(int(output.Fd()), unix.Stdout), unix.Dup2(int(output.Fd()), unix.Stderr)); err != nil {
		return err
	}
	ready := os.NewFile(readyDescriptor, "ready")
	_, _ = ready.WriteString("\n")
	return ready.Close()
}
