// Package loop is loopx's Go API: open a project, ask whether the loop may go on or wait
// until it may, make moves, run turns, read what they proved and changed, and sync.
//
//	project, err := loop.Open(loop.Options{AgentID: "builder"})
//	goal, err := project.Goal("")
//	decision, err := goal.Decide(ctx)
//	result, err := goal.Do(ctx, loop.Claim{})
//
// It acts on the same state as the command line, by the same rules, and its names and
// values are those of the command line's JSON. Every error that it gives is a [*Refusal].
//
// Later releases may add fields to any struct, so name the fields in a literal.
package loop

import (
	"context"

	"loopx/internal/engine"
	"loopx/internal/engine/share"
	"loopx/internal/engine/wiring"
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
}

// Project is a repository as one actor sees it. It is safe for concurrent use.
type Project struct{ inner *engine.Project }

// Open finds the repository. It writes nothing.
func Open(options Options) (*Project, error) {
	p, err := wiring.Open(engine.Options{Dir: options.Dir, Env: options.Env, AgentID: options.AgentID})
	if err != nil {
		return nil, refusal(err)
	}
	return &Project{p}, nil
}

// Close releases the files that the project has open.
func (p *Project) Close() error { return refusal(p.inner.Close()) }

// NewGoal describes a goal to start. Only Objective is needed.
type NewGoal struct {
	ID        string
	Objective string
	// Scope says what the work may touch, and Authority what an agent may decide alone.
	Scope, Authority string
	// DoneWhen is a shell command, run when the last todo ends. If it passes, the goal is complete.
	DoneWhen string
	// KeepPassing is a shell command. No todo is done whose change breaks it.
	KeepPassing string
	// Protect has patterns, in gitignore's syntax, of files that no agent's todo may change
	// unless the owner approves. The word "tests" stands for any weakened check. Releases
	// before schema 1.1.0 cannot write a goal that has Protect or KeepPassing.
	Protect []string
	// Todos are its first steps. With none, it gets one: to plan the objective.
	Todos []AddTodo
	// Private keeps the whole goal where no push, clone or bundle reaches.
	Private bool
}

// StartGoal starts a goal. It is safe to repeat: if the goal with that ID, or without
// one any active goal, has the same objective already, it gives that and changes nothing.
func (p *Project) StartGoal(ctx context.Context, goal NewGoal) (*Goal, error) {
	start := kernel.StartGoal{
		ID: goal.ID, Objective: goal.Objective, Scope: goal.Scope, Authority: goal.Authority,
		DoneWhen: goal.DoneWhen, KeepPassing: goal.KeepPassing, Protect: goal.Protect,
	}
	for _, todo := range goal.Todos {
		start.Todos = append(start.Todos, todo.spec())
	}
	g, _, err := p.inner.StartGoal(ctx, engine.Start{Goal: start, Private: goal.Private})
	return goalOf(g, err)
}

// Goal gives the goal with this id, or the only one whose id starts so. For "" it is
// the goal that LOOPX_GOAL_ID names, else that of the actor's claim, else the only active one.
func (p *Project) Goal(id string) (*Goal, error) {
	return goalOf(p.inner.Goal(engine.Selector{ID: id}))
}

// Goals lists the project's goals by id.
func (p *Project) Goals() ([]*Goal, error) {
	goals, err := p.inner.Goals()
	return each(goals, func(g *engine.Goal) *Goal { return &Goal{g} }), refusal(err)
}

// Synced is what a sync did for one goal.
type Synced struct {
	GoalID string
	// Received and Sent count moves, and Queued those that still wait for the remote.
	Received, Sent, Queued int
	// Unapplied tells of each queued move that no longer applied, and why. Those are kept privately.
	Unapplied []string
	// Err says why this goal is not in step. It does not stop the others.
	Err error
}

// Sync brings every shared goal in step with its remote, and fetches those that this clone lacks.
func (p *Project) Sync(ctx context.Context) ([]Synced, error) {
	all, err := share.SyncAll(ctx, p.inner, "")
	return each(all, func(s share.Synced) Synced {
		v := Synced{GoalID: s.GoalID, Received: s.Received, Sent: s.Sent, Queued: s.Queued}
		v.Unapplied = each(s.Unapplied, func(u share.Unapplied) string { return u.Summary + ". " + u.Reason })
		if s.Refusal != nil {
			v.Err = refusal(s.Refusal)
		}
		return v
	}), refusal(err)
}

func each[T, V any](items []T, convert func(T) V) (converted []V) {
	for _, item := range items {
		converted = append(converted, convert(item))
	}
	return converted
}
