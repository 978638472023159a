package research

import (
	"fmt"
	"slices"
	"strings"

	"loopx/internal/engine"
	"loopx/internal/text/words"
	"loopx/kernel"
)

// Invalidate marks a hypothesis and all that descend from it as not to be trusted.
// If the best is among them, the one before it is the best again.
type Invalidate struct {
	Hypothesis string `yaml:"hypothesis"`
	Reason     string `yaml:"reason"`
}

// Name implements [kernel.Move].
func (Invalidate) Name() string { return "research.invalidate" }

// Traits implements [kernel.Move].
func (Invalidate) Traits() kernel.Traits {
	return kernel.Traits{Remote: kernel.MayQueue, Gather: kernel.GatherNothing, Replay: kernel.ReplayAsGiven, Relay: kernel.ByRunner, Sets: kernel.NoFields()}
}

// Apply implements [kernel.Move].
func (m Invalidate) Apply(tx *kernel.Tx) error {
	s, h, err := find(tx, m.Hypothesis)
	if err != nil {
		return err
	}
	if err := needCapability(tx, evaluator); err != nil {
		return err
	}
	switch {
	case strings.TrimSpace(m.Reason) == "":
		return kernel.Invalid("Say why the result cannot be trusted, with --reason.")
	case h.ID == s.Baseline:
		return kernel.Refuse(kernel.CodeNotReady, `loopx research restart --reason "<why>"`,
			"Everything descends from %s, so invalidating it is a restart of the study, which is the owner's to make.", h.ID)
	case h.Invalid != nil:
		tell(tx, h.ID, "%s is already invalid: %s", h.ID, h.whyInvalid())
		return nil
	}
	return s.invalidate(tx, h, strings.TrimSpace(m.Reason))
}

func (s *study) invalidate(tx *kernel.Tx, h *hypothesis, reason string) error {
	lineage := spoil(tx, h.ID, reason)
	s.Invalidated = append(s.Invalidated[max(len(s.Invalidated)-warned+1, 0):], h.ID)
	tx.Put(s)
	if len(lineage) > 1 {
		tx.Note("also invalid, by descent: %s", words.List(lineage[1:], 10))
	}
	if err := s.askForIdeas(tx); err != nil {
		return err
	}
	tell(tx, h.ID, "invalidate %s: %s", h.ID, reason)
	return nil
}

// warned is how many invalidated results a study warns of.
const warned = 3

// Warnings returns the results that were invalidated since the present best was promoted, the latest first.
func Warnings(tx *kernel.Tx) (warnings []engine.Warning) {
	s := kernel.Get[study](tx, studyKey)
	if s == nil || len(s.Invalidated) == 0 {
		return nil
	}
	steps, err := s.ladder(tx)
	if err != nil { // the study's own reads tell of the damage
		return nil
	}
	best := steps[len(steps)-1]
	for _, id := range slices.Backward(s.Invalidated) {
		if h := hypothesisOf(tx, id); h != nil && h.Invalid != nil && !h.Invalid.At.Before(best.at) {
			text := fmt.Sprintf("The result of %s was invalidated (%s). The best that stands is %s.", id, words.Line(h.Invalid.Reason, 200), best.ID)
			warnings = append(warnings, engine.Warning{Kind: "invalidated", Text: text, See: []string{"research", "show", id}})
		}
	}
	return warnings
}

// disqualify invalidates an experiment that touched a protected path, and makes the
// move that found it out a recorded failure.
func (s *study) disqualify(tx *kernel.Tx, h *hypothesis, reason string) error {
	if err := s.miss(tx); err != nil {
		return err
	}
	if err := s.invalidate(tx, h, reason); err != nil {
		return err
	}
	tx.Result.Refusal = kernel.Refuse(codeProtected, "loopx research graph", "%s is invalid, with all that descends from it: %s.", h.ID, reason)
	return nil
}

// spoil marks a lineage invalid, ends its todos and gates, and gives its ids.
func spoil(tx *kernel.Tx, source, reason string) (lineage []string) {
	inside := map[string]bool{source: true}
	for _, h := range hypotheses(tx) { // parents come first
		inside[h.ID] = inside[h.ID] || slices.ContainsFunc(h.Parents, func(id string) bool { return inside[id] })
		if !inside[h.ID] || h.Invalid != nil {
			continue
		}
		h.Invalid = &Invalidation{Reason: reason, Source: source, By: tx.Actor().ID, At: tx.Stamp()}
		h.Running = nil
		tx.Put(h)
		why := fmt.Sprintf("%s is invalid: %s", h.ID, words.Line(h.whyInvalid(), 300))
		drop(tx, h.Todo, why)
		h.withdraw(tx, why)
		lineage = append(lineage, h.ID)
	}
	return lineage
}
