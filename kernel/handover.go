package kernel

import (
	"cmp"
	"slices"
	"strings"

	"loopx/internal/text/words"
)

// Handover is how a todo stood when it was handed to a peer. Verified comes from the
// evidence alone, so that no one's word can pass for it.
type Handover struct {
	From     string `yaml:"from"`
	Done     string `yaml:"done"`
	Verified string `yaml:"verified"`
	Open     string `yaml:"open"`
	// ProofAfter is what the todo's was then. Once they differ, the handover proves nothing.
	ProofAfter int     `yaml:"proof_after,omitempty"`
	Rest       unknown `yaml:",inline"`
}

// handover makes the handover from the giver's words and the latest evidence on each subject.
func (m Handoff) handover(tx *Tx, t *Todo) *Handover {
	var changed, passed, failing []string
	seen := map[string]bool{}
	for _, e := range slices.Backward(t.Proof()) {
		if seen[e.Value] {
			continue
		}
		seen[e.Value] = true
		switch value, ran := words.Line(e.Value, 100), e.Type == TypeCheck || e.Type == TypeCommand; {
		case ran && e.Failed:
			failing = append(failing, "failing: "+value)
		case ran, e.Level == Verified && e.proves():
			passed = append(passed, value+" ("+string(e.Level)+")")
		case e.Type == TypeCommit:
			changed = append(changed, "commit "+value[:min(len(value), 10)])
		case e.Type == TypeFile:
			changed = append(changed, value)
		}
	}
	join := func(parts ...string) string { return strings.Join(optional(parts...), "; ") }
	return &Handover{
		From:       tx.in.Actor.ID,
		Done:       cmp.Or(join(m.Report.Note, words.List(changed, 8)), "nothing that is recorded"),
		Verified:   cmp.Or(words.List(passed, 5), "nothing"),
		Open:       join(cmp.Or(m.Open, "the rest of the todo"), words.List(failing, 3)),
		ProofAfter: t.ProofAfter,
	}
}
