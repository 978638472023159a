// Package engine joins the kernel's rules to a repository. It finds the actor and the
// goal, gathers evidence, runs checks, keeps secrets out, and gives bounded views.
//
// Every front end stands on it, the public package loop among them, and every write
// goes through [Goal.Do]. A no is a [*Refusal]; [Explain] turns any other error into one.
package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"loopx/gitstate"
	"loopx/internal/git/gitdb"
	"loopx/internal/git/worktree"
	"loopx/internal/proc"
	"loopx/internal/text/redact"
	"loopx/kernel"
)

// Options say where a project is and who acts in it. The zero value is the current
// directory, with the actor that the environment shows.
type Options struct {
	// Dir is any directory in the repository or one of its worktrees.
	Dir string
	// Env is the environment to read, and to give to git and to commands. Nil is this process's.
	Env []string
	// AgentID names the actor, in place of what the environment shows.
	AgentID string
	// Conversation is the harness's id for the caller, where the environment does not show it.
	Conversation string
	// Terminal says that input comes from a terminal, and so as a rule from a person.
	Terminal bool
	// Confined is for a server that runs outside its agent's sandbox. It neither
	// stores nor runs a command that an agent wrote, unless the owner trusted it
	// or called [Project.AllowCommands].
	Confined bool
	// Clock tells the time. Nil is the system's.
	Clock func() time.Time
}

// Project is a repository as one actor sees it. It is safe for concurrent use.
type Project struct {
	options Options
	repo    *gitdb.Repo
	store   *gitstate.Store
	who     identity

	mu    sync.Mutex
	clone string
}

// Open finds the repository. It writes nothing.
func Open(options Options) (*Project, error) {
	if options.Env == nil {
		options.Env = os.Environ()
	}
	if options.Clock == nil {
		options.Clock = time.Now
	}
	dir, err := filepath.Abs(cmp.Or(options.Dir, "."))
	if err != nil {
		return nil, err
	}
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return nil, refuse(kernel.CodeNotFound, "", "The project %s is not a directory.", dir)
	}
	options.Dir = dir
	p := &Project{options: options}
	if p.who, err = identify(options); err != nil {
		return nil, err
	}
	p.repo, err = gitdb.Discover(dir, options.Env)
	if errors.Is(err, gitdb.ErrNotRepository) {
		return nil, refuse(CodeNotRepository, `git init && `+startHint,
			"State is missing: loopx keeps it in git, and %s is not in a git repository.", dir)
	}
	if err != nil {
		return nil, err
	}
	p.store = gitstate.New(p.repo)
	p.options.Confined = options.Confined && !p.CommandsAllowed()
	return p, nil
}

// Init makes the directory a git repository, as "git init" does.
func Init(ctx context.Context, options Options) error {
	git := exec.CommandContext(ctx, "git", "init", "--quiet")
	git.Dir, git.Env = options.Dir, options.Env
	if output, err := git.CombinedOutput(); err != nil {
		return fmt.Errorf("git init: %w: %s", err, strings.TrimSpace(string(output)))
	}
	return nil
}

// Close releases the files that the project has open.
func (p *Project) Close() error { return p.store.Close() }

// Root is the top of the working tree, or the git directory of a bare repository.
func (p *Project) Root() string { return cmp.Or(p.repo.WorkTree, p.repo.GitDir) }

// Now is the time by the project's clock, in UTC.
func (p *Project) Now() time.Time { return p.options.Clock().UTC() }

func (p *Project) tree() worktree.Tree { return worktree.Tree{Root: p.Root(), Git: p.repo.Git} }

// paths knows each spelling of this project's root, and the user's home.
func (p *Project) paths() redact.Paths {
	roots := []string{p.Root()}
	for _, dir := range []string{p.options.Dir, proc.Getenv(p.options.Env, "PWD")} {
		// The way here may lead through a symbolic link.
		if target, err := filepath.EvalSymlinks(dir); err == nil && target != dir && filepath.IsAbs(dir) {
			if below, inside := strings.CutPrefix(target, p.Root()); inside && strings.HasSuffix(dir, below) {
				roots = append(roots, strings.TrimSuffix(dir, below))
			}
		}
	}
	if main, linked := strings.CutSuffix(p.repo.CommonDir, "/.git"); linked && main != p.Root() {
		roots = append(roots, main)
	}
	return redact.Paths{Roots: roots, Home: proc.Getenv(p.options.Env, "HOME")}
}
