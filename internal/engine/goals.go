package engine

import (
	"cmp"
	"context"
	"os"
	"slices"
	"strings"

	"loopx/gitstate"
	"loopx/internal/proc"
	"loopx/internal/text/words"
	"loopx/kernel"
)

// Goal is one goal of a project. It holds no state: each call reads the latest.
type Goal struct {
	project *Project
	stored  *gitstate.Goal
	// only says that it was the project's only goal, so commands need not name it.
	only bool
	// runs says that the actor takes turns as a runner.
	runs bool
}

// ID is the goal's id.
func (g *Goal) ID() string { return g.stored.ID }

// Project is the project that the goal belongs to.
func (g *Goal) Project() *Project { return g.project }

// Head is the goal's latest commit, which changes with every move. It is cheap
// enough to poll, and fetches a shared goal once a minute.
func (g *Goal) Head() (string, error) {
	g.KeepFresh(context.Background()) // the fetch gives up by itself within seconds
	return g.stored.Head()
}

// Command completes a loopx command line with the flags that make it mean this
// project, goal and actor when it is typed where this process runs.
func (g *Goal) Command(line string) string {
	if !strings.HasPrefix(line, "loopx ") || strings.HasPrefix(line, "loopx version") {
		return line
	}
	p := g.project
	var flags []string
	if !g.only && !strings.HasPrefix(line, "loopx start-goal") && !strings.Contains(line, " --all-goals") && proc.Getenv(p.options.Env, "LOOPX_GOAL_ID") != g.ID() {
		flags = append(flags, "--goal-id", g.ID())
	}
	if p.options.AgentID != "" {
		flags = append(flags, "--agent-id", p.options.AgentID)
	}
	if here, err := os.Getwd(); err != nil || here != p.options.Dir {
		flags = append(flags, "--project", p.options.Dir)
	}
	head, tail, split := strings.Cut(line, " -- ")
	line = strings.TrimSpace(head + " " + proc.QuoteAll(flags...))
	if split {
		line += " -- " + tail
	}
	return line
}

// Look lets read see the goal as it now stands. It may be called twice.
func (g *Goal) Look(read func(tx *kernel.Tx) error) error {
	return g.stored.Read(func(state kernel.State) error {
		return g.Input().Look(state, read)
	})
}

// Goals lists the project's goals by id.
func (p *Project) Goals() ([]*Goal, error) {
	stored, err := p.store.Goals()
	goals := make([]*Goal, len(stored))
	for i, s := range stored {
		goals[i] = &Goal{project: p, stored: s, only: len(stored) == 1}
	}
	return goals, err
}

// Selector says which goal is meant. The zero value leaves the choice to loopx.
type Selector struct {
	// ID is a goal's id, or a prefix of only one.
	ID string
	// Todo and Gate name something that the goal must have.
	Todo, Gate string
}

// Goal chooses a goal: the one named, or named by LOOPX_GOAL_ID; else the one that
// has the todo or gate; else that of the actor's claim; else the only active one.
func (p *Project) Goal(s Selector) (*Goal, error) {
	id := cmp.Or(s.ID, proc.Getenv(p.options.Env, "LOOPX_GOAL_ID"))
	if id != "" {
		if g, err := p.exactGoal(id); g != nil || err != nil {
			return g, err
		}
	}
	all, err := p.Goals()
	if err != nil {
		return nil, err
	}
	if len(all) == 0 {
		return nil, kernel.Refuse(kernel.CodeStateMissing, StartHint, NoGoal)
	}
	goals := slices.DeleteFunc(slices.Clone(all), func(g *Goal) bool { return !strings.HasPrefix(g.ID(), id) })
	if len(goals) == 0 {
		return nil, kernel.Refuse(kernel.CodeNotFound, "loopx goal list", "There is no goal %q here. There is: %s.", words.Line(id, 100), nameGoals(all))
	}
	if len(goals) > 1 && id == "" {
		goals = p.bestMatches(goals, s)
	}
	if len(goals) > 1 {
		return nil, kernel.Refuse(CodeGoalAmbiguous, "loopx goal list", "Say which goal is meant, with --goal-id or LOOPX_GOAL_ID: %s.", nameGoals(goals))
	}
	return goals[0], nil
}

