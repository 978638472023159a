package research

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"loopx/internal/text/words"
	"loopx/internal/text/yamldoc"
	"loopx/kernel"
	"loopx/kernel/extend"
)

const kindHypothesis = "hypotheses"

// Split says what a run is for.
type Split string

// The splits.
const (
	Dev     Split = "dev"      // the seeds 1 to n, on which every hypothesis is measured
	HeldOut Split = "held-out" // seeds that only one comparison ever uses
)

// Verdict is where the interval of a gain lies.
type Verdict string

// The verdicts.
const (
	Better   Verdict = "better"    // wholly above the least gain
	Unclear  Verdict = "unclear"   // across it
	NoBetter Verdict = "no better" // wholly at or below it
)

// hypothesis is an idea, the commit that tries it, and all that was found.
type hypothesis struct {
	ID string `yaml:"id"`
	// N numbers the hypotheses from 1. A parent's is lower than its child's.
	N          int       `yaml:"seq"`
	Text       string    `yaml:"text"`
	Parents    []string  `yaml:"parents,omitempty,flow"`
	ProposedBy string    `yaml:"proposed_by"`
	ProposedAt time.Time `yaml:"proposed_at"`

	Executor string `yaml:"executor,omitempty"`
	Commit   string `yaml:"commit,omitempty"`
	// Protected gives the hashes of the protected paths, as they go with that commit.
	Protected map[string]string `yaml:"protected,omitempty"`
	// Todo is its latest step.
	Todo    string   `yaml:"todo,omitempty"`
	Running *running `yaml:"running,omitempty"`
	// Failure says why the last run gave no result.
	Failure string `yaml:"failure,omitempty"`

	Results   []Result        `yaml:"results,omitempty"`
	Decisions []Decision      `yaml:"decisions,omitempty"`
	Invalid   *Invalidation   `yaml:"invalid,omitempty"`
	Rest      yamldoc.Unknown `yaml:",inline"`
}

// running is an evaluator's hold on a hypothesis. It lapses if no result comes.
type running struct {
	By    string          `yaml:"by"`
	Split Split           `yaml:"split"`
	Until time.Time       `yaml:"until"`
	Rest  yamldoc.Unknown `yaml:",inline"`
}

// Result is one run of the evaluator. Those of a held-out check, on both sides,
// are kept with the hypothesis that was checked.
type Result struct {
	Split  Split   `yaml:"split" json:"split"`
	Seed   int     `yaml:"seed" json:"seed"`
	Value  float64 `yaml:"value" json:"value"`
	Commit string  `yaml:"commit" json:"commit"`
	// Conditions is a hash of the metric, the commands and the protected files.
	Conditions string          `yaml:"conditions" json:"conditions"`
	By         string          `yaml:"by" json:"by"`
	At         time.Time       `yaml:"at" json:"at"`
	Rest       yamldoc.Unknown `yaml:",inline" json:"-"`
}

// Decision is a comparison with the best of its time, paired by seed.
type Decision struct {
	Split   Split   `yaml:"split" json:"split"`
	Against string  `yaml:"against" json:"against"`
	Verdict Verdict `yaml:"verdict" json:"verdict"`
	// Gain is the mean improvement, whichever way the metric gets better. Low and
	// High are the ends of its 95% interval.
	Gain  float64 `yaml:"gain" json:"gain"`
	Low   float64 `yaml:"low" json:"low"`
	High  float64 `yaml:"high" json:"high"`
	Pairs int     `yaml:"pairs" json:"pairs"`
	// Gate asks the owner to promote the hypothesis.
	Gate string          `yaml:"gate,omitempty" json:"gate_id,omitempty"`
	By   string          `yaml:"by" json:"by"`
	At   time.Time       `yaml:"at" json:"at"`
	Rest yamldoc.Unknown `yaml:",inline" json:"-"`
}

// Invalidation says why results cannot be trusted.
type Invalidation struct {
	Reason string `yaml:"reason" json:"reason"`
	// Source is the hypothesis that the reason is about: this one, or an ancestor.
	Source string          `yaml:"source" json:"source"`
	By     string          `yaml:"by" json:"by"`
	At     time.Time       `yaml:"at" json:"at"`
	Rest   yamldoc.Unknown `yaml:",inline" json:"-"`
}

func (h *hypothesis) Key() kernel.Key { return kernel.Key{Kind: kindHypothesis, ID: h.ID} }

func (h *hypothesis) Validate() error {
	switch {
	case strings.TrimSpace(h.Text) == "":
		return kernel.Invalid("A hypothesis needs a text: say what to change, and why that should help.")
	case strings.Trim(h.Commit, "0123456789abcdef") != "":
		return errors.New("commit is not the id of a commit")
	case slices.ContainsFunc(h.Results, func(r Result) bool { return !extend.Finite(r.Value) }):
		return errors.New("a result is not a finite number")
	}
	return extend.CheckName("hypothesis", h.ID)
}

