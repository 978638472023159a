package kernel

import (
	"cmp"
	"iter"
	"time"

	"loopx/internal/text/words"
)

// GateKind says who may answer a gate.
type GateKind string

// The kinds of gate.
const (
	Question GateKind = "question" // an agent may relay the person's answer
	Approval GateKind = "approval" // the owner alone answers, with Approve or Reject
	Brake    GateKind = "brake"    // loopx opens it, and the owner alone lifts it
)

// GateStatus is where a gate is in its life.
type GateStatus string

// The statuses of a gate.
const (
	Pending   GateStatus = "pending"
	Answered  GateStatus = "answered"
	Withdrawn GateStatus = "withdrawn"
)

// The answers to an approval.
const (
	Approve = "approve"
	Reject  = "reject"
)

// Gate is a concrete question that needs a person's judgment.
type Gate struct {
	ID       string     `yaml:"id"`
	Kind     GateKind   `yaml:"kind"`
	Question string     `yaml:"question"`
	Options  []string   `yaml:"options,omitempty"`
	Status   GateStatus `yaml:"status"`

	// It blocks these todos and their children, or the whole goal, or nothing.
	Blocks    []string `yaml:"blocks,omitempty,flow"`
	WholeGoal bool     `yaml:"whole_goal,omitempty"`
	// Fallback is a todo that may be worked meanwhile.
	Fallback   string   `yaml:"fallback,omitempty"`
	ClearsWhen *Command `yaml:"clears_when,omitempty"`
	// Agent is the actor whose turns set off a brake.
	Agent string `yaml:"agent,omitempty"`
	// Effect is the id of the effect that it is about. Approves is a hash of the key
	// and the action that an approval lets run.
	Effect   string `yaml:"effect,omitempty"`
	Approves string `yaml:"approves,omitempty"`
	// Todo is the todo whose change it is about, and Diff a hash of the edits that an approval lets stand.
	Todo string `yaml:"todo,omitempty"`
	Diff string `yaml:"diff,omitempty"`

	// Covers is an approval's subject as it was asked, or as it was last approved. Digest is that
	// of an approval which stands, and Changed has the parts for which one is asked again.
	Covers  []Part `yaml:"covers,omitempty"`
	Digest  string `yaml:"digest,omitempty"`
	Changed []Part `yaml:"changed,omitempty"`

	AskedBy string    `yaml:"asked_by"`
	AskedAt time.Time `yaml:"asked_at"`

	Answer     string    `yaml:"answer,omitempty"`
	Note       string    `yaml:"note,omitempty"`
	AnsweredBy string    `yaml:"answered_by,omitempty"`
	AnsweredAt time.Time `yaml:"answered_at,omitempty"`
	// Person is the git identity of the owner who answered.
	Person string `yaml:"person,omitempty"`
	// Via names the way by which the owner's answer came from afar, such as "ntfy".
	Via string `yaml:"via,omitempty"`
	// Relayed says that an agent passed on the person's words.
	Relayed bool `yaml:"relayed,omitempty"`
	// Cleared says that the gate's own check answered it.
	Cleared bool `yaml:"cleared,omitempty"`

	// Reopens says that an approval also opens the blocked todos that it names.
	Reopens bool `yaml:"reopens,omitempty"`
	// Imported keeps the fields of its source that have no place here.
	Imported map[string]string `yaml:"imported,omitempty"`

	// Evidence is what to judge by.
	Evidence []Evidence `yaml:"evidence,omitempty"`
	Rest     unknown    `yaml:",inline"`
}

// Key names the document.
func (g *Gate) Key() Key { return Key{KindGate, g.ID} }

// Validate reports a gate that no move could have written.
func (g *Gate) Validate() error {
	err := cmp.Or(
		checkID("gate", g.ID),
		oneOf("kind", g.Kind, Question, Approval, Brake),
		oneOf("status", g.Status, Pending, Answered, Withdrawn),
		unless(!blank(g.Question), "the gate's question is empty"),
		unless((g.Status == Answered) == !blank(g.Answer), "status and answer disagree"),
		checkIDs("todo", append(optional(g.Fallback, g.Todo), g.Blocks...)...),
		unless(g.Kind != Brake || g.Agent != "", "the brake names no agent"),
		checkIDs("agent", optional(g.Agent)...),
		g.ClearsWhen.validate(),
		validateEvidence(g.Evidence),
	)
	if g.Kind == Approval && g.Status == Answered {
		err = cmp.Or(err, oneOf("answer", g.Answer, Approve, Reject),
			unless(g.AnsweredBy == Owner || g.Cleared && g.ClearsWhen != nil && g.ClearsWhen.Author == Owner,
				"the approval was answered by someone other than the owner"))
	}
	return err
}

// isBlocking reports whether the gate holds back what it blocks.
func (g *Gate) isBlocking() bool {
	return g.Status == Pending || g.Kind == Approval && g.Answer == Reject
}

// isApproved reports whether the gate is an approval that was given, and stands.
func (g *Gate) isApproved() bool { return g.Kind == Approval && g.Answer == Approve }

// isAskedAgain reports whether the gate is an approval that was given, and whose subject then changed.
func (g *Gate) isAskedAgain() bool { return g.Status == Pending && len(g.Changed) > 0 }

