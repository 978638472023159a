package kernel

import (
	"cmp"
	"slices"
	"strings"
)

// AddGate asks a question. With neither Blocks nor NonBlocking it blocks the whole goal.
type AddGate struct {
	ID          string   `yaml:"id,omitempty"`
	Question    string   `yaml:"question"`
	Options     []string `yaml:"options,omitempty"`
	Approval    bool     `yaml:"approval,omitempty"`
	Blocks      []string `yaml:"blocks,omitempty"`
	NonBlocking bool     `yaml:"non_blocking,omitempty"`
	Fallback    string   `yaml:"fallback,omitempty"`
	ClearsWhen  string   `yaml:"clears_when,omitempty" scrub:"command"`
	Report      Report   `yaml:"report,omitempty"`
}

// Name implements [Move].
func (AddGate) Name() string { return "gate.add" }

// Traits implements [Move].
func (AddGate) Traits() Traits {
	return Traits{Remote: MayQueue, Gather: GatherEvidence, Replay: ReplayPinned, Relay: ByRunner, Sets: NoFields()}
}

// WithReport implements [Reporting].
func (m AddGate) WithReport(fill func(todo *string, fence int, report *Report)) Move {
	fill(new(string), 0, &m.Report)
	return m
}

// Pinned implements [Pinnable].
func (m AddGate) Pinned(_ []*Todo, gate string) Move {
	m.ID = gate
	return m
}

// Apply implements [Move]. Asking what is already pending changes nothing.
func (m AddGate) Apply(tx *Tx) error {
	if err := cmp.Or(tx.needOpenGoal(), m.check(tx)); err != nil {
		return err
	}
	g, err := m.build(tx)
	if err != nil {
		return err
	}
	twin := tx.Gate(g.ID)
	if m.ID == "" {
		twin = tx.findGate(pendingList, g.sameQuestion)
	}
	if twin != nil {
		if !g.sameQuestion(twin) {
			return Refuse(CodeAlreadyExists, "loopx gate show "+g.ID, "The gate %s exists, and asks something else. Choose another id.", g.ID)
		}
		tx.Result.GateID = twin.ID
		tx.Say("%s already asks this, and is %s", twin.ID, twin.Status)
		return nil
	}
	for _, e := range m.Report.entries() {
		g.Evidence = tx.appendEntry(g.Evidence, e)
	}
	tx.put(g)
	tx.markProgress()
	tx.Result.GateID = g.ID
	if g.Kind == Approval && tx.in.Actor.IsOwner() {
		tx.showWhole(tx.Subject(g))
	}
	tx.Say("ask %s: %s", g.ID, g.Question)
	return nil
}

func (m AddGate) check(tx *Tx) error {
	switch {
	case blank(m.Question):
		return Invalid("A gate needs a question.")
	case m.NonBlocking && len(m.Blocks) > 0:
		return Invalid("A gate cannot both block todos and be non-blocking.")
	case m.Approval && slices.ContainsFunc(m.Options, func(o string) bool { return parseApproval(o) == "" }):
		return Invalid("An approval is answered with %s or %s, so it takes no other options. Ask a question to offer a choice.", Approve, Reject)
	case m.Approval && !blank(m.ClearsWhen):
		if err := tx.needOwner("let an approval clear itself"); err != nil {
			return err
		}
	}
	return checkGateID(m.ID)
}

// checkGateID refuses a chosen id that is unfit, or is kept for loopx's own gates.
func checkGateID(id string) error {
	for _, prefix := range []string{stalledPrefix, stoppedPrefix, doubtPrefix} {
		if strings.HasPrefix(id, prefix) {
			return Invalid("Gate ids that start with %q are kept for the brakes and for effects. Choose another.", prefix)
		}
	}
	return checkIDs("gate", optional(id)...)
}

func (m AddGate) build(tx *Tx) (*Gate, error) {
	g := &Gate{
		ID: m.ID, Kind: Question, Question: m.Question, Options: slices.DeleteFunc(slices.Clone(m.Options), blank), Status: Pending,
		WholeGoal: len(m.Blocks) == 0 && !m.NonBlocking, ClearsWhen: tx.NewCommand(m.ClearsWhen),
		AskedBy: tx.in.Actor.ID, AskedAt: tx.Now(),
	}
	if m.ID == "" {
		g.ID = tx.NewID(KindGate, "gate")
	}
	if m.Approval {
		g.Kind, g.Options = Approval, []string{Approve, Reject}
	}
	var err error
	if g.Blocks, err = tx.todoIDs(m.Blocks); err != nil {
		return nil, err
	}
	if m.Fallback != "" {
		fallback, err := tx.FindTodo(m.Fallback)
		if err != nil {
			return nil, err
		}
		g.Fallback = fallback.ID
		if slices.Contains(g.Blocks, g.Fallback) {
			return nil, Invalid("%s cannot be both blocked by the gate and its fallback.", g.Fallback)
		}
	}
	return g, nil
}

