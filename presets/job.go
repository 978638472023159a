package presets

import (
	"context"
	"fmt"
	"strings"
	"time"

	"loopx/internal/forge/findings"
	"loopx/kernel"
	"loopx/kernel/extend"
)

// job is one step at work. It fills in its record.
type job struct {
	*run
	// typed has those of with that came from no file and no fetched goal.
	with, typed options
	// known has the step's findings so far, and pending the keys of those with an unfinished todo.
	known   findings.List
	pending map[string]bool
	record  record
}

func (r *run) step(ctx context.Context, i int) error {
	s := r.plan.Steps[i]
	kind, err := kindNamed(s.Uses)
	if err != nil {
		return kernel.Refuse(kernel.CodeSchemaTooNew, "loopx version", "This loopx cannot run the goal's preset: %s.", err)
	}
	j := &job{run: r, with: options{}, record: record{Step: kind.name, Last: r.plan.Every == 0 && i == len(r.plan.Steps)-1}}
	for _, o := range kind.options { // the plan may have been fetched
		value, given := s.With[o.name]
		j.with[o.name] = value
		if !given {
			j.with[o.name] = o.usual
		}
		if err := o.check(j.with[o.name]); err != nil {
			return kernel.Refuse(kernel.CodeInvalid, "loopx preset start "+r.plan.Preset, "The goal's preset has a bad %s: %s.", o.name, err)
		}
	}
	if i < len(r.typed) {
		j.typed = r.typed[i]
	}
	if len(r.plan.Steps) > 1 {
		j.record.Step = fmt.Sprintf("%s-%d", kind.name, i+1)
	}
	err = r.g.Look(func(tx *kernel.Tx) error {
		j.known, j.pending = foundIn(tx, j.record.Step).List, map[string]bool{}
		for _, t := range j.known {
			if extend.Unfinished(tx, t.Todo) != nil {
				j.pending[t.Key] = true
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	if err := kind.run(j, ctx); err != nil {
		return err
	}
	return r.apply(ctx, j.record)
}

// todo adds its text once in each period.
func (j *job) todo(context.Context) error {
	period := "once"
	if j.plan.Every > 0 {
		period = j.g.Project().Now().Truncate(time.Duration(j.plan.Every)).Format(time.RFC3339)
	}
	j.record.Fresh, j.record.Found = true, []findings.Finding{{
		Key: j.record.Step, Mark: extend.Mark(period, j.with["text"]), Text: j.with["text"],
		Role: kernel.Role(strings.ToLower(j.with["role"])), Priority: kernel.Priority(strings.ToUpper(j.with["priority"])),
	}}
	return nil
}
