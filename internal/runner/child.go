package runner

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"loopx/internal/engine"
	"loopx/internal/engine/turn"
	"loopx/internal/harness/headless"
	"loopx/internal/proc"
	"loopx/internal/text/words"
	"loopx/kernel"
)

const (
	// lockPatience lets the guard of a run that was killed finish.
	lockPatience = 3 * time.Second
	helpTimeout  = 30 * time.Second
)

// child starts one actor's agent, turn after turn.
type child struct {
	argv    []string
	adapter *headless.Adapter
	// words are the user's for the adapter.
	words   []string
	silence time.Duration
	// keep writes a file for it to read.
	keep func(name, content string) (string, error)
	lock proc.Lock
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
	here := proc.Spec{Dir: r.Project.Dir, Env: r.project.Env()}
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
		ask := proc.Spec{Argv: append([]string{argv[0]}, f.HelpArgs...), Dir: r.Project.Dir, Env: r.project.Env(), Timeout: helpTimeout}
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
	guard, err := proc.StartGuard(turn.LeashDir(r.repo), r.project.Env(), lock)
	if err != nil {
		lock.Release()
		return nil, err
	}
	keep := func(name, content string) (string, error) {
		path := r.repo.Path("runs", goal, engine.ShortHash(actor)+"-"+name)
		return path, r.repo.WriteLocal(path, []byte(content), false)
	}
	return &child{argv: a.argv, adapter: a.Adapter, words: a.Command, silence: r.Silence, keep: keep, lock: lock, guard: guard}, nil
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
