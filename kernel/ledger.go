package kernel

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

// The ledger is exact up to exactEntries. Past that, entries are joined: within
// the window by sixtieths of it, before it by days, of which keptDays are kept. A
// joined entry takes the later time, so a slot may come free late but never early.
const (
	exactEntries = 120
	windowParts  = 60
	keptDays     = 30
)

// Ledger holds the open turns and what past ones used.
type Ledger struct {
	Open []*Turn `yaml:"open,omitempty"`
	// Unaccounted names the last workers whose turn ran out, and who may yet tell what it cost.
	Unaccounted []string `yaml:"unaccounted,omitempty,flow"`
	// Used is what was spent lately, the oldest first.
	Used []Usage `yaml:"used,omitempty"`
	// Total is what was spent over the goal's life.
	Total Usage   `yaml:"total"`
	Rest  unknown `yaml:",inline"`
}

// Usage is an amount spent. It is stored as one line, which keeps a full ledger
// quick to read: "2026-03-01T14:30:00Z slots=1 tokens=5200 cost=0.04 time=3m10s".
type Usage struct {
	At     time.Time
	Slots  int
	Tokens int64
	Cost   float64 // US dollars
	Time   Duration

	rest string // words that this version does not know
}

func (u *Usage) add(more Usage) {
	if more.At.After(u.At) {
		u.At = more.At
	}
	u.Slots, u.Tokens, u.Time = u.Slots+more.Slots, u.Tokens+more.Tokens, u.Time+more.Time
	u.Cost = math.Round((u.Cost+more.Cost)*1e6) / 1e6
	u.Time = min(u.Time, Duration(maxDuration))
}

// MarshalText writes the line.
func (u Usage) MarshalText() ([]byte, error) {
	line := fmt.Appendf(nil, "%s slots=%d", u.At.UTC().Format(time.RFC3339Nano), u.Slots)
	if u.Tokens != 0 {
		line = fmt.Appendf(line, " tokens=%d", u.Tokens)
	}
	if u.Cost != 0 {
		line = fmt.Appendf(line, " cost=%s", strconv.FormatFloat(u.Cost, 'f', -1, 64))
	}
	if u.Time != 0 {
		line = fmt.Appendf(line, " time=%s", u.Time)
	}
	return append(line, u.rest...), nil
}

// UnmarshalText reads the line.
func (u *Usage) UnmarshalText(line []byte) error {
	at, amounts, _ := strings.Cut(string(line), " ")
	err := u.At.UnmarshalText([]byte(at))
	for word := range strings.FieldsSeq(amounts) {
		var bad error
		switch name, value, _ := strings.Cut(word, "="); name {
		case "slots":
			u.Slots, bad = strconv.Atoi(value)
		case "tokens":
			u.Tokens, bad = strconv.ParseInt(value, 10, 64)
		case "cost":
			u.Cost, bad = strconv.ParseFloat(value, 64)
		case "time":
			bad = u.Time.UnmarshalText([]byte(value))
		default:
			u.rest += " " + word
		}
		err = cmp.Or(err, bad)
	}
	if err != nil || u.Slots < 0 || u.Tokens < 0 || !(u.Cost >= 0) {
		return fmt.Errorf("%q is not a time followed by amounts", line)
	}
	return nil
}

// Key names the document.
func (*Ledger) Key() Key { return Key{Kind: KindLedger} }

// Validate reports a ledger that no move could have written.
func (l *Ledger) Validate() error {
	for _, turn := range l.Open {
		if turn == nil || turn.EndsAt.IsZero() {
			return errors.New("an open turn has no end")
		}
		if err := cmp.Or(checkID("agent", turn.By), checkID("todo", turn.Todo)); err != nil {
			return err
		}
	}
	return nil
}

// Ledger returns the goal's open turns and its spending.
func (tx *Tx) Ledger() *Ledger {
	l := Get[Ledger](tx, Key{Kind: KindLedger})
	if l == nil {
		l = &Ledger{}
		tx.docs[l.Key()] = l
	}
	return l
}

// charge enters an amount in the ledger, at its time or else now.
func (tx *Tx) charge(amount Usage) {
	if amount.Slots == 0 && amount.Tokens == 0 && amount.Cost == 0 && amount.Time == 0 {
		return
	}
	l, window := tx.Ledger(), time.Duration(tx.Goal().Quota.Window)
	amount.At = cmp.Or(amount.At, tx.Now())
	if window == 0 || window >= time.Hour {
		amount.At = roundUp(amount.At, time.Second) // up, so that no slot comes free early
	}
	l.Total.add(amount)
	at, found := slices.BinarySearchFunc(l.Used, amount.At, func(u Usage, t time.Time) int { return u.At.Compare(t) })
	if found {
		l.Used[at].add(amount)
	} else {
		l.Used = slices.Insert(l.Used, at, amount)
	}
	if len(l.Used) > exactEntries {
		l.compact(tx.Now(), window)
	}
	tx.put(l)
}

func (l *Ledger) compact(now time.Time, window time.Duration) {
	start := now.Add(-window)
	period := func(t time.Time) (inWindow bool, from time.Time) {
		if t.After(start) && window > 0 {
			return true, t.Truncate(window / windowParts)
		}
		return false, t.Truncate(day)
	}
	var kept []Usage
	for _, u := range l.Used {
		inWindow, from := period(u.At)
		if !inWindow && u.At.Before(start.Add(-keptDays*day)) {
			continue
		}
		if n := len(kept); n > 0 {
			if lastIn, lastFrom := period(kept[n-1].At); lastIn == inWindow && lastFrom.Equal(from) {
				kept[n-1].add(u)
				continue
			}
		}
		kept = append(kept, u)
	}
	l.Used = kept
}
