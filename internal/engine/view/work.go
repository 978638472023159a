package view

import (
	"slices"
	"strings"

	"loopx/internal/engine"
	"loopx/kernel"
)

// Work is what the owner judges a todo's work by, beside its diff. Some of it is from the
// private store, so it is for no packet.
type Work struct {
	Flags []Flag
	// Summary is the latest that an agent said of it in its own words, if any has.
	Summary *Evidence
	// Failure is what its last command or attempt printed, if that failed or a flag rests on a failure.
	Failure engine.PrivateEntry
	Spent   Spent
}

// ReadWork returns what there is to judge a todo by.
func ReadWork(g *engine.Goal, t *kernel.Todo) Work {
	v := Work{Spent: SpentOn(t)}
	proof := showEvidence(t.Proof())
	// A graded flag rests on how its check failed in a copy, with the guarded files as they were.
	failed, graded := lastFailed(proof), kernel.FlagName("")
	for _, f := range t.AllFlags() {
		if f.Name != kernel.FlagUncommitted { // only the repository can tell whether that still holds
			v.Flags = append(v.Flags, showFlag(f))
		}
		switch f.Name {
		case kernel.FlagCheckWeakened, kernel.FlagOwnTests, kernel.FlagUnconfirmed:
			graded = f.Name
		case kernel.FlagRegressed, kernel.FlagLastRunFailed, kernel.FlagFailedBefore:
			failed = true
		}
	}
	if failed {
		v.Failure = failedOutput(g, t.ID)
	} else if graded != "" {
		v.Failure = g.LastOutput(t.ID, func(entry engine.PrivateEntry) bool { return strings.HasSuffix(entry.Title, string(graded)+")") })
		v.Failure.Title = strings.Replace(v.Failure.Title, "in a copy: "+string(graded), "in a copy, without the changes to tests", 1)
	}
	for _, e := range slices.Backward(proof) {
		if e.By != kernel.Owner && e.Level == kernel.Asserted && (e.Type == kernel.TypeText || e.Type == kernel.TypeNote) && !e.Failed {
			v.Summary = &e
			return v
		}
	}
	if last := g.LastOutput(t.ID, func(entry engine.PrivateEntry) bool { return entry.Said != "" }); last.Said != "" && t.ProofAfter == 0 {
		v.Summary = &Evidence{Type: kernel.TypeNote, Value: last.Said, Level: kernel.Asserted, By: last.By, At: last.At}
	}
	return v
}

// lastFailed reports whether the last command or attempt among some evidence failed.
func lastFailed(evidence []Evidence) bool {
	for _, e := range slices.Backward(evidence) {
		ran := e.Type == kernel.TypeCheck || e.Type == kernel.TypeCommand
		if ran || e.Failed && e.Type == kernel.TypeNote {
			return e.Failed
		}
	}
	return false
}

func failedOutput(g *engine.Goal, todo string) engine.PrivateEntry {
	return g.LastOutput(todo, func(entry engine.PrivateEntry) bool { return entry.Failed })
}
