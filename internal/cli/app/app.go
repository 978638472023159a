// Package app holds what the commands of one run share: the streams, the global flags,
// the open project, and the ways to make a move, print an answer and fail.
package app

import (
	"context"
	"io"

	"loopx/internal/engine"
	"loopx/internal/engine/wiring"
	"loopx/internal/proc"
)

// State is one run of the program.
type State struct {
	In       io.Reader
	Out, Err io.Writer
	Env      []string
	// Terminal says that input comes from one; Screen that output goes to one.
	Terminal, Screen bool

	// The flags that every command takes.
	Dir, GoalID, AgentID, OpID, Format string
	JSON                               bool

	Project *engine.Project
	// Chosen is the goal that the command is about, once that is known.
	Chosen *engine.Goal
	// Through, if set, makes the command's move in the goal's stead (see package compat).
	Through func(context.Context, engine.Request) (engine.Result, error)
}

// Getenv returns a variable of the run's environment.
func (a *State) Getenv(name string) string { return proc.Getenv(a.Env, name) }

// Options returns what the global flags say about opening a project.
func (a *State) Options() engine.Options {
	return engine.Options{Dir: a.Dir, Env: a.Env, AgentID: a.AgentID, Terminal: a.Terminal}
}

// Open opens the project on first use, so that help works anywhere.
func (a *State) Open() (*engine.Project, error) {
	var err error
	if a.Project == nil {
		a.Project, err = wiring.Open(a.Options())
	}
	return a.Project, err
}

// Goal chooses the goal that the command is about.
func (a *State) Goal(s engine.Selector) (*engine.Goal, error) {
	p, err := a.Open()
	if err != nil {
		return nil, err
	}
	if s.ID == "" {
		s.ID = a.GoalID
	}
	g, err := p.Goal(s)
	if err == nil {
		a.Chosen = g
	}
	return g, err
}

// LastingFlags returns the flags that name the goal and the agent, for a command that is
// kept and run at other times.
func (a *State) LastingFlags(g *engine.Goal) string {
	if a.AgentID == "" {
		return proc.QuoteAll("--goal-id", g.ID())
	}
	return proc.QuoteAll("--goal-id", g.ID(), "--agent-id", a.AgentID)
}

// ChosenOrAll returns the goal that the command is about, or every goal.
func (a *State) ChosenOrAll(all bool) ([]*engine.Goal, error) {
	g, err := a.Goal(engine.Selector{})
	if all && a.GoalID == "" && (err == nil || engine.Explain(err).Code == engine.CodeGoalAmbiguous) {
		return a.Project.Goals()
	}
	return []*engine.Goal{g}, err
}
