package engine

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"loopx/internal/git/worktree"
	"loopx/internal/text/words"
	"loopx/kernel"
)

// listedChanges is how many files, and how many commits, one write-back names.
const listedChanges = 12

// work is what a call knows of the working tree.
type work struct {
	// todo is the todo that is reported on; own says that it is, or was, the actor's.
	todo string
	own  bool
	// claiming says that the move is a claim.
	claiming bool
	// before is the tree at the claim or the last write-back, and now as this call found it.
	before, now *worktree.Snapshot
	// checked says that a check ran after now was taken.
	checked bool
}

// gather looks at what the move needs, outside any lock, and puts it in the move.
// Whatever the caller put there as seen is dropped: no caller sets a level.
func (c *call) gather(ctx context.Context) (err error) {
	move := c.change.Move
	switch move.Traits().Gather {
	case kernel.GatherWork, kernel.GatherProof:
		move = move.(kernel.Reporting).WithReport(func(todo *string, fence int, report *kernel.Report) {
			err = c.gatherWork(ctx, todo, fence, report)
		})
	case kernel.GatherEvidence:
		move = move.(kernel.Reporting).WithReport(func(_ *string, _ int, report *kernel.Report) {
			err = c.gatherEvidence(ctx, report)
		})
	case kernel.GatherBaseline:
		if c.apart != nil { // the run has yet to check the todo's work out
			return nil
		}
		if err := c.keepOutOfOwnersTree(); err != nil {
			return err
		}
		c.work.claiming = true
		if err := c.snapshot(ctx); err != nil {
			return err
		}
		if c.work.now != nil {
			c.change.Input.Head = c.work.now.Head
		}
		return c.track(ctx, kernel.GatherBaseline)
	case kernel.GatherChange, kernel.GatherNothing:
		if len(c.request.Files)+len(c.request.Runs) > 0 {
			return kernel.Invalid("The move %s takes no evidence.", move.Name())
		}
		if move.Traits().Gather == kernel.GatherChange {
			return c.track(ctx, kernel.GatherChange)
		}
		return nil
	}
	if err == nil {
		c.change.Move, err = scrub(move, c.project.Paths())
	}
	return err
}

// gatherWork fills in the report on a todo, and names the todo by its full id.
func (c *call) gatherWork(ctx context.Context, todo *string, fence int, report *kernel.Report) error {
	err := c.skim(func(tx *kernel.Tx) error {
		// A todo that is not found is left for the kernel to refuse, unless the move is a repeat.
		if t, err := tx.FindTodo(*todo); err == nil {
			c.work.todo = t.ID
			c.work.own = tx.Holds(t) || fence != 0 || tx.Ousted(t)
		}
		return nil
	})
	if err != nil || c.work.todo == "" {
		report.Seen = nil
		return err
	}
	if *todo != "" || c.work.own {
		*todo = c.work.todo
	}
	if err := c.admitApart(); err != nil {
		return err
	}
	switch {
	case c.request.Landing != nil:
		c.work.before = &worktree.Snapshot{Head: c.request.Landing.Span.Base}
	case c.apart != nil && (c.apart.Todo != c.work.todo || c.apart.Name == ""): // the tree has no work of this todo's
	case c.work.own:
		c.work.before = c.Baseline(c.work.todo)
		if c.work.before == nil {
			c.work.before = c.inheritedBaseline(c.work.todo)
		}
	}
	if err := c.gatherEvidence(ctx, report); err != nil {
		return err
	}
	err = c.track(ctx, c.change.Move.Traits().Gather)
	if len(c.request.Runs) > 0 {
		report.Tree = c.treeID()
	}
	return err
}

// treeID returns git's id for the working tree at the call's checkpoint, or "" if it took none.
func (c *call) treeID() string {
	if c.tracking.now == nil {
		return ""
	}
	id, _ := c.Checkpoints().Tree(c.tracking.now.Point) // evidence can do without it
	return id
}

