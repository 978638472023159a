package gitstate

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"time"

	"loopx/internal/git/gitdb"
	"loopx/internal/text/yamldoc"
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

func (g *Goal) ledger() (l *kernel.Ledger, err error) {
	err = g.Read(func(state kernel.State) (err error) {
		l, err = kernel.LoadLedger(state) // documents can be loaded after the index is closed
		return err
	})
	if err != nil {
		return nil, err
	}
	return l, nil
}

// LedgerAt returns the ledger as a commit left it, without its entries. That of "" is empty.
func (g *Goal) LedgerAt(commit string) (*kernel.Ledger, error) {
	l := &kernel.Ledger{}
	if commit == "" {
		return l, nil
	}
	c, err := g.repo.Commit(gitdb.ID(commit))
	if err != nil {
		return nil, err
	}
	data, err := g.repo.File(c.Tree, pathOf(l.Key()))
	if errors.Is(err, fs.ErrNotExist) {
		return l, nil
	} else if err != nil {
		return nil, err
	}
	root, err := new(yamldoc.Parser).ParseWithout("used", data, kernel.MaxDocument)
	if err == nil {
		err = yamldoc.Fill(root, l)
	}
	if err == nil {
		err = l.Validate()
	}
	return l, err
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
