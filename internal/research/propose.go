package research

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"loopx/internal/text/words"
	"loopx/kernel"
	"loopx/kernel/extend"
)

// codeProtected refuses an experiment that changed what it is judged by.
const codeProtected = kernel.CodeProtectedChanged

// Propose adds a hypothesis, and a todo to try it. Its parent is the best so far
// unless others are named. Proposing the same again changes nothing.
type Propose struct {
	ID      string   `yaml:"id,omitempty"`
	Text    string   `yaml:"text"`
	Parents []string `yaml:"parents,omitempty"`
}

// Name implements [kernel.Move].
func (Propose) Name() string { return "research.propose" }

// Traits implements [kernel.Move].
func (Propose) Traits() kernel.Traits {
	return kernel.Traits{Remote: kernel.MayQueue, Gather: kernel.GatherNothing, Replay: kernel.ReplayAsGiven, Relay: kernel.ByRunner, Sets: kernel.NoFields()}
}

// Apply implements [kernel.Move].
func (m Propose) Apply(tx *kernel.Tx) error {
	s, err := studyOf(tx)
	if err != nil {
		return err
	}
	if err := cmp.Or(needCapability(tx, proposer), needGoing(tx)); err != nil {
		return err
	}
	h := &hypothesis{ID: m.ID, N: s.Proposed + 1, Text: strings.TrimSpace(m.Text), ProposedBy: tx.Actor().ID, ProposedAt: tx.Stamp()}
	if m.ID == "" {
		h.ID = tx.NewID(kindHypothesis, "hyp")
	}
	if err := h.Validate(); err != nil {
		return kernel.Invalid("%s", err)
	}
	if h.Parents, err = m.parents(tx, s); err != nil {
		return err
	}
	for _, old := range hypotheses(tx) {
		switch same := old.Text == h.Text && slices.Equal(old.Parents, h.Parents); {
		case same && cmp.Or(m.ID, old.ID) == old.ID:
			tell(tx, old.ID, "%s is already proposed: %s", old.ID, old.Text)
			return nil
		case strings.EqualFold(old.ID, h.ID):
			return kernel.Refuse(kernel.CodeAlreadyExists, "loopx research show "+old.ID, "The hypothesis %s exists, and differs. Choose another id.", old.ID)
		}
	}
	s.Proposed++
	tx.Put(s)
	asked := s.Asking
	if t := extend.Unfinished(tx, asked); t != nil && !tx.Holds(t) && t.Status != kernel.Open {
		asked = "" // it is a peer's to finish
	}
	if err := h.step(tx, h.tryTodo(tx), asked, "proposed "+h.ID); err != nil {
		return err
	}
	tell(tx, h.ID, "propose %s: %s", h.ID, h.Text)
	return nil
}

func (m Propose) parents(tx *kernel.Tx, s *study) (ids []string, err error) {
	for _, given := range m.Parents {
		_, parent, err := findValid(tx, given)
		if err != nil {
			return nil, err
		}
		if !slices.Contains(ids, parent.ID) {
			ids = append(ids, parent.ID)
		}
	}
	if len(ids) > 0 {
		return ids, nil
	}
	steps, err := s.ladder(tx)
	if err != nil {
		return nil, err
	}
	return []string{steps[len(steps)-1].ID}, nil
}

// submit ties a hypothesis to the commit that tries it. One that changed a protected
// path is recorded too, as invalid.
type submit struct {
	Hypothesis string            `yaml:"hypothesis"`
	Commit     string            `yaml:"commit"`
	Protected  map[string]string `yaml:"protected,omitempty"`
}

func (submit) Name() string { return "research.submit" }

func (submit) Traits() kernel.Traits {
	return kernel.Traits{Remote: kernel.MayQueue, Gather: kernel.GatherNothing, Replay: kernel.ReplayAsGiven, Relay: kernel.ByRunner, Sets: kernel.NoFields()}
}

func (m submit) Apply(tx *kernel.Tx) error {
	s, h, err := findValid(tx, m.Hypothesis)
	if err != nil {
		return err
	}
	if err := cmp.Or(needCapability(tx, executor), extend.NeedActive(tx)); err != nil {
		return err
	}
	if h.Commit == m.Commit {
		tell(tx, h.ID, "%s is already at %s", h.ID, short(h.Commit))
		return nil
	}
	if err := m.check(tx, s, h); err != nil {
		return err
	}
	tried := h.Todo
	if h.Commit != "" { // the evaluator failed on the commit before
		drop(tx, tried, "another commit was submitted")
	}
	h.Executor, h.Commit, h.Protected, h.Failure = tx.Actor().ID, m.Commit, m.Protected, ""
	tx.Put(h)
	if touched := s.touched(m.Protected); len(touched) > 0 {
		return s.disqualify(tx, h, "its commit changes the protected "+words.List(touched, 5))
	}
	if err := h.step(tx, h.measureTodo(Dev), tried, "submitted commit "+short(m.Commit)); err != nil {
		return err
	}
	tell(tx, h.ID, "submit %s: %s, at %s", h.ID, h.Executor, short(h.Commit))
	return nil
}

// check refuses a second draw: a commit that was measured, or another for a hypothesis that was.
func (m submit) check(tx *kernel.Tx, s *study, h *hypothesis) error {
	if h.ID == s.Baseline || len(h.Decisions) > 0 || h.runningAt(tx.Now()) != nil {
		return kernel.Refuse(kernel.CodeNotReady, "loopx research propose "+strconv.Quote("<the next change>")+" --parent "+h.ID,
			"%s is measured at %s, and stays so. Propose a change to it as its child.", h.ID, short(h.Commit))
	}
	for _, other := range hypotheses(tx) {
		if other.Commit == m.Commit && other.Invalid == nil {
			return kernel.Refuse(kernel.CodeAlreadyExists, "git commit", "Commit %s is that of %s. Commit the change that tries %s, or name it with --commit.",
				short(m.Commit), other.ID, h.ID)
		}
	}
	return nil
}
