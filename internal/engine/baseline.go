package engine

import (
	"os"
	"path/filepath"

	"loopx/internal/git/gitdb"
	"loopx/internal/git/worktree"
	"loopx/kernel"
)

// A baseline is what a worktree held when a todo was claimed or last written back.
// It outlives the process and the lease, so that a restart does not hide finished work.

func (g *Goal) baselinePath(todo string) string { return g.worktreeFile(todo + ".json") }

// writeBackPath is a file whose time is that of the worktree's last write-back.
func (p *Project) writeBackPath() string { return p.repo.Path("baselines", p.worktreeID(), ".written") }

// Baseline returns the todo's baseline in this worktree, or nil.
func (g *Goal) Baseline(todo string) *worktree.Snapshot {
	return gitdb.ReadJSON[*worktree.Snapshot](g.baselinePath(todo))
}

// inheritedBaseline returns a baseline for a linked worktree that was made after the todo
// was claimed in another, or nil. Such a tree began clean, so all that is new in it is work.
func (g *Goal) inheritedBaseline(todo string) *worktree.Snapshot {
	repo := g.project.repo
	made, err := os.Stat(filepath.Join(repo.GitDir, "commondir")) // git writes it once
	if err != nil {
		return nil
	}
	var latest *worktree.Snapshot
	trees, _ := os.ReadDir(repo.Path("baselines")) // absent before the first claim
	for _, tree := range trees {
		s := gitdb.ReadJSON[*worktree.Snapshot](repo.Path("baselines", tree.Name(), g.ID(), todo+".json"))
		if s != nil && (latest == nil || s.Taken.After(latest.Taken)) {
			latest = s
		}
	}
	if latest == nil || made.ModTime().Before(latest.Taken) {
		return nil
	}
	return &worktree.Snapshot{Head: latest.Head, Taken: latest.Taken}
}

// setBaseline makes a snapshot the start of the todo's next piece of work in this worktree.
func (g *Goal) setBaseline(todo string, s *worktree.Snapshot) error {
	return writeLocal(g, todo+".json", s)
}

// setBaselineAtClaim sets the baseline of a todo that is being claimed. One that is
// there already stays, unless the todo was let go and other work has since been
// reported from this worktree, which would then pass for this todo's.
func (c *call) setBaselineAtClaim(state kernel.State, todo string) error {
	if !c.work.claiming || c.work.now == nil {
		return nil
	}
	if old := c.Baseline(todo); old != nil {
		last, _ := os.ReadFile(c.project.writeBackPath()) // absent before the first write-back
		info, err := os.Stat(c.project.writeBackPath())
		keep := err != nil || string(last) == c.baselinePath(todo) || info.ModTime().Before(old.Taken)
		if !keep {
			t := &kernel.Todo{ID: todo}
			if _, err := state.Load(t.Key(), t); err != nil {
				return err
			}
			keep = t.Claim != nil && t.Claim.By == c.project.who.id
		}
		if keep {
			return nil
		}
	}
	return c.setBaseline(todo, c.work.now)
}

// advanceBaseline moves the baseline past what has now been recorded. If that
// fails, the next write-back sees the same changes again, and the kernel skips them.
func (c *call) advanceBaseline(result Result) {
	if !c.work.own || c.work.now == nil || result.Commit == "" {
		return
	}
	if len(result.Evidence) > 0 {
		_ = c.project.repo.WriteLocal(c.project.writeBackPath(), []byte(c.baselinePath(c.work.todo)), false)
	}
	if result.Status == kernel.Claimed {
		_ = c.setBaseline(c.work.todo, c.work.now)
	} else {
		_ = os.Remove(c.baselinePath(c.work.todo))
	}
}