// gatherEvidence runs the request's commands, and then sees what changed and hashes its files.
func (c *call) gatherEvidence(ctx context.Context, report *kernel.Report) error {
	report.Seen, report.Commit, report.Tree = nil, "", ""
	var ran []kernel.Observation
	for i, line := range c.request.Runs {
		if strings.TrimSpace(line) == "" || c.request.DryRun {
			continue
		}
		command := kernel.Command{Run: c.project.Paths().Command(line), Author: c.project.who.id}
		ended, err := c.runOrRecall(ctx, i, command)
		if err != nil {
			return err
		}
		result, err := c.keepOutput(ctx, &kernel.CheckNeeded{Command: command, About: c.work.todo}, ended)
		if err != nil {
			return err
		}
		ran = append(ran, kernel.Observation{Type: kernel.TypeCommand, Value: command.Run, Detail: result.Ending(), Failed: !result.Passed()})
	}
	completing := c.change.Move.Traits().Gather == kernel.GatherProof
	if c.work.own || completing || len(ran)+len(c.request.Files) > 0 {
		if err := c.snapshot(ctx); err != nil {
			return err
		}
	}
	if c.work.now != nil {
		report.Commit = c.work.now.Head
	}
	if c.work.before != nil && c.work.now != nil {
		changes, err := c.project.Tree().Since(ctx, *c.work.before, *c.work.now, listedChanges)
		if err != nil {
			return err
		}
		if c.apart != nil { // its commits are made again before they land
			changes.Commits, changes.MoreCommits = nil, 0
		}
		report.Seen = observations(changes, c.work.now.Branch)
	}
	for _, name := range c.request.Files {
		file, err := c.observeFile(name)
		if err != nil {
			return err
		}
		if !slices.ContainsFunc(report.Seen, func(s kernel.Observation) bool { return s.Type == file.Type && s.Value == file.Value }) {
			report.Seen = append(report.Seen, file)
		}
	}
	report.Seen = append(report.Seen, ran...)
	return nil
}

func observations(changes worktree.Changes, branch string) (seen []kernel.Observation) {
	for _, commit := range changes.Commits {
		seen = append(seen, kernel.Observation{Type: kernel.TypeCommit, Value: commit.ID, Detail: words.Line(commit.Subject, 200), Branch: branch, Unchanged: commit.Empty})
	}
	for _, file := range changes.Files {
		s := kernel.Observation{Type: kernel.TypeFile, Value: file.Path, Hash: file.Hash}
		if file.Hash == "" {
			s.Detail = "deleted"
		}
		seen = append(seen, s)
	}
	if changes.MoreFiles+changes.MoreCommits > 0 {
		seen = append(seen, kernel.Observation{
			Type: kernel.TypeChanges, Hash: changes.Digest, Unchanged: changes.MoreFiles == 0,
			Value: fmt.Sprintf("%s and %s", words.Count(changes.MoreFiles, "more file"), words.Count(changes.MoreCommits, "more commit")),
		})
	}
	return seen
}

// observeFile hashes a file that the caller named. It shows work only if it was
// written since the claim or the last write-back, as an ignored file may have been.
func (c *call) observeFile(name string) (kernel.Observation, error) {
	p, path := c.project, name
	if !filepath.IsAbs(path) {
		path = filepath.Join(p.options.Dir, path)
	}
	if dir, err := filepath.EvalSymlinks(filepath.Dir(path)); err == nil {
		path = filepath.Join(dir, filepath.Base(path))
	}
	info, err := os.Lstat(path)
	s := kernel.Observation{Type: kernel.TypeFile, Value: path}
	if err == nil {
		s.Hash, err = p.Tree().Hash(path)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return s, kernel.Refuse(kernel.CodeNotFound, "", "The file %s does not exist, so it is no evidence.", words.Line(name, 200))
	}
	if err != nil {
		return s, err
	}
	if inside, err := filepath.Rel(p.Root(), path); err == nil && filepath.IsLocal(inside) {
		s.Value = filepath.ToSlash(inside)
	}
	s.Unchanged = c.work.before == nil || info.ModTime().Before(c.work.before.Taken)
	return s, nil
}

// snapshot notes the working tree, if there is one.
func (c *call) snapshot(ctx context.Context) (err error) {
	if l := c.request.Landing; l != nil {
		c.work.now = &worktree.Snapshot{Head: l.Span.Commit, Taken: time.Now().UTC()}
		return nil
	}
	c.work.now, err = c.project.Snapshot(ctx)
	return err
}
