package research

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"loopx/internal/text/words"
	"loopx/kernel"
)

// Status is where a hypothesis stands. It follows from its results and gates.
type Status string

// The statuses.
const (
	Proposed Status = "proposed"
	Running  Status = "running"
	Measured Status = "measured"
	Promoted Status = "promoted"
	Refuted  Status = "refuted"
	Invalid  Status = "invalid"
)

// Graph is a study's hypotheses, with their evidence and decisions.
type Graph struct {
	GoalID    string            `json:"goal_id"`
	Metric    string            `json:"metric"`
	Direction Direction         `json:"direction"`
	Evaluator string            `json:"evaluator"`
	Protected map[string]string `json:"protected"`
	// Replicates is how many runs each mean takes.
	Replicates int     `json:"replicates"`
	MinGain    float64 `json:"min_gain"`
	Best       string  `json:"best"`
	// Progress is the baseline, once it is measured, and each promotion after it.
	Progress []Point `json:"progress"`
	// Nodes are in the order in which they were proposed.
	Nodes   []Node `json:"nodes"`
	Omitted int    `json:"omitted"`
}

// Node is one hypothesis.
type Node struct {
	ID      string   `json:"id"`
	Text    string   `json:"text"`
	Parents []string `json:"parents"`
	Status  Status   `json:"status"`
	// Reason says why it has that status.
	Reason string `json:"reason"`
	// Mean is that of its dev runs, of which there are Runs so far. Low and High are
	// the ends of its 95% interval, which takes two runs.
	Mean *float64 `json:"mean"`
	Low  *float64 `json:"low,omitempty"`
	High *float64 `json:"high,omitempty"`
	Runs int      `json:"runs"`
	// MeasuredAt is the time of the last of them.
	MeasuredAt time.Time     `json:"measured_at,omitzero"`
	Commit     string        `json:"commit,omitempty"`
	ProposedBy string        `json:"proposed_by"`
	Executor   string        `json:"executor,omitempty"`
	Decisions  []Decision    `json:"decisions"`
	Invalid    *Invalidation `json:"invalid,omitempty"`
	// Next is the command that takes it further, if any does.
	Next string `json:"next_command,omitempty"`
}

// Point is the best result from a moment on.
type Point struct {
	ID   string    `json:"id"`
	At   time.Time `json:"at"`
	Mean float64   `json:"mean"`
}

// Detail is a node with every run behind it.
type Detail struct {
	Node
	Protected map[string]string `json:"protected,omitempty"`
	Results   []Result          `json:"results"`
}

// Has reports whether the goal has a study.
func Has(tx *kernel.Tx) bool { return kernel.Get[study](tx, studyKey) != nil }

// Read gives the graph. With a limit it has that many of the latest hypotheses,
// and also the promoted ones and the ancestors of all these.
func Read(tx *kernel.Tx, limit int) (Graph, error) {
	s, err := studyOf(tx)
	if err != nil {
		return Graph{}, err
	}
	steps, err := s.ladder(tx)
	if err != nil {
		return Graph{}, err
	}
	g := Graph{
		GoalID: tx.Goal().ID, Metric: s.Metric, Direction: s.Direction, Evaluator: s.Evaluator.Run, Protected: s.Protected,
		Replicates: s.Replicates, MinGain: s.MinGain, Best: steps[len(steps)-1].ID, Progress: []Point{},
	}
	if g.Protected == nil {
		g.Protected = map[string]string{}
	}
	wanted := map[string]bool{}
	for _, step := range steps {
		wanted[step.ID] = true
		if n := s.describe(tx, step.hypothesis, steps); n.Mean != nil {
			g.Progress = append(g.Progress, Point{step.ID, step.at, *n.Mean})
		}
	}
	all := hypotheses(tx)
	for i, h := range slices.Backward(all) {
		if limit > 0 && i < len(all)-limit && !wanted[h.ID] {
			g.Omitted++
			continue
		}
		for _, parent := range h.Parents {
			wanted[parent] = true
		}
		n := s.describe(tx, h, steps)
		n.Text = words.Cut(n.Text, 300)
		g.Nodes = append(g.Nodes, n)
	}
	slices.Reverse(g.Nodes)
	return g, nil
}

// Show gives one hypothesis in full.
func Show(tx *kernel.Tx, given string) (Detail, error) {
	s, h, err := find(tx, given)
	if err != nil {
		return Detail{}, err
	}
	steps, err := s.ladder(tx)
	if err != nil {
		return Detail{}, err
	}
	return Detail{s.describe(tx, h, steps), h.Protected, append([]Result{}, h.Results...)}, nil
}

func (t *trial) node(tx *kernel.Tx) Node {
	steps, _ := t.ladder(tx) // it was climbed to make the trial
	return t.describe(tx, t.h, steps)
}

