package proof

import (
	"context"
	"slices"
	"time"

	"loopx/internal/engine"
	"loopx/internal/engine/change"
	"loopx/internal/git/checkpoint"
	"loopx/internal/git/worktree"
	"loopx/kernel"
)

// Verified tells how finished todos' checks went when they were run again.
type Verified struct {
	GoalID string  `json:"goal_id"`
	Checks []Check `json:"checks"`
	// Skipped has the todos whose check says nothing here.
	Skipped []Skip `json:"skipped"`
	// Notes tell what changed: a flag, a todo to mend it, a question.
	Notes []string `json:"notes,omitempty"`
}

// Check is how one todo's check went.
type Check struct {
	TodoID string `json:"todo_id"`
	Run    string `json:"run"`
	Passed bool   `json:"passed"`
	// Flaky says that it failed once, and then passed.
	Flaky bool `json:"flaky,omitempty"`
	// BrokenBy is the todo that broke it, if one did. Mend is the one that is to mend it.
	BrokenBy string `json:"broken_by"`
	Mend     string `json:"mend_todo_id,omitempty"`
	// Ending and Output tell of a failure. Todos with one command have the output once.
	Ending string `json:"ending,omitempty"`
	Output string `json:"output,omitempty"`
}

// Skip is a todo whose check was not run, or did not count.
type Skip struct {
	TodoID string `json:"todo_id"`
	Reason string `json:"reason"`
	// Untrusted says that it would run after `loopx trust`.
	Untrusted bool `json:"untrusted,omitempty"`
}

// Failed reports whether a check failed.
func (v Verified) Failed() bool {
	return slices.ContainsFunc(v.Checks, func(c Check) bool { return !c.Passed })
}

// VerifyOptions say which checks to run again.
type VerifyOptions struct {
	// Todos are ids or prefixes. None is all that are done.
	Todos []string
	// Except is a command that has just passed on this tree.
	Except string
	// Timeout bounds each run. Zero is 30 minutes.
	Timeout time.Duration
	// Running, if set, hears of each command as it starts.
	Running func(command string)
}

// Verify runs finished todos' checks again, each distinct command once, and a second time if
// it fails. It does so on the working tree, or on a copy of the goal's branch for work that is
// only there. A failure flags its todos, finds the todo that broke it, and adds one to mend it.
func Verify(ctx context.Context, g *engine.Goal, o VerifyOptions) (v Verified, err error) {
	v = Verified{GoalID: g.ID(), Checks: []Check{}, Skipped: []Skip{}}
	g.KeepFresh(ctx)
	groups, err := v.choose(g, o)
	if err != nil || len(groups) == 0 {
		return v, err
	}
	now, _, err := g.TakeCheckpoint(ctx)
	if err != nil {
		return v, err
	}
	for _, todos := range groups {
		if err := v.recheck(ctx, g, todos, now, o); err != nil {
			return v, err
		}
	}
	return v, nil
}

// choose returns the todos to check, the earliest first, in groups that have one command.
func (v *Verified) choose(g *engine.Goal, o VerifyOptions) (groups [][]*kernel.Todo, err error) {
	todos, err := engine.Read(g, func(tx *kernel.Tx) (todos []*kernel.Todo, err error) {
		for _, id := range o.Todos {
			t, err := tx.FindTodo(id)
			if err != nil {
				return nil, err
			}
			if t.Status != kernel.Done {
				return nil, kernel.Refuse(kernel.CodeNotReady, "loopx todo complete "+t.ID, "%s is %s. Only a todo that is done is checked again; completing one runs its check.", t.ID, t.Status)
			}
			if !slices.Contains(todos, t) {
				todos = append(todos, t)
			}
		}
		tx.Todos(kernel.Done, func(t *kernel.Todo) bool {
			if len(o.Todos) == 0 && t.Rechecked() {
				todos = append(todos, t)
			}
			return len(o.Todos) == 0
		})
		return todos, nil
	})
	slices.SortStableFunc(todos, byCompletion)
	place := map[string]int{}
	for _, t := range todos {
		switch {
		case t.Verify == nil:
			v.Skipped = append(v.Skipped, Skip{TodoID: t.ID, Reason: "it has no check"})
		case t.Retired:
			v.Skipped = append(v.Skipped, Skip{TodoID: t.ID, Reason: "the owner has retired its check"})
		case t.Verify.Run == o.Except:
		case place[t.Verify.Run] == 0:
			groups = append(groups, []*kernel.Todo{t})
			place[t.Verify.Run] = len(groups)
		default:
			groups[place[t.Verify.Run]-1] = append(groups[place[t.Verify.Run]-1], t)
		}
	}
	return groups, err
}

