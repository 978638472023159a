package gitstate

import (
	"fmt"
	"strings"
	"time"

	"loopx/kernel"
)

// spendingFile notes, for each goal's head, when its ledger was last in use and its total.
const spendingFile = "spending"

// OtherLedgers returns the ledgers of the repository's other goals. Of one with nothing
// since that time it returns the total alone, and so reads only the goals that are in use.
func (g *Goal) OtherLedgers(since time.Time) ([]*kernel.Ledger, error) {
	goals, err := g.store.Goals()
	if err != nil {
		return nil, err
	}
	ledgers := make([]*kernel.Ledger, len(goals))
	lines := g.store.describeAll(spendingFile, goals, func(i int) string {
		ledgers[i], _ = goals[i].ledger() // it is tried again below
		return spendingLine(ledgers[i])
	})
	var others []*kernel.Ledger
	for i, other := range goals {
		if other.ID == g.ID && other.Private == g.Private {
			continue
		}
		l := ledgers[i]
		if l == nil {
			l = totalIfQuiet(lines[i], since)
		}
		if l == nil {
			if l, err = other.ledger(); err != nil {
				return nil, fmt.Errorf("goal %s cannot be read", other.ID)
			}
		}
		others = append(others, l)
	}
	return others, nil
}

func (g *Goal) ledger() (*kernel.Ledger, error) {
	l := &kernel.Ledger{}
	err := g.Read(func(state kernel.State) error {
		_, err := state.Load(l.Key(), l)
		return err
	})
	if err != nil {
		return nil, err
	}
	return l, nil
}

// spendingLine returns the last time that a ledger speaks of, and its total. It is empty for nil.
func spendingLine(l *kernel.Ledger) string {
	if l == nil {
		return ""
	}
	last := l.Total.At
	for _, turn := range l.Open {
		if turn.EndsAt.After(last) {
			last = turn.EndsAt
		}
	}
	total, _ := l.Total.MarshalText() // which never fails
	return last.UTC().Format(time.RFC3339Nano) + " " + string(total)
}

// totalIfQuiet returns a ledger of a line's total, or nil unless the line tells of nothing since that time.
func totalIfQuiet(line string, since time.Time) *kernel.Ledger {
	at, total, _ := strings.Cut(line, " ")
	last, err := time.Parse(time.RFC3339Nano, at)
	l := &kernel.Ledger{}
	if err != nil || !last.Before(since) || l.Total.UnmarshalText([]byte(total)) != nil {
		return nil
	}
	return l
}
