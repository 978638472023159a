// Package engine joins the kernel's rules to a repository. It finds the actor and the
// goal, gathers evidence, runs checks, and keeps secrets out.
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
	"sync/atomic"
	"time"

	"loopx/gitstate"
	"loopx/internal/git/checkpoint"
	"loopx/internal/git/gitdb"
	"loopx/internal/git/worktree"
	"loopx/internal/harness"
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
	// Sandbox names the harness in whose sandbox a confined server's agent runs any command
	// that it likes. Where loopx has as good a one, the server takes commands and runs them there.
	Sandbox string
	// Clock tells the time. Nil is the system's.
	Clock func() time.Time
}

// Parts are what the engine needs from the packages that stand on it. Package wiring
// supplies them, the same for every program.
type Parts struct {
	// Moves has a zero value of each move that may be replayed or relayed.
	Moves []kernel.Move
	// Commands list the stored commands that lie outside the kernel's documents.
	Commands []CommandLister
	// Warnings tell what is doubtful outside the kernel's documents. Each reads a bounded part of a goal.
	Warnings []func(tx *kernel.Tx) []Warning
	// AfterMove, if set, is called once a move has been made or refused.
	AfterMove func(ctx context.Context, g *Goal)
}

// Project is a repository as one actor sees it. It is safe for concurrent use.
type Project struct {
	parts   Parts
	options Options
	repo    *gitdb.Repo
	store   *gitstate.Store
	who     identity
	// given is the environment as it was given, with the phone's token.
	given []string

	cloneSettled atomic.Bool

	mu          sync.Mutex
	clone       string
	checkpoints map[string]*checkpoint.Store // by goal
}

// Open finds the repository. It writes nothing.
func Open(parts Parts, options Options) (*Project, error) {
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
		return nil, kernel.Refuse(kernel.CodeNotFound, "", "The project %s is not a directory.", dir)
	}
	options.Dir = dir
	p := &Project{parts: parts, options: options, given: options.Env, checkpoints: map[string]*checkpoint.Store{}}
	if p.who, err = identify(options); err != nil {
		return nil, err
	}
	p.repo, err = gitdb.Discover(dir, options.Env)
	if errors.Is(err, gitdb.ErrNotRepository) {
		return nil, kernel.Refuse(CodeNotRepository, `git init && `+StartHint,
			"State is missing: loopx keeps it in git, and %s is not in a git repository.", dir)
	}
	if err != nil {
		return nil, err
	}
	if home := p.copiedFrom(); home != "" {
		_ = p.repo.Close() // it has only read
		options.Dir = home
		return Open(parts, options)
	}
	if name := p.TokenVariable(); name != "" && p.Token(name) != "" {
		_ = p.repo.Close() // it has only read
		p.options.Env = p.Env()
		if p.repo, err = gitdb.Discover(dir, p.options.Env); err != nil {
			return nil, err
		}
	}
	p.store = gitstate.New(p.repo, parts.Moves)
	p.options.Confined = options.Confined && !p.CommandsAllowed()
	return p, nil
}

// CopyOfFile names the project, in the git directory of a copy that a runner has made for a reviewer.
const CopyOfFile = "loopx-copy-of"

// copiedFrom returns the project's directory if a runner's child has opened such a copy, and else "".
func (p *Project) copiedFrom() string {
	if p.Getenv(harness.RunVariable) == "" {
		return ""
	}
	home, _ := os.ReadFile(filepath.Join(p.repo.GitDir, CopyOfFile)) // absent in any other repository
	return string(home)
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
func (p *Project) Close() (err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, store := range p.checkpoints {
		err = errors.Join(err, store.Close())
	}
	return errors.Join(err, p.store.Close())
}

// Root is the top of the working tree, or the git directory of a bare repository.
func (p *Project) Root() string { return cmp.Or(p.repo.WorkTree, p.repo.GitDir) }

// Now is the time by the project's clock, in UTC.
func (p *Project) Now() time.Time { return p.options.Clock().UTC() }

// Tree is the working tree.
func (p *Project) Tree() worktree.Tree { return worktree.Of(p.repo) }

// Paths knows each spelling of this project's root, and the user's home.
func (p *Project) Paths() redact.Paths {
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

// Repo is the project's repository, for the user's own code and remotes. It is closed with the project.
func (p *Project) Repo() *gitdb.Repo { return p.repo }

// Env is the environment for other programs: that with which the project was opened, less [Project.TokenVariable].
func (p *Project) Env() []string { return proc.EnvWithout(p.options.Env, p.TokenVariable()) }

// Getenv returns a variable of that environment, without the space around it.
func (p *Project) Getenv(name string) string {
	return strings.TrimSpace(proc.Getenv(p.options.Env, name))
}

// Store is the state of all the project's goals. Moves go through [Goal.Do].
func (p *Project) Store() *gitstate.Store { return p.store }

// Dir is the directory that the project was opened in.
func (p *Project) Dir() string { return p.options.Dir }

// Below returns the path of [Project.Dir] from [Project.Root], or "" if that is the top itself, or gone.
func (p *Project) Below() string {
	dir, _ := filepath.EvalSymlinks(p.Dir()) // one that is gone has no path from there
	if below, err := filepath.Rel(p.Root(), dir); err == nil && below != "." {
		return below
	}
	return ""
}

// Conversation is the harness's own id for the caller, or "".
func (p *Project) Conversation() string { return p.who.conversation }

// Snapshot returns the working tree as it is now, or nil in a bare repository.
func (p *Project) Snapshot(ctx context.Context) (*worktree.Snapshot, error) {
	if p.repo.WorkTree == "" {
		return nil, nil
	}
	now, err := p.Tree().Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	return &now, nil
}

// Portable returns functions that rewrite the local paths in a text and in a command
// as a move's are. The roots are where the project has been before.
func (p *Project) Portable(roots ...string) (text, command func(string) string) {
	paths := p.Paths()
	paths.Roots = append(paths.Roots, roots...)
	return paths.Text, paths.Command
}
