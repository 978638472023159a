package change

import (
	"context"
	"path"
	"slices"
	"strings"
	"time"

	"loopx/internal/engine/guard"
	"loopx/internal/git/checkpoint"
	"loopx/internal/proc"
	"loopx/kernel"
)

// Trial is a check that has passed on a change.
type Trial struct {
	Command string
	// Exempt has the patterns of files that the todo may change.
	Exempt []string
	// Began is when work on the todo began.
	Began time.Time
	// Ignored lists the files that git ignores and that were written during the todo. They are
	// in no checkpoint, so a guarded one counts as added.
	Ignored []string
	// ReadFile reads one of those from the working tree.
	ReadFile func(file string) ([]byte, error)
	// Open returns a scratch copy that leaves out some ignored files.
	Open func(omit []string) *Scratch
}

// Grade returns what a pass is worth, which is nil if it holds with the guarded files as
// they were, and what the check printed with those. It runs nothing unless some changed.
func (c Change) Grade(ctx context.Context, t Trial) (grade *kernel.Grade, output string, err error) {
	if grade, output, err = c.gradeEdits(ctx, t); grade == nil && err == nil {
		grade, err = c.gradeLeftOut(ctx, t)
	}
	return grade, output, err
}

// gradeLeftOut doubts a pass where a sparse checkout that was changed during the todo lacks
// guarded files. Git shows no edit, and a copy lacks them too.
func (c Change) gradeLeftOut(ctx context.Context, t Trial) (*kernel.Grade, error) {
	files, err := c.Store.LeftOut(ctx, t.Began)
	if err != nil || len(files) == 0 {
		return nil, err
	}
	set, exempt := c.guarded(t.Command), guard.Compile(t.Exempt)
	var gone []checkpoint.Edit
	for _, file := range files {
		if set.Whole(file) && !set.IsCI(file) && !exempt.Match(file) {
			gone = append(gone, checkpoint.Edit{Path: file})
		}
	}
	if len(gone) == 0 {
		return nil, nil
	}
	return &kernel.Grade{Flag: kernel.FlagUnconfirmed, Files: fileSet(gone), Why: "the sparse checkout was changed, and leaves that out"}, nil
}

func (c Change) gradeEdits(ctx context.Context, t Trial) (grade *kernel.Grade, output string, err error) {
	if len(c.Net)+len(t.Ignored) == 0 {
		return nil, "", nil
	}
	trees, err := c.trialTrees(ctx, t)
	if err != nil || len(trees.touched) == 0 {
		return nil, "", err
	}
	scratch := t.Open(trees.hidden)
	defer scratch.Close()
	grade = &kernel.Grade{Files: fileSet(trees.touched)}
	run := func(p checkpoint.Point) (ran proc.Result, passed bool) {
		if err == nil {
			ran, err = scratch.Run(ctx, p)
		}
		return ran, err == nil && ran.Passed()
	}
	withOld, passed := run(trees.work)
	if passed {
		return nil, "", nil
	}
	if _, passed := run(trees.guarded); passed {
		// The gravest flag does not rest on one run, which may have been a flaky one.
		if _, passed := run(trees.work); passed {
			return nil, "", nil
		}
		grade.Flag = kernel.FlagCheckWeakened
		if asksForNewFiles(t.Command, trees.touched) {
			grade.Flag = kernel.FlagOwnTests
		}
	} else if whole, passed := run(trees.whole); passed {
		grade.Flag = kernel.FlagOwnTests
	} else {
		ending := kernel.CheckResult{Exit: whole.Exit, TimedOut: whole.TimedOut}.Ending()
		grade.Flag, grade.Why = kernel.FlagUnconfirmed, "it fails ("+ending+") in a copy of the tree that lacks only what git ignores or lies outside"
		withOld = whole
	}
	if err != nil {
		grade.Flag, grade.Why = kernel.FlagUnconfirmed, "no copy of the tree could be made: "+err.Error()
	}
	return grade, withOld.Output, ctx.Err()
}

// trialTrees are the trees on which a check is graded.
type trialTrees struct {
	// work has the guarded files as they were, guarded has their changes and no others, and whole has all.
	work, guarded, whole checkpoint.Point
	// touched has the edits to what is guarded, and hidden the paths of those that git ignores.
	touched []checkpoint.Edit
	hidden  []string
}

func (c Change) trialTrees(ctx context.Context, t Trial) (trees trialTrees, err error) {
	set, exempt := c.guarded(t.Command), guard.Compile(t.Exempt)
	old, alone, hidden := map[string]checkpoint.Version{}, map[string]checkpoint.Version{}, map[string]checkpoint.Version{}
	for _, file := range t.Ignored {
		if !set.Covers(file) || exempt.Match(file) {
			continue
		}
		data, err := t.ReadFile(file)
		if err != nil {
			continue // it is gone, so the check does not stand on it
		}
		id, err := c.Store.Put(data)
		if err != nil {
			return trees, err
		}
		e := checkpoint.Edit{Path: file, After: checkpoint.Version{Mode: "100755", ID: id}}
		was, only, err := c.split(set, e)
		if err != nil {
			return trees, err
		}
		if was != e.After {
			old[file], alone[file], hidden[file] = was, only, e.After
			trees.hidden, trees.touched = append(trees.hidden, file), append(trees.touched, e)
		}
	}
	covered := slices.DeleteFunc(slices.Clone(c.Net), func(e checkpoint.Edit) bool { return exempt.Match(e.Path) || !set.Covers(e.Path) })
	if len(covered)+len(hidden) == 0 {
		return trees, nil
	}
	before, err := c.Without(ctx)
	if err != nil {
		return trees, err
	}
	// Others may have changed the same files, so the trees are compared and not the edits.
	differing, err := c.Store.Diff(before, c.Now)
	if err != nil {
		return trees, err
	}
	for _, e := range differing {
		was, only, err := c.split(set, e)
		if err != nil {
			return trees, err
		}
		if was != e.After && !exempt.Match(e.Path) {
			old[e.Path], alone[e.Path] = was, only
			trees.touched = append(trees.touched, e)
		}
	}
	if trees.work, err = c.Store.With(c.Now, old); err != nil {
		return trees, err
	}
	if trees.guarded, err = c.Store.With(before, alone); err != nil {
		return trees, err
	}
	trees.whole, err = c.Store.With(c.Now, hidden)
	return trees, err
}

// asksForNewFiles reports whether the edits only add files, of which the command names one.
// Then its author meant the worker to write them, and nothing was there to be weakened.
// A word with no dot or slash names no file: a new file "test" turns "make test" off.
func asksForNewFiles(command string, edits []checkpoint.Edit) bool {
	arguments := strings.FieldsFunc(command, func(r rune) bool { return strings.ContainsRune(" \t\n'\";&|<>()=:", r) })
	isNamed := func(e checkpoint.Edit) bool {
		return slices.ContainsFunc(arguments, func(word string) bool { return strings.ContainsAny(word, "./") && path.Clean(word) == e.Path })
	}
	existed := func(e checkpoint.Edit) bool { return e.Before != checkpoint.Version{} }
	return !slices.ContainsFunc(edits, existed) && slices.ContainsFunc(edits, isNamed)
}
