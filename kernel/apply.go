package kernel

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"slices"
	"time"

	"loopx/internal/text/words"
)

// maxSummary keeps a commit's subject to about one line.
const maxSummary = 120

// Apply is the one door through which state changes. It returns what to store, or
// a [*Refusal], or a [*CheckNeeded] that asks the caller to run a command and come
// back. An outcome with no documents is a no-op.
func Apply(state State, move Move, in Input) (Outcome, error) {
	var out Outcome
	err := transact(state, in, func(tx *Tx) error {
		if err := cmp.Or(move.Traits().Check(move), CheckActor(in.Actor.ID)); err != nil {
			return err
		}
		if tx.goal != nil {
			if err := CheckSchema(tx.goal.Schema, true); err != nil {
				return err
			}
			if first, repeated := tx.firstResult(move); repeated {
				out.Result, out.Repeated = first, true
				return nil
			}
			tx.endExpiredTurns()
			tx.takeWork()
		}
		tx.wrote = false // time passing is stored with the next move, and is none itself
		if err := move.Apply(tx); err != nil {
			return err
		}
		tx.Goal() // only a move that starts a goal can do without one
		tx.Result.Changed = tx.wrote
		tx.Result.Summary = words.Line(tx.Result.Summary, maxSummary)
		if !tx.wrote {
			tx.Result.Notes = nil
			out.Result = tx.Result
			return nil
		}
		tx.keepApprovalsTrue()
		if in.Keyed {
			tx.put(&receipt{ID: receiptID(in.Op), Op: in.Op, Move: move.Name(), Actor: in.Actor.ID, Result: tx.Result})
		}
		return tx.finish(&out)
	})
	return out, err
}

// Look lets read see the goal as it stands at now, with expired turns ended.
// Nothing that read does is kept.
func Look(state State, actor Actor, now time.Time, read func(tx *Tx) error) error {
	return Input{Actor: actor, Now: now}.Look(state, read)
}

// Look is [Look] for the input's actor, time and repository.
func (in Input) Look(state State, read func(tx *Tx) error) error {
	return transact(state, in, func(tx *Tx) error {
		tx.endExpiredTurns()
		return read(tx)
	})
}

// aborted carries an error out of a transaction. A store that cannot be read ends
// every rule in the same way, so the rules do not pass such errors along by hand.
type aborted struct{ err error }

func must(err error) {
	if err != nil {
		panic(aborted{err})
	}
}

func transact(state State, in Input, run func(tx *Tx) error) (err error) {
	defer func() {
		switch r := recover().(type) {
		case nil:
		case aborted:
			err = r.err
		default:
			panic(r)
		}
	}()
	in.Now = in.Now.UTC().Truncate(time.Millisecond)
	tx := &Tx{
		state: state, in: in,
		docs: map[Key]Document{}, dirty: map[Key]bool{}, staleLanes: map[string]bool{},
		rows: map[string]*string{}, rowsIn: map[string][]string{},
	}
	tx.goal = Get[Goal](tx, Key{Kind: KindGoal})
	return run(tx)
}

// finish validates what the move wrote and hands it over.
func (tx *Tx) finish(out *Outcome) error {
	docs := make(map[Key]Document, len(tx.dirty))
	var unsound []Key
	for key := range tx.dirty {
		doc := tx.docs[key] // nil for a removal
		if docs[key] = doc; doc != nil && doc.Validate() != nil {
			unsound = append(unsound, key)
		}
	}
	if len(unsound) > 0 { // one fault is always the one named
		first := slices.MinFunc(unsound, compareKeys)
		return Invalid("%s", docs[first].Validate())
	}
	*out = Outcome{Result: tx.Result, Documents: docs, Rows: tx.changedRows(), Commands: tx.commands, Shown: tx.shown}
	return nil
}

// receipt keeps the result of a move whose caller chose its operation id.
type receipt struct {
	ID     string  `yaml:"id"`
	Op     string  `yaml:"op"`
	Move   string  `yaml:"move"`
	Actor  string  `yaml:"actor"`
	Result Result  `yaml:"result"`
	Rest   unknown `yaml:",inline"`
}

func (r *receipt) Key() Key { return Key{KindReceipt, r.ID} }

func (r *receipt) Validate() error {
	if r.ID != receiptID(r.Op) {
		return errors.New("id is not the hash of op")
	}
	return nil
}

func receiptID(op string) string { return digest(32, op) }

func (tx *Tx) firstResult(move Move) (Result, bool) {
	if !tx.in.Keyed {
		return Result{}, false
	}
	first := Get[receipt](tx, Key{KindReceipt, receiptID(tx.in.Op)})
	if first == nil {
		return Result{}, false
	}
	if first.Move != move.Name() || first.Actor != tx.in.Actor.ID {
		must(Refuse(CodeOpReused, "loopx history", "Operation id %q was used for %s by %s. Give each move its own.",
			words.Line(first.Op, 80), first.Move, first.Actor))
	}
	return first.Result, true
}

// digest returns the first n hex digits of a hash of the parts.
func digest(n int, parts ...string) string {
	text := make([]byte, 0, 256)
	for _, part := range parts {
		text = append(append(text, part...), 0)
	}
	sum := sha256.Sum256(text)
	return string(hex.AppendEncode(text[:0], sum[:])[:n])
}
