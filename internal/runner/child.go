package runner

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"loopx/internal/engine"
	"loopx/internal/engine/turn"
	"loopx/internal/harness/headless"
	"loopx/internal/proc"
	"loopx/internal/text/redact"
	"loopx/internal/text/words"
	"loopx/kernel"
)

const (
	// lockPatience lets the guard of a run that was killed finish.
	lockPatience = 3 * time.Second
	helpTimeout  = 30 * time.Second
	keptStderr   = 4 << 10
)

// child starts one actor's agent, turn after turn.
type child struct {
	argv    []string
	adapter *headless.Adapter
	lock    proc.Lock
	// guard ends the turn's processes if the runner is killed, and holds the lock until it has.
	guard *proc.Guard
}

// commandLine returns the child's command with its program's full path, so that it is
// found from any worktree and a slip shows before anything is claimed.
func (r *run) commandLine(ctx context.Context, a Agent) ([]string, error) {
	argv := slices.Clone(a.Command)
	if a.Adapter != nil {
		argv = a.Adapter.Command(argv)
	}
	here := proc.Spec{Dir: r.Project.Dir, Env: r.Project.Env}
	here.Argv = []string{"/bin/sh", "-c", `path=$(command -v -- "$1") && case $path in */*) test -f "$path" -a -x "$path";; esac && printf %s "$path"`, "sh", argv[0]}
	found, err := proc.Run(ctx, here)
	if err != nil {
		return nil, err
	}
	if found.Exit != 0 {
		return nil, kernel.Refuse(kernel.CodeNotFound, "", "The agent's program %s is not there, or may not be run. Install it, or mend its path or its mode.", words.Line(argv[0], 200))
	}
	if path := found.Output; filepath.IsAbs(path) {
		argv[0] = path
	} else if strings.Contains(path, "/") {
		argv[0], err = filepath.Abs(filepath.Join(r.Project.Dir, path))
	}
	if a.Adapter != nil {
		argv = r.withVersionFlags(ctx, argv)
	}
	return argv, err
}

// withVersionFlags adds the flags that a harness needs, if its help says that it has them.
func (r *run) withVersionFlags(ctx context.Context, argv []string) []string {
	for _, f := range headless.VersionFlags(argv[0]) {
		if slices.Contains(argv, f.Flag) {
			continue
		}
		ask := proc.Spec{Argv: append([]string{argv[0]}, f.HelpArgs...), Dir: r.Project.Dir, Env: r.Project.Env, Timeout: helpTimeout}
		if help, _ := proc.Run(ctx, ask); strings.Contains(help.Output, f.Flag) {
			argv = append(argv, f.Flag)
		}
	}
	return argv
}

func (r *run) agentLockPath(goal, actor string) string {
	return r.repo.Path("runs", goal, "agent-"+engine.ShortHash(actor))
}

// newChild makes this process the only runner of an actor on a goal, in this clone.
func (r *run) newChild(ctx context.Context, goal, actor string, a *agent) (*child, error) {
	lock, err := proc.TakeLock(ctx, r.agentLockPath(goal, actor), lockPatience)
	if errors.Is(err, proc.ErrLockHeld) {
		err = kernel.Refuse(kernel.CodeAlreadyClaimed, "loopx runs", "Another run works on this goal as %s. Let it end, or give this one an --agent-id of its own.", actor)
	}
	if err != nil {
		return nil, err
	}
	guard, err := proc.StartGuard(turn.LeashDir(r.repo), r.Project.Env, lock)
	if err != nil {
		lock.Release()
		return nil, err
	}
	return &child{argv: a.argv, adapter: a.Adapter, lock: lock, guard: guard}, nil
}

func (c *child) close() {
	c.guard.Dismiss()
	c.lock.Release()
}

// writerFunc is a function as a writer that never fails.
type writerFunc func(data []byte)

func (f writerFunc) Write(data []byte) (int, error) {
	f(data)
	return len(data), nil
}

// work runs the agent for one turn, and passes on what it says as it goes.
func (c *child) work(ctx context.Context, t turn.Turn, say func(string)) (turn.Report, headless.Reading, error) {
	argv := c.argv
	stdin := t.Prompt()
	reading := &headless.Reading{}
	var stderr []byte
	spec := proc.Spec{Dir: t.Dir, Env: withLoopx(t.Env)}
	spec.Stdout = writerFunc(func(data []byte) { say(lastLine(string(data))) })
	spec.Stderr = spec.Stdout
	if c.adapter != nil {
		argv, stdin = c.adapter.WithPrompt(argv, stdin)
		reading = c.adapter.Read()
		spec.Stdout = io.MultiWriter(reading, writerFunc(func([]byte) { say(reading.Said); t.Used(reading.Tokens, reading.Cost) }))
		spec.Stderr = writerFunc(func(data []byte) {
			stderr = append(stderr, data...)
			stderr = bytes.Clone(stderr[max(len(stderr)-keptStderr, 0):])
		})
	}
	spec.Argv = append([]string{"/bin/sh", "-c", `exec "$@"`, "sh"}, argv...) // a script need not name its interpreter
	spec.Stdin = strings.NewReader(stdin)
	ran, err := proc.Run(ctx, spec)
	if c.adapter != nil {
		reading.End(ran.Exit, string(stderr), time.Now())
	} else if ran.Exit != 0 {
		reading.Failure = strings.TrimSuffix(fmt.Sprintf("exit %d: %s", ran.Exit, t.LastWords(ran.Output)), ": ")
	}
	report := turn.Report{Output: ran.Output, Said: reading.Said, Tokens: reading.Tokens, Cost: reading.Cost}
	cause := words.Line(redact.Mask(reading.Failure), 160)
	switch reading.Trouble {
	case headless.Limit:
		report.Excuse = "the provider's limit: " + cause
	case headless.Outage:
		report.Excuse = "the provider's error: " + cause
	case headless.Account:
		report.Stop = "needs a login or credit (" + cause + ")"
	default:
		report.Failed = cause
	}
	return report, *reading, err
}

func lastLine(text string) string {
	text = strings.TrimSpace(text)
	return text[strings.LastIndexAny(text, "\r\n")+1:]
}

// withLoopx lets a child find loopx, even if that was started by its path.
func withLoopx(env []string) []string {
	self, err := os.Executable()
	if err != nil {
		return env
	}
	path := proc.Getenv(env, "PATH")
	if slices.Contains(filepath.SplitList(path), filepath.Dir(self)) {
		return env
	}
	return append(env, "PATH="+cmp.Or(path, "/usr/bin:/bin")+string(os.PathListSeparator)+filepath.Dir(self))
}