// sameQuestion reports whether two gates put the same question to the same effect.
func (g *Gate) sameQuestion(o *Gate) bool {
	return g.Kind == o.Kind && g.Question == o.Question && g.WholeGoal == o.WholeGoal && g.Fallback == o.Fallback &&
		g.ClearsWhen.line() == o.ClearsWhen.line() && slices.Equal(g.Blocks, o.Blocks) && slices.Equal(g.Options, o.Options)
}

// WithdrawGate takes a gate back. An agent may withdraw its own pending question.
type WithdrawGate struct {
	Gate   string `yaml:"gate"`
	Reason string `yaml:"reason,omitempty"`
}

// Name implements [Move].
func (WithdrawGate) Name() string { return "gate.withdraw" }

// Traits implements [Move].
func (WithdrawGate) Traits() Traits {
	return Traits{Remote: MayQueue, Gather: GatherNothing, Replay: ReplayPinned, Relay: ByRunner, Sets: NoFields()}
}

// Pinned implements [Pinnable].
func (m WithdrawGate) Pinned(_ []*Todo, gate string) Move {
	m.Gate = gate
	return m
}

// Apply implements [Move].
func (m WithdrawGate) Apply(tx *Tx) error {
	g, err := tx.FindGate(m.Gate)
	if err != nil {
		return err
	}
	tx.Result.GateID = g.ID
	if err := cmp.Or(tx.needAnswerer(g), tx.needAuthor(g.AskedBy, "withdraw another's question")); err != nil {
		return err
	}
	if g.Status == Withdrawn {
		tx.Say("%s is already withdrawn", g.ID)
		return nil
	}
	if !g.isBlocking() {
		return Refuse(CodeNotReady, "loopx gate show "+g.ID, "%s is answered, so there is nothing to withdraw.", g.ID)
	}
	tx.settleGate(g, Withdrawn, "")
	g.Note = m.Reason
	if g.Kind == Brake {
		tx.liftBrake(g)
	}
	tx.Say("withdraw %s: %s%s", g.ID, tx.in.Actor.ID, inParens(m.Reason))
	return nil
}

// CheckGate runs a pending gate's own check, and clears the gate if that passes.
// A check that fails changes nothing.
type CheckGate struct {
	Gate string `yaml:"gate"`
}

// Name implements [Move].
func (CheckGate) Name() string { return "gate.check" }

// Traits implements [Move].
func (CheckGate) Traits() Traits {
	return Traits{Remote: MayQueue, Gather: GatherNothing, Replay: ReplayAsGiven, Relay: ByRunner, Sets: NoFields()}
}

// Apply implements [Move].
func (m CheckGate) Apply(tx *Tx) error {
	g, err := tx.FindGate(m.Gate)
	if err != nil {
		return err
	}
	tx.Result.GateID = g.ID
	if g.ClearsWhen == nil {
		return Refuse(CodeNotReady, "loopx gate show "+g.ID, "%s has no check: it waits for an answer.", g.ID)
	}
	if g.Status != Pending {
		tx.Say("%s is already %s", g.ID, g.Status)
		return nil
	}
	if g.Kind == Approval { // the owner left to the check only what it was about then
		g.Covers = stored(tx.covers(g))
		if changed := tx.unapproved(g, g.Covers); len(changed) > 0 {
			tx.Say("%s stays pending until the owner answers: %s", g.ID, describeChanges(g.Covers, changed))
			return nil
		}
	}
	result := tx.poll(g.ClearsWhen, g.ID)
	if !result.Passed() {
		tx.Say("%s stays pending: its check gave %s", g.ID, result.Ending())
		return nil
	}
	answer := "cleared"
	if g.Kind == Approval {
		answer = Approve
	}
	tx.settleGate(g, Answered, answer)
	g.Cleared, g.Person = true, ""
	if g.Kind == Approval {
		g.Digest = Subject{Gate: g.ID, Parts: g.Covers}.Digest()
	}
	g.Evidence = tx.appendEntry(g.Evidence, tx.checkEvidence(g.ClearsWhen, result))
	tx.Say("clear %s: its check passed", g.ID)
	return nil
}
