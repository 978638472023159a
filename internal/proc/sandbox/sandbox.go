// Package sandbox runs a command so that it can write only in its working directory
// and in temporary ones, and cannot reach the network. It may read what its user can.
package sandbox

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"time"

	"loopx/internal/proc"
)

// Means is what a system has to hold a command with.
type Means int

// The means, from the weakest to the one that is tried first.
const (
	// Nothing holds the command.
	Nothing Means = iota
	// Landlock alone cannot keep a part of the working directory read-only.
	Landlock
	// Program is [Policy.Program].
	Program
	// Namespaces give the command read-only mounts and a loopback of its own. Landlock is added where there is any.
	Namespaces
)

// Policy says what a command may do, besides what holds for all.
type Policy struct {
	// Guarded are names in the working directory that can be neither changed nor made.
	Guarded []string
	// ReadOnly are directories that stay so even below a temporary one.
	ReadOnly []string
	// Cache is a directory for the caches of build tools. The user's own are not shared,
	// since what lies there later runs with the user's rights.
	Cache string
	// Program, if set, is the start of a command line by which another program keeps these rules.
	Program []string
}

// cacheVariables lead build tools to [Policy.Cache].
var cacheVariables = []string{"GOCACHE", "GOLANGCI_LINT_CACHE", "npm_config_cache", "UV_CACHE_DIR", "PIP_CACHE_DIR", "CCACHE_DIR"}

// probeTimeout bounds a trial of a means.
const probeTimeout = time.Minute

// found has the means for each [Policy.Program] that this process has asked about, by its name.
var found sync.Map

// Means returns the best that works on this system, with an environment.
func (p Policy) Means(env []string) Means {
	try := sync.OnceValue(func() Means {
		for _, means := range []Means{Namespaces, Program, Landlock} {
			if p.works(means, env) {
				return means
			}
		}
		return Nothing
	})
	known, _ := found.LoadOrStore(cmp.Or(p.Program...), try)
	return known.(func() Means)()
}

func (p Policy) works(means Means, env []string) bool {
	if means == Program && p.Program == nil || means == Landlock && !haveLandlock() {
		return false
	}
	trial := Policy{Cache: p.Cache, Program: p.Program}
	if os.MkdirAll(p.Cache, 0o700) != nil {
		trial.Cache = os.TempDir() // this process may be in a sandbox itself
	}
	ran, _ := proc.Run(context.Background(), proc.Spec{Line: ":", Dir: trial.Cache, Env: env, Timeout: probeTimeout,
		Wrap: func(cmd *exec.Cmd) (func(), error) { return trial.wrap(cmd, means) }}) // what cannot start has not passed
	return ran.Passed()
}

// Wrap is for [proc.Spec.Wrap]. It leaves the command as it is where the means are [Nothing].
func (p Policy) Wrap(cmd *exec.Cmd) (done func(), err error) {
	return p.wrap(cmd, p.Means(cmd.Env))
}

func (p Policy) wrap(cmd *exec.Cmd, means Means) (done func(), err error) {
	if means == Nothing {
		return func() {}, nil
	}
	env := proc.EnvWithout(cmd.Environ(), "CARGO_TARGET_DIR") // so that it builds in the working directory
	if err := os.MkdirAll(p.Cache, 0o700); err == nil {
		for _, name := range cacheVariables {
			env = append(env, name+"="+filepath.Join(p.Cache, name))
		}
	}
	cmd.Env = env
	// A command with no terminal cannot type into its user's.
	cmd.SysProcAttr.Setpgid, cmd.SysProcAttr.Setsid = false, true
	if means == Program {
		cmd.Args = slices.Concat([]string{"env"}, p.Program, []string{cmd.Path}, cmd.Args[1:])
		cmd.Path = "/usr/bin/env"
		return func() {}, nil
	}
	dir, err := filepath.Abs(cmd.Dir)
	if err != nil {
		return nil, err
	}
	r := rules{Namespaces: means == Namespaces, Dir: dir, ReadOnly: slices.Clone(p.ReadOnly)}
	r.Writable = []string{dir, p.Cache, "/tmp", "/dev/shm", proc.Getenv(env, "TMPDIR")}
	// Only what exists can be mounted on, so an empty directory stands in for a name that does not.
	var standIns []string
	done = func() {
		for _, path := range standIns {
			_ = syscall.Rmdir(path) // git does not see one that stays
		}
	}
	for _, name := range p.Guarded {
		path := filepath.Join(dir, name)
		if _, err := os.Lstat(path); r.Namespaces && errors.Is(err, fs.ErrNotExist) && os.Mkdir(path, 0o777) == nil {
			standIns = append(standIns, path)
		}
		r.ReadOnly = append(r.ReadOnly, path)
	}
	r.Writable, r.ReadOnly = realPaths(r.Writable), realPaths(r.ReadOnly)
	if err := r.impose(cmd); err != nil {
		done()
		return nil, err
	}
	return done, nil
}

// rules is a policy for one command. Of the paths above a file, the longest decides.
type rules struct {
	Namespaces         bool
	Dir                string
	Writable, ReadOnly []string
}

// realPaths returns those of the absolute paths that exist, each once and without symbolic links.
func realPaths(paths []string) (found []string) {
	for _, path := range paths {
		if target, err := filepath.EvalSymlinks(path); err == nil && filepath.IsAbs(path) && !slices.Contains(found, target) {
			found = append(found, target)
		}
	}
	return found
}
