package engine

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"time"

	"loopx/gitstate"
	"loopx/internal/text/words"
	"loopx/internal/text/yamldoc"
	"loopx/kernel"
)

// limitsFile holds the stop and the budget for all goals. It lies in the git directory that
// the worktrees share, and so covers public and private goals alike, in this clone.
const limitsFile = "limits.yaml"

// Limits returns those that hold for all the project's goals.
func (p *Project) Limits() (l kernel.Limits, err error) {
	data, err := os.ReadFile(p.repo.Path(limitsFile))
	if errors.Is(err, fs.ErrNotExist) {
		return l, nil
	}
	if err == nil {
		err = yamldoc.Decode(data, kernel.MaxDocument, &l)
	}
	if err == nil {
		err = l.Validate()
	}
	if err != nil {
		return l, kernel.Refuse(kernel.CodeDamaged, "", "The limits for all goals cannot be read: %s. The owner can mend %s, or delete it and set them again.",
			words.Line(err.Error(), 200), p.repo.Path(limitsFile))
	}
	return l, nil
}

// ChangeLimits stores what change makes of the limits for all goals.
func (p *Project) ChangeLimits(ctx context.Context, change func(l *kernel.Limits, actor kernel.Actor) (kernel.Result, error)) (kernel.Result, error) {
	unlock, err := p.lockLimits(ctx)
	if err != nil {
		return kernel.Result{}, err
	}
	defer unlock()
	l, err := p.Limits()
	if err != nil {
		return kernel.Result{}, err
	}
	result, err := change(&l, p.Actor())
	if err != nil || !result.Changed {
		return result, err
	}
	if err := checkText(l.Reason, "The reason"); err != nil {
		return kernel.Result{}, err
	}
	data, err := yamldoc.Encode(l)
	if err != nil {
		return kernel.Result{}, err
	}
	return result, p.repo.WriteLocal(p.repo.Path(limitsFile), data, true)
}

func (p *Project) lockLimits(ctx context.Context) (unlock func(), err error) {
	return p.repo.Lock(ctx, "refs/loopx/limits")
}

// repository is the project as the rules of one goal see it. It implements [kernel.Repository].
type repository struct {
	goal *Goal
	// beforeCounting, if set, is called before the other goals' spending is read.
	beforeCounting func() error
}

func (r repository) Limits() (kernel.Limits, error) { return r.goal.project.Limits() }

func (r repository) OtherLedgers(since time.Time) ([]*kernel.Ledger, error) {
	if r.beforeCounting != nil {
		if err := r.beforeCounting(); err != nil {
			return nil, err
		}
	}
	return r.goal.stored.OtherLedgers(since)
}

func (r repository) HeldGoal() (held string) {
	p := r.goal.project
	goals, _ := p.Goals() // it only tells the owner, and stops nothing
	for i, line := range p.catalog(goals) {
		g, state := goals[i], catalogState(line)
		if g.ID() == r.goal.ID() || !state.Ongoing() {
			continue
		}
		name := "goal " + g.ID()
		if g.stored.Private && !r.goal.stored.Private {
			name = "a private goal"
		}
		if state == kernel.GoalPaused {
			return name + " was paused"
		}
		// The limits for all goals are left out: they hold the new goal too.
		_ = g.stored.Skim(func(state kernel.State) error {
			return kernel.Look(state, p.Actor(), p.Now(), func(tx *kernel.Tx) error {
				if tx.Budget().Exhausted != "" {
					held = name + " was out of quota"
				}
				return nil
			})
		})
		if held != "" {
			return held
		}
	}
	return ""
}

// write makes the call's move. One that counts on the quota for all goals holds its lock from then
// until it is stored, so that two goals cannot both take the last slot.
func (c *call) write(ctx context.Context, change gitstate.Change) (kernel.Outcome, string, error) {
	var unlock func()
	defer func() {
		if unlock != nil {
			unlock()
		}
	}()
	change.Input.Repository = repository{c.Goal, func() (err error) {
		if unlock == nil && !change.DryRun {
			unlock, err = c.project.lockLimits(ctx)
		}
		return err
	}}
	return c.stored.Write(ctx, change)
}
