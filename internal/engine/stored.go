package engine

import (
	"loopx/gitstate"
	"loopx/kernel"
)

// Stored gives the goal's commits and private entries as they are stored, for
// export and undo. Moves go through [Goal.Do].
func (g *Goal) Stored() *gitstate.Goal { return g.stored }

// GoalAt gives the goal with exactly this id, or else the place where a move may make it.
func (p *Project) GoalAt(id string, private bool) (*Goal, error) {
	if g, err := p.exactGoal(id); g != nil || err != nil {
		return g, err
	}
	if err := kernel.CheckGoalID(id); err != nil {
		return nil, err
	}
	return p.goalToStart(&Start{Goal: kernel.StartGoal{ID: id}, Private: private})
}

// Portable gives functions that rewrite the local paths in a text and in a command
// as a move's are. The roots are where the project has been before.
func (p *Project) Portable(roots ...string) (text, command func(string) string) {
	paths := p.paths()
	paths.Roots = append(paths.Roots, roots...)
	return paths.Text, paths.Command
}
