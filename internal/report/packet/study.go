package packet

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"loopx/internal/research"
	"loopx/internal/text/words"
	"loopx/kernel"
)

// Study is what a goal's experiments have found, over its whole life.
type Study struct {
	Metric    string             `json:"metric"`
	Direction research.Direction `json:"direction"`
	Baseline  Result             `json:"baseline"`
	Best      Result             `json:"best"`
	// Counts has the number of hypotheses in each status, the baseline aside.
	Counts map[research.Status]int `json:"counts"`
	// Invalid has the results that cannot be trusted, the latest first.
	Invalid        []Result `json:"invalid"`
	InvalidOmitted int      `json:"invalid_omitted"`
}

// Result is one hypothesis of a study.
type Result struct {
	ID   string `json:"id"`
	Text string `json:"text"`
	// Estimate is its mean and margin, and Reason says why it was promoted or is invalid.
	Estimate string `json:"estimate,omitempty"`
	Reason   string `json:"reason,omitempty"`
}

// readStudy returns the goal's study, or nil if it has none.
func readStudy(tx *kernel.Tx, limit int) (*Study, error) {
	if !research.Has(tx) {
		return nil, nil
	}
	graph, err := research.Read(tx, 0)
	s := &Study{Metric: graph.Metric, Direction: graph.Direction, Counts: map[research.Status]int{}, Invalid: []Result{}}
	for _, n := range slices.Backward(graph.Nodes) {
		r := Result{n.ID, words.Line(n.Text, 200), n.Estimate(), words.Line(n.Reason, 300)}
		if n.ID == graph.Best {
			s.Best = r
		}
		if len(n.Parents) == 0 && n.Status != research.Invalid {
			s.Baseline = r
			continue
		}
		s.Counts[n.Status]++
		if n.Status == research.Invalid && (limit == 0 || len(s.Invalid) < limit) {
			r.Estimate = "" // a number that cannot be trusted is not repeated
			s.Invalid = append(s.Invalid, r)
		}
	}
	s.InvalidOmitted = s.Counts[research.Invalid] - len(s.Invalid)
	return s, err
}

// Lines returns the study as a few sentences.
func (s *Study) Lines() []string {
	lines := []string{fmt.Sprintf("It is to %s %s. The baseline: %s.", s.Direction, s.Metric, cmp.Or(s.Baseline.Estimate, "not measured yet"))}
	if best := s.Best; best.ID == s.Baseline.ID {
		lines = append(lines, "No result that stands has been promoted over it.")
	} else {
		lines = append(lines, fmt.Sprintf("The best is %s (“%s”): %s; %s.", best.ID, best.Text, best.Estimate, best.Reason))
	}
	var counts []string
	for _, status := range []research.Status{research.Promoted, research.Measured, research.Refuted, research.Invalid, research.Running, research.Proposed} {
		if n := s.Counts[status]; n > 0 {
			counts = append(counts, fmt.Sprint(n, " ", status))
		}
	}
	lines = append(lines, "Hypotheses: "+cmp.Or(strings.Join(counts, ", "), "none yet")+".")
	for _, r := range s.Invalid {
		lines = append(lines, fmt.Sprintf("Invalid: %s (“%s”): %s.", r.ID, r.Text, r.Reason))
	}
	return lines
}
