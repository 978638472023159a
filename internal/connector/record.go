package connector

import (
	"slices"
	"strings"
	"time"

	"loopx/kernel"
	"loopx/kernel/extend"
)

// How much a connector's document keeps. History keeps every reading.
const (
	recentReadings = 100
	keptReadings   = 400
	keptBytes      = 400 << 10
)

// record stores what a sync read, and applies the rules.
type record struct {
	Connector string `yaml:"connector"`
	// Definition is that of the connector, and At the time, as the source was asked.
	Definition string           `yaml:"definition"`
	At         time.Time        `yaml:"at"`
	Hash       string           `yaml:"hash"`
	Values     map[string]Value `yaml:"values" scrub:"mask"`
}

func (record) Name() string { return "connector.sync" }

func (record) Traits() kernel.Traits {
	return kernel.Traits{Remote: kernel.MayQueue, Gather: kernel.GatherNothing, Replay: kernel.ReplayAsGiven, Relay: kernel.ByRunner, Sets: kernel.NoFields()}
}

func (m record) Apply(tx *kernel.Tx) error {
	c, err := find(tx, m.Connector)
	if err != nil {
		return err
	}
	if err := extend.NeedActive(tx); err != nil {
		return err
	}
	if c.definition() != m.Definition {
		return kernel.Refuse(kernel.CodeNotReady, "loopx connector sync "+c.ID, "%s was redefined while it was read, so nothing is recorded.", c.ID)
	}
	before, now := c.latest(), reading{At: m.At, By: tx.Actor().ID, Hash: m.Hash, Values: m.Values}
	tx.Result.ID = c.ID
	if now.At.Before(before.At) && !before.At.After(tx.Now()) { // one from a clock that is ahead holds nothing up
		tx.Say("%s has a later reading already", c.ID)
		return nil
	}
	c.Readings = thin(append(c.Readings, now))
	c.Failure = nil
	for i := range c.Rules {
		if err := c.Rules[i].apply(tx, c, now, before); err != nil {
			return err
		}
	}
	tx.Put(c)
	var facts []string
	for _, p := range c.Values {
		facts = append(facts, p.Name+" "+string(m.Values[p.Name]))
	}
	tx.Say("sync %s: %s", c.ID, strings.Join(facts, ", "))
	return nil
}

// thin keeps the recent readings, and before those the last of each day.
func thin(all []reading) (kept []reading) {
	size := 0
	for i, r := range slices.Backward(all) {
		if i < len(all)-recentReadings && r.At.Truncate(24*time.Hour).Equal(all[i+1].At.Truncate(24*time.Hour)) {
			continue
		}
		for name, value := range r.Values {
			size += len(name) + len(value) + 12
		}
		if len(kept) == keptReadings || size > keptBytes {
			break
		}
		kept = append(kept, r)
	}
	slices.Reverse(kept)
	return kept
}

// fail notes that a sync read nothing. The same failure again changes nothing.
type fail struct {
	Connector string `yaml:"connector"`
	Why       string `yaml:"why" scrub:"mask"`
}

func (fail) Name() string { return "connector.fail" }

func (fail) Traits() kernel.Traits {
	return kernel.Traits{Remote: kernel.MayQueue, Gather: kernel.GatherNothing, Replay: kernel.ReplayAsGiven, Relay: kernel.ByRunner, Sets: kernel.NoFields()}
}

func (m fail) Apply(tx *kernel.Tx) error {
	c, err := find(tx, m.Connector)
	if err != nil {
		return err
	}
	if c.Failure == nil {
		c.Failure = &Failure{Since: tx.Stamp()}
	}
	if c.Failure.Why != m.Why {
		c.Failure.Why = m.Why
		tx.Put(c)
	}
	tx.Result.ID = c.ID
	tx.Say("sync %s failed: %s", c.ID, m.Why)
	return nil
}
