package kernel

import (
	"cmp"
	"time"

	"loopx/internal/text/words"
)

// EffectStatus is what is known of an outside action.
type EffectStatus string

// The statuses of an effect. Only one that is awaiting or has not happened may run.
const (
	effectAwaiting    EffectStatus = "awaiting"     // its approval was asked for
	EffectIntended    EffectStatus = "intended"     // it may be running, or have run
	EffectUnknown     EffectStatus = "unknown"      // its result was lost, and the owner is asked
	EffectDone        EffectStatus = "done"         // it happened
	EffectFailed      EffectStatus = "failed"       // it ran and failed, perhaps half-way
	EffectNotHappened EffectStatus = "not-happened" // a readback or the owner found no trace of it
)

// The codes of refusals about effects.
const (
	CodeEffectFailed  Code = "effect_failed"
	CodeEffectUnknown Code = "effect_unknown"
	CodeNotApproved   Code = "not_approved"
)

// Effect is an outside action that happens at most once under its key.
type Effect struct {
	// ID is the key, or a hash of one that cannot be a file's name.
	ID   string `yaml:"id"`
	Name string `yaml:"key"`
	// Action says exactly what is done: a command line, or a description.
	Action string       `yaml:"action"`
	Status EffectStatus `yaml:"status"`
	// Gate is the approval that it needs.
	Gate string `yaml:"gate,omitempty"`

	// Attempt counts the intents. By, Clone and IntendedAt tell of the last.
	Attempt    int       `yaml:"attempt,omitempty"`
	By         string    `yaml:"by"`
	Clone      string    `yaml:"clone,omitempty"`
	IntendedAt time.Time `yaml:"intended_at,omitempty"`

	Result  string    `yaml:"result,omitempty"`
	EndedBy string    `yaml:"ended_by,omitempty"`
	EndedAt time.Time `yaml:"ended_at,omitempty"`
	Rest    unknown   `yaml:",inline"`
}

// Key names the document.
func (e *Effect) Key() Key { return Key{KindEffect, e.ID} }

// Validate reports an effect that no move could have written.
func (e *Effect) Validate() error {
	return cmp.Or(
		checkEffectKey(e.Name),
		unless(e.ID == effectID(e.Name), "id does not follow from key"),
		unless(!blank(e.Action), "the effect's action is empty"),
		oneOf("status", e.Status, effectAwaiting, EffectIntended, EffectUnknown, EffectDone, EffectFailed, EffectNotHappened),
		checkIDs("gate", optional(e.Gate)...),
		unless(e.Attempt >= 0, "attempt is below zero"),
	)
}

// mayRun reports whether it is certain that the action has not happened.
func (e *Effect) mayRun() bool { return e.Status == effectAwaiting || e.Status == EffectNotHappened }

func checkEffectKey(key string) error {
	if key == "" || key != words.Line(key, 200) {
		return Invalid("An effect's key is one line of at most 200 bytes, with no space at its ends.")
	}
	return nil
}

func effectID(key string) string {
	if checkID("effect", key) == nil {
		return key
	}
	return "effect_" + digest(24, key)
}

// Effect returns the effect with exactly this key, or nil.
func (tx *Tx) Effect(key string) *Effect { return Get[Effect](tx, Key{KindEffect, effectID(key)}) }

// Effects visits the effects by id.
func (tx *Tx) Effects(visit func(e *Effect) bool) {
	tx.IDs(KindEffect, "", func(id string) bool { return visit(tx.Effect(id)) })
}

func (tx *Tx) findEffect(key string) (*Effect, error) {
	if e := tx.Effect(key); e != nil {
		tx.Result.ID = e.Name
		return e, nil
	}
	return nil, Refuse(CodeNotFound, "loopx effect list", "Goal %s has no effect %q.", tx.Goal().ID, words.Line(key, 200))
}