// hypothesisOf gives the hypothesis with exactly this id, or nil.
func hypothesisOf(tx *kernel.Tx, id string) *hypothesis {
	if extend.CheckName("hypothesis", id) != nil {
		return nil
	}
	return kernel.Get[hypothesis](tx, kernel.Key{Kind: kindHypothesis, ID: id})
}

// hypotheses lists them all, in the order in which they were proposed.
func hypotheses(tx *kernel.Tx) (all []*hypothesis) {
	tx.IDs(kindHypothesis, "", func(id string) bool {
		if h := hypothesisOf(tx, id); h != nil {
			all = append(all, h)
		}
		return true
	})
	slices.SortFunc(all, func(a, b *hypothesis) int { return cmp.Compare(a.N, b.N) })
	return all
}

// find gives the study, and the hypothesis that the user means by an id or a unique prefix.
func find(tx *kernel.Tx, given string) (*study, *hypothesis, error) {
	s, err := studyOf(tx)
	if err != nil {
		return nil, nil, err
	}
	id, err := tx.Resolve(kindHypothesis, "hypothesis", given)
	if no, refused := errors.AsType[*kernel.Refusal](err); refused {
		no.Hint = "loopx research graph"
		return nil, nil, no
	}
	return s, hypothesisOf(tx, id), nil
}

// findValid is find, for a hypothesis that is to be worked on.
func findValid(tx *kernel.Tx, given string) (*study, *hypothesis, error) {
	s, h, err := find(tx, given)
	if err == nil && h.Invalid != nil {
		err = kernel.Refuse(kernel.CodeNotReady, "loopx research graph", "%s is invalid: %s", h.ID, words.Line(h.whyInvalid(), 300))
	}
	return s, h, err
}

func (h *hypothesis) whyInvalid() string {
	if h.Invalid.Source == h.ID {
		return h.Invalid.Reason
	}
	return "descends from " + h.Invalid.Source
}

// decision gives the comparison with another hypothesis on a split, or nil.
func (h *hypothesis) decision(split Split, against string) *Decision {
	for i, d := range h.Decisions {
		if d.Split == split && d.Against == against {
			return &h.Decisions[i]
		}
	}
	return nil
}

// refutation gives the decision that ends the hypothesis for good, or nil. A failed
// held-out check is final, or it could be repeated until it passed.
func (h *hypothesis) refutation() *Decision {
	for i, d := range h.Decisions {
		if d.Verdict == NoBetter || d.Split == HeldOut && d.Verdict != Better {
			return &h.Decisions[i]
		}
	}
	return nil
}

// runningAt gives the hold on the hypothesis, unless there is none or it has lapsed.
func (h *hypothesis) runningAt(now time.Time) *running {
	if h.Running != nil && h.Running.Until.After(now) {
		return h.Running
	}
	return nil
}

// promotion is one step up from the baseline.
type promotion struct {
	*hypothesis
	at time.Time
}

// ladder gives the baseline and then each promoted hypothesis; the last is the best.
// It follows from the gates, so an approval needs no further move. An approval counts
// only over what it was compared with: of two over the same one, the earlier does.
func (s *study) ladder(tx *kernel.Tx) ([]promotion, error) {
	base := hypothesisOf(tx, s.Baseline)
	if base == nil {
		return nil, kernel.Refuse(kernel.CodeDamaged, "loopx doctor", "The study names the baseline %s, which does not exist.", s.Baseline)
	}
	steps := []promotion{{base, base.ProposedAt}}
	for {
		var next promotion
		for _, id := range s.Nominated {
			h := hypothesisOf(tx, id)
			if h == nil || h.Invalid != nil || climbed(steps, id) {
				continue
			}
			g := gateOf(tx, h.decision(HeldOut, steps[len(steps)-1].ID))
			if g != nil && g.Answer == kernel.Approve && (next.hypothesis == nil || g.AnsweredAt.Before(next.at)) {
				next = promotion{h, g.AnsweredAt}
			}
		}
		if next.hypothesis == nil {
			return steps, nil
		}
		steps = append(steps, next)
	}
}

func climbed(steps []promotion, id string) bool {
	return slices.ContainsFunc(steps, func(p promotion) bool { return p.ID == id })
}

// gateOf gives the promotion gate of a decision, or nil.
func gateOf(tx *kernel.Tx, d *Decision) *kernel.Gate {
	if d == nil || d.Gate == "" {
		return nil
	}
	return tx.Gate(d.Gate)
}

func short(commit string) string { return commit[:min(len(commit), 10)] }
