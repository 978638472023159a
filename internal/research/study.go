// Package research runs experiments whose results can be trusted. A study fixes a
// metric, an evaluator and the files that no experiment may change. A hypothesis is
// tried in a commit, which loopx measures in a clean checkout, seed by seed beside
// the best so far.
//
// The moves hold the rules, and do no I/O. A [Lab] looks at git, runs the evaluator
// and makes the moves. [Read] gives it all as one graph.
package research

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"loopx/internal/text/yamldoc"
	"loopx/kernel"
	"loopx/kernel/extend"
)

// Moves returns a zero value of each of the package's moves.
func Moves() []kernel.Move {
	return []kernel.Move{start{}, Propose{}, submit{}, begin{}, record{}, abandon{}, conclude{}, Invalidate{}}
}

// Commands visits the stored commands that may yet run, each with the name of what holds it.
func Commands(tx *kernel.Tx, visit func(about string, c *kernel.Command)) {
	if s := kernel.Get[study](tx, studyKey); s != nil {
		visit("evaluator", s.Evaluator)
		visit("held-out", s.HeldOut)
	}
}

// Direction says which way a metric gets better.
type Direction string

// The directions.
const (
	Maximize Direction = "maximize"
	Minimize Direction = "minimize"
)

// The capabilities of the three kinds of peer. The owner has them all.
const (
	proposer  = "proposer"
	executor  = "executor"
	evaluator = "evaluator"
)

// The bounds on replicates. Fewer than three say almost nothing of the noise.
const (
	minReplicates = 3
	maxReplicates = 100
)

// study is how a goal's experiments are measured and judged.
type study struct {
	Metric    string          `yaml:"metric"`
	Direction Direction       `yaml:"direction"`
	Evaluator *kernel.Command `yaml:"evaluator"`
	// HeldOut takes the evaluator's place in the held-out check.
	HeldOut *kernel.Command `yaml:"held_out,omitempty"`
	// Protected gives each path's hash: git's id for it, or for one that the baseline
	// does not hold, the hash of what lies in the working tree.
	Protected  map[string]string `yaml:"protected,omitempty"`
	Replicates int               `yaml:"replicates"`
	MinGain    float64           `yaml:"min_gain,omitempty"`
	Patience   int               `yaml:"patience"`
	Timeout    kernel.Duration   `yaml:"timeout"`

	// Baseline is the hypothesis that all others descend from.
	Baseline string `yaml:"baseline"`
	// Proposed counts the hypotheses, baselines included.
	Proposed int `yaml:"proposed"`
	// Misses counts the failures to improve since the last promotion gate or stop gate.
	Misses int `yaml:"misses,omitempty"`
	// Nominated lists the hypotheses that have had a promotion gate.
	Nominated []string `yaml:"nominated,omitempty,flow"`
	// Invalidated lists the last few hypotheses that were found invalid, apart from their descendants.
	Invalidated []string `yaml:"invalidated,omitempty,flow"`
	// Asking is the latest todo that asks for a hypothesis.
	Asking string          `yaml:"asking,omitempty"`
	Rest   yamldoc.Unknown `yaml:",inline"`
}

var studyKey = kernel.Key{Kind: "research"}

func (*study) Key() kernel.Key { return studyKey }

func (s *study) Validate() error {
	switch {
	case s.Direction != Maximize && s.Direction != Minimize:
		return kernel.Invalid("Say which way is better, with --maximize METRIC or --minimize METRIC.")
	case s.Evaluator == nil || strings.TrimSpace(s.Evaluator.Run) == "":
		return kernel.Invalid("A study needs an evaluator: a command that prints the metric.")
	case s.Replicates < minReplicates || s.Replicates > maxReplicates:
		return kernel.Invalid("A study takes from 3 to 100 replicates: fewer say too little about the noise.")
	case s.MinGain < 0 || !extend.Finite(s.MinGain):
		return kernel.Invalid("The least gain is a number, 0 or more, whichever way the metric gets better.")
	case s.Patience < 1 || s.Timeout <= 0:
		return kernel.Invalid("The patience and the timeout must be above zero.")
	}
	for path := range s.Protected {
		if !protectable(path) {
			return kernel.Invalid("A protected path must lie below the top of the repository.")
		}
	}
	return cmp.Or(extend.CheckName("metric", s.Metric), extend.CheckName("hypothesis", s.Baseline))
}

// studyOf gives the goal's study.
func studyOf(tx *kernel.Tx) (*study, error) {
	if s := kernel.Get[study](tx, studyKey); s != nil {
		return s, nil
	}
	return nil, kernel.Refuse(kernel.CodeNotFound, "loopx research start --help", "Goal %s has no research yet.", tx.Goal().ID)
}

// command gives what measures a split.
func (s *study) command(split Split) kernel.Command {
	if split == HeldOut && s.HeldOut != nil {
		return *s.HeldOut
	}
	return *s.Evaluator
}

// conditions stands for all that a result depends on besides its commit and its seed.
func (s *study) conditions() string {
	parts := []string{s.Metric, s.command(Dev).Run, s.command(HeldOut).Run}
	for _, path := range slices.Sorted(maps.Keys(s.Protected)) {
		parts = append(parts, path, s.Protected[path])
	}
	return extend.Mark(parts...)[:12]
}

// touched lists the protected paths whose hash is not the study's.
func (s *study) touched(hashes map[string]string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s.Protected)), func(path string) bool { return hashes[path] == s.Protected[path] })
}

// needCapability refuses an agent that is not that kind of peer.
func needCapability(tx *kernel.Tx, capability string) error {
	actor := tx.Actor()
	if a := tx.Agent(actor.ID); actor.IsOwner() || a != nil && slices.Contains(a.Capabilities, capability) {
		return nil
	}
	return kernel.Refuse(kernel.CodeNotReady, "loopx agent register "+actor.ID+" --capability "+capability,
		"This takes the capability %s, which %s does not have.", capability, actor.ID)
}

// needGoing refuses new work while the goal is not active, or a gate holds all of it.
func needGoing(tx *kernel.Tx) error {
	if err := extend.NeedActive(tx); err != nil {
		return err
	}
	if g := tx.GateOn(&kernel.Todo{ID: "research work", Role: kernel.RoleAgent}); g != nil {
		return kernel.Refuse(kernel.CodeGatePending, "loopx gate show "+g.ID, "The gate %s holds the research: %s", g.ID, g.Question)
	}
	return nil
}
