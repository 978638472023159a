package landing

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"loopx/internal/engine"
	"loopx/internal/git/checkpoint"
	"loopx/internal/git/gitdb"
	"loopx/internal/text/words"
)

// discard removes the worktree, and git's own directory for it last.
func (w *Workspace) discard() error {
	if w.git.repo != nil {
		_ = w.git.repo.Close() // it has only read
	}
	admin := w.branch.adminDirs()[w.git.agent]
	if err := checkpoint.RemoveAll(w.dir); err != nil {
		return err
	}
	_ = os.Remove(filepath.Dir(w.dir)) // a peer's may still be there
	return os.RemoveAll(admin)
}

// rescue moves a whole worktree aside, whose work could not be saved in any other way. It
// returns a sentence that says so.
func (w *Workspace) rescue(ctx context.Context, cause error) (string, error) {
	name := cmp.Or(w.turn.Todo, w.git.agent)
	to := freeName(filepath.Join(w.branch.asideDir(name), "worktree"))
	said := fmt.Sprintf("git could not use the worktree of %s (%s), so it gets a new one", w.git.agent, words.Line(w.goal.Project().Paths().Text(cause.Error()), 120))
	if w.git.repo != nil {
		if head, err := w.git.run(ctx, "rev-parse", "--verify", "--quiet", "HEAD^{commit}"); err == nil && head != w.turn.Base {
			if _, err := w.branch.setAside(ctx, name, head); err != nil {
				return "", err
			}
		}
	}
	if exists(w.dir) {
		if err := cmp.Or(os.MkdirAll(filepath.Dir(to), 0o700), move(w.dir, to)); err != nil {
			return "", errors.Join(cause, err)
		}
		said += "; the old one's files are in " + w.branch.shownAside(name) + "/" + filepath.Base(to)
	}
	return said, os.RemoveAll(w.branch.adminDirs()[w.git.agent])
}

// renew replaces the worktree, and returns what rescue says.
func (w *Workspace) renew(ctx context.Context, cause error) (string, error) {
	said, err := w.rescue(ctx, cause)
	if err != nil {
		return "", err
	}
	return said, cmp.Or(os.RemoveAll(w.git.repo.GitDir), w.create(ctx, w.git.repo.GitDir))
}

// Recover saves what an earlier run has left in an agent's worktree, and removes that, unless
// a [Job] needs it. The caller knows that the run has ended.
func (b *Branch) Recover(ctx context.Context, agent string) error {
	if todo, _ := Job(b.goal, agent); todo != "" {
		return nil
	}
	w, admin := b.workspaceOf(agent), b.adminDirs()[agent]
	if !exists(w.dir) { // its cache was emptied, and only the agent's commits are left
		head, _ := b.git.feed(ctx, "", []string{"GIT_DIR=" + admin}, "rev-parse", "--verify", "--quiet", "HEAD^{commit}") // it may have none
		if head = strings.TrimSpace(head); head != "" && !b.git.contains(ctx, b.tip(), head) {
			ref, err := b.setAside(ctx, agent, head)
			if err != nil {
				return err
			}
			b.warn("the worktree of " + agent + " was deleted in mid-turn; its commits are kept in " + ref)
		}
		return os.RemoveAll(admin)
	}
	notes, err := w.saveAbandoned(ctx, admin)
	if err != nil && ctx.Err() == nil {
		var said string
		said, err = w.rescue(ctx, err)
		notes = append(notes, said)
	}
	if err != nil {
		return err
	}
	for _, note := range notes {
		b.warn(cmp.Or(w.turn.Todo, agent) + ": " + note)
	}
	return w.discard()
}

func (w *Workspace) saveAbandoned(ctx context.Context, admin string) (notes []string, err error) {
	if admin == "" {
		return nil, errors.New("git no longer knows it")
	}
	if !exists(filepath.Join(admin, "loopx-todo")) && !exists(filepath.Join(admin, filepath.Base(engine.ApartPath(w.branch.git.repo)))) {
		return nil, nil // no turn ever began there
	}
	if err := w.linkTo(admin); err != nil {
		return nil, err
	}
	if w.git.repo, err = gitdb.Discover(w.dir, w.env); err != nil {
		return nil, err
	}
	w.readSetup()
	w.sparse = w.sparsePatterns()
	if err := w.readTurn(); err != nil || w.turn.Todo == "" {
		return nil, err
	}
	return w.saveAll(ctx, w.git.ref(w.branch.workRef(w.turn.Name)) != w.turn.Saved)
}
