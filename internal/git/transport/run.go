package transport

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"time"

	"loopx/internal/proc"
	"loopx/internal/text/redact"
	"loopx/internal/text/words"
)

const (
	// longestWait is how many times its patience one git may run, however much it prints.
	longestWait = 100
	keptOutput  = 16 << 10
	maxCause    = 400
)

var errSilent = errors.New("silent")

// watchdog keeps the end of what git prints, and takes each write as a sign of life.
type watchdog struct {
	timer    *time.Timer
	patience time.Duration
	printed  []byte
}

func (w *watchdog) Write(p []byte) (int, error) {
	w.timer.Reset(w.patience)
	w.printed = append(w.printed[max(len(w.printed)-keptOutput, 0):], p...)
	return len(p), nil
}

// run runs a git command that talks to the remote, and gives what it printed.
func (r Remote) run(ctx context.Context, args ...string) (string, error) {
	limited, cancel := context.WithTimeoutCause(ctx, longestWait*r.Patience, errSilent)
	defer cancel()
	limited, stop := context.WithCancelCause(limited)
	defer stop(nil)
	dog := &watchdog{timer: time.AfterFunc(r.Patience, func() { stop(errSilent) }), patience: r.Patience}
	defer dog.timer.Stop()

	var stdout bytes.Buffer
	cmd := r.Repo.Git(limited, args...)
	cmd.Stdout, cmd.Stderr = &stdout, dog
	// A run's worktree lies far from the user's, from which a remote's relative path leads.
	if home := proc.Getenv(cmd.Env, "LOOPX_MAIN_ROOT"); home != "" && r.Repo.GitDir != r.Repo.CommonDir {
		cmd.Dir = home
	}
	err := cmd.Run()
	_, exited := errors.AsType[*exec.ExitError](err)
	switch {
	case cmd.ProcessState != nil && cmd.ProcessState.Success(): // it may leave an ssh master behind
		err = nil
	case ctx.Err() != nil:
		err = ctx.Err()
	case limited.Err() != nil:
		err = &Failure{Kind: Silent, Cause: fmt.Sprintf("timed out with no answer for %s", r.Patience)}
	case exited:
		err = &Failure{Kind: Broken, Cause: cause(string(dog.printed))}
	}
	return stdout.String(), err
}

// chatter starts the lines that tell nothing of why git failed.
var chatter = []string{
	"Enumerating objects", "Counting objects", "Compressing objects", "Writing objects", "Receiving objects", "Unpacking objects",
	"Resolving deltas", "Delta compression", "Total ", "hint:", "failed to push some refs", "Everything up-to-date",
	"Please make sure you have", "and the repository exists", "Warning: Permanently added",
}

// cause boils what git printed down to one line.
func cause(printed string) string {
	var said []string
	for line := range strings.FieldsFuncSeq(printed, func(c rune) bool { return c == '\n' || c == '\r' }) {
		for _, label := range []string{"remote:", "fatal:", "error:"} {
			line = strings.TrimSpace(strings.TrimPrefix(line, label))
		}
		line = strings.TrimSuffix(line, ".")
		if line != "" && !slices.Contains(said, line) && !slices.ContainsFunc(chatter, func(start string) bool { return strings.HasPrefix(line, start) }) {
			said = append(said, line)
		}
	}
	return words.Line(redact.Mask(strings.Join(said, "; ")), maxCause)
}

// Public gives an address as it may be shown: without the user and password of a URL.
func Public(address string) string {
	scheme, rest, isURL := strings.Cut(address, "://")
	host, _, _ := strings.Cut(rest, "/")
	if at := strings.LastIndexByte(host, '@'); isURL && at >= 0 {
		address = scheme + "://" + rest[at+1:]
	}
	return redact.Mask(address)
}
