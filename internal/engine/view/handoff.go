package view

import (
	"errors"
	"fmt"
	"slices"

	"loopx/internal/engine"
	"loopx/internal/git/gitdb"
	"loopx/kernel"
)

// MissingCommit is work that evidence names, and that has not reached this clone.
type MissingCommit struct {
	Commit string `json:"commit"`
	// Branch is the branch that it was made on. It is empty if HEAD was detached.
	Branch string `json:"branch,omitempty"`
	TodoID string `json:"todo_id"`
	By     string `json:"by"`
}

// String says where the commit is, and how to get it.
func (m MissingCommit) String() string {
	if m.Branch == "" {
		return fmt.Sprintf("commit %.10s of %s, which %s made on no branch. Ask for it to be pushed.", m.Commit, m.TodoID, m.By)
	}
	return fmt.Sprintf("commit %.10s of %s, which %s made on the branch %s. Fetch that, or ask for it to be pushed.", m.Commit, m.TodoID, m.By, m.Branch)
}

func (r budget) missingCommit(m MissingCommit) MissingCommit {
	m.Commit, m.Branch = m.Commit[:min(len(m.Commit), 64)], r.widened().cut(m.Branch)
	return m
}

// missingCommits looks for the latest commit of each todo, since that brings the earlier ones with it.
func missingCommits(p *engine.Project, current *TodoDetail, finished []*kernel.Todo) (missing []MissingCommit) {
	look := func(todo string, evidence []Evidence) {
		for _, e := range slices.Backward(evidence) {
			if e.Type != kernel.TypeCommit {
				continue
			}
			if _, err := p.Repo().Commit(gitdb.ID(e.Value)); errors.Is(err, gitdb.ErrDamaged) {
				missing = append(missing, MissingCommit{Commit: e.Value, Branch: e.Branch, TodoID: todo, By: e.By})
			}
			return
		}
	}
	if current != nil {
		look(current.TodoID, current.Evidence)
	}
	for _, t := range finished {
		look(t.ID, showEvidence(t.Evidence))
	}
	return missing
}
