package kernel

import (
	"errors"
	"slices"
	"time"
)

const (
	pageLayout = "2006-01-02t15"
	// pageEntries keeps a page well within a document's size. Only a window shorter than an
	// hour, for which times have milliseconds, can bring more.
	pageEntries = 7200
)

// page has the parts of the ledger's joined entries that fall in one hour, the oldest first.
// A sum reads only the pages of the entries that its period cuts through.
type page struct {
	ID   string  `yaml:"id"`
	Used []Usage `yaml:"used"`
	Rest unknown `yaml:",inline"`
}

func pageKey(at time.Time) Key { return Key{KindSpending, at.UTC().Format(pageLayout)} }

func (p *page) Key() Key { return Key{KindSpending, p.ID} }

func (p *page) Validate() error {
	if _, err := time.Parse(pageLayout, p.ID); err != nil {
		return errors.New("id is not an hour")
	}
	return nil
}

func (tx *Tx) putInPage(u Usage) {
	key := pageKey(u.At)
	p := Get[page](tx, key)
	if p == nil {
		p = &page{ID: key.ID}
	}
	if at, found := placeOf(p.Used, u.At); found || len(p.Used) >= pageEntries {
		p.Used[min(at, len(p.Used)-1)].add(u)
	} else {
		p.Used = slices.Insert(p.Used, at, u)
	}
	tx.put(p)
}

// pageOf returns the entries of one of a ledger's pages.
func (tx *Tx) pageOf(l *Ledger, key Key) []Usage {
	p := &page{}
	if l.state != nil {
		if _, err := l.state.Load(key, p); err != nil {
			return nil // the joined entry counts whole, and another goal's damage stops no one here
		}
	} else if own := Get[page](tx, key); own != nil {
		p = own
	}
	return p.Used
}

// splitAt returns entries of a ledger, with the one that spans a time in its parts.
func (tx *Tx) splitAt(l *Ledger, entries []Usage, t time.Time) []Usage {
	i := slices.IndexFunc(entries, func(u Usage) bool { return u.spans(t) })
	if i < 0 {
		return entries
	}
	return slices.Concat(entries[:i], tx.partsOf(l, entries[i]), entries[i+1:])
}

// partsOf returns the parts of a joined entry. What the pages do not account for is one
// part, at the latest time at which it can have been spent.
func (tx *Tx) partsOf(l *Ledger, joined Usage) (parts []Usage) {
	exactSince, rest := l.ExactSince(), joined
	from := slices.MaxFunc([]time.Time{joined.from, exactSince, joined.At.Add(-maxDuration)}, time.Time.Compare)
	for hour := from.Truncate(time.Hour); !hour.After(joined.At); hour = hour.Add(time.Hour) {
		for _, u := range tx.pageOf(l, pageKey(hour)) {
			if u.At.After(exactSince) && !u.At.Before(joined.from) && !u.At.After(joined.At) {
				u.from = noTime
				parts, rest = append(parts, u), rest.Minus(u)
			}
		}
	}
	if rest.Slots < 0 || rest.Tokens < 0 || rest.Cost < 0 || rest.Time < 0 {
		parts, rest = nil, joined
	}
	rest.At, rest.from = joined.At, noTime
	if len(parts) > 0 && !exactSince.Before(joined.from) {
		rest.At = exactSince
	}
	return append(parts, rest)
}
