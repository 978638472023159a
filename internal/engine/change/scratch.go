package change

import (
	"context"
	"slices"

	"loopx/internal/git/checkpoint"
	"loopx/internal/proc"
)

// Scratch runs one command on checkpoints, in a copy outside the working tree that it
// makes when that is first needed.
type Scratch struct {
	Store *checkpoint.Store
	// Spec is the command as it would run in the working tree.
	Spec proc.Spec
	// Omit lists ignored files that the copy is not to have.
	Omit []string

	copy *checkpoint.Copy
}

// Run runs the command on a checkpoint.
func (s *Scratch) Run(ctx context.Context, p checkpoint.Point) (_ proc.Result, err error) {
	if s.copy == nil {
		s.copy, err = s.Store.Copy(ctx, p, func(file string) bool { return slices.Contains(s.Omit, file) })
	} else {
		err = s.copy.Reset(ctx, p)
	}
	if err != nil {
		return proc.Result{}, err
	}
	spec := s.Spec
	spec.Line, spec.Dir, spec.Env = s.copy.Translate(spec.Line), s.copy.Dir, s.copy.Env(spec.Env)
	return proc.Run(ctx, spec)
}

// Close deletes the copy.
func (s *Scratch) Close() {
	if s.copy != nil {
		_ = s.copy.Close() // the next copy removes what stays
	}
}
