package kernel

import (
	"cmp"
	"fmt"
	"time"
)

// Loss says that a shared goal's remote had lost it. The clone that put it back cannot know
// what other clones had sent since it last looked, so an effect may have happened of which
// the goal knows nothing.
type Loss struct {
	// Gate is the approval that lets effects start again. The first effect to be held asks
	// for it, so that a goal which has none goes on undisturbed.
	Gate string    `yaml:"gate"`
	At   time.Time `yaml:"at"`
	Rest unknown   `yaml:",inline"`
}

func (l *Loss) validate() error {
	if l == nil {
		return nil
	}
	return checkID("gate", l.Gate)
}

// NoteLoss records a [Loss]. loopx makes this move itself, before it puts a goal back.
type NoteLoss struct{}

// Name implements [Move].
func (NoteLoss) Name() string { return "goal.lost" }

// Traits implements [Move].
func (NoteLoss) Traits() Traits {
	return Traits{Remote: MayQueue, Gather: GatherNothing, Replay: ReplayAsGiven, Relay: ByRunner, Sets: NoFields()}
}

// Apply implements [Move]. The gate's id follows from every loss so far, so that no
// answer covers a later one, in whatever order they are replayed.
func (NoteLoss) Apply(tx *Tx) error {
	goal := tx.Goal()
	earlier := cmp.Or(goal.Lost, &Loss{}).Gate
	goal.Lost = &Loss{Gate: doubtPrefix + "history-" + digest(8, earlier, tx.in.Op), At: tx.Stamp()}
	tx.put(goal)
	tx.Say("the remote had lost goal %s: effects wait for the owner", goal.ID)
	return nil
}

// isClearOfLoss reports whether no loss holds an effect back. If the owner has not been
// asked about one yet, it asks them, and the result is a refusal that is recorded.
func (tx *Tx) isClearOfLoss(key string) (bool, error) {
	loss := tx.Goal().Lost
	if loss == nil {
		return true, nil
	}
	if g := tx.Gate(loss.Gate); g != nil && g.isBlocking() {
		return false, g.refusal("The effect " + key)
	} else if g != nil {
		return true, nil
	}
	g := tx.effectGate(loss.Gate, Approval, fmt.Sprintf("May effects start again? The remote had lost this goal by %s, and the clone that put it back may not know of "+
		"every effect that happened. First run `loopx sync` in each clone, and `loopx sync --restore` where it asks.", tx.formatTime(loss.At)), Approve, Reject)
	tx.put(g)
	tx.markProgress()
	tx.Result.GateID, tx.Result.Refusal = g.ID, g.refusal("The effect "+key)
	tx.Say("ask %s: may effects start again?", g.ID)
	return false, nil
}

// restore records an attempt that was made in a history which the remote has lost. It is
// a fact, so no rule is asked. If another clone has begun the effect too, the last attempt
// becomes no clone's, and none may find that it did not happen.
func (m IntendEffect) restore(tx *Tx, e *Effect) error {
	switch {
	case e.Status == EffectDone:
		tx.Say("effect %s is already %s", e.Name, e.Status)
		return nil
	case e.mayRun() && e.Attempt < m.Restores:
		e.Action, e.Gate, e.By, e.IntendedAt = m.Action, cmp.Or(m.Gate, e.Gate), tx.in.Actor.ID, tx.Stamp()
		e.Attempt, e.Clone = m.Restores, m.Clone
		tx.Say("intend effect %s: %s", e.Name, e.Action)
	default:
		e.Attempt, e.Clone = max(e.Attempt, m.Restores)+1, contested
		tx.Say("effect %s was begun by two clones", e.Name)
	}
	e.Status, e.Result, e.EndedBy, e.EndedAt = EffectIntended, "", "", noTime
	tx.put(e)
	return nil
}

// contested is the clone of an effect that two clones began, neither knowing of the other.
const contested = "several"