// refusal explains that the gate holds back what is named.
func (g *Gate) refusal(what string) *Refusal {
	hint, question := "loopx gate show "+g.ID, words.Line(g.Question, 300)
	switch {
	case g.Status != Pending:
		return Refuse(CodeGatePending, hint, "%s cannot go on: the owner rejected %s (%s)", what, g.ID, question)
	case g.Kind == Brake:
		return Refuse(CodeGatePending, hint, "The owner must answer %s: %s", g.ID, question)
	}
	return Refuse(CodeGatePending, hint, "%s waits for the %s %s: %s", what, g.Kind, g.ID, question)
}

// Gate returns the gate with exactly this id, or nil.
func (tx *Tx) Gate(id string) *Gate { return Get[Gate](tx, Key{KindGate, id}) }

func (tx *Tx) gateAt(place string) *Gate {
	g := tx.Gate(idIn(place))
	if g == nil {
		must(Refuse(CodeDamaged, "loopx doctor", "The index names the gate %s, which does not exist.", idIn(place)))
	}
	return g
}

// firstGate returns the first gate of a list, or nil.
func (tx *Tx) firstGate(list string) *Gate { return tx.findGate(list, anyGate) }

// FindGate returns the gate that the user means by an id, a unique prefix, or
// nothing at all, which is the only pending one.
func (tx *Tx) FindGate(given string) (*Gate, error) {
	tx.tripDueBrakes(given)
	if given == "" {
		if n := tx.count(pendingList); n != 1 {
			return nil, Refuse(CodeNotFound, "loopx gate list", "Name the gate: goal %s has %s pending.", tx.Goal().ID, words.Count(n, "gate"))
		}
		return tx.firstGate(pendingList), nil
	}
	id, err := tx.Resolve(KindGate, "gate", given)
	if err != nil {
		return nil, err
	}
	return tx.gateAt(id), nil
}

// PendingGates visits the pending gates, the oldest first, and gives their number.
func (tx *Tx) PendingGates(visit func(g *Gate) bool) int {
	tx.tripDueBrakes("")
	return tx.gatesIn(pendingList, visit)
}

// SettledGates visits the other gates, the latest first, and gives their number.
func (tx *Tx) SettledGates(visit func(g *Gate) bool) int { return tx.gatesIn(settledList, visit) }

// Holdups visits the gates that hold up the whole goal, and then the rejected approvals that hold up a todo.
func (tx *Tx) Holdups(visit func(g *Gate) bool) {
	more, seen := true, map[string]bool{}
	offer := func(place, _ string) bool {
		if g := tx.gateAt(place); !seen[g.ID] && (g.WholeGoal || g.Status != Pending) {
			seen[g.ID], more = true, visit(g)
		}
		return more
	}
	tx.scan(goalGateList, "", offer)
	tx.scan(stuckLane, "", func(place, _ string) bool {
		if more {
			tx.scan(blocksList(idIn(place)), "", offer)
		}
		return more
	})
}

func (tx *Tx) gatesIn(list string, visit func(g *Gate) bool) int {
	tx.scan(list, "", func(place, _ string) bool { return visit(tx.gateAt(place)) })
	return tx.count(list)
}

// goalGate returns the oldest gate that blocks the whole goal, or nil.
func (tx *Tx) goalGate() *Gate { return tx.firstGate(goalGateList) }

// lineage yields a todo and then its ancestors.
func (tx *Tx) lineage(t *Todo) iter.Seq[*Todo] {
	return func(yield func(*Todo) bool) {
		for range MaxTodos { // a bound, in case a hand-made parent leads in a circle
			if !yield(t) || t.Parent == "" {
				return
			}
			t = tx.mustTodo(t.Parent, "Todo "+t.ID)
		}
	}
}

// findGate returns the first gate of a list that is wanted, or nil.
func (tx *Tx) findGate(list string, wanted func(g *Gate) bool) (found *Gate) {
	tx.scan(list, "", func(place, _ string) bool {
		if g := tx.gateAt(place); wanted(g) {
			found = g
		}
		return found == nil
	})
	return found
}

func anyGate(*Gate) bool { return true }

// ownGate returns a wanted gate that names the todo or an ancestor, or nil. A conflict's todo
// would land the work of the one that it resolves, so it has that one's gates too.
func (tx *Tx) ownGate(t *Todo, wanted func(g *Gate) bool) *Gate {
	if g := tx.lineageGate(t, wanted); g != nil || t.Resolves == "" {
		return g
	}
	if first := tx.Todo(t.Resolves); first != nil {
		return tx.lineageGate(first, wanted)
	}
	return nil
}

func (tx *Tx) lineageGate(t *Todo, wanted func(g *Gate) bool) *Gate {
	for named := range tx.lineage(t) {
		if g := tx.findGate(blocksList(named.ID), wanted); g != nil {
			return g
		}
	}
	return nil
}

// GateOn returns a gate that holds the todo back, or nil. The owner's own todos are
// not held back by a gate on the whole goal.
func (tx *Tx) GateOn(t *Todo) *Gate { return tx.gateOn(t, anyGate) }

// approvalOn returns an approval that holds the todo back, whatever other gates do, or nil.
func (tx *Tx) approvalOn(t *Todo) *Gate {
	return tx.gateOn(t, func(g *Gate) bool { return g.Kind == Approval })
}

func (tx *Tx) gateOn(t *Todo, wanted func(g *Gate) bool) *Gate {
	if g := tx.ownGate(t, wanted); g != nil || t.Role == RoleUser {
		return g
	}
	return tx.findGate(goalGateList, func(g *Gate) bool { return g.Fallback != t.ID && wanted(g) })
}