func (s *study) describe(tx *kernel.Tx, h *hypothesis, steps []promotion) Node {
	n := Node{
		ID: h.ID, Text: h.Text, Parents: append([]string{}, h.Parents...), Commit: h.Commit, ProposedBy: h.ProposedBy, Executor: h.Executor,
		Decisions: append([]Decision{}, h.Decisions...), Invalid: h.Invalid,
	}
	var values []float64
	for _, r := range h.Results {
		if r.Split == Dev && r.Commit == h.Commit {
			values = append(values, r.Value)
			n.MeasuredAt = r.At
		}
	}
	if n.Runs = len(values); n.Runs > 0 {
		e := estimateOf(values)
		n.Mean = &e.mean
		if n.Runs > 1 {
			n.Low, n.High = new(e.mean-e.margin), new(e.mean+e.margin)
		}
	}
	n.Status, n.Reason, n.Next = s.judge(tx, h, steps, n.Runs)
	return n
}

// judge gives a hypothesis's status, the reason for it and its next command.
func (s *study) judge(tx *kernel.Tx, h *hypothesis, steps []promotion, runs int) (status Status, reason, next string) {
	best, evaluate := steps[len(steps)-1].hypothesis, "loopx research evaluate "+h.ID
	switch r := h.runningAt(tx.Now()); {
	case h.Invalid != nil:
		return Invalid, h.whyInvalid(), ""
	case r != nil:
		t := trial{study: s, split: r.Split, h: h, best: best, conditions: s.conditions(), salt: tx.Goal().UID}
		return Running, fmt.Sprintf("%s has made %d of %d %s runs", r.By, len(t.values(h)), s.Replicates, r.Split), ""
	case h.ID == s.Baseline && runs >= s.Replicates:
		return Measured, "", ""
	case h.ID != s.Baseline && climbed(steps, h.ID):
		before := steps[slices.IndexFunc(steps, func(p promotion) bool { return p.ID == h.ID })-1]
		return Promoted, h.decision(HeldOut, before.ID).String(), ""
	case h.refutation() != nil:
		return Refuted, h.refutation().String(), ""
	case h.Commit == "":
		return Proposed, "waits to be tried", "loopx research submit " + h.ID
	case len(h.Decisions) == 0:
		return Proposed, cmp.Or(h.Failure, "waits to be evaluated"), evaluate
	}
	d := cmp.Or(h.decision(HeldOut, best.ID), h.decision(Dev, best.ID), &h.Decisions[len(h.Decisions)-1])
	switch g := gateOf(tx, d); {
	case d.Verdict != Better:
		return Measured, d.String(), ""
	case g != nil && g.Answer == kernel.Reject:
		return Measured, d.String() + "; the owner said no", ""
	case d.Against != best.ID:
		return Measured, fmt.Sprintf("%s; the best is now %s", d, best.ID), evaluate
	case d.Split == Dev:
		return Measured, d.String() + "; " + cmp.Or(h.Failure, "waits for its held-out check"), "loopx research promote " + h.ID
	case g != nil && g.Status == kernel.Pending:
		return Measured, d.String() + "; waits for the owner", "loopx gate show " + g.ID
	}
	return Measured, d.String(), ""
}

// Estimate writes the mean with its margin, or nothing where there is none.
func (n Node) Estimate() string {
	switch {
	case n.Mean == nil:
		return ""
	case n.High == nil:
		return estimate{mean: *n.Mean}.String()
	}
	return estimate{*n.Mean, *n.High - *n.Mean}.String()
}

func (n Node) standing() string { return string(n.Status) + ": " + cmp.Or(n.Reason, n.Estimate()) }

// Branch is a node in its place in the tree.
type Branch struct {
	Node
	// Lines is what is drawn before it: "│  ├─ ".
	Lines string
	Depth int
}

// Tree lists the nodes depth first, each under its first parent.
func (g Graph) Tree() (branches []Branch) {
	children := map[string][]Node{}
	for _, n := range g.Nodes {
		parent := ""
		if len(n.Parents) > 0 {
			parent = n.Parents[0]
		}
		children[parent] = append(children[parent], n)
	}
	var grow func(n Node, lines, below string, depth int)
	grow = func(n Node, lines, below string, depth int) {
		branches = append(branches, Branch{n, lines, depth})
		for i, child := range children[n.ID] {
			if i < len(children[n.ID])-1 {
				grow(child, below+"├─ ", below+"│  ", depth+1)
			} else {
				grow(child, below+"└─ ", below+"   ", depth+1)
			}
		}
	}
	for _, root := range children[""] {
		grow(root, "", "", 0)
	}
	return branches
}