func (v *Verified) recheck(ctx context.Context, g *engine.Goal, todos []*kernel.Todo, now checkpoint.Point, o VerifyOptions) error {
	// Where several wrote the same command, it has the rights of the one who has the most.
	admitted := -1
	for i, t := range todos {
		if _, err := g.Admit(*t.Verify); err == nil {
			admitted = i
			if !g.Sandboxed(*t.Verify) {
				break
			}
		}
	}
	if admitted < 0 {
		for _, t := range todos {
			v.Skipped = append(v.Skipped, Skip{TodoID: t.ID, Reason: "its check may not run in this clone before `loopx trust`", Untrusted: true})
		}
		return nil
	}
	command := *todos[admitted].Verify
	v.Notes = append(v.Notes, g.SandboxNoticeFor(command)...)
	if o.Running != nil {
		o.Running(command.Run)
	}
	last := todos[len(todos)-1]
	branch := g.OnlyOnBranch(ctx, last)
	began := time.Now()
	result, output, err := g.RunCheck(ctx, command, todos[0].ID, branch, o.Timeout)
	took, failedOnce := time.Since(began), !result.Passed()
	if err == nil && failedOnce {
		result, output, err = g.RunCheck(ctx, command, todos[0].ID, branch, o.Timeout)
	}
	if err != nil {
		return err
	}
	if branch != nil {
		now = *branch
	}
	move := kernel.Recheck{Result: result}
	move.Result.Commit = now.Commit
	move.Result.Tree, _ = g.Checkpoints().Tree(now) // evidence can do without it
	check := Check{Run: command.Run, Passed: result.Passed(), Flaky: failedOnce && result.Passed()}
	if !check.Passed {
		check.Ending, check.Output = result.Ending(), output
		if branch == nil {
			todos = v.skipAbsent(ctx, g, todos)
		} else if !passesInACopy(ctx, g.NewScratch(command, took, o.Timeout), last) {
			for _, t := range todos {
				v.Skipped = append(v.Skipped, Skip{TodoID: t.ID, Reason: "its work is only on " + g.Branch() + ", and its check cannot run in a copy. Check that out, and verify there"})
			}
			todos = nil
		}
		if len(todos) == 0 {
			return nil
		}
		if last := todos[len(todos)-1]; regression(last) == nil {
			scratch := g.NewScratch(command, took, o.Timeout)
			move.BrokenBy = findBreaker(ctx, g, scratch, last, now)
			scratch.Close()
		}
	}
	for _, t := range todos {
		move.Todos = append(move.Todos, t.ID)
	}
	if !check.Passed || slices.ContainsFunc(todos, func(t *kernel.Todo) bool { return regression(t) != nil }) {
		made, err := g.Apply(ctx, move)
		if err != nil {
			return err
		}
		if made.Changed {
			v.Notes = append(append(v.Notes, made.Summary), made.Notes...)
		}
	}
	return v.addChecks(g, move.Todos, check)
}

// passesInACopy reports whether a todo's check passes in a copy of the tree on which it was completed.
func passesInACopy(ctx context.Context, scratch *change.Scratch, t *kernel.Todo) bool {
	defer scratch.Close()
	ran, err := scratch.Run(ctx, checkpoint.Point{Commit: t.Checkpoint.Commit, Overlay: t.Checkpoint.Overlay})
	return err == nil && ran.Passed()
}

// addChecks enters one command's result for each of its todos, with what the goal now says of them.
func (v *Verified) addChecks(g *engine.Goal, todos []string, check Check) error {
	checks, err := engine.Read(g, func(tx *kernel.Tx) (checks []Check, _ error) {
		for i, id := range todos {
			c := check
			c.TodoID = id
			if i > 0 {
				c.Output = ""
			}
			if f := regression(tx.Todo(id)); f != nil && !c.Passed {
				c.BrokenBy, c.Mend = f.BrokenBy, f.Mend
			}
			checks = append(checks, c)
		}
		return checks, nil
	})
	v.Checks = append(v.Checks, checks...)
	return err
}

func regression(t *kernel.Todo) *kernel.Flag {
	if t == nil {
		return nil
	}
	if i := slices.IndexFunc(t.Flags, func(f kernel.Flag) bool { return f.Name == kernel.FlagRegressed }); i >= 0 {
		return &t.Flags[i]
	}
	return nil
}

// skipAbsent returns the todos whose work this working tree has or once had, and skips the others.
func (v *Verified) skipAbsent(ctx context.Context, g *engine.Goal, todos []*kernel.Todo) []*kernel.Todo {
	// Each is built on the ones before it, so the latest that is here tells for those.
	for len(todos) > 0 && !isHere(ctx, g, todos[len(todos)-1]) {
		v.Skipped = append(v.Skipped, Skip{TodoID: todos[len(todos)-1].ID, Reason: "its check fails here, but its work is on another branch, or in another worktree or clone"})
		todos = todos[:len(todos)-1]
	}
	return todos
}

// isHere reports whether a finished todo's work is in this working tree, or was until it was lost.
func isHere(ctx context.Context, g *engine.Goal, t *kernel.Todo) bool {
	p, commit := g.Project(), checkedCommit(t)
	samePlace := t.Checkpoint == nil || t.Checkpoint.Place == p.Place()
	if hasSomeOf(ctx, g, t) {
		return true
	}
	if !samePlace && slices.ContainsFunc(t.Flags, func(f kernel.Flag) bool { return f.Name == kernel.FlagUncommitted }) {
		return false
	}
	reach, err := p.Tree().HasCommit(ctx, commit)
	if commit == "" || err != nil || reach[commit] == worktree.InHead {
		return true
	}
	if reach[commit] == worktree.Missing {
		return samePlace && t.Checkpoint != nil
	}
	branches, _ := p.Repo().Run(ctx, nil, "for-each-ref", "--count=1", "--contains", commit, "refs/heads", "refs/remotes") // none if it was reset away
	return len(branches) == 0
}

// hasSomeOf reports whether HEAD has a file just as the todo left it, as after a squash or a rebase.
func hasSomeOf(ctx context.Context, g *engine.Goal, t *kernel.Todo) bool {
	head, err := g.Checkpoints().Head(ctx, "HEAD")
	return err == nil && t.Change != nil && slices.ContainsFunc(t.Change.Edits, func(e kernel.Edit) bool {
		v, err := g.Checkpoints().At(head, e.Path)
		return err == nil && v.Mode+":"+v.ID == e.After
	})
}

// checkedCommit returns what was checked out when the todo was completed, or "".
func checkedCommit(t *kernel.Todo) (commit string) {
	if t.Checkpoint != nil {
		return t.Checkpoint.Commit
	}
	for _, e := range t.Evidence {
		if e.Type == kernel.TypeCheck && !e.Failed {
			commit = e.Commit
		}
	}
	return commit
}
