package research

import (
	"cmp"
	"strings"
	"time"

	"loopx/kernel"
	"loopx/kernel/extend"
)

// Settings describe a study. What is left out takes its default or, in a restart,
// stays as it was.
type Settings struct {
	Metric     string          `yaml:"metric,omitempty"`
	Direction  Direction       `yaml:"direction,omitempty"`
	Evaluator  string          `yaml:"evaluator,omitempty" scrub:"command"`
	HeldOut    *string         `yaml:"held_out,omitempty" scrub:"command"`
	Replicates *int            `yaml:"replicates,omitempty"`
	MinGain    *float64        `yaml:"min_gain,omitempty"`
	Patience   *int            `yaml:"patience,omitempty"`
	Timeout    kernel.Duration `yaml:"timeout,omitempty"`
}

func newStudy() *study {
	return &study{Replicates: 5, Patience: 10, Timeout: kernel.Duration(30 * time.Minute), Baseline: "baseline"}
}

// fill writes the settings into a study, and refuses one that makes no sense.
func (o Settings) fill(s *study, command func(run string) *kernel.Command) error {
	s.Metric = cmp.Or(o.Metric, s.Metric)
	s.Direction = cmp.Or(o.Direction, s.Direction)
	s.Timeout = cmp.Or(o.Timeout, s.Timeout)
	s.Replicates = *cmp.Or(o.Replicates, &s.Replicates)
	s.MinGain = *cmp.Or(o.MinGain, &s.MinGain)
	s.Patience = *cmp.Or(o.Patience, &s.Patience)
	if o.Evaluator != "" {
		s.Evaluator = command(o.Evaluator)
	}
	if o.HeldOut != nil {
		s.HeldOut = command(*o.HeldOut)
	}
	if err := s.Validate(); err != nil {
		return kernel.Invalid("%s", err)
	}
	return nil
}

// start gives a goal its study. With a Reason it starts the study again: nothing
// that was measured before can be compared with what follows, so all of it is invalid.
type start struct {
	Settings  Settings          `yaml:"settings"`
	Commit    string            `yaml:"commit"`
	Protected map[string]string `yaml:"protected,omitempty"`
	Reason    string            `yaml:"reason,omitempty"`
}

func (start) Name() string { return "research.start" }

func (start) Traits() kernel.Traits {
	return kernel.Traits{Remote: kernel.MayQueue, Gather: kernel.GatherNothing, Replay: kernel.ReplayAsGiven, Relay: kernel.ByRunner, Sets: []string{"baseline"}}
}

func (m start) Apply(tx *kernel.Tx) error {
	if err := extend.NeedActive(tx); err != nil {
		return err
	}
	old, s := kernel.Get[study](tx, studyKey), newStudy()
	if m.Reason != "" {
		if _, err := studyOf(tx); err != nil {
			return err
		}
		if !tx.Actor().IsOwner() {
			return kernel.Refuse(kernel.CodeOwnerOnly, `loopx gate add "<what should change in the study>" --non-blocking`,
				"Only the owner may change how results are measured, and this is the agent %s.", tx.Actor().ID)
		}
		s = old
	}
	s.Protected = m.Protected
	if err := m.Settings.fill(s, tx.NewCommand); err != nil {
		return err
	}
	if old != nil && m.Reason == "" {
		return m.repeat(tx, old, s)
	}
	if old != nil {
		spoil(tx, s.Baseline, "the study was restarted: "+strings.TrimSpace(m.Reason))
	}
	s.Baseline = extend.Unused("baseline", func(id string) bool { return hypothesisOf(tx, id) != nil })
	s.Proposed, s.Misses, s.Nominated, s.Invalidated = s.Proposed+1, 0, nil, nil
	tx.Put(s)
	tx.Put(&hypothesis{
		ID: s.Baseline, N: s.Proposed, Text: "The starting point", Commit: m.Commit, Protected: m.Protected,
		ProposedBy: tx.Actor().ID, ProposedAt: tx.Stamp(),
	})
	if err := s.askForIdeas(tx); err != nil {
		return err
	}
	tell(tx, s.Baseline, "study: %s %s, from %s at %s", s.Direction, s.Metric, s.Baseline, short(m.Commit))
	return nil
}

// repeat lets the same start change nothing, and refuses another.
func (m start) repeat(tx *kernel.Tx, old, s *study) error {
	base := hypothesisOf(tx, old.Baseline)
	if base == nil || base.Commit != m.Commit || old.conditions() != s.conditions() || old.Direction != s.Direction ||
		old.Replicates != s.Replicates || old.MinGain != s.MinGain || old.Patience != s.Patience || old.Timeout != s.Timeout {
		return kernel.Refuse(kernel.CodeAlreadyExists, "loopx research restart --help",
			"Goal %s has a study already, with another baseline or other settings. Restart it, or choose another --goal-id.", tx.Goal().ID)
	}
	tell(tx, base.ID, "the study of %s is already started", old.Metric)
	return nil
}

// tell gives the move its own sentence, after those of the kernel's moves within it.
func tell(tx *kernel.Tx, id, format string, args ...any) {
	r := &tx.Result
	r.ID, r.Evidence = id, nil
	r.TodoID, r.Status, r.ClaimedBy, r.Fence, r.LeaseExpiresAt = "", "", "", 0, time.Time{}
	tx.Say(format, args...)
}
