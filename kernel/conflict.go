package kernel

import (
	"fmt"
	"slices"

	"loopx/internal/text/words"
)

// Conflict records that the holder's work on a todo cannot be merged with the goal's branch. It
// adds a todo that takes that work over, with the conflict's markers, and the first waits for it.
type Conflict struct {
	Todo string `yaml:"todo"`
	// Files lists those that conflict, and Unmarked those among them that can have no markers.
	Files    string `yaml:"files"`
	Unmarked string `yaml:"unmarked,omitempty"`
}

// Name implements [Move].
func (Conflict) Name() string { return "landing.conflict" }

// Traits implements [Move].
func (Conflict) Traits() Traits {
	return Traits{Remote: MayQueue, Gather: GatherNothing, Replay: ReplayAsGiven, Relay: ByCaller, Sets: NoFields()}
}

// Apply implements [Move].
func (m Conflict) Apply(tx *Tx) error {
	t, err := tx.findFenced(m.Todo, 0)
	if err != nil {
		return err
	}
	if err := tx.needHolder(t); err != nil {
		return err
	}
	t.setApart(t.WorkName())
	tx.credit(t, tx.in.Actor.ID)
	resolver := &Todo{
		ID: "merge_" + digest(8, t.ID, fmt.Sprint(t.Fence, len(t.After))), Role: RoleAgent, Priority: "P0", Resolves: t.ID,
		Text: fmt.Sprintf("Resolve the conflicts in %s between the work on %s (%s) and what peers have merged. Keep what both sides meant, and remove the conflict markers. If that work is not finished, finish it.",
			m.Files, t.ID, words.Line(t.Text, 200)),
		// The check stays its author's, so that no agent can drop or loosen it.
		Capability: t.Capability, Verify: t.Verify, MayChange: t.MayChange,
		Change: t.SettledChange(), Landing: &Landing{Apart: t.WorkName(), Earlier: t.SettledChange()},
	}
	if m.Unmarked != "" {
		resolver.Text += " These have no markers, being binary, or deleted or renamed on one side: " + m.Unmarked +
			". HEAD has the peers' side. Decide on each; if one is right as it is, run `loopx todo complete` yourself."
	}
	resolver.creditWorkersOf(t)
	tx.insert(resolver)
	if t.Capability != "" {
		resolver.noteSetter(termCapability, t.setter(termCapability))
	}
	t.After = append(t.After, resolver.ID)
	t.noteSetter(termAfter(resolver.ID), tx.in.Actor.ID)
	tx.put(t)
	tx.markProgress()
	tx.setResultTodo(resolver)
	tx.Say("add %s: the work on %s conflicts with the branch", resolver.ID, t.ID)
	return nil
}

// endLanding settles the landing of a todo that has just ended.
func (tx *Tx) endLanding(t *Todo) {
	if t.Status == Superseded {
		tx.unwant(t)
		for _, id := range t.After {
			if resolver := tx.unfinished(id); resolver != nil && resolver.Resolves == t.ID {
				tx.RetireGate(tx.todoBrake(resolver), t.ID+" was dropped")
				tx.Cancel(resolver, t.ID+" was dropped")
			}
		}
		return
	}
	// The first todo is graded and reviewed on the change that has landed for it.
	if first := tx.unfinished(t.Resolves); first != nil {
		first.forgetProof()
		first.Change = t.Change
		first.editLanding(func(l *Landing) {
			l.Apart, l.Earlier = "", nil
			if t.Landing != nil {
				l.Landed, l.Pushed = slices.Concat(l.Landed, t.Landing.Landed), t.Landing.Pushed
			}
		})
		first.creditWorkersOf(t)
		tx.addEvidence(first, Evidence{Type: TypeNote, Value: "its work is on the goal's branch, as " + t.ID + " merged it", Level: Observed})
	}
	if t.Landing != nil && tx.Goal().Upstream != nil {
		t.Commits = append(t.Commits, t.Landing.Landed...)
	}
	t.Landing = nil
}