// exactGoal returns the goal with exactly this id, or nil.
func (p *Project) exactGoal(id string) (*Goal, error) {
	stored, err := p.store.Goal(id)
	if stored == nil {
		return nil, err
	}
	return &Goal{project: p, stored: stored}, nil
}

func nameGoals(goals []*Goal) string {
	ids := make([]string, len(goals))
	for i, g := range goals {
		ids[i] = g.ID()
	}
	return words.List(ids, 8)
}

// Start describes a goal to start.
type Start struct {
	// Goal is the move. Its id may be left to loopx.
	Goal kernel.StartGoal
	// Private keeps the whole goal where no push, clone or bundle reaches.
	Private bool
	OpID    string
}

// StartGoal starts a goal. If an active goal has the same objective already, it
// gives that one and changes nothing.
func (p *Project) StartGoal(ctx context.Context, s Start) (*Goal, Result, error) {
	g, err := p.goalToStart(&s)
	if err != nil {
		return nil, Result{}, err
	}
	_ = p.PruneCheckpoints() // the next start or run tries again
	result, err := g.Do(ctx, Request{Move: s.Goal, OpID: s.OpID})
	return g, result, err
}

func (p *Project) goalToStart(s *Start) (*Goal, error) {
	goals, err := p.Goals()
	if err != nil {
		return nil, err
	}
	objective := p.Paths().Text(s.Goal.Objective)
	if s.Goal.ID == "" && s.OpID != "" {
		s.Goal.ID = keyedGoalID(goals, *s, objective)
	}
	for _, g := range goals {
		same := strings.EqualFold(g.ID(), s.Goal.ID) // some file systems do not tell such refs apart
		if s.Goal.ID == "" && g.stored.Private == s.Private {
			_ = g.Look(func(tx *kernel.Tx) error { // one that cannot be read is not the same
				same = tx.Goal().State == kernel.GoalActive && tx.Goal().Objective == objective
				return nil
			})
		}
		if same && (g.stored.Private != s.Private || g.ID() != cmp.Or(s.Goal.ID, g.ID())) {
			return nil, kernel.Refuse(kernel.CodeAlreadyExists, "loopx goal list", "There is a goal %s already. Choose another id with --goal-id.", g.ID())
		}
		if same {
			s.Goal.ID = g.ID()
			return g, nil
		}
	}
	if s.Goal.ID == "" {
		s.Goal.ID = freshGoalID(goals, *s, objective)
	}
	if err := checkText(s.Goal.ID, "The goal id"); err != nil {
		return nil, err
	}
	stored, err := p.store.NewGoal(s.Goal.ID, s.Private)
	if err != nil {
		return nil, err
	}
	return &Goal{project: p, stored: stored, only: len(goals) == 0}, nil
}

// Read is [Goal.Look] for a reader that gives a value.
func Read[T any](g *Goal, read func(tx *kernel.Tx) (T, error)) (found T, err error) {
	err = g.Look(func(tx *kernel.Tx) (err error) {
		found, err = read(tx)
		return err
	})
	return found, err
}

// Stored returns the goal's commits and private entries as they are stored, for
// export and undo. Moves go through [Goal.Do].
func (g *Goal) Stored() *gitstate.Goal { return g.stored }

// GoalAt returns the goal with exactly this id, or else the place where a move may make it.
func (p *Project) GoalAt(id string, private bool) (*Goal, error) {
	if g, err := p.exactGoal(id); g != nil || err != nil {
		return g, err
	}
	if err := kernel.CheckGoalID(id); err != nil {
		return nil, err
	}
	return p.goalToStart(&Start{Goal: kernel.StartGoal{ID: id}, Private: private})
}
