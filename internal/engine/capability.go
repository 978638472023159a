package engine

import (
	"context"
	"slices"
	"strings"

	"loopx/gitstate"
	"loopx/internal/git/gitdb"
	"loopx/internal/proc"
	"loopx/kernel"
)

// This file has what the packages with moves of their own need, besides [Goal.Do].

// KeptOutput is the kind of private entry that holds what a command printed or a server answered.
const KeptOutput = gitstate.KeptOutput

// Repo is the project's repository, for the user's own code and remotes. It is closed with the project.
func (p *Project) Repo() *gitdb.Repo { return p.repo }

// Env is the environment that the project was opened with.
func (p *Project) Env() []string { return slices.Clone(p.options.Env) }

// Getenv gives a variable of that environment, without the space around it.
func (p *Project) Getenv(name string) string {
	return strings.TrimSpace(proc.Getenv(p.options.Env, name))
}

// Read is [Goal.Look] for a reader that gives a value.
func Read[T any](g *Goal, read func(tx *kernel.Tx) (T, error)) (found T, err error) {
	err = g.Look(func(tx *kernel.Tx) (err error) {
		found, err = read(tx)
		return err
	})
	return found, err
}

// CatchUp fetches a shared goal, for a caller that works out its move from a look.
// If the remote is out of reach the view stays as it is, and the move will say so.
func (g *Goal) CatchUp(ctx context.Context) {
	if remote, _ := g.sharing(); remote != "" { // the look reports a goal that cannot be read
		g.refresh(ctx, remote, 0)
	}
}
