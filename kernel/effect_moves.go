package kernel

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"loopx/internal/text/words"
)

// The gate that asks whether an effect happened has this prefix, and these answers.
const (
	doubtPrefix       = "unknown-"
	answerHappened    = "happened"
	answerNotHappened = "not-happened"
)

// IntendEffect takes the one right to run an effect. The caller may run it only if
// the move changed something and was not refused.
type IntendEffect struct {
	Key    string `yaml:"key"`
	Action string `yaml:"action" scrub:"command"`
	// Dir is where a command runs, from the top of the working tree. It is empty for the top.
	Dir string `yaml:"dir,omitempty"`
	// Gate is the id of an approval, which is asked for if it does not exist. It
	// approves this key, this action and this directory, and no other.
	Gate string `yaml:"gate,omitempty"`
	// Question leads the action in a gate that is made here.
	Question string `yaml:"question,omitempty"`
	// Clone stands for the clone in which it will run.
	Clone string `yaml:"clone"`
	// Restores is set only in a replay, to the number of the attempt that this intent began.
	Restores int `yaml:"restores,omitempty"`
}

// Name implements [Move].
func (IntendEffect) Name() string { return "effect.intend" }

// Traits implements [Move].
func (IntendEffect) Traits() Traits {
	return Traits{Remote: NeedsRemote, Gather: GatherNothing, Replay: ReplayAsGiven, Relay: ByCaller, Sets: NoFields()}
}

// Apply implements [Move].
func (m IntendEffect) Apply(tx *Tx) error {
	if err := cmp.Or(checkEffectKey(m.Key), checkGateID(m.Gate)); err != nil {
		return err
	}
	e := cmp.Or(tx.Effect(m.Key), &Effect{ID: effectID(m.Key), Name: m.Key, Status: effectAwaiting})
	tx.Result.ID = m.Key
	if m.Restores > 0 {
		return m.restore(tx, e)
	}
	if !e.mayRun() {
		tx.Say("effect %s is already %s", e.Name, e.Status)
		return nil
	}
	if no := tx.stoppedRefusal(); no != nil && !tx.in.Actor.IsOwner() {
		return no
	}
	if cleared, err := tx.isClearOfLoss(e.Name); !cleared {
		return err
	}
	e.Action, e.Gate, e.By = m.Action, cmp.Or(m.Gate, e.Gate), tx.in.Actor.ID
	if e.Gate != "" {
		if approved, err := m.approved(tx, e); !approved {
			return err
		}
	}
	if no := tx.whyNotRun(e); no != nil {
		return no
	}
	e.Attempt++
	e.Status, e.Clone, e.IntendedAt = EffectIntended, m.Clone, tx.Stamp()
	e.Result, e.EndedBy, e.EndedAt = "", "", noTime
	tx.put(e)
	tx.Say("intend effect %s: %s", e.Name, e.Action)
	return nil
}

// approved reports whether the owner approved just this effect. If they have not
// been shown it yet, it asks them, and the result is a refusal that is recorded.
func (m IntendEffect) approved(tx *Tx, e *Effect) (bool, error) {
	shown := e.Action
	if m.Dir != "" {
		shown += directoryLead + strconv.Quote(m.Dir)
	}
	g, command := tx.Gate(e.Gate), Part{ofCommand, digest(32, e.Name, shown), shown}
	if g == nil {
		g = tx.effectGate(e.Gate, Approval, cmp.Or(strings.TrimSpace(m.Question), "May the effect "+e.Name+" run?"), Approve, Reject)
	}
	tx.Result.GateID = g.ID
	const another = "Name a new gate, to ask for this one."
	switch {
	case g.Kind != Approval, g.Status == Withdrawn:
		return false, Refuse(CodeNotApproved, "loopx gate show "+g.ID, "The %s %s is %s, so it approves nothing. %s", g.Kind, g.ID, g.Status, another)
	case g.Approves == "" && g.Status == Pending:
		tx.attach(g, e, command)
		tx.put(e)
		tx.markProgress()
		tx.Say("ask %s: approve effect %s", g.ID, e.Name)
		tx.Result.Refusal = g.refusal("The effect " + e.Name)
		return false, nil
	case g.Approves != "" && g.Approves != command.Hash:
		return false, Refuse(CodeNotApproved, "loopx gate show "+g.ID, "%s is about another action, key or directory than this. %s", g.ID, another)
	case g.isBlocking():
		return false, g.refusal("The effect " + e.Name)
	case g.Approves == "" && !tx.in.Actor.IsOwner():
		return false, Refuse(CodeNotApproved, "loopx gate show "+g.ID, "%s was approved before it showed any action. %s", g.ID, another)
	case g.Approves == "": // the owner, who approved, now names the action
		tx.attach(g, e, command)
	}
	return true, nil
}

// attach makes an approval be about an effect, and show its action.
func (tx *Tx) attach(g *Gate, e *Effect, command Part) {
	// Nothing in the question may pass for the command.
	g.Question = strings.ReplaceAll(g.Question, commandLead, " "+commandLead[1:]) + commandLead + command.Text
	g.Effect, g.Approves = e.ID, command.Hash
	tx.put(g)
	tx.noteOwnWords(g, command)
}

// effectGate makes a gate that holds back the todo in hand, or else nothing.
func (tx *Tx) effectGate(id string, kind GateKind, question string, options ...string) *Gate {
	g := &Gate{ID: id, Kind: kind, Question: question, Options: options, Status: Pending, AskedBy: tx.in.Actor.ID, AskedAt: tx.Now()}
	if t := tx.InHand(); t != nil {
		g.Blocks = []string{t.ID}
	}
	return g
}

