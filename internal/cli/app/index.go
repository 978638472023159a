package app

import (
	"loopx/internal/engine"
	"loopx/internal/report/projects"
)

// ListProject notes the open project, if there is one, in this machine's index.
func (a *State) ListProject() *projects.Index {
	index := projects.Open(a.Env)
	if a.Project != nil {
		index.Add(a.Project.Root())
	}
	return index
}

// MachineIndex returns the index, with the project that the user stands in. Standing in
// none is no fault, unless one was named.
func (a *State) MachineIndex() (*projects.Index, error) {
	if _, err := a.Open(); err != nil && (a.Dir != "" || engine.Explain(err).Code != engine.CodeNotRepository) {
		return nil, err
	}
	return a.ListProject(), nil
}
