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

// The ledger lists up to exactEntries. Past that, entries are joined: within the window
// by sixtieths of it, before it by days, and after keptDays into one. A joined entry takes
// the later time, so that to a loopx which knows no better a slot comes free late but never
// early. Its parts go to the pages of pages.go, and so every sum can still be exact.
const (
	exactEntries = 120
	windowParts  = 60
	keptDays     = 30
)

// Ledger holds the open turns and what past ones used.
type Ledger struct {
	Open []*Turn `yaml:"open,omitempty"`
	// Unaccounted names the last workers whose turn was ended for them, and who may yet tell
	// what it cost. UnaccountedOn has each with its todo, as WORKER/TODO.
	Unaccounted   []string `yaml:"unaccounted,omitempty,flow"`
	UnaccountedOn []string `yaml:"unaccounted_on,omitempty,flow"`
	// Used is what was spent lately, the oldest first.
	Used []Usage `yaml:"used,omitempty"`
	// Total is what was spent over the goal's life.
	Total Usage `yaml:"total"`
	// PagedTotal is Total as it was last written by a loopx that keeps pages, and PagedSince is
	// the last time of which one that keeps none had written before that.
	PagedTotal Usage     `yaml:"paged_total,omitempty"`
	PagedSince time.Time `yaml:"paged_since,omitempty"`
	Rest       unknown   `yaml:",inline"`

	state State // of another goal's ledger, for its pages
}

// Usage is an amount spent. It is stored as one line, which keeps a full ledger
// quick to read: "2026-03-01T14:30:00Z slots=1 tokens=5200 cost=0.04 time=3m10s".
type Usage struct {
	At     time.Time
	Slots  int
	Tokens int64
	Cost   float64 // US dollars
	Time   Duration

	from time.Time // of a joined entry: the time of its first part
	rest string    // words that this version does not know
}

func (u *Usage) add(more Usage) {
	if more.At.After(u.At) {
		u.At = more.At
	}
	u.Slots, u.Tokens, u.Time = u.Slots+more.Slots, u.Tokens+more.Tokens, u.Time+more.Time
	u.Cost = roundCost(u.Cost + more.Cost)
	u.Time = min(u.Time, Duration(maxDuration))
}

// roundCost keeps millionths of a dollar, so that sums are the same in any order.
func roundCost(cost float64) float64 { return math.Round(cost*1e6) / 1e6 }

// Minus returns the amounts that are left without others, and no time.
func (u Usage) Minus(less Usage) Usage {
	return Usage{Slots: u.Slots - less.Slots, Tokens: u.Tokens - less.Tokens, Cost: roundCost(u.Cost - less.Cost), Time: u.Time - less.Time}
}

func (u Usage) isNothing() bool { return u.Slots == 0 && u.Tokens == 0 && u.Cost == 0 && u.Time == 0 }

func (u Usage) isJoined() bool { return !u.from.IsZero() }

// spans reports whether a joined entry may have parts both until a time and after it.
func (u Usage) spans(t time.Time) bool { return u.isJoined() && !u.from.After(t) && u.At.After(t) }

// placeOf returns the place of the first entry that is not before a time, and whether it is at that time.
func placeOf(entries []Usage, at time.Time) (int, bool) {
	return slices.BinarySearchFunc(entries, at, func(u Usage, t time.Time) int { return u.At.Compare(t) })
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
	if u.isJoined() {
		line = fmt.Appendf(line, " from=%s", u.from.UTC().Format(time.RFC3339Nano))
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
		case "from":
			bad = u.from.UnmarshalText([]byte(value))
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

// LoadLedger returns a goal's ledger, which keeps the state to load documents from.
func LoadLedger(state State) (*Ledger, error) {
	l := &Ledger{}
	_, err := state.Load(l.Key(), l)
	l.state = state
	return l, err
}

// ExactSince returns the time from which [Tx.SpentAfter] is exact. Before it, a loopx that
// keeps no pages may have joined entries. It is zero if none such has written.
func (l *Ledger) ExactSince() time.Time {
	if l.Total.Minus(l.PagedTotal).isNothing() {
		return l.PagedSince
	}
	return l.Total.At
}

// SpentAfter returns what the goal has spent after a time.
func (tx *Tx) SpentAfter(t time.Time) (sum Usage) {
	l := tx.Ledger()
	for _, u := range tx.splitAt(l, l.Used, t) {
		if u.At.After(t) {
			sum.add(u)
		}
	}
	return sum
}

// charge enters an amount in the ledger, at its time or else now.
func (tx *Tx) charge(amount Usage) {
	amount.Cost, amount.from = roundCost(amount.Cost), noTime
	if amount.isNothing() {
		return
	}
	l, window := tx.Ledger(), time.Duration(tx.Goal().Quota.Window)
	amount.At = cmp.Or(amount.At, tx.Now())
	if window == 0 || window >= time.Hour {
		amount.At = roundUp(amount.At, time.Second) // up, so that no slot comes free early
	}
	l.PagedSince = l.ExactSince()
	l.Total.add(amount)
	l.PagedTotal = l.Total
	l.PagedTotal.rest = ""
	switch at, found := placeOf(l.Used, amount.At); {
	case at < len(l.Used) && l.Used[at].isJoined() && !l.Used[at].from.After(amount.At):
		l.Used[at].add(amount) // it comes late, as in a replay, and no entry may lie within another
		tx.putInPage(amount)
	case found:
		l.Used[at].add(amount)
	default:
		l.Used = slices.Insert(l.Used, at, amount)
	}
	if len(l.Used) > exactEntries {
		tx.compact(l, window)
	}
	tx.put(l)
}

func (tx *Tx) compact(l *Ledger, window time.Duration) {
	start := tx.Now().Add(-window)
	period := func(t time.Time) (inWindow bool, from time.Time) {
		switch {
		case t.After(start) && window > 0:
			return true, t.Truncate(window / windowParts)
		case t.Before(start.Add(-keptDays * day)):
			return false, noTime
		}
		return false, t.Truncate(day)
	}
	toPage := func(u *Usage) {
		if !u.isJoined() {
			tx.putInPage(*u)
			u.from = u.At
		}
	}
	var kept []Usage
	for _, u := range l.Used {
		inWindow, from := period(u.At)
		if n := len(kept); n > 0 {
			if lastIn, lastFrom := period(kept[n-1].At); lastIn == inWindow && lastFrom.Equal(from) {
				toPage(&kept[n-1])
				toPage(&u)
				kept[n-1].add(u)
				continue
			}
		}
		kept = append(kept, u)
	}
	l.Used = kept
}