// EndEffect records what came of one attempt, as its runner or a readback saw it.
type EndEffect struct {
	Key     string       `yaml:"key"`
	Attempt int          `yaml:"attempt"`
	Status  EffectStatus `yaml:"status"`
	Result  string       `yaml:"result,omitempty" scrub:"mask"`
}

// Name implements [Move].
func (EndEffect) Name() string { return "effect.end" }

// Traits implements [Move]. The intent is on the remote already, and what came of it must not be lost.
func (EndEffect) Traits() Traits {
	return Traits{Remote: MayQueue, Gather: GatherNothing, Replay: ReplayAsGiven, Relay: ByCaller, Sets: NoFields()}
}

// Apply implements [Move]. News of an earlier attempt changes nothing.
func (m EndEffect) Apply(tx *Tx) error {
	e, err := tx.findEffect(m.Key)
	if err != nil {
		return err
	}
	if err := oneOf("status", m.Status, EffectDone, EffectFailed, EffectNotHappened); err != nil {
		return Invalid("%s", err)
	}
	current := e.Attempt == m.Attempt || e.Clone == contested && m.Status == EffectDone
	if e.Attempt == 0 || !current || e.Status == EffectDone || e.Status == m.Status {
		tx.Say("effect %s is already %s", e.Name, e.Status)
		return nil
	}
	if t := tx.InHand(); t != nil && m.Status == EffectDone {
		tx.record(t, Evidence{Type: typeEffect, Value: e.Name, Detail: words.Line(m.Result, 200), Level: Observed})
	}
	tx.endEffect(e, m.Status, m.Result)
	return nil
}

func (tx *Tx) endEffect(e *Effect, status EffectStatus, result string) {
	e.Status, e.Result, e.EndedBy, e.EndedAt = status, result, tx.in.Actor.ID, tx.Stamp()
	tx.put(e)
	if g := tx.Gate(doubtPrefix + e.ID); g != nil && g.Status == Pending {
		tx.settleGate(g, Withdrawn, "")
		g.Note = "the effect is " + string(status)
	}
	tx.Say("end effect %s: %s%s", e.Name, status, inParens(result))
}

// DoubtEffect says that no one can tell whether an intended effect happened, and
// asks the owner. While that is so, it gives a refusal.
type DoubtEffect struct {
	Key string `yaml:"key"`
	Why string `yaml:"why" scrub:"mask"`
}

// Name implements [Move].
func (DoubtEffect) Name() string { return "effect.doubt" }

// Traits implements [Move].
func (DoubtEffect) Traits() Traits {
	return Traits{Remote: NeedsRemote, Gather: GatherNothing, Replay: ReplayAsGiven, Relay: ByCaller, Sets: NoFields()}
}

// Apply implements [Move].
func (m DoubtEffect) Apply(tx *Tx) error {
	e, err := tx.findEffect(m.Key)
	if err != nil {
		return err
	}
	if e.Status != EffectIntended && e.Status != EffectUnknown {
		tx.Say("effect %s is already %s", e.Name, e.Status)
		return nil
	}
	id := doubtPrefix + e.ID
	no := Refuse(CodeEffectUnknown, "loopx gate show "+id,
		"Whether the effect %s happened is unknown%s, so it will not run again. The owner is asked in %s.", e.Name, inParens(m.Why), id)
	if g := tx.Gate(id); g != nil && g.Status == Pending {
		return no
	}
	g := tx.effectGate(id, Question, fmt.Sprintf("Did the effect %s happen? %s began it at %s, and its result was lost%s. It was to run: %s",
		e.Name, e.By, tx.formatTime(e.IntendedAt), inParens(m.Why), words.Cut(e.Action, 1000)), answerHappened, answerNotHappened)
	g.Effect, e.Status = e.ID, EffectUnknown
	tx.put(g)
	tx.put(e)
	tx.Result.GateID, tx.Result.Refusal = id, no
	tx.Say("doubt effect %s: %s", e.Name, m.Why)
	return nil
}

// ResolveEffect is the owner's word on an effect whose result is unknown, or that failed.
type ResolveEffect struct {
	Key      string `yaml:"key"`
	Happened bool   `yaml:"happened"`
}

// Name implements [Move].
func (ResolveEffect) Name() string { return "effect.resolve" }

// Traits implements [Move].
func (ResolveEffect) Traits() Traits {
	return Traits{Remote: NeedsRemote, Gather: GatherNothing, Replay: ReplayAsGiven, Relay: ByCaller, Sets: NoFields()}
}

// Apply implements [Move].
func (m ResolveEffect) Apply(tx *Tx) error {
	e, err := tx.findEffect(m.Key)
	if err := cmp.Or(err, tx.needOwner("say whether an effect happened")); err != nil {
		return err
	}
	status := EffectNotHappened
	if m.Happened {
		status = EffectDone
	}
	switch e.Status {
	case status:
		tx.Say("effect %s is already %s", e.Name, status)
	case EffectDone, effectAwaiting:
		return Refuse(CodeNotReady, "loopx effect list", "The effect %s is %s, so there is nothing to resolve.", e.Name, e.Status)
	default:
		tx.endEffect(e, status, "on the owner's word")
	}
	return nil
}

// isEffectQuestion reports whether the gate asks if an effect happened.
func (g *Gate) isEffectQuestion() bool { return g.Kind == Question && g.Effect != "" }

// answerDoubt resolves the effect that a gate asks about, once that has its answer.
func (tx *Tx) answerDoubt(g *Gate) error {
	if g.Answer != answerHappened && g.Answer != answerNotHappened {
		return Invalid("Answer %s with %s, or with %s to let it run again.", g.ID, answerHappened, answerNotHappened)
	}
	return ResolveEffect{Key: g.Effect, Happened: g.Answer == answerHappened}.Apply(tx)
}
