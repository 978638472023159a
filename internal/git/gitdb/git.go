package gitdb

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"
)

// GitError reports that the system git ran and failed.
type GitError struct {
	Args     []string
	ExitCode int // -1 if a signal ended it
	Stderr   string
}

// Error names only git's subcommand, since other arguments may hold a URL with
// a credential in it.
func (e *GitError) Error() string {
	args := e.Args
	for len(args) > 1 && strings.HasPrefix(args[0], "-") {
		if args[0] == "-c" {
			args = args[1:]
		}
		args = args[1:]
	}
	command := strings.Join(append([]string{"git"}, args[:min(1, len(args))]...), " ")
	return fmt.Sprintf("%s: %s (exit status %d)", command, cmp.Or(e.Stderr, "failed"), e.ExitCode)
}

// Git returns a command that runs the system git on this repository, at the
// top of its working tree, with the environment given to [Discover]. The
// command cannot prompt, and its messages are in English.
func (r *Repo) Git(ctx context.Context, args ...string) *exec.Cmd {
	env := r.env.with("GIT_DIR=" + r.GitDir)
	if r.WorkTree == "" {
		return gitCommand(ctx, env.with("GIT_IMPLICIT_WORK_TREE=0"), r.GitDir, args...)
	}
	return gitCommand(ctx, env.with("GIT_WORK_TREE="+r.WorkTree), r.WorkTree, args...)
}

// Run runs [Repo.Git] and returns what it printed, even if it failed. A
// failure of git's own is a [*GitError]. stdin may be nil.
func (r *Repo) Run(ctx context.Context, stdin io.Reader, args ...string) ([]byte, error) {
	cmd := r.Git(ctx, args...)
	cmd.Stdin = stdin
	return output(ctx, cmd)
}

// scratchGit runs git in the scratch repository at dir, with none of the user's
// settings.
func (r *Repo) scratchGit(ctx context.Context, dir string, args ...string) *exec.Cmd {
	env := slices.DeleteFunc(r.env.with(), func(pair string) bool { return strings.HasPrefix(pair, "GIT_") })
	return gitCommand(ctx, env.with("GIT_DIR="+dir, "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=/dev/null"), dir, args...)
}

// gitCommand gives git a session of its own. There neither it nor ssh has a
// terminal to prompt on, and a kill aimed at our process group does not stop
// it with a lock file in hand.
func gitCommand(ctx context.Context, env variables, dir string, args ...string) *exec.Cmd {
	path, err := env.findGit()
	cmd := exec.CommandContext(ctx, cmp.Or(path, "git"), args...)
	cmd.Err = err
	cmd.Dir = dir
	cmd.Env = env.with("GIT_TERMINAL_PROMPT=0", "GCM_INTERACTIVE=never", "SSH_ASKPASS_REQUIRE=never", "LANGUAGE=en")
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	// SIGTERM lets git remove its lock files; SIGKILL follows after WaitDelay.
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	cmd.WaitDelay = 2 * time.Second
	return cmd
}

func output(ctx context.Context, cmd *exec.Cmd) ([]byte, error) {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil && ctx.Err() != nil {
		return out, fmt.Errorf("git was stopped: %w", context.Cause(ctx))
	}
	return out, gitError(cmd, err, stderr.String())
}

// gitError describes the result of waiting for cmd.
func gitError(cmd *exec.Cmd, err error, stderr string) error {
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return &GitError{Args: cmd.Args[1:], ExitCode: exit.ExitCode(), Stderr: strings.TrimSpace(stderr)}
	}
	if errors.Is(err, exec.ErrWaitDelay) {
		return nil // git succeeded, and left behind a helper such as an ssh master
	}
	return err
}
